"""Turn rows into what the page's script shows of them."""

import json
from collections import Counter
from typing import Any

from vse.core.errors import one_line
from vse.core.hashing import digest_of
from vse.runs.rows import Row

MAX_ASIDE_CHARACTERS = 300
MAX_WORDINGS = 4


def images_of(row: Row) -> list[str]:
    return _listed(row["image"])


def entry(row: Row, run: str, picture_numbers: dict[str, int]) -> dict[str, Any]:
    """The question and the answer stay whole, since the reviewer judges them. What is beside them may be cut."""

    def mark_key(*answer: object) -> str:
        # A mark outlives a new report of the run, but not a change in what was marked.
        return digest_of(run, row["id"], row["question"], images_of(row), *answer)

    def field_entry(path: str, field: Row) -> dict[str, Any]:
        return {
            **{name: field[name] for name in ("uncertainty", "support", "correct", "p_wrong", "abstain")},
            "path": path,
            "value": _as_json(field["value"]),
            "reference": None if field["reference"] is None else _aside(_as_json(field["reference"])),
            "rivals": [{"text": _aside(_as_json(each["value"])), "weight": each["weight"]} for each in field["rivals"]],
            "mark": mark_key(path, field["value"]),
        }

    kept = ("id", "question", "answer", "error", "method", "uncertainty", "percentile", "correct", "p_wrong", "abstain")
    fields = row["fields"]
    return {
        **{name: row[name] for name in kept},
        "pictures": [picture_numbers[path] for path in images_of(row)],
        "reference": _counted(_listed(row["reference"])) if fields is None else None,
        "meanings": [_meaning(meaning) for meaning in row["meanings"] or ()],
        # Pairs, since JavaScript would reorder keys that look like numbers.
        "probabilities": sorted((row["probabilities"] or {}).items(), key=lambda pair: -pair[1]),
        "scores": list((row["scores"] or {}).items()),
        "extra": [
            (name, _aside(each if isinstance(each, str) else _as_json(each))) for name, each in row["extra"].items()
        ],
        "warnings": [notice["message"] for notice in row["warnings"] or ()],
        "fields": [field_entry(path, field) for path, field in (fields or {}).items()],
        "mark": mark_key(row["answer"]) if row["error"] is None and fields is None else None,
    }


def _meaning(meaning: Row) -> dict[str, Any]:
    members: list[str] = meaning["members"]
    others = [text for text, _ in Counter(members).most_common() if text != meaning["text"]]
    also = [_aside(text) for text in others[:MAX_WORDINGS]]
    return {"text": _aside(meaning["text"]), "weight": meaning["weight"], "also": also}


def _counted(texts: list[str]) -> str | None:
    counts = Counter(texts).most_common()
    return " | ".join(text if count == 1 else f"{text} ×{count}" for text, count in counts) or None


def _listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def _aside(text: str) -> str:
    return one_line(text, MAX_ASIDE_CHARACTERS) if text.strip() else text[:MAX_ASIDE_CHARACTERS]


def _as_json(value: object) -> str:
    """Written out here, because JavaScript would round a long integer."""
    return json.dumps(value, ensure_ascii=False)

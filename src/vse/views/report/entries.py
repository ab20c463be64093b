"""Turn rows into what the report's script shows of them."""

import json
import os
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

from vse.media.addresses import without_secrets
from vse.records.errors import one_line
from vse.records.evidence import Item
from vse.records.results import Row
from vse.records.units import MISSING, Reason, Unit
from vse.store.contents import RunContents
from vse.views.units import decision_on, for_scripts, value_text

MAX_ASIDE_CHARACTERS = 300
MAX_CHOICES_CHARACTERS = 1000
MAX_WORDINGS = 4


def images_of(row: Row) -> list[str]:
    return _listed(row["image"])


@dataclass(frozen=True)
class Context:
    """What an entry needs beside its row. The mappings are by id."""

    run: RunContents
    items: Mapping[str, Item]
    with_replaced_picture: Container[str]
    common_folder: str
    """What all pictures' paths start with. A search for it would find every item."""


def entry(row: Row, context: Context) -> dict[str, Any]:
    """The question and the answer stay whole, since the reader judges them. What is beside them may be cut."""
    item_id, run = row["id"], context.run
    parts = {part["name"]: part for part in row["units"]} if row["part_kind"] else {}
    reasons = [Reason(**reason) for reason in row["reasons"] or ()]
    view = for_scripts(row["answer"], row["verdict"], reasons, (Unit(**part) for part in parts.values()))
    for shown in view["units"]:
        part = parts[shown["name"]]
        reference = None if part["reference"] is None else _aside(value_text(part["reference"]))
        printed = part["source"] and part["source"]["text"]
        shown.update(correct=part["correct"], reference=reference, printed=printed)
    kept = ("id", "question", "answer", "error", "method", "uncertainty", "percentile", "correct", "abstain", "verdict")
    choices: Any = run.manifest.settings.get("choices") or context.items[item_id].choices
    return {
        **{name: row[name] for name in kept},
        "partly_graded": _partly_graded(list(parts.values()), row["part_kind"]),
        "folders": [_folder_of(path, context.common_folder) for path in images_of(row)],
        "is_replaced": item_id in context.with_replaced_picture,
        "is_given": context.items[item_id].answer is not None,
        "choices": one_line(", ".join(choices), MAX_CHOICES_CHARACTERS) if choices else None,
        "reference": None if row["part_kind"] else _counted(_listed(row["reference"])),
        "meanings": [_meaning(meaning) for meaning in row["meanings"] or ()],
        # Pairs, since JavaScript would reorder keys that look like numbers.
        "probabilities": sorted((row["probabilities"] or {}).items(), key=lambda pair: -pair[1]),
        "scores": list((row["scores"] or {}).items()),
        "extra": [
            (name, _aside(each if isinstance(each, str) else _as_json(each))) for name, each in row["extra"].items()
        ],
        "warnings": [notice["message"] for notice in row["warnings"] or ()],
        "view": view,
        "part_kind": row["part_kind"],
        "decision": decision_on(row["p_wrong"], row["abstain"]),
        "accepted_text": row.get("accepted_text"),
    }


def _partly_graded(parts: list[Row], kind: str | None) -> str | None:
    """How much of an answer is graded, if no part is known as wrong and some with a value are not known at all."""
    grades = [part["correct"] for part in parts if part["correct"] is not None or _states_something(part)]
    if False in grades or not (True in grades and None in grades):
        return None
    return f"{grades.count(True):,} of {len(grades):,} {kind}s right"


def _states_something(part: Row) -> bool:
    return bool(part["kind"] == MISSING) or part["value"] not in (None, "", [], {})


def _folder_of(path: str, common: str) -> str:
    return os.path.dirname(without_secrets(path)).removeprefix(common)  # noqa: PTH120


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

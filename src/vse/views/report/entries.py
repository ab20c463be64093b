"""Turn rows into what the report's script shows of them."""

import json
import os
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

from vse.evaluation.grades import LABELS, Grades
from vse.media.addresses import without_secrets
from vse.records.errors import one_line
from vse.records.evidence import Item
from vse.records.results import Row
from vse.records.units import Reason, Unit
from vse.store.contents import RunContents
from vse.views.units import decision_on, for_scripts


def mark_key(answer_key: str, part: str | None = None) -> str:
    return answer_key if part is None else f"{answer_key}:{part}"


def marks_in_labels(grades: Grades, keys: Mapping[str, str]) -> list[tuple[str, bool | None]]:
    """The labels that the report was made with, so that the reviewer goes on from them."""
    labelled = grades.scores if grades.rule == LABELS else {}
    return [
        (mark_key(keys[item_id], unit), grades.is_correct(item_id, unit))
        for item_id in labelled
        for unit in grades.by_unit(item_id)
    ]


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
    answer_keys: Mapping[str, str]
    picture_numbers: Mapping[str, list[int]]
    with_replaced_picture: Container[str]
    common_folder: str
    """What all pictures' paths start with. A search for it would find every item."""


def entry(row: Row, context: Context) -> dict[str, Any]:
    """The question and the answer stay whole, since the reviewer judges them. What is beside them may be cut."""
    item_id, run = row["id"], context.run
    own_parts = run.scores_by_unit(item_id, in_parts=True) if item_id in run.results and row["part_kind"] else {}

    def mark(part: str | None) -> dict[str, str | None]:
        if item_id not in context.answer_keys or (part is not None and part not in own_parts):
            return {"mark": None}
        return {"mark": mark_key(context.answer_keys[item_id], part)}

    parts = row["units"] if row["part_kind"] else []
    reasons = [Reason(**reason) for reason in row["reasons"] or ()]
    view = for_scripts(row["answer"], row["verdict"], reasons, (Unit(**part) for part in parts))
    for part, shown in zip(parts, view["units"], strict=True):
        reference = None if part["reference"] is None else _aside(_as_json(part["reference"]))
        place = 0 if row.get("page") or not part["source"] else part["source"]["page"] - 1
        shown.update(mark(part["name"]), value=_as_json(part["value"]), place=place)
        shown.update(correct=part["correct"], reference=reference)
    kept = ("id", "question", "answer", "error", "method", "uncertainty", "percentile", "correct", "abstain", "verdict")
    choices: Any = run.manifest.settings.get("choices") or context.items[item_id].choices
    has_parts = row["part_kind"] is not None
    return {
        **{name: row[name] for name in kept},
        "pictures": context.picture_numbers[item_id],
        "folders": [_folder_of(path, context.common_folder) for path in images_of(row)],
        "is_replaced": item_id in context.with_replaced_picture,
        "is_given": context.items[item_id].answer is not None,
        "choices": one_line(", ".join(choices), MAX_CHOICES_CHARACTERS) if choices else None,
        "reference": _counted(_listed(row["reference"])) if not has_parts else None,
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
        **({"mark": None} if has_parts else mark(None)),
    }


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

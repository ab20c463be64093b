"""A run's answers with people's corrections applied, and for each value who or what has checked it."""

from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import JsonValue

from vse.answers.base.corrections import Edit
from vse.records.evidence import Item
from vse.records.json_values import leaves
from vse.records.labels import EDITS, Label
from vse.records.results import Row
from vse.records.units import WHOLE_ANSWER
from vse.store.contents import RunContents
from vse.store.formats import RecordWithResult

CheckedBy = Literal["person", "audit", "nobody"]


def corrected_rows(run: RunContents) -> Iterator[Row]:
    """A row for each item. Its `values` say the same as `checked_by`, at length."""
    for item in run.items:
        answer, values, removed = _corrected(run, item) if item.id in run.results else (None, [], [])
        checked_by = {value["name"]: value["checked_by"] for value in values}
        yield {
            "id": item.id,
            "image": item.images[0] if len(item.images) == 1 else item.images,
            **({"page": item.page} if run.is_per_page else {}),
            "question": item.question,
            "answer": answer,
            "checked_by": checked_by if run.answer_format.part_kind else checked_by.get(WHOLE_ANSWER, "nobody"),
            "still_wrong": [value["name"] for value in values if value["mark"] == "wrong"],
            "corrections": [value for value in (*values, *removed) if value["mark"] in EDITS],
            "error": run.index[item.id].summary.error,
            "extra": item.extra,
            "values": values,
        }


def _corrected(run: RunContents, item: Item) -> tuple[JsonValue, list[Row], list[Row]]:
    """The answer, a row for each value that it has, and one for each thing that was removed."""
    answer, coverage = run.labellable(item.id), run.audited.get(item.id)
    labels = {name: label for name, label in run.labels.of(answer).items() if label.is_right is not None}
    edited = [label for name, label in labels.items() if label.mark in EDITS and name == label.unit]
    result = run.index[item.id].read(RecordWithResult).result if edited else None
    sentences = {unit.name: unit.sentence for unit in (result.units if result else ())}
    edits = [Edit(label.unit, label.correction, label.mark == "removed", sentences.get(label.unit)) for label in edited]
    data, origins = answer.corrector.apply(edits)

    def described(name: str, value: JsonValue, origin: str) -> Row:
        label = _label_for(origin, labels, is_whole=name == WHOLE_ANSWER)
        name_before = None if origin == WHOLE_ANSWER != name else origin
        covered: CheckedBy = "audit" if coverage and origin in coverage.units else "nobody"
        return {
            "name": name,
            "value": value,
            "checked_by": "person" if label else covered,
            "mark": label and label.mark,
            "was": label.value if label and label.mark in EDITS and label.unit == name_before else None,
            "by": label and label.by,
            "at": label and label.at.isoformat(),
        }

    if origins is not None:
        found = zip(origins.items(), leaves(data), strict=True)
        values = [described(name, value, origin) for (name, origin), (_, value) in found]
    else:
        units = {name: unit.value for name, unit in answer.result.parts.items()} or {WHOLE_ANSWER: data}
        # A sentence that is edited takes its other claims with it.
        gone = {name for name, sentence in sentences.items() if sentence in {edit.sentence for edit in edits} - {None}}
        corrections = {edit.name: edit.value for edit in edits if not edit.is_removal}
        kept = {name: value for name, value in units.items() if name not in gone or name in corrections}
        values = [described(name, corrections.get(name, value), name) for name, value in kept.items()]
    # What is marked wrong and has no value in the answer, such as a row that is missing, must not go unsaid.
    shown = set(origins.values() if origins is not None else answer.result.parts or [WHOLE_ANSWER])
    values += [
        described(name, None, name) for name, label in labels.items() if label.mark == "wrong" and name not in shown
    ]
    return data, values, [described(label.unit, None, label.unit) for label in edited if label.mark == "removed"]


def _label_for(name: str, labels: Mapping[str, Label], *, is_whole: bool) -> Label | None:
    """A label that calls the whole answer wrong does not say that anyone looked at this part."""
    whole = labels.get(WHOLE_ANSWER)
    return labels.get(name) or (whole if whole and (is_whole or whole.mark != "wrong") else None)

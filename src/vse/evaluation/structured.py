"""Grade answers that have a form: a choice, or JSON field by field."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import JsonValue

from vse.datasets.tables import column_key
from vse.meaning.wording import canonical
from vse.records import Item
from vse.structured.choices import pick_choice
from vse.structured.fields import Path, Reading, path_name, paths_in, read_field
from vse.structured.schemas import Schema, leaves, parse_json


@dataclass(frozen=True, slots=True)
class FieldGrade:
    correct: bool
    reference: JsonValue = None


def grade_choice(answer: str, references: Sequence[str], choices: Sequence[str]) -> float | None:
    """None if no reference is one of the choices: the question cannot be answered rightly."""
    picked = [choice for each in references if (choice := pick_choice(each, choices)) is not None]
    return float(picked.count(answer) == max(map(picked.count, picked))) if picked else None


def grade_fields(item: Item, answer: str, schema: Schema) -> dict[str, FieldGrade]:
    """Each field that the reference speaks of. With no reference, each that one of the item's columns is named for."""
    said = parse_json(answer)
    truth = _truth(item.references, said)
    if truth is None:
        cells = {column_key(name): cell for name, cell in item.extra.items() if cell not in (None, "")}
        keys = {path: column_key(path_name(path)) for path, _ in leaves(said)}
        true = {path: _as_cell(cells[key], path, schema) for path, key in keys.items() if key in cells}
    else:
        true = {path: read_field(truth, path, schema) for path in paths_in([truth, said]) if _speaks_of(truth, path)}
    return {
        path_name(path): FieldGrade(canonical(read_field(said, path, schema).text) == canonical(each.text), each.value)
        for path, each in true.items()
    }


def _truth(references: Sequence[str], said: JsonValue) -> JsonValue:
    """A table's list of references is one answer, where the answer is a list."""
    values = [_parsed(reference) for reference in references]
    if isinstance(said, list) and values:
        return values
    return next((each for each in values if isinstance(each, dict) == isinstance(said, dict)), None)


def _parsed(reference: str) -> JsonValue:
    with suppress(ValueError):
        return parse_json(reference)
    return reference


def _as_cell(cell: JsonValue, path: Path, schema: Schema) -> Reading:
    for step in reversed(path):
        cell = {step: cell} if isinstance(step, str) else [cell] * (step + 1)
    return read_field(cell, path, schema)


def _speaks_of(truth: JsonValue, path: Path) -> bool:
    """A key that the reference leaves out is not graded. A place past the end of one of its lists is."""
    for step in path:
        if isinstance(truth, dict) and isinstance(step, str):
            if step not in truth:
                return False
            truth = truth[step]
        elif isinstance(truth, list) and isinstance(step, int) and step < len(truth):
            truth = truth[step]
        else:
            break
    return True

"""Grade a JSON answer field by field."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress

from pydantic import JsonValue

from vse.answers.base.units import UnitGrade, UnitName
from vse.answers.json_fields.lists import with_rows_matched
from vse.answers.json_fields.paths import Path, as_number, path_name, paths_in, read_fields, spelled
from vse.answers.json_fields.schema_parts import NUMBER_TYPES, Schema, schemas_at, takes_dates, types_in
from vse.meaning.dates import as_instant
from vse.meaning.money import read_amount
from vse.meaning.wording import canonical, same_value
from vse.records.evidence import Item
from vse.records.json_values import leaves, parse_json
from vse.system.user_text import column_key

_BOOLEANS = {"yes": "true", "y": "true", "1": "true", "no": "false", "n": "false", "0": "false"}
_SPACED_MARK = re.compile(r" ?([^\w\s]) ?")


def grade_fields(item: Item, answer: str, schema: Schema) -> dict[UnitName, UnitGrade]:
    """Each field that the reference speaks of. With no reference, each that one of the item's columns is named for.

    A field is left out, as unclear, where its reference is not the number or the date that the schema asks for.
    """
    said = parse_json(answer)
    truth = _truth(item.references, said)
    truths: dict[Path, JsonValue] = _in_columns(item, said, schema) if truth is None else {(): truth}
    for start, truth in truths.items():
        if not any(isinstance(step, int) for step in start):  # A column such as items[0].name names its own row.
            truths[start] = with_rows_matched([said, truth], schema)[1]
    return {
        path_name(path): _grade(said, truth, path, schema)
        for start, truth in truths.items()
        for path in paths_in([truth, said])
        if path[: len(start)] == start and _speaks_of(truth, path)
    }


def _grade(said: JsonValue, truth: JsonValue, path: Path, schema: Schema) -> UnitGrade:
    (answered, true), schemas = read_fields([said, truth], path, schema), schemas_at(schema, path)
    text, kinds = true.text, types_in(schemas) - {"null"}
    if isinstance(true.value, str) and true.value.strip():
        written = true.value.strip()
        if kinds and kinds <= NUMBER_TYPES:
            text = spelled(amount.value) if (amount := read_amount(written)) else as_number(written) or ""
        elif kinds == {"boolean"}:
            text = _BOOLEANS.get(written.lower(), text)
        elif takes_dates(schemas):
            text = as_instant(written) or ""
    if not text:
        return UnitGrade(None, is_unclear=True)
    is_same_value = answered.is_prose and true.is_prose and same_value(answered.text, text)
    return UnitGrade(is_same_value or _comparable(answered.text) == _comparable(text), true.value)


def _comparable(text: str) -> str:
    """Without apostrophes, and without the spaces around punctuation."""
    spaced = _SPACED_MARK.sub(r"\1", " ".join(text.split()))
    return re.sub("['’`´]", "", canonical(spaced))


def _truth(references: Sequence[str], said: JsonValue) -> JsonValue:
    """A table's list of references is one answer, where the answer is a list."""
    values = [_parsed(reference) for reference in references]
    if isinstance(said, list) and values:
        return values
    return next((value for value in values if isinstance(value, dict) == isinstance(said, dict)), None)


def _parsed(reference: str) -> JsonValue:
    with suppress(ValueError):
        return parse_json(reference)
    if reference.startswith(("{", "[")):  # pandas writes an object into a cell as Python.
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse_json(json.dumps(ast.literal_eval(reference)))
    return reference


def _in_columns(item: Item, said: JsonValue, schema: Schema) -> dict[Path, JsonValue]:
    """For each field that has a column, an answer that holds only that cell."""
    cells = {column_key(name): cell for name, cell in item.extra.items() if cell not in (None, "")}
    named = [(key,) for schema_part in schemas_at(schema, ()) for key in schema_part.get("properties", ())]
    truths: dict[Path, JsonValue] = {}
    for path in (*named, *(path for path, _ in leaves(said))):
        if (cell := cells.get(column_key(path_name(path)))) is not None:
            if isinstance(cell, str) and types_in(schemas_at(schema, path)) & {"array", "object"}:
                cell = _parsed(cell)
            for step in reversed(path):
                cell = {step: cell} if isinstance(step, str) else [cell] * (step + 1)
            truths[path] = cell
    return truths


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

"""Grade a JSON answer field by field."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress

from pydantic import JsonValue

from vse.answers.base.units import UnitGrade, UnitName
from vse.answers.json_fields.paths import Path, as_instant, as_number, path_name, paths_in, read_field
from vse.answers.json_fields.schema_parts import NUMBER_TYPES, Schema, schemas_at, takes_dates, types_in
from vse.core.columns import column_key
from vse.core.json_values import leaves, parse_json
from vse.core.records import Item
from vse.meaning.wording import canonical

_BOOLEANS = {"yes": "true", "y": "true", "1": "true", "no": "false", "n": "false", "0": "false"}


def grade_fields(item: Item, answer: str, schema: Schema) -> dict[UnitName, UnitGrade]:
    """Each field that the reference speaks of. With no reference, each that one of the item's columns is named for.

    A field is left out, as unclear, where its reference is not the number or the date that the schema asks for.
    """
    said = parse_json(answer)
    truth = _truth(item.references, said)
    truths = _in_columns(item, said, schema) if truth is None else {(): truth}
    return {
        path_name(path): _grade(said, truth, path, schema)
        for start, truth in truths.items()
        for path in paths_in([truth, said])
        if path[: len(start)] == start and _speaks_of(truth, path)
    }


def _grade(said: JsonValue, truth: JsonValue, path: Path, schema: Schema) -> UnitGrade:
    true, schemas = read_field(truth, path, schema), schemas_at(schema, path)
    text, kinds = true.text, types_in(schemas) - {"null"}
    if isinstance(true.value, str) and true.value.strip():
        written = true.value.strip()
        if kinds and kinds <= NUMBER_TYPES:
            text = _as_amount(written)
        elif kinds == {"boolean"}:
            text = _BOOLEANS.get(written.lower(), text)
        elif takes_dates(schemas):
            text = as_instant(written) or ""
    if not text:
        return UnitGrade(None, is_unclear=True)
    return UnitGrade(canonical(read_field(said, path, schema).text) == canonical(text), true.value)


def _as_amount(written: str) -> str:
    """From how a spreadsheet shows it. Empty if it is no number, or if its comma could be read both ways."""
    text = re.sub(r"[\s$€£¥']", "", written).replace("−", "-")
    if re.fullmatch(r"-?(?:\d+|\d{1,3}(?:\.\d{3})+),\d\d?", text):
        text = text.replace(".", "").replace(",", ".")
    elif re.fullmatch(r"-?\d{1,3}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,})", text):
        text = text.replace(",", "")
    return as_number(text) or ""


def _truth(references: Sequence[str], said: JsonValue) -> JsonValue:
    """A table's list of references is one answer, where the answer is a list."""
    values = [_parsed(reference) for reference in references]
    if isinstance(said, list) and values:
        return values
    return next((each for each in values if isinstance(each, dict) == isinstance(said, dict)), None)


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
    named = [(key,) for each in schemas_at(schema, ()) for key in each.get("properties", ())]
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

"""Find a field by its name, read the value that a person types for it, and put corrections into an answer."""

import copy
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

from pydantic import JsonValue

from vse.answers.base.corrections import Corrector, Edit, Place
from vse.answers.json_fields.paths import Path, path_name
from vse.answers.json_fields.schema_parts import NUMBER_TYPES, Schema, schemas_at, takes_dates, types_in
from vse.answers.json_fields.schemas import breaches_in
from vse.answers.json_fields.stated import Describer
from vse.meaning.dates import as_instant, possible_dates
from vse.meaning.money import possible_amounts
from vse.records.errors import InputError, one_line
from vse.records.json_values import MAX_DEPTH, MAX_LEAVES, Step, parse_json

_STEP = re.compile(r'\.?(?P<key>[^.\[\]"$]+)|\[(?P<place>\d{1,9})\]|\[(?P<quoted>"(?:[^"\\]|\\.)*")\]')
_NEW_ROW = re.compile(r"(?P<table>.*)\[\+\d{0,9}\]", re.DOTALL)
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,39})(?:\.\d{1,40})?")
_TRUTH_VALUES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_GAP = object()


def path_named(name: str) -> tuple[Path, bool]:
    """The path that a name stands for, and whether the name is that of a new row in the list at that path."""
    new_row = _NEW_ROW.fullmatch(name)
    written, path, position = (new_row["table"] if new_row else name).removeprefix("$"), list[Step](), 0
    with suppress(ValueError):
        while step := _STEP.match(written, position):
            path.append(int(step["place"]) if step["place"] else step["key"] or json.loads(step["quoted"]))
            position = step.end()
    if position < len(written) or not name or len(path) > MAX_DEPTH:
        raise InputError(f"{one_line(name, 60)!r} is not the name of a field.")
    return tuple(path), new_row is not None


class JsonCorrector(Corrector):
    @cached_property
    def _data(self) -> JsonValue:
        return parse_json(self._answer)

    @property
    def _schema(self) -> Schema:
        return cast(Schema, self._format.value)

    def place(self, name: str) -> Place:
        path, is_new_row = path_named(name)
        value = _value_at(self._data, path)
        depths = [depth for depth, step in enumerate(path, 1) if isinstance(step, int)]
        rows = tuple(path_name(path[:depth]) for depth in depths)
        if is_new_row:
            if not isinstance(value, list | None):
                raise InputError(f"{one_line(path_name(path), 60)} is not a list, so it takes no row.")
            return Place(len(value or ()), rows, is_new_row=True)
        row = _value_at(self._data, path[: depths[-1]]) if depths and depths[-1] < len(path) else None
        beside = {key: cell for key, cell in row.items() if key != path[depths[-1]]} if isinstance(row, dict) else {}
        return Place(value, rows, beside)

    def columns(self, table: str) -> list[str]:
        path, _ = path_named(table)
        rows = value if isinstance(value := _value_at(self._data, path), list) else []
        described = (key for part in schemas_at(self._schema, (*path, len(rows))) for key in part.get("properties", ()))
        return list(dict.fromkeys([*described, *(key for row in rows if isinstance(row, dict) for key in row)]))

    def is_critical(self, name: str) -> bool:
        path, is_new_row = path_named(name)
        path = _next_row(self._data, path) if is_new_row else path
        keys = (key for part in schemas_at(self._schema, path) for key in part.get("properties", ()))
        describer = Describer(self._schema)
        return any(describer.stated(inner, None).is_critical for inner in (path, *((*path, key) for key in keys)))

    def read(self, name: str, typed: JsonValue) -> JsonValue:
        """A text becomes what the schema asks for, or else what it replaces. Faults elsewhere are not its own."""
        path, is_new_row = path_named(name)
        path = _next_row(self._data, path) if is_new_row else path
        try:
            value = _typed(self._data, path, parse_json(json.dumps(typed)), self._schema)
            edited = json.dumps(_with_value(copy.deepcopy(self._data), path, value), default=lambda _: None)
            breaches = list(breaches_in(self._format.constraint.schema or "{}", parse_json(edited)))
        except InputError:
            raise
        except (ValueError, RecursionError) as problem:
            raise InputError(f"That value cannot be used: {one_line(problem, 120)}.") from None
        for where, why in breaches:
            if where[: len(path)] == path:
                raise InputError(f"{one_line(path_name(where), 60)} would break the schema: {why}.")
        return value

    def apply(self, edits: Sequence[Edit]) -> tuple[JsonValue, dict[str, str]]:
        data: Any = copy.deepcopy(self._data)
        located = [(edit, *path_named(edit.name)) for edit in edits]
        added: dict[Path, str] = {}
        for edit, path, is_new_row in sorted(located, key=lambda found: (found[2], len(found[1]))):
            if is_new_row:
                added[path := _next_row(data, path)] = edit.name
            if not edit.is_removal:
                data = _with_value(data, path, copy.deepcopy(edit.value))
        # Rows are marked first and dropped last, so that every path is one of the answer as it was.
        for edit, path, _ in located:
            if edit.is_removal and path and isinstance(_value_at(data, path[:-1]), list | dict):
                data = _with_value(data, path, _GAP)
        replaced = {path: edit.name for edit, path, is_new_row in located if not (is_new_row or edit.is_removal)}
        names = replaced | added
        origins = {
            path_name(new): next((names[old[:n]] for n in range(len(old), -1, -1) if old[:n] in names), path_name(old))
            for old, new in _leaf_paths(data, (), ())
        }
        return _without_gaps(data), origins


def answer_with(texts: Mapping[str, str]) -> JsonValue:
    """An answer that has only these fields, from the texts that people were shown. A row that none is in is empty."""
    data: Any = None
    for name, text in sorted(texts.items(), key=lambda field: path_named(field[0])[1]):
        path, is_new_row = path_named(name)
        value: JsonValue = text
        if text in ("null", "true", "false") or text.startswith(("{", "[")):
            with suppress(ValueError):
                value = parse_json(text)
        if not is_new_row:
            data = _with_value(data, path, value)
        elif value is not None:
            data = _with_value(data, _next_row(data, path), value)
    return parse_json(json.dumps(data, default=lambda _: {}))


def _next_row(answer: JsonValue, table: Path) -> Path:
    return (*table, len(rows) if isinstance(rows := _value_at(answer, table), list) else 0)


def _value_at(value: Any, path: Path) -> Any:
    for step in path:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, dict) else None
        else:
            value = value[step] if isinstance(value, list) and step < len(value) else None
    return value


def _with_value(holder: Any, path: Path, value: object) -> Any:
    """Changes `holder` in place where it can. Objects and lists that are missing on the way are made."""
    if not path:
        return value
    step = path[0]
    if isinstance(step, str):
        holder = holder if isinstance(holder, dict) else {}
        holder[step] = _with_value(holder.get(step), path[1:], value)
        return holder
    if step > MAX_LEAVES:
        raise InputError(f"A list has at most {MAX_LEAVES:,} rows.")
    holder = holder if isinstance(holder, list) else []
    holder += [_GAP] * (step + 1 - len(holder))
    holder[step] = _with_value(holder[step], path[1:], value)
    return holder


def _kept(value: dict[str, Any] | list[Any]) -> list[tuple[Step, Any]]:
    steps = value.items() if isinstance(value, dict) else enumerate(value)
    return [(step, inner) for step, inner in steps if inner is not _GAP]


def _without_gaps(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_gaps(inner) for key, inner in _kept(value)}
    return [_without_gaps(inner) for _, inner in _kept(value)] if isinstance(value, list) else value


def _leaf_paths(value: Any, old: Path, new: Path) -> Iterator[tuple[Path, Path]]:
    """Each leaf's path with the gaps, and without them."""
    kept = _kept(value) if isinstance(value, dict | list) else []
    if not kept:
        yield old, new
    for place, (step, inner) in enumerate(kept):
        yield from _leaf_paths(inner, (*old, step), (*new, place if isinstance(step, int) else step))


def _typed(answer: JsonValue, path: Path, typed: JsonValue, schema: Schema) -> JsonValue:
    if isinstance(typed, dict):
        return {key: _typed(answer, (*path, key), cell, schema) for key, cell in typed.items()}
    schemas = schemas_at(schema, path)
    like = _value_at(answer, path)
    if like is None:  # As the first row has it.
        like = _value_at(answer, tuple(0 if isinstance(step, int) else step for step in path))
    types = (types_in(schemas) if path else set()) - {"null"} or _types_like(like)
    if isinstance(typed, int | float) and not isinstance(typed, bool) and types == {"string"}:
        typed = json.dumps(typed)  # A spreadsheet makes a number of a code.
    if not isinstance(typed, str):
        return typed
    text = typed.strip()
    if text in ("", "null"):
        return "" if not text and types_in(schemas) == {"string"} else None
    options = [option for part in schemas for option in part.get("enum", ())]
    if len(same := [option for option in options if str(option).casefold() == text.casefold()]) == 1:
        return same[0]  # type: ignore[no-any-return]
    if "string" in types and (isinstance(like, str) or len(types) == 1):
        return _as_date(text) if takes_dates(schemas) else text
    if "boolean" in types and text.lower() in _TRUTH_VALUES:
        return _TRUTH_VALUES[text.lower()]
    if types & NUMBER_TYPES and (number := _as_number(text, is_sure="string" not in types)) is not None:
        return number
    with suppress(ValueError):
        value = parse_json(text)
        if not types or (isinstance(value, dict | list) and types & {"array", "object"}):
            return _typed(answer, path, value, schema) if isinstance(value, dict) else value
    return text


def _types_like(value: JsonValue) -> set[str]:
    """With no schema to say so, a value that was a number may still turn out to be a text."""
    if isinstance(value, dict | list):
        return {"array", "object"}
    if isinstance(value, bool | int | float):
        return {"boolean" if isinstance(value, bool) else "number", "string"}
    return set() if value is None else {"string"}


def _as_number(text: str, *, is_sure: bool) -> int | float | None:
    if _PLAIN_NUMBER.fullmatch(text):
        return float(text) if "." in text else int(text)
    amounts = possible_amounts(text)
    if len(amounts) > 1:
        readings = " or ".join(f"{amount.value.normalize():f}" for amount in amounts)
        raise InputError(f"{text!r} may be {readings}; type one of these.")
    if not amounts and is_sure:
        raise InputError(f"{one_line(text, 60)!r} is not a number.")
    if not amounts:
        return None
    return int(number) if (number := amounts[0].value) == number.to_integral_value() else float(number)


def _as_date(text: str) -> str:
    if re.fullmatch(r"\d{4}-\d\d-\d\dT.*", text):
        return text
    if (instant := as_instant(text)) is None:
        problem = "may be two days" if len(possible_dates(text)) > 1 else "is not a date"
        raise InputError(f"{one_line(text, 60)!r} {problem}; type it as 2024-03-25.")
    return instant

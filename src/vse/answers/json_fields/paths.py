"""The fields of JSON answers: their paths, and one spelling for each value."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from pydantic import JsonValue

from vse.answers.base.units import Reading
from vse.answers.json_fields.lists import NO_ROW, without_gaps
from vse.answers.json_fields.schema_parts import NUMBER_TYPES, Schema, schemas_at, takes_dates, types_in
from vse.meaning.dates import as_instant
from vse.meaning.money import Currencies, currencies_named, read_amount
from vse.records.json_values import Step, leaves

Path = tuple[Step, ...]
NOT_THERE = "(not there)"
LONGEST_CURRENCY_SIGN = 7
_PLAIN_KEY = re.compile(r'[^.\[\]"$]+')
_NUMBER = re.compile(r"[+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})")


def path_name(path: Path) -> str:
    """Such as `items[0].price`. The whole answer is `$`."""
    steps = [
        f".{step}"
        if isinstance(step, str) and _PLAIN_KEY.fullmatch(step)
        else f"[{json.dumps(step, ensure_ascii=False)}]"
        for step in path
    ]
    return "".join(steps).removeprefix(".") or "$"


def paths_in(answers: Sequence[JsonValue], *, own: int = 1) -> list[Path]:
    """The leaves of the first `own` answers, then those that only the others have and that none has more inside."""
    found = [[path for path, value in leaves(answer) if value is not NO_ROW] for answer in answers]
    inner = {path[:length] for paths in found for path in paths for length in range(len(path))}
    kept = (path for place, paths in enumerate(found) for path in paths if place < own or path not in inner)
    return list(dict.fromkeys(kept))


def read_fields(answers: Sequence[JsonValue], path: Path, schema: Schema) -> list[Reading]:
    """What each answer says. An amount that names no currency is taken to be in the first that any names."""
    readings = [read_field(answer, path, schema) for answer in answers]
    distinct: list[Currencies] = []
    for place, reading in enumerate(readings):
        if named := reading.currencies:
            number = next((number for number, known in enumerate(distinct) if known & named), len(distinct))
            distinct[number : number + 1] = [named.intersection(*distinct[number : number + 1])]
            if number:
                readings[place] = replace(reading, text=f"{reading.text} in currency {number + 1}")
    return readings


def read_field(answer: JsonValue, path: Path, schema: Schema) -> Reading:
    """A key that is left out reads as null. A row that a list lacks differs from every value."""
    value = answer
    for step in path:
        if isinstance(step, str) and isinstance(value, dict | None):
            value = value.get(step) if value else None
        elif isinstance(step, int) and isinstance(value, list) and step < len(value) and value[step] is not NO_ROW:
            value = value[step]
        else:
            return Reading(None, NOT_THERE)
    if isinstance(value, str):
        return _read_text(value, schemas_at(schema, path))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Reading(value, spelled(Decimal(repr(value))))
    # What a list or an object holds is compared in fields of its own.
    if isinstance(value, list):
        return Reading(without_gaps(value), "[…]" if value else "[]")
    if isinstance(value, dict):
        return Reading(without_gaps(value), "{}" if all(each is None for each in value.values()) else "{…}")
    return Reading(value, json.dumps(value))


def _read_text(value: str, schemas: list[Schema]) -> Reading:
    text = " ".join(value.split())
    if any(schema_part.keys() & {"enum", "const"} for schema_part in schemas):
        return Reading(value, json.dumps(value, ensure_ascii=False))
    if types_in(schemas) & NUMBER_TYPES and (number := as_number(text)):
        return Reading(value, number)
    if instant := as_instant(text, is_known_as_date=takes_dates(schemas)):
        return Reading(value, instant)
    is_fixed = any(schema_part.keys() & {"pattern", "format"} for schema_part in schemas)
    if not is_fixed and (amount := read_amount(text)):
        return Reading(value, spelled(amount.value), currencies=amount.currencies)
    if not is_fixed and 0 < len(text) <= LONGEST_CURRENCY_SIGN and (currencies := currencies_named(text)):
        return Reading(value, "currency", currencies=currencies)
    return Reading(value, text or '""', is_prose=bool(text) and not is_fixed)


def as_number(text: str) -> str | None:
    return spelled(Decimal(text)) if _NUMBER.fullmatch(text) else None


def spelled(number: Decimal) -> str:
    digits = f"{number or Decimal(0):f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits

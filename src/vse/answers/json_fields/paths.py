"""The fields of JSON answers: their paths, and one spelling for each value."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

from dateutil import parser
from pydantic import JsonValue

from vse.answers.base.units import Reading
from vse.answers.json_fields.schema_parts import NUMBER_TYPES, Schema, schemas_at, takes_dates, types_in
from vse.core.json_values import Step, leaves

Path = tuple[Step, ...]
NOT_THERE = "(not there)"
_PLAIN_KEY = re.compile(r'[^.\[\]"$]+')
_NUMBER = re.compile(r"[+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})")
_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?|\d\d?([-/.])\d\d?\2\d{4}"
    r"|(?:\d\d?(?:st|nd|rd|th)?[ -][a-z]{3,9}\.?|[a-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?),?[ -]\d{4}",
    re.IGNORECASE,
)
MAX_DATE_CHARACTERS = 64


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
    found = [[path for path, _ in leaves(answer)] for answer in answers]
    inner = {path[:length] for paths in found for path in paths for length in range(len(path))}
    kept = (path for place, paths in enumerate(found) for path in paths if place < own or path not in inner)
    return list(dict.fromkeys(kept))


def read_field(answer: JsonValue, path: Path, schema: Schema) -> Reading:
    """A key that is left out reads as null. A place past the end of a list differs from every value."""
    value = answer
    for step in path:
        if isinstance(step, str) and isinstance(value, dict | None):
            value = value.get(step) if value else None
        elif isinstance(step, int) and isinstance(value, list) and step < len(value):
            value = value[step]
        else:
            return Reading(None, NOT_THERE)
    if isinstance(value, str):
        return _read_text(value, schemas_at(schema, path))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Reading(value, _spelled(repr(value)))
    # What a list or an object holds is compared in fields of its own.
    if isinstance(value, list):
        return Reading(value, "[…]" if value else "[]")
    if isinstance(value, dict):
        return Reading(value, "{}" if all(each is None for each in value.values()) else "{…}")
    return Reading(value, json.dumps(value))


def _read_text(value: str, schemas: list[Schema]) -> Reading:
    text = " ".join(value.split())
    if any(each.keys() & {"enum", "const"} for each in schemas):
        return Reading(value, json.dumps(value, ensure_ascii=False))
    if types_in(schemas) & NUMBER_TYPES and (number := as_number(text)):
        return Reading(value, number)
    if (_DATE.fullmatch(text) or takes_dates(schemas)) and (instant := as_instant(text)):
        return Reading(value, instant)
    is_fixed = any(each.keys() & {"pattern", "format"} for each in schemas)
    return Reading(value, text or '""', is_prose=bool(text) and not is_fixed)


def as_number(text: str) -> str | None:
    return _spelled(text) if _NUMBER.fullmatch(text) else None


def _spelled(number: str) -> str:
    digits = f"{Decimal(number) or Decimal(0):f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def as_instant(text: str) -> str | None:
    """In ISO form, if the text can be only one date."""
    if len(text) > MAX_DATE_CHARACTERS:
        return None
    with suppress(ValueError, ArithmeticError):
        # A part that is missing, or a day that could be a month, makes the two readings differ.
        first = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_zone)
        if first == parser.parse(text, default=datetime(2004, 3, 3), tzinfos=_zone, dayfirst=not text[:4].isdecimal()):
            return (first.astimezone(UTC) if first.tzinfo else first).isoformat().removesuffix("T00:00:00")
    return None


def _zone(name: str | None, offset: int | None) -> int | None:
    """Left alone, the parser reads a name such as EST by the machine's own zone."""
    if name and offset is None:
        raise ValueError(name)
    return offset

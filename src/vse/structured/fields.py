"""The fields of JSON answers: their paths, and one spelling for each value."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from dateutil import parser
from pydantic import JsonValue

from vse.structured.schemas import Schema, Step, leaves, schemas_at

Path = tuple[Step, ...]
PAST_THE_END = "(past the end of the list)"
_PLAIN_KEY = re.compile(r'[^.\[\]"$]+')
_ISO_DATE = re.compile(r"\d{4}-\d\d?-\d\d?(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?")


@dataclass(frozen=True)
class Reading:
    """What one answer says about one field."""

    value: JsonValue
    text: str
    """The same for equal values."""
    is_prose: bool = False
    """Whether other words may mean the same, which only a distance can tell."""


def path_name(path: Path) -> str:
    """Such as `items[0].price`. The whole answer is `$`."""
    steps = [
        f".{step}"
        if isinstance(step, str) and _PLAIN_KEY.fullmatch(step)
        else f"[{json.dumps(step, ensure_ascii=False)}]"
        for step in path
    ]
    return "".join(steps).removeprefix(".") or "$"


def path_from(name: str) -> Path:
    steps = re.findall(r'\[(\d+|"(?:[^"\\]|\\.)*")\]|([^.\[\]"$]+)', name)
    return tuple(json.loads(bracketed) if bracketed else plain for bracketed, plain in steps)


def paths_in(answers: Sequence[JsonValue]) -> list[Path]:
    """The leaves of the first answer, then those that only the others have and that none has more inside."""
    found = [[path for path, _ in leaves(answer)] for answer in answers]
    inner = {path[:length] for paths in found for path in paths for length in range(len(path))}
    later = [path for paths in found[1:] for path in paths if path not in inner]
    return list(dict.fromkeys([*found[0], *later])) if found else []


def read_field(answer: JsonValue, path: Path, schema: Schema) -> Reading:
    """A key that is left out reads as null. A place past the end of a list differs from every value."""
    value = answer
    for step in path:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, dict) else None
        elif isinstance(value, list) and step < len(value):
            value = value[step]
        else:
            return Reading(None, PAST_THE_END)
    if isinstance(value, str):
        return _read_text(value, schemas_at(schema, path))
    if isinstance(value, int | float) and not isinstance(value, bool):
        digits = f"{Decimal(repr(value or 0)):f}"
        return Reading(value, digits.rstrip("0").rstrip(".") if "." in digits else digits)
    return Reading(value, json.dumps(value, sort_keys=True))


def _read_text(value: str, schemas: list[Schema]) -> Reading:
    text = " ".join(value.split())
    if _ISO_DATE.fullmatch(text) or any(each.get("format") in ("date", "date-time") for each in schemas):
        return Reading(value, _as_instant(text))
    is_fixed = any(each.keys() & {"enum", "const", "pattern", "format"} for each in schemas)
    return Reading(value, text or '""', is_prose=bool(text) and not is_fixed)


def _as_instant(text: str) -> str:
    """In ISO form where the text can be only one date; otherwise as it is written."""
    with suppress(ValueError, OverflowError):
        # A part that is missing, or a day that could be a month, makes the two readings differ.
        first = parser.parse(text, default=datetime(2000, 1, 1))
        if first == parser.parse(text, default=datetime(2004, 3, 3), dayfirst=not text[:4].isdecimal()):
            return (first.astimezone(UTC) if first.tzinfo else first).isoformat().removesuffix("T00:00:00")
    return text or '""'

"""The user's own scores, from columns of their table. As with ours, higher must mean less trustworthy."""

import math
import re
from collections.abc import Sequence

from pydantic import JsonValue

from vse.records.errors import InputError, one_line
from vse.records.evidence import Item
from vse.system.user_text import column_key

_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?(?:0,\d+|\d+,(?:\d{1,2}|\d{4,}))(?:e[+-]?\d+)?")  # 1,234 could be read both ways.
_EMPTY = ("", "nan", "na", "n/a", "#n/a", "none", "null")


def read_score_column(items: Sequence[Item], column: str) -> dict[str, float | None]:
    """By id. An empty cell is a missing score."""
    name = column_named(items, column)
    return {item.id: _score(item.extra.get(name), item.id, name) for item in items}


def column_named(items: Sequence[Item], column: str) -> str:
    """The name of one of the user's columns as their table spells it."""
    columns = list(dict.fromkeys(name for item in items for name in item.extra))
    name = next((name for name in columns if column_key(name) == column_key(column)), None)
    if name is None:
        raise InputError(f"The run has no column {column!r}. It has: {', '.join(columns) or 'none'}.")
    return name


def _score(cell: JsonValue, item_id: str, column: str) -> float | None:
    written = "" if cell is None else str(cell).strip().lower().replace("−", "-")
    if written in _EMPTY:
        return None
    number = written.removesuffix("%").rstrip()
    if _DECIMAL_COMMA.fullmatch(number):
        number = number.replace(",", ".")
    if not _NUMBER.fullmatch(number) or not math.isfinite(float(number)):
        raise InputError(
            f"The item {item_id!r} has {one_line(repr(cell), 40)} in the column {column!r}, not a number like 0.25."
        )
    return float(number) / (100 if written.endswith("%") else 1)

"""Money is often a `Decimal`, which Pydantic would write as a string. A schema and a page have it as a number."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json, to_jsonable_python

MAX_DIGITS = 308


def as_number(amount: Decimal) -> int | float | str:
    """Text where JSON has no such number."""
    if not amount.is_finite() or amount.adjusted() >= MAX_DIGITS:
        return str(amount)
    return int(amount) if amount == amount.to_integral_value() else float(amount)


def json_with_numbers(data: Any) -> str:
    """Data or a Pydantic object as JSON. Raises ValueError."""
    return to_json(_with_numbers(to_jsonable_python(data), data)).decode()


def _with_numbers(written: Any, original: Any) -> Any:
    """Walks Pydantic's JSON beside the data, so that aliases and the user's own serializers still hold."""
    if isinstance(original, BaseModel):
        original = original.model_dump(by_alias=True)
    if isinstance(original, Decimal):
        return as_number(original) if written == str(original) else written
    if isinstance(written, dict) and isinstance(original, Mapping):
        return {key: _with_numbers(value, original.get(key)) for key, value in written.items()}
    if isinstance(written, list) and isinstance(original, list | tuple) and len(written) == len(original):
        return list(map(_with_numbers, written, original))
    return written

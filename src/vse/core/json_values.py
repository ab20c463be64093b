"""Reading JSON from a text, within limits, and walking through its values."""

import json
import re
from collections.abc import Iterator

from pydantic import JsonValue

Step = str | int
"""A key of an object, or a place in a list."""

MAX_DEPTH = 64
MAX_LEAVES = 5000
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)


def json_span(text: str) -> tuple[int, int]:
    """Where the JSON starts and ends: inside a code fence, or else the whole text."""
    fenced = None if text.lstrip().startswith(("{", "[", '"')) else _FENCED.search(text)
    return fenced.span(1) if fenced else (0, len(text))


def parse_json(text: str) -> JsonValue:
    """The JSON value that a text is, or holds in a code fence. Raises ValueError."""
    try:
        value: JsonValue = json.loads(text[slice(*json_span(text))])
        for count, (path, _) in enumerate(leaves(value), 1):
            if len(path) > MAX_DEPTH:
                raise RecursionError
            if count > MAX_LEAVES:
                raise ValueError(f"it has over {MAX_LEAVES:,} values")
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()  # Python reads more than JSON can store.
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep") from None
    return value


def leaves(value: JsonValue, path: tuple[Step, ...] = ()) -> Iterator[tuple[tuple[Step, ...], JsonValue]]:
    """Each value that holds no others, with the way to it. An empty list or object is one."""
    if isinstance(value, dict | list) and value:
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, step))
    else:
        yield path, value

"""Reading JSON from a text, within limits, and walking through its values."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from pydantic import JsonValue

Step = str | int
"""A key of an object, or a place in a list."""

MAX_DEPTH = 64
MAX_LEAVES = 5000
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)
_START = re.compile(r'\{\s*["}]|\[\s*[\[{"]')


def json_span(text: str) -> tuple[int, int]:
    """Where the JSON starts and ends: inside a code fence, or else the whole text."""
    fenced = None if text.lstrip().startswith(("{", "[", '"')) else _FENCED.search(text)
    return fenced.span(1) if fenced else (0, len(text))


def json_in(reply: str) -> str:
    """The JSON of a reply, without any words or code fence around it. Raises ValueError if two values differ."""
    with suppress(ValueError, RecursionError):
        json.loads(reply)
        return reply
    found, position, decoder = [], 0, json.JSONDecoder()
    # What starts like JSON and is none spoils the reply. Otherwise one row of a cut-off list could pass for it.
    with suppress(json.JSONDecodeError, RecursionError):
        while start := _START.search(reply, position):
            value, position = decoder.raw_decode(reply, start.start())
            found.append((value, reply[start.start() : position]))
        if any(value != found[0][0] for value, _ in found):
            raise ValueError("it holds several values that differ")
        if found:
            return found[0][1]
    return reply[slice(*json_span(reply))].strip()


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


def count_values(text: str) -> int:
    """About how many a text holds as JSON, without reading it."""
    return re.sub(r'"(?:[^"\\]|\\.)*+"?', "", text).count(",") + 1 if "{" in text or "[" in text else 1


def leaves(value: JsonValue, path: tuple[Step, ...] = ()) -> Iterator[tuple[tuple[Step, ...], JsonValue]]:
    """Each value that holds no others, with the way to it. An empty list or object is one."""
    if isinstance(value, dict | list) and value:
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, step))
    else:
        yield path, value

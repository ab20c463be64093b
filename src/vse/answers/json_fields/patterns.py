"""Match a schema's regular expressions in bounded time. Python's own engine can take years on a short text."""

import copy
import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from pydantic import JsonValue
from pydantic_core import SchemaError, SchemaValidator, core_schema

from vse.answers.json_fields.schema_parts import Schema, parts_of
from vse.records.errors import one_line
from vse.records.json_values import leaves

MAX_SECONDS = 0.03
MAX_REPEATS = 100_000


def matches(pattern: str, text: str) -> bool:
    """Raises ValueError if that cannot be told in time."""
    try:
        return _matcher(pattern)(text)
    except TimeoutError:
        raise ValueError(f"the pattern {one_line(pattern, 40)} takes too long on it") from None


def with_key_patterns_matched(schema: Schema, answer: JsonValue) -> Schema:
    """Each pattern for keys becomes a list of the answer's keys that match it, which any engine reads quickly."""
    keys = {step for path, _ in leaves(answer) for step in path if isinstance(step, str)}
    plain = copy.deepcopy(schema)
    for part in [part for part in parts_of(plain) if isinstance(part.get("patternProperties"), dict)]:
        part["patternProperties"] = {
            f"(?#{number}){_one_of([key for key in keys if matches(pattern, key)])}": each
            for number, (pattern, each) in enumerate(part["patternProperties"].items())
        }
    return plain


def _one_of(keys: list[str]) -> str:
    return rf"\A(?:{'|'.join(map(re.escape, keys))})\Z" if keys else "(?!)"


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> Callable[[str], bool]:
    """Rust's engine takes linear time. A pattern that looks around, or back, needs one that can be given a limit."""
    import regex

    with suppress(SchemaError):
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")).isinstance_python
    if _unrolled_size(pattern) > MAX_REPEATS:
        raise TimeoutError
    try:
        compiled = regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"the pattern {one_line(pattern, 40)} cannot be read: {one_line(error, 60)}") from None
    return lambda text: compiled.search(text, timeout=MAX_SECONDS) is not None


def _unrolled_size(pattern: str) -> int:
    """At most. The engine writes out each counted repeat, and those of groups may be nested."""
    of_groups, of_letters = (re.findall(rf"{after}\{{(\d{{1,18}})", pattern) for after in (r"\)", r"[^)]"))
    return math.prod(int(count) or 1 for count in of_groups) * (1 + sum(map(int, of_letters)))

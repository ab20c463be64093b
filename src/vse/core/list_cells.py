"""Read a list that was written out as text: by JSON, by Python, or by NumPy, which leaves out the commas."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from vse.core.errors import InputError, one_line
from vse.core.quiet import no_warnings

MAX_TOKENS = 500_000
_TOKEN = re.compile(
    r"""(?P<value>[ub]?'(?:[^'\\]|\\.)*+'|[ub]?"(?:[^"\\]|\\.)*+"|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?
        |True|False|None|nan)
    | (?P<opening>(?:array|list|np\.\w+)?\(|[\[{]) | (?P<closing>[\])}])
    | (?P<skipped>\s+|,\s*dtype=[\w'<>|]+) | (?P<mark>[,:]) | (?P<gap>\.\.\.) | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)


def parse_list(written: str) -> list[Any] | None:
    """None if the text is no list."""
    text = written.strip()
    if not (text.startswith(("[", "array([")) and text.endswith(("]", ")"))):
        return None
    with suppress(ValueError, RecursionError):
        return list(json.loads(text))
    source = _as_python(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), no_warnings():
        if source is not None and isinstance(value := ast.literal_eval(source), list):
            return value
    return None


def _as_python(text: str) -> str | None:
    """With a comma between any two values. Python itself would join 'cab' 'taxi' into one text."""
    parts, previous, has_gap = list[str](), "", False
    is_spaced = False
    for found in _TOKEN.finditer(text):
        kind, token = found.lastgroup or "", found[0]
        if kind == "other" or len(parts) > MAX_TOKENS:
            return None
        if kind in ("skipped", "gap"):
            is_spaced, has_gap = True, has_gap or kind == "gap"
            continue
        if kind in ("value", "opening") and previous in ("value", "closing"):
            if not is_spaced:  # Such as a date, or a range.
                return None
            parts.append(",")
        parts.append("None" if token == "nan" else token[-1] if kind == "opening" else token)
        previous, is_spaced = kind, False
    if has_gap and len(parts) > 2:
        raise InputError(
            f"The list {one_line(text, 40)} was shortened when it was saved; save the table as JSON Lines."
        )
    return None if has_gap else "".join(parts)

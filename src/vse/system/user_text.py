"""Read text as users save and type it: files, the names of columns, and lists written out in a cell."""

import ast
import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from vse.records.errors import InputError, one_line
from vse.system.quiet import no_warnings

STANDARD_INPUT = Path("-")


def read_text(path: Path, max_bytes: int, encoding: str | None = None) -> str:
    """Unless an `encoding` is named, the file must be Unicode, since any other could be misread."""
    try:
        if path != STANDARD_INPUT and path.stat().st_size > max_bytes:
            raise InputError(f"{path} is over the limit of {max_bytes // 2**20:,} MiB for such a text file.")
        content = sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {one_line(error.strerror or error)}.") from None
    try:
        return content.decode(encoding or json.detect_encoding(content)).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        if encoding is not None:
            raise InputError(f"Cannot read {path} as {encoding}: {one_line(error)}.") from None
    raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, or name its encoding, as in --encoding cp1252.")


def column_key(name: object) -> str:
    """What two spellings of a column's name have in common."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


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

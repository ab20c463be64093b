"""Notice a model that is stuck inside a JSON string. If it went on to its limit, every field would be lost."""

import re
from collections.abc import Sequence

# Long enough that no value on a page repeats itself so, and short enough to end well within a small limit on tokens.
LEAST_TOKENS, LEAST_REPEATS, LONGEST_PERIOD = 96, 3, 64
_ESCAPE = re.compile(rb"\\.", re.DOTALL)


def shortest_loop(tokens: Sequence[int]) -> int | None:
    """How many of the last tokens it takes to show a loop, if they are one."""
    for period in range(1, LONGEST_PERIOD + 1):
        length = max(LEAST_TOKENS, LEAST_REPEATS * period)
        if length <= len(tokens) and tokens[-length:-period] == tokens[period - length :]:
            return length
    return None


def open_string(start_of_json: bytes) -> bytes:
    """What there is so far of the string in which the text ends, or nothing if it ends outside one."""
    pieces = _ESCAPE.sub(b"..", start_of_json).split(b'"')
    return b"" if len(pieces) % 2 else pieces[-1]

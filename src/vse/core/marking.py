"""Which words of a long answer to mark as doubtful. The terminal and the report share this; the page has a copy."""

from collections.abc import Iterable
from itertools import pairwise

DOUBTFUL_FROM = 0.5
UNCHECKED_SCORE = 0.45


def is_doubtful(uncertainty: float | None, abstain: bool | None) -> bool:
    """A policy's decision counts where there is one. A claim with no score is never shown as sound."""
    return abstain if abstain is not None else uncertainty is None or uncertainty >= DOUBTFUL_FROM


def in_pieces(text: str, spans: Iterable[tuple[int, int]]) -> list[tuple[str, bool]]:
    """The whole text as pieces, each with whether it lies in a span. Spans that overlap become one."""
    merged: list[list[int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    cuts = [0, *(cut for span in merged for cut in span), len(text)]
    return [(text[start:end], place % 2 == 1) for place, (start, end) in enumerate(pairwise(cuts)) if start < end]

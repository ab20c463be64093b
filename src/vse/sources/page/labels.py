"""Whether the words beside a value call it what the user does. No rule here knows any field."""

import re
from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz import fuzz

from vse.meaning.money import currencies_named
from vse.sources.page.layout import Layout, Span, squeezed

LEAST_WORD_LIKENESS = 80
COST_OF_ANOTHER_WORD = 0.2
MAX_LABEL_WORDS = 8
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")


@lru_cache(maxsize=4096)
def words_in(text: str) -> tuple[str, ...]:
    """Also those that are joined as in `unitPrice`. Single letters and currencies say nothing about a value."""
    return tuple(squeezed(word) for word in _WORD.findall(text) if len(word) > 1 and not currencies_named(word))


def label_of(layout: Layout, span: Span) -> tuple[str, ...]:
    return words_in(label_text(layout, span))[-MAX_LABEL_WORDS:]


def label_text(layout: Layout, span: Span) -> str:
    """The nearest words to the left in its row, or else those just above it."""
    row, above = layout.row_of(span.line), layout.neighbour(span.line, -1)
    earlier = [layout.lines[line].text for line in reversed(row[: row.index(span.line)])]
    texts = [layout.lines[span.line].text[: span.start], *earlier, "" if above is None else layout.lines[above].text]
    return next(filter(words_in, texts), "").strip(" :：$€£¥")


def affinity(label: Sequence[str], names: Sequence[str]) -> float:
    """1 for a label that is one of the names, less for one that says more or only a part, and 0 for any other."""
    return max((_affinity(tuple(label), words_in(name)) for name in names), default=0)


@lru_cache(maxsize=4096)
def _affinity(label: tuple[str, ...], name: tuple[str, ...]) -> float:
    found = sum(any(fuzz.ratio(word, each) >= LEAST_WORD_LIKENESS for each in label) for word in name)
    return found and found / len(name) / (1 + COST_OF_ANOTHER_WORD * max(0, len(label) - found))

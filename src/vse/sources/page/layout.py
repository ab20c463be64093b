"""Where the lines of a page lie in relation to each other, and the orders in which they can be read."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from statistics import fmean

import numpy as np
from pydantic import JsonValue

from vse.records.evidence import PrintedText

# In heights of a line.
SAME_ROW, NEXT_LINE = 0.6, 2.0
NEXT_ROW_COUNTS = 0.5


@dataclass(frozen=True)
class Span:
    """Characters of one line."""

    line: int
    start: int
    end: int


@dataclass(frozen=True)
class Stream:
    """Lines joined in some order, as `squeezed` spells them."""

    text: str
    places: list[tuple[int, int]]
    """For each character, its line and its place there."""

    def spans(self, start: int, end: int) -> list[Span]:
        runs = (list(run) for _, run in groupby(self.places[start:end], key=lambda place: place[0]))
        return [Span(run[0][0], run[0][1], run[-1][1] + 1) for run in runs]


def squeezed(text: str) -> str:
    """Only the letters and digits, with no case or accents. OCR is least sure of the rest."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


class Layout:
    def __init__(self, lines: Sequence[PrintedText]) -> None:
        self.lines = lines
        self._left, top, self._right, bottom = np.array([line.box for line in lines]).reshape(-1, 4).T
        self._middle, self._height = (top + bottom) / 2, bottom - top
        numbers = np.array([line.page for line in lines])
        self._on_page = {int(page): np.flatnonzero(numbers == page) for page in np.unique(numbers)}

    def row_of(self, line: int) -> list[int]:
        """The lines at its height, itself included, from left to right."""
        others = self._on_page[self.lines[line].page]
        reach = SAME_ROW * np.minimum(self._height[others], self._height[line])
        row = others[abs(self._middle[others] - self._middle[line]) <= reach]
        return sorted(row.tolist(), key=lambda each: self._left[each])

    def neighbour(self, line: int, direction: int) -> int | None:
        """The next line of its column: down for a `direction` of 1, and up for -1."""
        others = self._on_page[self.lines[line].page]
        steps = direction * (self._middle[others] - self._middle[line]) / (self._height[line] or 1)
        overlaps = (self._left[others] < self._right[line]) & (self._right[others] > self._left[line])
        near = overlaps & (steps > SAME_ROW) & (steps < NEXT_LINE)
        return int(others[near][steps[near].argmin()]) if near.any() else None

    def share_elsewhere(self, line: int, others: Sequence[set[int]]) -> float:
        """How far a line is from values that belong in its row, each given by the lines that hold it: 0 to 1."""
        row = set(self.row_of(line))
        middle, height = self._middle[line], self._height[line]
        on_page = self._on_page[self.lines[line].page]
        # An article's name often has a line of its own, above its figures.
        near = set(on_page[abs(self._middle[on_page] - middle) < NEXT_LINE * height].tolist())
        return fmean(0 if row & lines else NEXT_ROW_COUNTS if near & lines else 1 for lines in others)

    def source_of(self, spans: Sequence[Span]) -> PrintedText:
        """A part of a line gets its share of the line's width. What runs on to another page is left out."""
        page = self.lines[spans[0].line].page
        boxes, texts = [], []
        for span in spans:
            if (line := self.lines[span.line]).page == page:
                left, top, right, bottom = line.box
                step = (right - left) / len(line.text)
                boxes.append((left + step * span.start, top, left + step * span.end, bottom))
                texts.append(line.text[span.start : span.end])
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        box = (round(min(lefts), 4), min(tops), round(max(rights), 4), max(bottoms))
        return PrintedText(page=page, box=box, text=" ".join(texts))

    @cached_property
    def streams(self) -> list[Stream]:
        """As the lines came, which is mostly row by row, and column by column, as an address beside a table runs."""
        by_column: dict[int, None] = {}
        for first in range(len(self.lines)):
            line: int | None = first
            while line is not None and line not in by_column:
                by_column[line] = None
                line = self.neighbour(line, 1)
        return [self._stream(order) for order in dict.fromkeys([tuple(range(len(self.lines))), tuple(by_column)])]

    def _stream(self, order: Sequence[int]) -> Stream:
        kept = [
            (letter, (line, place))
            for line in order
            for place, character in enumerate(self.lines[line].text)
            for letter in squeezed(character)
        ]
        return Stream("".join(letter for letter, _ in kept), [place for _, place in kept])


@dataclass(frozen=True)
class LabelledValue:
    """A printed number or date, with the words that stand beside it."""

    value: JsonValue
    span: Span
    label: str


@dataclass(frozen=True)
class Sighting:
    """What a page says about one value."""

    doubt: float
    """From 0, for a value that is printed where it should be, to 1."""
    why: str
    """A sentence, with places for the {value}, what is {printed} and its {label}."""
    spans: tuple[Span, ...] = ()
    """Where it is printed, or the text that it seems to misread."""
    is_contradicted: bool = False
    """Whether the page has the same letters with another meaning, which is no likeness by chance."""
    label: str = ""
    rival: LabelledValue | None = None
    """Another value that stands under this one's name."""

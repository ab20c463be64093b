"""Where the lines of a page lie in relation to each other: rows, columns and the orders in which they are read."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np

from vse.meaning.spelling import plain, squeezed
from vse.media.geometry import upright
from vse.records.evidence import PrintedLine, PrintedPages, PrintedText

# In heights of a line.
SAME_ROW, NEXT_LINE = 0.5, 1.3
SUREST = 9


class Span(NamedTuple):
    """Characters of one line."""

    line: int
    start: int
    end: int


@dataclass(slots=True)
class Line:
    """Its edges are in heights of its page, so that distances across and down compare."""

    printed: PrintedLine
    text: str
    """As `plain` spells it."""
    aspect: float
    left: float
    top: float
    right: float
    bottom: float
    row: int = 0
    """Counted through all pages."""

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def sheet(self) -> tuple[int, float]:
        """Lines can be neighbours only on one page and in one direction."""
        return self.printed.page, self.printed.angle

    def extent(self, start: int, end: int) -> tuple[float, float]:
        """The left and the right edge of some of its characters."""
        if start == 0 and end == len(self.text):
            return self.left, self.right
        words, edges = self.text.split(" "), self.printed.words
        if len(edges) != 2 * len(words):
            words, edges = [self.text], [self.printed.box[0], self.printed.box[2]]
        points, position = [], 0
        for word, left, right in zip(words, edges[::2], edges[1::2], strict=True):
            if position < end and start < position + len(word):
                shares = max(0, start - position) / len(word), min(1, (end - position) / len(word))
                points += [left + share * (right - left) for share in shares]
            position += len(word) + 1
        return (min(points) * self.aspect, max(points) * self.aspect) if points else (self.left, self.right)


class Stream:
    """Lines joined in some order, as `squeezed` spells them."""

    def __init__(self, lines: Sequence[Line], order: Sequence[int]) -> None:
        self._lines, self._order = lines, order
        pieces = [squeezed(lines[line].text) for line in order]
        self.text = "".join(pieces)
        self._starts = [0, *accumulate(map(len, pieces))]
        self._places: dict[int, list[int]] = {}

    def place(self, position: int) -> tuple[int, int]:
        """The line of a letter, and its place there."""
        number = bisect_right(self._starts, position) - 1
        if (line := self._order[number]) not in self._places:
            text = self._lines[line].text
            self._places[line] = [place for place, character in enumerate(text) for _ in squeezed(character)]
        return line, self._places[line][position - self._starts[number]]

    def spans(self, start: int, end: int) -> tuple[Span, ...]:
        spans = []
        while start < end:
            stop = min(end, self._starts[bisect_right(self._starts, start)])
            line, first = self.place(start)
            spans.append(Span(line, first, self.place(stop - 1)[1] + 1))
            start = stop
        return tuple(spans)


class Layout:
    def __init__(self, pages: PrintedPages) -> None:
        self.lines: list[Line] = []
        """In reading order, row by row."""
        self.rows: list[range] = []
        """The lines at each height, from left to right."""
        lines = [_line(printed, pages.aspects.get(printed.page, 1)) for printed in pages.lines if printed.text]
        lines.sort(key=lambda line: (line.sheet, line.top + line.bottom))
        for _, on_sheet in groupby(lines, key=lambda line: line.sheet):
            for row in _rows(on_sheet):
                for line in row:
                    line.row = len(self.rows)
                self.rows.append(range(len(self.lines), len(self.lines) + len(row)))
                self.lines += sorted(row, key=lambda line: line.left)

    def text_of(self, spans: Sequence[Span]) -> str:
        return " ".join(self.lines[line].printed.text[start:end] for line, start, end in spans)

    def whole(self, line: int) -> Span:
        return Span(line, 0, len(self.lines[line].text))

    def sureness(self, line: int, start: int, end: int) -> float:
        """How sure the reader was of the least sure of some characters, from 0 to 1."""
        return int(min(self.lines[line].printed.sureness[max(0, start) : end], default=SUREST)) / SUREST

    def legibility(self, line: int) -> float:
        """The reader's mean sureness of a whole line."""
        marks = self.lines[line].printed.sureness
        return sum(map(int, marks)) / len(marks) / SUREST if marks else 1

    def neighbour(self, number: int, direction: int, reach: float = NEXT_LINE) -> int | None:
        """The next line of its column: down for a `direction` of 1, and up for -1. `reach` is the widest gap."""
        line = self.lines[number]
        for row in range(line.row + direction, len(self.rows) if direction > 0 else -1, direction):
            first = self.lines[self.rows[row].start]
            if first.sheet != line.sheet or max(first.top - line.bottom, line.top - first.bottom) > reach * line.height:
                break
            if found := self.overlapping(row, line.left, line.right):
                return min(found, key=lambda other: abs(self.lines[other].left - line.left))
        return None

    def overlapping(self, row: int, left: float, right: float) -> list[int]:
        lines = self.lines
        return [line for line in self.rows[row] if lines[line].left < right and left < lines[line].right]

    def place_of(self, spans: Sequence[Span]) -> PrintedText:
        """With its box on the page as it is shown. What runs on to another page is left out of the box."""
        first = self.lines[spans[0].line]
        own = [(self.lines[line], start, end) for line, start, end in spans if self.lines[line].sheet == first.sheet]
        lefts, rights = zip(*(line.extent(start, end) for line, start, end in own), strict=True)
        box = [min(lefts), min(line.top for line, *_ in own), max(rights), max(line.bottom for line, *_ in own)]
        if first.printed.angle:
            box = upright(np.array(box), -first.printed.angle, (first.aspect, 1)).tolist()
        shares = (edge / side for edge, side in zip(box, (first.aspect, 1, first.aspect, 1), strict=True))
        left, top, right, bottom = (round(min(max(share, 0), 1), 4) for share in shares)
        return PrintedText(page=first.printed.page, box=(left, top, right, bottom), text=self.text_of(spans))

    @cached_property
    def by_rows(self) -> Stream:
        return Stream(self.lines, range(len(self.lines)))

    @cached_property
    def by_columns(self) -> Stream:
        """Block by block, as an address beside a table runs, or a wrapped cell."""
        order: dict[int, None] = {}
        for first in range(len(self.lines)):
            line: int | None = first
            while line is not None and line not in order:
                order[line] = None
                line = self.neighbour(line, 1)
        return Stream(self.lines, list(order))


def _line(printed: PrintedLine, aspect: float) -> Line:
    left, top, right, bottom = printed.box
    return Line(printed, plain(printed.text), aspect, left * aspect, top, right * aspect, bottom)


def _rows(lines: Iterator[Line]) -> Iterator[list[Line]]:
    row: list[Line] = []
    for line in lines:
        if row and line.top + line.bottom - row[0].top - row[0].bottom > SAME_ROW * (line.height + row[0].height):
            yield row
            row = []
        row.append(line)
    yield row

"""Lay a list of the answer over the page's table: its rows, its columns and their headings.

The answer's own values show where the table is. That needs no rules, and holds for wrapped cells and across pages.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median

from vse.answers.base.units import ValueToFind
from vse.meaning.labels import Terms, fit, is_understood, terms_of
from vse.sources.page.finding import INSIDE_A_WORD, Finder, Match, as_quantity
from vse.sources.page.layout import Layout

MAX_ROWS_APART = 12
NEAR_ROWS, CREDIT_FOR_NEAR = 3, 0.4
MAX_PLACES_TRIED, ROWS_TO_PROPOSE_COLUMNS = 60, 12
FITTING_HEADING = 0.6
LONGEST_UNIT = 9

Row = dict[str, ValueToFind]
"""By the name of each column."""


@dataclass(frozen=True)
class Heading:
    text: str
    left: float
    right: float

    @property
    def terms(self) -> Terms:
        """Whether a line's figures are net is not what tells its columns apart."""
        return terms_of(self.text) - {"net", "item"} or terms_of(self.text)


@dataclass(frozen=True)
class Column:
    left: float
    right: float
    offset: int
    """How many rows of the page it lies under the row's anchor."""
    kind: str
    is_sure: bool
    """Whether several rows, or a heading, show that the column is here."""
    heading: Heading | None

    def holds(self, left: float, right: float) -> bool:
        return left < self.right and self.left < right


def kind_of(value: ValueToFind) -> str:
    quantity = as_quantity(value.value)
    return "text" if quantity is None else "date" if quantity.is_date else "number"


class Table:
    def __init__(self, finder: Finder, rows: Sequence[Row]) -> None:
        self.finder, self.layout, self.rows = finder, finder.layout, rows
        self._by_page_row: dict[object, dict[int, list[Match]]] = {}
        self.anchors: dict[int, int] = {}
        """For each row of the list that was found, the row of the page that has most of its values."""
        self.repeats: dict[int, int] = {}
        """For each row that the list has more often than the page, the first of its kind."""
        self._anchor_rows()
        self._taken = sorted(set(self.anchors.values()))
        self.header_rows = header_above(finder, self._taken[0]) if self._taken else range(0)
        self.headings = headings_in(self.layout, self.header_rows)
        keys = dict.fromkeys(key for row in rows for key in row)
        self.columns = {key: column for key in keys if (column := self._column(key))}

    def places(self, value: ValueToFind) -> dict[int, list[Match]]:
        """Its matches, by the row of the page in which each starts."""
        if type(value.value) not in (str, int, float):
            return {}
        if value.value not in self._by_page_row:
            places = self._by_page_row[value.value] = {}
            found = self.finder.matches(value.value)
            if not found and isinstance(value.value, str) and kind_of(value) == "text":
                near = self.finder.nearest(value.value) if (found := self.finder.pieces(value.value)) else None
                found = [] if near and len(near.misread) <= 2 else found
            found = [match for match in found if match.flaw != INSIDE_A_WORD]
            for match in [match for match in found if not self._joins_figures(match)] or found:
                places.setdefault(match.row, []).append(match)
        return self._by_page_row[value.value]

    def _joins_figures(self, match: Match) -> bool:
        """As "Item 16" and a quantity of 1 beside it spell "Item 161"."""
        lines = self.layout.lines
        return match.row == match.last_row and any(
            (lines[left.line].text[left.end - 1] + lines[right.line].text[right.start]).isdigit()
            for left, right in pairwise(match.spans)
        )

    def extent(self, match: Match) -> tuple[float, float]:
        """From left to right. A figure that is alone in its cell takes in its unit or its currency."""
        number, start, end = match.spans[0]
        line = self.layout.lines[number]
        is_alone = (
            match.spot
            and len(self.finder.quantities.in_line[number]) == 1
            and len(line.text) - (end - start) <= LONGEST_UNIT
        )
        return (line.left, line.right) if is_alone else line.extent(start, end)

    def block(self, number: int, key: str) -> range:
        """The rows of the page in which a value of a row can be."""
        anchor, column = self.anchors[number], self.columns.get(key)
        before, after = bisect_left(self._taken, anchor), bisect_right(self._taken, anchor)
        start = self._taken[before - 1] + 1 if before else anchor - MAX_ROWS_APART
        stop = self._taken[after] if after < len(self._taken) else anchor + MAX_ROWS_APART
        if column and column.offset < 0:
            stop = max(anchor + 1, stop + column.offset)
        return range(
            max(0, start, anchor - MAX_ROWS_APART), min(len(self.layout.rows), stop, anchor + 3 * MAX_ROWS_APART)
        )

    def in_block(self, number: int, key: str) -> list[Match]:
        """The matches of a value in its row's block, the best placed first."""
        places, column = self.places(self.rows[number][key]), self.columns.get(key)
        found = [match for row in self.block(number, key) for match in places.get(row, ())]
        expected = self.anchors[number] + (column.offset if column else 0)
        if len(found) > 1:
            found.sort(
                key=lambda match: (not (column and column.holds(*self.extent(match))), abs(match.row - expected))
            )
        return found

    def cell(self, anchor: int, column: Column) -> Match | None:
        """What is printed where a row meets a column, if it is of the column's kind."""
        if not 0 <= (row := anchor + column.offset) < len(self.layout.rows):
            return None
        for line in self.layout.overlapping(row, column.left, column.right):
            if column.kind == "text":
                return self.finder.match_at((self.layout.whole(line),))
            spots = self.finder.quantities.in_line.get(line, ())
            for spot in sorted(spots, key=lambda spot: spot.span.start - spot.span.end):
                match = self.finder.match_at((spot.span,), spot)
                is_of_kind = spot.is_date == (column.kind == "date") and not spot.is_in_a_code
                if is_of_kind and column.holds(*self.extent(match)):
                    return match
        return None

    def heading_over(self, left: float, right: float) -> Heading | None:
        def overlap(heading: Heading) -> float:
            return min(right, heading.right) - max(left, heading.left)

        best = max(self.headings, key=overlap, default=None)
        return best if best and overlap(best) > 0 else None

    def _anchor_rows(self) -> None:
        """The best pairs go first, and a printed value serves one row only."""
        alike: dict[str, list[int]] = defaultdict(list)
        for number, row in enumerate(self.rows):
            alike[repr([(key, value.value) for key, value in row.items()])].append(number)
        pairs = [
            (-score, page_row, numbers)
            for numbers in alike.values()
            for page_row, score in self._candidates(self.rows[numbers[0]], len(numbers))
        ]
        uses: Counter[tuple[int, object]] = Counter()
        best: dict[int, float] = {}
        placed: Counter[int] = Counter()
        for score, page_row, numbers in sorted(pairs):
            first = numbers[0]
            if placed[first] == len(numbers) or (score > 0.75 * best.setdefault(first, score) and placed[first]):
                continue
            own = {
                value.value: places for value in self.rows[first].values() if page_row in (places := self.places(value))
            }
            free = [value for value, places in own.items() if uses[page_row, value] < len(places[page_row])]
            if 2 * sum(_rarity(own[value]) for value in free) > sum(map(_rarity, own.values())):
                uses.update((page_row, value) for value in own)
                self.anchors[numbers[placed[first]]] = page_row
                placed[first] += 1
        for first, *others in alike.values():
            if placed[first]:
                self.repeats |= dict.fromkeys(others[placed[first] - 1 :], first)

    def _candidates(self, row: Row, copies: int) -> Iterator[tuple[int, float]]:
        """Rows of the page, each with how much of this row it holds. Rare values count most."""
        found = sorted(filter(None, map(self.places, row.values())), key=len)
        seeds = [
            page_row
            for places in found[:3]
            if places is found[0] or len(places) <= MAX_PLACES_TRIED
            for page_row in islice(places, MAX_PLACES_TRIED + copies)
        ]
        if found and len(found[0]) > MAX_PLACES_TRIED + copies:  # Each value is common, but few rows have them all.
            with_all = (page_row for page_row in found[0] if all(page_row in places for places in found))
            seeds += islice(with_all, MAX_PLACES_TRIED + copies)
        near = {page_row + step for page_row in seeds[:4] for step in range(-NEAR_ROWS, NEAR_ROWS + 1)}
        steps = [step for distance in range(1, NEAR_ROWS + 1) for step in (-distance, distance)]
        for page_row in {*seeds, *(other for other in near if any(other in places for places in found))}:
            score = 0.0
            for places in found:
                if page_row in places:  # Figures keep to one line, while a text may start above it.
                    score += (1 if places[page_row][0].spot else 0.8) * (1 + _rarity(places))
                elif step := next((step for step in steps if page_row + step in places), 0):
                    score += (CREDIT_FOR_NEAR + 0.1 / abs(step)) * (1 + _rarity(places))
            yield page_row, score

    def _column(self, key: str) -> Column | None:
        valued = [number for number in self.anchors if key in self.rows[number] and self.rows[number][key].has_value]
        example = next(row[key] for row in self.rows if key in row)
        kinds = Counter(kind_of(self.rows[number][key]) for number in valued)
        kind = kinds.most_common(1)[0][0] if kinds else example.expected_kind or "text"
        named = max(self.headings, key=lambda heading: fit(heading.terms, example.names), default=None)
        if named and fit(named.terms, example.names) < FITTING_HEADING:
            named = None
        agreed = self._agreed_place(key, valued, named)
        if agreed is None:
            return Column(named.left, named.right, 0, kind, True, named) if named else None
        left, right, offset, count = agreed
        heading = self.heading_over(left, right)
        is_agreed = count > 1 and 2 * count > len(valued)
        is_named = heading is not None and fit(heading.terms, example.names) >= FITTING_HEADING
        if named and not is_named and not is_agreed and heading and is_understood(heading.terms) and kind != "text":
            return Column(named.left, named.right, offset, kind, True, named)
        return Column(left, right, offset, kind, is_agreed or is_named, heading)

    def _agreed_place(self, key: str, valued: list[int], named: Heading | None) -> tuple[float, float, int, int] | None:
        """The left edge, the right edge and the offset at which most rows have their value, and how many do."""
        seen: dict[int, list[tuple[float, float, int]]] = {}
        for number in valued:
            places, anchor = self.places(self.rows[number][key]), self.anchors[number]
            block = range(anchor - NEAR_ROWS, anchor + NEAR_ROWS + 1)
            near = (row for row in block if row in places and (row == anchor or not self.is_taken(row)))
            seen[number] = [(*self.extent(match), row - anchor) for row in near for match in places[row]]

        def agreeing(left: float, right: float, offset: int) -> list[tuple[float, float, int]]:
            hits = (
                [place for place in places if place[2] == offset and place[0] < right and left < place[1]]
                for places in seen.values()
            )
            return [places[0] for places in hits if places]

        def merit(place: tuple[float, float, int]) -> tuple[float, ...]:
            is_under_its_name = named is not None and place[0] < named.right and named.left < place[1]
            return len(agreeing(*place)) + 0.5 * is_under_its_name, -abs(place[2]), place[0]

        proposed = [place for places in list(seen.values())[:ROWS_TO_PROPOSE_COLUMNS] for place in places[:6]]
        if not proposed:
            return None
        lefts, rights, offsets = zip(*agreeing(*max(proposed, key=merit)) or proposed[:1], strict=True)
        return median(lefts), median(rights), offsets[0], len(lefts)

    def is_taken(self, page_row: int) -> bool:
        place = bisect_left(self._taken, page_row)
        return self._taken[place : place + 1] == [page_row]


def _rarity(places: dict[int, list[Match]]) -> float:
    return 1 / len(places)


def is_header(finder: Finder, row: int) -> bool:
    """Whether a row of the page has no figures, and at least two cells with words that we know."""
    lines = finder.layout.rows[row]
    return (
        _has_no_figures(finder, row)
        and sum(is_understood(terms_of(finder.layout.lines[line].text)) for line in lines) > 1
    )


def header_above(finder: Finder, first_row: int) -> range:
    """The rows of the nearest header, with those that its cells wrap into."""
    above = range(first_row - 1, max(-1, first_row - 1 - 3 * MAX_ROWS_APART), -1)
    wordy = [row for row in above if _has_no_figures(finder, row) and len(finder.layout.rows[row]) > 1]
    main = next(
        (row for row in wordy if is_header(finder, row)),
        wordy[0] if wordy and first_row - wordy[0] < NEAR_ROWS else None,
    )
    if main is None:
        return range(0)
    start, stop = main, main + 1
    while start > max(0, main - 3) and _goes_on(finder, start - 1, start - 1):
        start -= 1
    while stop < min(first_row, main + 4) and _goes_on(finder, stop - 1, stop):
        stop += 1
    return range(start, stop)


def headings_in(layout: Layout, rows: range) -> list[Heading]:
    """Cells that stand above each other are one heading, unless one spans several."""
    headings: list[Heading] = []
    for row in sorted(rows, key=lambda row: -len(layout.rows[row])):
        for line in (layout.lines[number] for number in layout.rows[row]):
            under = [heading for heading in headings if heading.left < line.right and line.left < heading.right]
            if len(under) == 1:
                (old,) = under
                text = (
                    f"{old.text} {line.text}"
                    if row > rows[len(rows) // 2 - (len(rows) + 1) % 2]
                    else f"{line.text} {old.text}"
                )
                headings[headings.index(old)] = Heading(text, min(old.left, line.left), max(old.right, line.right))
            elif not under:
                headings.append(Heading(line.text, line.left, line.right))
    return headings


def _has_no_figures(finder: Finder, row: int) -> bool:
    spots = (spot for line in finder.layout.rows[row] for spot in finder.quantities.in_line.get(line, ()))
    return all(spot.is_percentage or spot.is_in_a_code for spot in spots)


def _goes_on(finder: Finder, upper: int, new: int) -> bool:
    """Whether a row and the next are as close as the lines of one cell, and the new one of them has only words."""
    first, second = (finder.layout.lines[finder.layout.rows[row].start] for row in (upper, upper + 1))
    return (
        first.sheet == second.sheet and second.top - first.bottom < 0.4 * first.height and _has_no_figures(finder, new)
    )

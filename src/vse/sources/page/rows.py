"""Judge the values of a list by their row and their column, and find the rows that the list lacks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise, permutations

from pydantic import JsonValue

from vse.answers.base.units import ValueToFind
from vse.meaning.labels import fit, terms_of
from vse.records.units import NEW_ROW, Finding
from vse.sources.base.evidence import quoted
from vse.sources.page.finding import OTHER_SIGN, Match, as_quantity
from vse.sources.page.layout import Span
from vse.sources.page.sightings import NEED_NOT_BE_PRINTED, Sighter, Sighting, can_be_looked_for, may_be_derived
from vse.sources.page.tables import (
    FITTING_HEADING,
    MAX_ROWS_APART,
    Column,
    Row,
    Table,
    header_above,
    headings_in,
    is_header,
)

USUALLY, LEAST_ROWS_TO_SHOW_A_HABIT = 0.6, 3
MAX_MISSING_ROWS = 200
_SUMS = frozenset(
    {"total", "tax", "balance", "due", "base", "rounding", "cash", "change", "paid", "opening", "closing"}
)
_HEADINGS_OF_ITEMS = frozenset({"description", "quantity", "price", "amount"})


class Rows:
    def __init__(self, sighter: Sighter, rows: Sequence[Row]) -> None:
        self._sighter, self._layout, self.table = sighter, sighter.layout, Table(sighter.finder, rows)
        sought = [
            (number, key)
            for number in self.table.anchors
            for key, stated in rows[number].items()
            if can_be_looked_for(stated)
        ]
        self._in_row = {cell: found[0] for cell in sought if (found := self.table.in_block(*cell))}
        self._sought, self._found = Counter(key for _, key in sought), Counter(key for _, key in self._in_row)
        self._signs = Counter(
            (key, self._side(match), match.flaw == OTHER_SIGN) for (_, key), match in self._in_row.items()
        )
        lines = Counter(
            number for number, _ in {(number, match.spans[0].line) for (number, _), match in self._in_row.items()}
        )
        self._cells_in_a_row = min(lines.values(), default=0)
        keys_at = defaultdict(list)
        for (number, key), match in self._in_row.items():
            keys_at[number, match.spans].append(key)
        self._shared = Counter(pair for keys in keys_at.values() for pair in permutations(keys, 2))
        self.spans = {match.spans[0] for match in self._in_row.values()}
        """Those that the rows account for."""

    def sightings(self) -> Iterator[tuple[ValueToFind, Sighting]]:
        for number, row in enumerate(self.table.rows):
            for key, stated in row.items():
                yield stated, self._sighting(number, key, stated)

    def _sighting(self, number: int, key: str, stated: ValueToFind) -> Sighting:
        table, sighter = self.table, self._sighter
        if stated.is_printed is False or isinstance(stated.value, bool | list | dict):
            return Sighting(NEED_NOT_BE_PRINTED)
        if number in table.repeats and stated.has_value:
            first = table.rows[table.repeats[number]][key]
            text = f"This row repeats {first.table}[{first.row}], more often than the page does."
            return Sighting(text, {"doubled": 1}, self._in_row.get((table.repeats[number], key)))
        column, anchor = table.columns.get(key), table.anchors.get(number)
        cell = table.cell(anchor, column) if column and anchor is not None and self._is_kept_to(key) else None
        if cell and cell.spans[0] in self._taken_by_others(number, key, cell):
            cell = None
        if not stated.has_value:
            if (
                cell
                and stated.expected_kind != "category"
                and sighter.as_value(cell, stated) != 0
                and cell.spans[0] not in self.spans
            ):
                return Sighting(self._in_its_place(cell, column), {"left-out-of-row": 1}, rival=cell)
            return Sighting("The page has nothing in this row and column, as far as its table is understood.")
        if (match := self._in_row.get((number, key))) is not None:
            return self._in_its_row(number, stated, match, cell)
        if matches := sighter.finder.matches(stated.value) or next(iter(table.places(stated).values()), []):
            sighting = sighter.printed(stated, matches[0])
            if anchor is not None and self._is_usually_in_row(key):
                text = f"{sighter.quoted(matches[0])} is printed, but not in this row."
                is_likely_derived = cell is None and may_be_derived(stated.value)
                sighting = (
                    Sighting(NEED_NOT_BE_PRINTED) if is_likely_derived else Sighting(text, {"other-row": 1}, matches[0])
                )
        else:
            sighting = sighter.not_printed(stated, None if anchor is None else table.block(number, key))
            if (
                self._sought[key] >= LEAST_ROWS_TO_SHOW_A_HABIT
                and not self._is_usually_in_row(key)
                and not stated.is_printed
            ):
                return (
                    sighting
                    if "in-pieces" in sighting.signals
                    else Sighting("Most values of this column are not printed as they are.")
                )
        is_category = stated.expected_kind == "category" or "in-pieces" in sighting.signals
        if cell and not is_category and (cell.spot or "other-row" in sighting.signals):
            self._add_cell(sighting, cell, column)
        return sighting

    def _in_its_row(self, number: int, stated: ValueToFind, match: Match, cell: Match | None) -> Sighting:
        key, extent, column = stated.column, self.table.extent(match), self.table.columns.get(stated.column)
        if match.flaw == OTHER_SIGN and self._signs[key, self._side(match), True] > max(
            1, self._signs[key, self._side(match), False] / 2
        ):
            match = Match(match.spans, match.row, match.last_row, match.spot)  # The list signs this column its own way.
        heading = self.table.heading_over(*extent) if match.spot else None
        if match.flaw == OTHER_SIGN and heading and heading.terms & {"debit", "credit", "discount"}:
            match = Match(match.spans, match.row, match.last_row, match.spot)
        sighting = self._sighter.printed(stated, match)
        if "printed" not in sighting.signals:
            return sighting
        sighting.signals.pop("part", None)
        sighting.text = f"{self._sighter.quoted(match)} is printed in its row."
        twin = self._twin_of(number, key, match)
        is_kept_to = column is not None and self._is_kept_to(key)
        is_in_place = (
            column is not None and column.holds(*extent) and (not (cell and cell.spot) or cell.row == match.row)
        )
        if is_kept_to and not is_in_place and cell and (cell.spot or twin):
            self._add_cell(sighting, cell, column)
        elif twin is not None and not (is_kept_to and is_in_place):
            sighting.signals["shared-cell"] = 1
            sighting.text = f"In its row, {self._sighter.quoted(match)} is printed only as the {twin}."
        elif is_kept_to and not is_in_place and match.spot and self._is_in_another_column(key, extent):
            where = f"under {quoted(heading.text)}" if heading else "in another column"
            sighting = Sighting(f"{self._sighter.quoted(match)} stands {where}.", {"other-column": 1}, match)
        else:
            sighting.signals["in-its-row"] = 1
        return sighting

    def _twin_of(self, number: int, key: str, match: Match) -> str | None:
        """Another key of the row that has the same printed text, unless most rows have one text for both."""
        for other in self.table.rows[number]:
            place = self._in_row.get((number, other))
            if other != key and place and place.spans == match.spans and len(self.table.in_block(number, key)) == 1:
                return None if 2 * self._shared[key, other] > self._found[key] > 1 else other
        return None

    def _is_in_another_column(self, key: str, extent: tuple[float, float]) -> bool:
        columns, offset = self.table.columns, self.table.columns[key].offset
        return any(
            other.is_sure and other.offset == offset and other.holds(*extent)
            for name, other in columns.items()
            if name != key
        )

    def _taken_by_others(self, number: int, key: str, cell: Match) -> set[Span]:
        """The places of the row's other values that are in their own columns, where two columns overlap."""
        others = (
            (self._in_row.get((number, name)), column) for name, column in self.table.columns.items() if name != key
        )
        own = self._in_row.get((number, key))
        taken = {
            match.spans[0]
            for match, column in others
            if match and match.spans[0] == cell.spans[0] and column.holds(*self.table.extent(match))
        }
        return taken - {own.spans[0]} if own else taken

    def _add_cell(self, sighting: Sighting, cell: Match, column: Column | None) -> None:
        line, start, end = cell.spans[0]
        sighting.signals["other-cell"] = self._layout.sureness(line, start, end)
        sighting.text, sighting.rival = self._in_its_place(cell, column), cell

    def _in_its_place(self, cell: Match, column: Column | None) -> str:
        where = f"under {quoted(column.heading.text)}" if column and column.heading else "in this column"
        return f"In this row, {self._sighter.quoted(cell)} stands {where}."

    def _is_usually_in_row(self, key: str) -> bool:
        """By the other rows."""
        return self._found[key] >= USUALLY * (self._sought[key] - 1)

    def _is_kept_to(self, key: str) -> bool:
        column = self.table.columns.get(key)
        return bool(column and column.is_sure and self._is_usually_in_row(key))

    def _side(self, match: Match) -> tuple[int, bool]:
        """Which column a figure is in, roughly, and whether it is printed as negative."""
        return (round(self.table.extent(match)[1] * 25), match.spot.is_negative) if match.spot else (0, False)

    def missing(self, totals: Collection[Decimal], taken: Collection[Span]) -> Iterator[Finding]:
        """Rows of the page that fill the same columns as the list's, among them or next to them."""
        table, anchors = self.table, sorted(set(self.table.anchors.values()))
        filled = {key: column for key, column in table.columns.items() if self._found[key] >= 0.75 * len(table.anchors)}
        figures = {key: column for key, column in filled.items() if column.kind != "text"}
        if len(filled) < 2 or not figures:
            return
        unplaced = [
            row for number, row in enumerate(table.rows) if number not in table.anchors and number not in table.repeats
        ]
        reach = min(
            3 * MAX_ROWS_APART, max([2 * MAX_ROWS_APART, *(after - before for before, after in pairwise(anchors))])
        )
        complete = [key for key in figures if self._sum_of(key) in totals]
        found = {}
        for anchor in anchors:
            for row in self._rows_after(anchor, reach, filled, taken, is_last=anchor == anchors[-1]):
                found[row] = self._cells(row, filled, taken)
        first = table.header_rows.stop if table.header_rows else max(0, anchors[0] - reach)
        found |= {row: self._cells(row, filled, taken) for row in range(first, anchors[0])}
        rows = [(row, cells) for row, cells in sorted(found.items()) if cells]
        if len(rows) <= sum(any(stated.has_value for stated in row.values()) for row in unplaced):
            return  # They may be those rows, misread.
        for row, cells in rows[:MAX_MISSING_ROWS]:
            example = table.rows[min(table.anchors, key=lambda number: abs(table.anchors[number] - row))]
            values = {key: self._sighter.as_value(cell, example[key]) for key, cell in cells.items() if key in example}
            if not any(values.get(key) for key in complete):  # A list that adds up to its total is whole.
                yield _missing_row(
                    self._sighter, next(iter(example.values())).table or "", list(cells.values()), values
                )

    def _rows_after(
        self, anchor: int, reach: int, filled: dict[str, Column], taken: Collection[Span], *, is_last: bool
    ) -> Iterator[int]:
        """Up to the next row of the list, a wide gap or the totals. A table may go on at the top of the next page."""
        last, lines = anchor, self._layout.lines
        for row in range(anchor + 1, len(self._layout.rows)):
            is_new_page = lines[self._layout.rows[row].start].sheet != lines[self._layout.rows[row - 1].start].sheet
            if self.table.is_taken(row) or row - last > reach or (is_last and self._is_about_sums(row, {"total"})):
                return
            last = row if is_new_page or self._cells(row, filled, taken) else last
            yield row

    def _cells(self, row: int, filled: dict[str, Column], taken: Collection[Span]) -> dict[str, Match]:
        """Empty unless this row of the page is like the list's rows."""
        cells = {}
        for key, column in self.table.columns.items():
            if (cell := self.table.cell(row, column)) and not (cell.spot and cell.spans[0] in taken):
                cells[key] = cell
            elif key in filled:
                return {}
        if len({cells[key].spans[0].line for key in filled}) < min(len(filled), self._cells_in_a_row):
            return {}
        has_words = all(
            terms_of(self._layout.text_of(cell.spans))
            for key, cell in cells.items()
            if key in filled and not cell.spot and self._is_wordy(key)
        )
        return cells if has_words and not self._is_about_sums(row, _SUMS) else {}

    def _is_wordy(self, key: str) -> bool:
        return all(terms_of(str(row[key].value)) for row in self.table.rows[:5] if key in row and row[key].has_value)

    def _is_about_sums(self, row: int, ideas: Collection[str]) -> bool:
        lines = self._layout.rows[row]
        has_figures = any(line in self._sighter.finder.quantities.in_line for line in lines)
        labels = (terms_of(self._layout.lines[line].text) for line in lines)
        return has_figures and any(len(terms) <= 5 and not terms.isdisjoint(ideas) for terms in labels)

    def _sum_of(self, key: str) -> Decimal | None:
        values = (as_quantity(row[key].value) for row in self.table.rows if key in row)
        numbers = [number for value in values if value and isinstance(number := max(value.values), Decimal)]
        return sum(numbers, Decimal(0)) if numbers else None


def rows_for_empty_list(sighter: Sighter, stated: ValueToFind, taken: Collection[Span]) -> Iterator[Finding]:
    """The rows under a header that suits the list."""
    finder, layout = sighter.finder, sighter.layout
    is_of_items = any("item" in terms_of(name) for name in stated.names)
    for row in (row for row in range(len(layout.rows)) if is_header(finder, row)):
        header = header_above(finder, min(row + 4, len(layout.rows)))
        headings = headings_in(layout, header if row in header else range(row, row + 1))
        named = {
            column.column: (best, column)
            for column in stated.columns
            if fit((best := max(headings, key=lambda heading: fit(heading.terms, column.names))).terms, column.names)
            >= FITTING_HEADING
        }
        if len(named) < 2 and is_of_items:
            named = {
                heading.text: (heading, ValueToFind(None)) for heading in headings if heading.terms & _HEADINGS_OF_ITEMS
            }
        table = Table(finder, [])
        for under in range(row + 1, min(len(layout.rows), row + 1 + MAX_ROWS_APART)) if len(named) > 1 else ():
            texts = {
                key: table.cell(under, Column(heading.left, heading.right, 0, "text", True, heading))
                for key, (heading, _) in named.items()
            }
            cells = {key: cell for key, cell in texts.items() if cell}
            values = {key: sighter.as_value(cell, named[key][1]) for key, cell in cells.items()}
            is_free = not any(span.line == cell.spans[0].line for cell in cells.values() for span in taken)
            if len(cells) > 1 and is_free and any(isinstance(value, int | float) for value in values.values()):
                yield _missing_row(sighter, stated.name, list(cells.values()), values)
                return


def _missing_row(sighter: Sighter, table: str, cells: list[Match], values: dict[str, JsonValue]) -> Finding:
    place = sighter.layout.place_of(sorted(span for cell in cells for span in cell.spans))
    return Finding(
        units=[table.removeprefix("$") + NEW_ROW],
        signals={"missing-row": 1},
        text=f"The page has a row that the answer lacks: {quoted(place.text)}.",
        place=place,
        value_at=place,
        suggestion=values,
    )

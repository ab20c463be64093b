"""Find a value on the pages: an amount or a date by what it means, and a text by its letters."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import islice

from pydantic import JsonValue
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from vse.meaning.dates import NO_YEAR, as_instant, possible_dates
from vse.meaning.money import Currencies, are_compatible, currencies_named, possible_amounts
from vse.meaning.spelling import letters_and_digits, plain, squeezed
from vse.sources.page.layout import Layout, Span, Stream
from vse.sources.page.marks import marks_differ
from vse.sources.page.quantities import Quantities, Spot, Value

MAX_LETTERS, MAX_OCCURRENCES = 2000, 5000
LEAST_LIKENESS, LEAST_LETTERS_TO_MISREAD, LEAST_DIGITS_TO_MISREAD = 72, 4, 3
LEAST_LETTERS_INSIDE_A_WORD = 5
# What may be the matter with a match. Each is also the name of a signal.
OTHER_SIGN, OTHER_MEANING, INSIDE_A_WORD, OTHER_ACCENTS = (
    "other-sign",
    "other-meaning",
    "inside-a-word",
    "other-accents",
)
IN_PIECES = "in-pieces"
USUAL_SLIP = 0.3
_LOOK_ALIKE = [set(letters) for letters in ("o0", "ceo", "il1j", "s5", "b6", "tf", "uv", "un", "z2", "hb", "ao")]
_NEGATED = re.compile(r"\b(?:not|not yet|no|non|never|without|partly|partially)[ -]?$|\b(?:un|in|dis)-?$", re.I)
_CURRENCY_WORD = re.compile(r"[A-Z]{0,3}[$€£¥₹₪₩円元원]|\b(?:[A-Z]{3}|RM|[Ee]uros?)(?![a-zA-Z])")


@dataclass(slots=True, eq=False)
class Match:
    """A place where a value, or something like it, is printed."""

    spans: tuple[Span, ...]
    row: int
    last_row: int
    spot: Spot | None = None
    flaw: str | None = None
    misread: list[float] = field(default_factory=list)
    """For each character that differs from the value, how sure the reader was of it."""


@dataclass(frozen=True)
class Quantity:
    """What a value may stand for, if it is a number or a date."""

    values: frozenset[Value]
    currencies: Currencies = frozenset()

    @property
    def is_date(self) -> bool:
        return any(isinstance(value, date) for value in self.values)


def as_quantity(value: JsonValue) -> Quantity | None:
    if not isinstance(value, str):
        return Quantity(frozenset([Decimal(repr(value))])) if type(value) in (int, float) else None
    if not any(map(str.isdecimal, value[:64])):
        return None
    if days := possible_dates(value):
        return Quantity(frozenset(days))
    if instant := as_instant(value, is_known_as_date=False):
        return Quantity(frozenset([date.fromisoformat(instant[:10]), *possible_dates(value[:10])]))
    if amounts := possible_amounts(value):
        return Quantity(frozenset(amount.value for amount in amounts), amounts[0].currencies)
    return None


class Finder:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.quantities = layout, Quantities(layout)
        self._found: dict[JsonValue, list[Match]] = {}

    def matches(self, value: JsonValue) -> list[Match]:
        """Every place that has a text's letters, or a number's or a date's value. Those with no flaw come first."""
        if type(value) not in (str, int, float):
            return []
        if value not in self._found:
            self._found[value] = sorted(self._search(value), key=lambda match: match.flaw is not None)
        return self._found[value]

    def match_at(self, spans: tuple[Span, ...], spot: Spot | None = None, flaw: str | None = None) -> Match:
        rows = [self.layout.lines[span.line].row for span in spans]
        return Match(spans, min(rows), max(rows), spot, flaw)

    def nearest(self, value: JsonValue, rows: range | None = None) -> Match | None:
        """The printed text that the value seems to misread, perhaps only within some rows."""
        quantity, layout = as_quantity(value), self.layout
        lines = range(len(layout.lines))
        if rows is not None:
            lines = range(layout.rows[rows[0]].start, layout.rows[rows[-1]].stop)
        if quantity and not quantity.is_date and (spot := self._nearest_number(quantity, lines)):
            return spot
        if not isinstance(value, str) or len(wanted := squeezed(value)[:MAX_LETTERS]) < LEAST_LETTERS_TO_MISREAD:
            return None
        streams = (layout.by_rows, layout.by_columns) if rows is None else (Stream(layout.lines, lines),)
        found = filter(None, (self._misread(stream, wanted) for stream in streams))
        return min(found, key=lambda match: len(match.misread), default=None)

    def pieces(self, text: str) -> list[Match]:
        """If all parts of a text are printed but not in one run, the places of its most telling part."""
        for parting in (r"\n", r"[\n,;:|/()]| - ", r"\W"):
            parts = [part for part in re.split(parting, text[:MAX_LETTERS]) if len(squeezed(part)) > 1]
            found = [self.matches(part.strip()) for part in parts]
            if len(parts) > 1 and all(found):
                _, matches = min(zip(parts, found, strict=True), key=lambda pair: (len(pair[1]), -len(pair[0])))
                return [replace(match, flaw=IN_PIECES) for match in matches]
        return []

    def runs_on(self, match: Match) -> bool:
        """Whether more words go before or after it with no mark between, or after a comma that ends a line."""
        lines, first, last = self.layout.lines, match.spans[0], match.spans[-1]
        before, after = lines[first.line].text[: first.start], lines[last.line].text[last.end :]
        if re.match(r"[ -]?[^\W\d]| ?[,&]$", after) or re.search(r"[^\W\d][ -]?$", before):
            return True
        above = None if before else self.layout.neighbour(first.line, -1)
        return above is not None and lines[above].text.endswith((",", "&"))

    def _search(self, value: JsonValue) -> list[Match]:
        quantity = as_quantity(value)
        found = list(self._quantities(quantity)) if quantity else []
        text = value if isinstance(value, str) else f"{Decimal(repr(value)).normalize():f}"
        # Digits may be a code too, which the page groups in another way, or the year of a date.
        may_be_a_code = text.isdecimal() and (isinstance(value, str) or len(text) > LEAST_DIGITS_TO_MISREAD)
        if quantity is None or (may_be_a_code and all(match.flaw == INSIDE_A_WORD for match in found)):
            found += self._texts(text)
        elif not quantity.is_date and len(text) < LEAST_DIGITS_TO_MISREAD:
            found = [match for match in found if match.flaw != INSIDE_A_WORD]
        elif quantity.is_date and not found:
            found += self._texts(text) or self._dates_with_no_year(quantity)
        if isinstance(value, str) and all(match.flaw for match in found) and (named := currencies_named(value)):
            found += self._currencies(named)
        return found

    def _quantities(self, quantity: Quantity) -> Iterator[Match]:
        for value in sorted(quantity.values):
            for spot in self.quantities.of_value.get(abs(value) if isinstance(value, Decimal) else value, ()):
                yield self.match_at((spot.span,), spot, _flaw_of(spot, value, quantity.currencies))

    def _dates_with_no_year(self, quantity: Quantity) -> list[Match]:
        days = [day for day in quantity.values if isinstance(day, date)]
        years = set(re.findall(r"(?=((?:19|20)\d\d))", self.layout.by_rows.text))
        years |= {str(value.year) for value in self.quantities.of_value if isinstance(value, date)} - {str(NO_YEAR)}
        likely = (day for day in days if not years or years & {str(day.year), str(day.year + 1)})
        return list(self._quantities(Quantity(frozenset(day.replace(year=NO_YEAR) for day in likely))))

    def _currencies(self, named: Currencies) -> Iterator[Match]:
        for number, line in enumerate(self.layout.lines):
            for found in _CURRENCY_WORD.finditer(line.text):
                if named & currencies_named(found[0]):
                    yield self.match_at((Span(number, *found.span()),))

    def _texts(self, text: str) -> list[Match]:
        wanted, layout = squeezed(text), self.layout
        places = list(self._occurrences(layout.by_rows, wanted))
        if not places or any(len(spans) > 1 for spans in places) or len(wanted) > 20:
            places = list(dict.fromkeys([*self._occurrences(layout.by_columns, wanted), *places]))
        if places:
            return [self.match_at(spans, flaw=self._flaw_of_text(spans, plain(text))) for spans in places]
        opposites = (spans for prefix in ("un", "non") for spans in self._occurrences(layout.by_rows, prefix + wanted))
        return [self.match_at(spans, flaw=OTHER_MEANING) for spans in opposites if not self._cuts_a_word(spans)]

    def _occurrences(self, stream: Stream, wanted: str) -> Iterator[tuple[Span, ...]]:
        for start in islice(_positions(stream.text, wanted), MAX_OCCURRENCES):
            spans = stream.spans(start, start + len(wanted))
            # A few letters turn up inside other words, or across two cells, by chance.
            if len(wanted) >= LEAST_LETTERS_INSIDE_A_WORD or not self._cuts_a_word(spans):
                is_chance = len(spans) > 1 and wanted.isdecimal() and len(wanted) < 2 * LEAST_LETTERS_INSIDE_A_WORD
                yield from [] if is_chance else [spans]

    def _flaw_of_text(self, spans: Sequence[Span], text: str) -> str | None:
        lines = self.layout.lines
        before, after = lines[spans[0].line].text[: spans[0].start], lines[spans[-1].line].text[spans[-1].end :]
        printed = " ".join(lines[line].text[start:end] for line, start, end in spans)
        # Before a code, "No" is short for number.
        if before and _NEGATED.search(before[-12:]) and not any(map(str.isdigit, text)):
            return OTHER_MEANING
        if self._cuts_a_word(spans):
            return INSIDE_A_WORD
        # A mark at the end of a line is not in the spans.
        if (
            len(spans) == 1
            and (before or after or printed != text)
            and marks_differ(text, before[-12:], printed, after)
        ):
            return OTHER_MEANING
        # Capitals often go without their accents.
        is_alike = printed == text or printed.isupper() or letters_and_digits(printed) == letters_and_digits(text)
        return None if is_alike else OTHER_ACCENTS

    def _cuts_a_word(self, spans: Sequence[Span]) -> bool:
        first, last = self.layout.lines[spans[0].line].text, self.layout.lines[spans[-1].line].text
        return _is_inside_a_word(first, spans[0].start) or _is_inside_a_word(last, spans[-1].end)

    def _misread(self, stream: Stream, wanted: str) -> Match | None:
        found = fuzz.partial_ratio_alignment(wanted, stream.text, score_cutoff=LEAST_LIKENESS)
        if found is None or len(wanted) > 2 * len(stream.text):
            return None
        # The window is as long as the value, which may have a few letters too many or too few.
        shifts = (0, -1, 1, -2, 2, -3, 3)
        starts = [start for shift in shifts if (start := found.dest_start + shift) >= 0]
        ends = [end for shift in shifts if (end := found.dest_end + shift) <= len(stream.text)]
        windows = [(start, end) for start in starts for end in ends if end - start > 1]
        start, end = min(windows, key=lambda window: Levenshtein.distance(wanted, stream.text[slice(*window)]))
        match = self.match_at(self._whole_words(stream.spans(start, end)))
        for edit in Levenshtein.editops(wanted, stream.text[start:end]):
            line, place = stream.place(min(start + edit.dest_pos, end - 1))
            sureness = self.layout.sureness(line, place - (edit.tag == "delete"), place + 1)
            if self.layout.lines[line].printed.sureness:
                pair = {wanted[min(edit.src_pos, len(wanted) - 1)], squeezed(self.layout.lines[line].text[place])}
                is_a_usual_slip = edit.tag == "replace" and any(pair <= alike for alike in _LOOK_ALIKE)
                sureness *= USUAL_SLIP if is_a_usual_slip else self.layout.legibility(line)
            match.misread.append(sureness)
        return match if match.misread else None

    def _whole_words(self, spans: tuple[Span, ...]) -> tuple[Span, ...]:
        widened = []
        for line, start, end in spans:
            while _is_inside_a_word(self.layout.lines[line].text, start):
                start -= 1
            while _is_inside_a_word(self.layout.lines[line].text, end):
                end += 1
            widened.append(Span(line, start, end))
        return tuple(widened)

    def _nearest_number(self, quantity: Quantity, lines: range) -> Match | None:
        """One with another digit, or with the same digits and its point elsewhere."""
        spellings = {
            f"{abs(value):.{places}f}".replace(".", "")
            for value in quantity.values
            for places in (0, 2)
            if isinstance(value, Decimal) and value.adjusted() < 20 and round(value, places) == value
        }
        spots, digits = self._numbers
        start, stop = (bisect_left(spots, line, key=lambda spot: spot.span.line) for line in (lines.start, lines.stop))
        found = [
            (edits, self.layout.sureness(*spots[start + place].span), start + place)
            for wanted in spellings
            for near, edits, place in process.extract(
                wanted, digits[start:stop], scorer=Levenshtein.distance, score_cutoff=1, limit=None
            )
            if len(near) >= LEAST_DIGITS_TO_MISREAD and len(near) in map(len, spellings)
        ]
        if not found:
            return None
        _, sureness, place = min(found)
        spot = spots[place]
        match = self.match_at((spot.span,), spot)
        match.misread.append(sureness)
        return match

    @cached_property
    def _numbers(self) -> tuple[list[Spot], list[str]]:
        """Those on the pages in reading order, and the digits of each."""
        spots = [spot for spot in self.quantities if not spot.is_date]
        spans = (spot.span for spot in spots)
        return spots, [re.sub(r"\D", "", self.layout.lines[line].text[start:end]) for line, start, end in spans]


def _positions(text: str, wanted: str) -> Iterator[int]:
    position = text.find(wanted) if wanted else -1
    while position >= 0:
        yield position
        position = text.find(wanted, position + 1)


def _is_inside_a_word(text: str, position: int) -> bool:
    """Only between two letters or two digits, and only in scripts that have capitals."""
    if not 0 < position < len(text):
        return False
    pair = text[position - 1 : position + 1]
    is_cased = pair[0].upper() != pair[0].lower() and pair[1].upper() != pair[1].lower()
    return pair.isdigit() or (is_cased and not (pair[0].islower() and pair[1].isupper()))


def _flaw_of(spot: Spot, value: Value, currencies: Currencies) -> str | None:
    if not isinstance(value, Decimal):
        return None
    if currencies and not are_compatible(currencies, spot.currencies):
        return OTHER_MEANING
    if (value < 0 and not spot.may_be_negative) or (value > 0 and spot.is_negative):
        return OTHER_SIGN
    return INSIDE_A_WORD if (spot.before or spot.after) and spot.is_in_a_code else None

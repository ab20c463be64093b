"""The numbers and dates on the pages, each with all that it may stand for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import TypeAlias

from vse.meaning.dates import DAY_FIRST, MONTH_FIRST, NO_YEAR, dates_in
from vse.meaning.money import Currencies, currencies_named, possible_numbers
from vse.sources.page.layout import Layout, Span

Value: TypeAlias = Decimal | date

_HAS_DIGIT = re.compile(r"\d")
_DIGITS = re.compile(r"(?<!\d)(?<!\d:)(?:\d+(?:[.,']\d+)*|(?<![\w.])\.\d+)(?!\d|:\d)")
_SPACED_DIGITS = re.compile(r"(?<![\w.,])(?:\d{1,3}(?: \d{3})+(?:[.,]\d+)?|\d+(?: [.,] ?|[.,] )\d\d)(?!\d)")
_SIGN_BEFORE, _SIGN_AFTER = re.compile(r"([^\W\d]*[^\w\s.,:()-]?)\.? ?-?$"), re.compile(r" ?([^\W\d]+|[^\w\s])")
_MINUS_BEFORE = re.compile(r"(?<![\w-])[-−–(<] ?(?:[^\w\s]|[A-Z]{2,3} ?)?$|[^\d\s-][-−]$")
_MINUS_AFTER = re.compile(r" ?(?:[-−–]|D[RrBb]?\b|S$|OD\b)")
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₪₩]|[A-Z]{2,3})"
_SURE_MINUS_BEFORE = re.compile(
    rf"(?:(?:^|[\s:(=$€£¥₹₪₩]|\b(?:RM|USD|EUR|GBP|CHF))(?:[-–]|− ?)|[▲△] ?|^[-–] |\./\. ?)(?:{_CURRENCY} ?)?$"
)
_SURE_MINUS_AFTER = re.compile(r"(?: ?[$€£¥])?[-−–](?![\w-]| ?\d)| ?C[Rr]\b| [-−–]$")
_OPEN_BRACKET, _CLOSE_BRACKET = re.compile(rf"\( ?{_CURRENCY}? ?$"), re.compile(rf" ?{_CURRENCY}? ?\)")
_CENTS = re.compile(r"\d([.,])\d\d(?![\d.,/-])")
LEAST_CHARACTERS_OF_AN_AMOUNT = 3
"""In brackets, fewer are a count or a footnote, and no debit."""
NEAR_CHARACTERS, MAX_DIGITS = 12, 26
LEAST_TO_SHOW_A_HABIT = 3


@dataclass(slots=True, eq=False)
class Spot:
    """One printed number or date."""

    span: Span
    values: tuple[Value, ...]
    """Without a sign. The likeliest comes first."""
    before: str = ""
    after: str = ""
    """The characters beside a number."""

    @property
    def is_date(self) -> bool:
        return isinstance(self.values[0], date)

    @property
    def number(self) -> Decimal:
        """Its likeliest reading. 0 for a date."""
        return self.values[0] if isinstance(self.values[0], Decimal) else Decimal(0)

    @property
    def is_percentage(self) -> bool:
        return self.after.lstrip().startswith("%")

    @property
    def is_in_a_code(self) -> bool:
        """As in A4 or 2013-471102, where the digits are no quantity."""
        is_joined = re.search(r"[A-Za-z]$|\w[-/]$", self.before) or re.match(r"[-/]\d", self.after)
        return bool(is_joined) and not self.currencies and self.number % 1 == 0

    @property
    def currencies(self) -> Currencies:
        signs = filter(None, (_SIGN_BEFORE.search(self.before), _SIGN_AFTER.match(self.after)))
        return next(filter(None, (currencies_named(sign[1]) for sign in signs if sign[1])), frozenset[str]())

    @property
    def is_negative(self) -> bool:
        """Whether the text around it leaves no other reading: -12.50, 12.50-, (12.50) or 12.50 CR."""
        if not (self.before or self.after):
            return False
        is_bracketed = _OPEN_BRACKET.search(self.before) and _CLOSE_BRACKET.match(self.after)
        if is_bracketed and self.span.end - self.span.start >= LEAST_CHARACTERS_OF_AN_AMOUNT:
            return not re.fullmatch(r"(1[5-9]|20)\d\d", f"{self.number.normalize():f}")
        return bool(_SURE_MINUS_BEFORE.search(self.before) or _SURE_MINUS_AFTER.match(self.after))

    @property
    def may_be_negative(self) -> bool:
        return self.is_negative or bool(_MINUS_BEFORE.search(self.before) or _MINUS_AFTER.match(self.after))


class Quantities:
    def __init__(self, layout: Layout) -> None:
        with_digits = {number: line.text for number, line in enumerate(layout.lines) if _HAS_DIGIT.search(line.text)}
        dates = {number: _dates_in(text) for number, text in with_digits.items()}
        self._order = _usual_order([readings for found in dates.values() for *_, readings in found])
        self._point = _usual_point(" ".join(with_digits.values()))
        self.in_line: dict[int, list[Spot]] = {
            number: sorted(self._spots_in(number, text, dates[number]), key=lambda spot: spot.span)
            for number, text in with_digits.items()
        }
        self.of_value: dict[Value, list[Spot]] = defaultdict(list)
        for spot in self:
            for value in spot.values:
                self.of_value[value].append(spot)

    def __iter__(self) -> Iterator[Spot]:
        return (spot for spots in self.in_line.values() for spot in spots)

    def _spots_in(self, line: int, text: str, dates: tuple[tuple[int, int, dict[str, date]], ...]) -> Iterator[Spot]:
        for start, end, readings in dates:
            days = (readings[self._order],) if self._order in readings else tuple(dict.fromkeys(readings.values()))
            yield Spot(Span(line, start, end), days)
            if days[0].year != NO_YEAR:  # A whole date's digits are no amounts.
                text = text[:start] + "_" * (end - start) + text[end:]
        for found in (*_DIGITS.finditer(text), *(_SPACED_DIGITS.finditer(text) if " " in text else ())):
            start, end = found.span()
            if numbers := _numbers(found[0], self._point):
                before, after = text[max(0, start - NEAR_CHARACTERS) : start], text[end : end + NEAR_CHARACTERS]
                spot = Spot(Span(line, start, end), numbers, before, after)
                if spot.is_percentage:
                    spot.values += tuple(number / 100 for number in numbers)
                yield spot


@lru_cache(maxsize=1024)
def _dates_in(text: str) -> tuple[tuple[int, int, dict[str, date]], ...]:
    return tuple(dates_in(text))


@lru_cache(maxsize=4096)
def _numbers(written: str, point: str | None) -> tuple[Decimal, ...]:
    """Both readings of 1,234, unless the page shows which mark is its decimal point."""
    digits = re.sub(r"^0+(?=\d)", "", re.sub(r" ?([.,]) ?", r"\1", written))
    numbers = sorted(possible_numbers(digits) if len(digits) <= MAX_DIGITS else (), reverse=True)
    return tuple(numbers if len(numbers) < 2 or point is None else [numbers[point in digits]])


def _usual_point(text: str) -> str | None:
    counts = Counter(_CENTS.findall(text))
    return next((mark for mark, count in counts.items() if count >= LEAST_TO_SHOW_A_HABIT and len(counts) == 1), None)


def _usual_order(dates: list[dict[str, date]]) -> str | None:
    """That of the whole dates which can be read only one way, if they all agree."""
    whole = (readings for readings in dates if all(day.year != NO_YEAR for day in readings.values()))
    shown = {order for readings in whole if len(readings) == 1 for order in readings} & {DAY_FIRST, MONTH_FIRST}
    return shown.pop() if len(shown) == 1 else None

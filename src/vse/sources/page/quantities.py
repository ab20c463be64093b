"""Find an amount or a date by its value, and see whether another one has the better claim."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import TypeAlias

from vse.meaning.dates import dates_in
from vse.meaning.money import Currencies, are_compatible, currencies_named, possible_numbers
from vse.records.units import BACKED_BELOW
from vse.sources.page.labels import affinity, label_of, label_text, words_in
from vse.sources.page.layout import LabelledValue, Layout, Sighting, Span

Value: TypeAlias = Decimal | date

NOT_PRINTED = Sighting(0.95, "{value} is not printed on the page.")
IN_ANOTHER_CURRENCY = 0.8
WITH_ANOTHER_SIGN = 0.5
WITHOUT_ITS_MINUS = 0.8
RATE_BESIDE_AN_AMOUNT = 0.4
IN_ANOTHER_ROW = 0.7
BESIDE_ANOTHER_LABEL = 0.75
LESS_OFTEN_LABELLED = 0.6
WITH_NO_LABEL_TO_GO_BY = 0.1
TIE_BREAK = 0.001
IS_PRINTED, STANDS_BESIDE = "{printed} is printed on the page.", "{value} stands beside {label}."

_DIGITS = re.compile(r"(?<![\d:])(?:\d+(?:[.,'’]\d+)*|(?<!\w)\.\d+)(?![\d:])")
_SPACED_DIGITS = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:\s\d{3})+(?:[.,]\d+)?|\d+(?: [.,] ?|[.,] )\d\d)(?!\d)")
_SIGN_BEFORE, _SIGN_AFTER = re.compile(r"([^\W\d]*[^\w\s.,:()-]?)\.? ?-?$"), re.compile(r" ?([^\W\d]+|[^\w\s])")
_MINUS_BEFORE = re.compile(r"(?<![\w-])[-−–(] ?(?:[^\w\s]|[A-Z]{2,3} ?)?$|[^\d\s-][-−]$")
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|[A-Z]{2,3})"
_SURE_MINUS_BEFORE = re.compile(rf"(?:^|[\s:(=$€£¥₹]|\b(?:RM|USD|EUR|GBP|CHF))(?:[-–]|− ?)(?:{_CURRENCY} ?)?$")
_SURE_MINUS_AFTER = re.compile(r"(?: ?[$€£¥])?[-−–](?![\w-]| ?\d)| ?C[Rr]\b")
_OPEN_BRACKET, _CLOSE_BRACKET = re.compile(rf"\( ?{_CURRENCY}? ?$"), re.compile(rf" ?{_CURRENCY}? ?\)")
_RATE_WORDS = frozenset({"rate", "percent", "percentage", "pct"})
LEAST_CHARACTERS_OF_AN_AMOUNT = 3
"""In brackets, fewer are a count or a footnote, and no debit."""
NEAR_CHARACTERS = 12


@dataclass(frozen=True)
class Spot:
    """One printed number or date."""

    span: Span
    label: tuple[str, ...]
    currencies: Currencies = frozenset()
    may_be_negative: bool = False
    is_negative: bool = False
    is_percentage: bool = False


class Quantities:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._spots: dict[Value, list[Spot]] = defaultdict(list)
        self._best_supports: dict[tuple[str, ...], float] = {}
        for number, line in enumerate(layout.lines):
            for value, spot in self._spots_in(number, line.text):
                self._spots[value].append(spot)

    def lines_with(self, values: Collection[Value]) -> set[int]:
        return {spot.span.line for value in values for spot in self._spots.get(_unsigned(value), ())}

    def find(
        self, values: Collection[Value], currencies: Currencies, names: Sequence[str], row: Sequence[set[int]]
    ) -> Sighting:
        """`values` are the readings of one text. `row` has the lines of each other value in its row of a list."""
        sightings = [
            Sighting(*self._doubt(value, currencies, spot, names, row), (spot.span,))
            for value in sorted(values)
            for spot in self._spots.get(_unsigned(value), ())
        ]
        best = min(sightings, key=lambda sighting: sighting.doubt, default=NOT_PRINTED)
        rival = self._rival(values, names) if best.doubt >= BACKED_BELOW and not row else None
        return replace(best, label=label_text(self._layout, best.spans[0]) if best.spans else "", rival=rival)

    def _doubt(
        self, value: Value, currencies: Currencies, spot: Spot, names: Sequence[str], row: Sequence[set[int]]
    ) -> tuple[float, str]:
        """The doubt that one printed spot leaves, and the sentence that says why."""
        if not are_compatible(currencies, spot.currencies):
            return IN_ANOTHER_CURRENCY, "{printed} is printed in another currency."
        if isinstance(value, Decimal) and value < 0 and not spot.may_be_negative:
            return WITH_ANOTHER_SIGN, "{printed} is printed with no minus."
        if isinstance(value, Decimal) and value > 0 and spot.is_negative:
            return WITHOUT_ITS_MINUS, "{printed} is printed as a negative amount."
        if row:
            return doubt_in_row(self._layout.share_elsewhere(spot.span.line, row))
        beside, best = STANDS_BESIDE if spot.label else IS_PRINTED, self.best_support(tuple(names))
        if spot.is_percentage:
            return self._doubt_of_percentage(spot, names), "{printed} is printed as a percentage."
        if not best:
            return WITH_NO_LABEL_TO_GO_BY, IS_PRINTED
        if not (own := _support(self._spots[_unsigned(value)], names)):
            return BESIDE_ANOTHER_LABEL, beside
        # Of its places, the one with the best label is the source.
        return LESS_OFTEN_LABELLED * (1 - own / best) + TIE_BREAK * (1 - affinity(spot.label, names)), beside

    def _doubt_of_percentage(self, spot: Spot, names: Sequence[str]) -> float:
        """In "Tax 6% 1.20", a field named tax may want either number, and one named tax_rate wants the first."""
        is_rate = any(not _RATE_WORDS.isdisjoint(words_in(name)) for name in names)
        is_labelled = affinity(spot.label, names) > 0
        if is_rate or not self.best_support(tuple(names)):
            return 0 if is_labelled else WITH_NO_LABEL_TO_GO_BY
        return RATE_BESIDE_AN_AMOUNT if is_labelled else BESIDE_ANOTHER_LABEL

    def _rival(self, values: Collection[Value], names: Sequence[str]) -> LabelledValue | None:
        """The value of the same type that is best labelled with these names, unless it is one of `values`."""
        kinds = tuple({type(value) for value in values})
        supports = {value: _support(spots, names) for value, spots in self._spots.items() if isinstance(value, kinds)}
        best = max(supports, key=supports.__getitem__, default=None)
        if best is None or not supports[best] or best in map(_unsigned, values):
            return None
        spot = max(self._spots[best], key=lambda spot: affinity(spot.label, names))
        written = best.isoformat() if isinstance(best, date) else float(-best if spot.is_negative else best)
        return LabelledValue(written, spot.span, label_text(self._layout, spot.span))

    def has_number_labelled(self, names: Sequence[str]) -> bool:
        """Whether the page gives some number under more than half of one of these names."""
        numbers = (spot for value, spots in self._spots.items() if isinstance(value, Decimal) for spot in spots)
        return any(affinity(spot.label, names) > 1 / 2 for spot in numbers)

    def best_support(self, names: tuple[str, ...]) -> float:
        """How well and how often any one number or date is labelled with these names."""
        if names not in self._best_supports:
            self._best_supports[names] = max((_support(spots, names) for spots in self._spots.values()), default=0)
        return self._best_supports[names]

    def _spots_in(self, line: int, text: str) -> Iterator[tuple[Value, Spot]]:
        rest = list(text)
        for start, end, days in dates_in(text):
            spot = Spot(span := Span(line, start, end), label_of(self._layout, span))
            yield from ((day, spot) for day in days)
            rest[start:end] = "_" * (end - start)  # A date's digits are no amounts.
        text = "".join(rest)
        for found in (*_DIGITS.finditer(text), *_SPACED_DIGITS.finditer(text)):
            span = Span(line, *found.span())
            before, after = text[max(0, span.start - NEAR_CHARACTERS) : span.start], text[span.end :]
            signs = filter(None, (_SIGN_BEFORE.search(before), _SIGN_AFTER.match(after)))
            currencies = next(filter(None, (currencies_named(sign[1]) for sign in signs)), frozenset[str]())
            is_negative = _is_negative(before, found[0], after)
            may_be_negative = is_negative or bool(_MINUS_BEFORE.search(before)) or after.lstrip().startswith("-")
            is_percentage = after.lstrip().startswith("%")
            spot = Spot(span, label_of(self._layout, span), currencies, may_be_negative, is_negative, is_percentage)
            digits = re.sub(r"^0+(?=\d)", "", re.sub(r" ?([.,]) ?", r"\1", " ".join(found[0].split())))
            for number in possible_numbers(digits):
                yield number, spot
                if is_percentage:
                    yield number / 100, spot


def doubt_in_row(share_elsewhere: float) -> tuple[float, str]:
    """The doubt and its sentence, for a value of a row whose other values are in part elsewhere."""
    where = "in another row than the values that belong with it" if share_elsewhere > 0.5 else "in its row"
    return IN_ANOTHER_ROW * share_elsewhere, f"{{printed}} is printed {where}."


def _is_negative(before: str, digits: str, after: str) -> bool:
    """Whether the text around a number leaves no other reading: -12.50, 12.50-, (12.50) or 12.50 CR."""
    is_bracketed = _OPEN_BRACKET.search(before) and _CLOSE_BRACKET.match(after)
    if is_bracketed and len(digits) >= LEAST_CHARACTERS_OF_AN_AMOUNT:
        return True
    return bool(_SURE_MINUS_BEFORE.search(before) or _SURE_MINUS_AFTER.match(after))


def _support(spots: Sequence[Spot], names: Sequence[str]) -> float:
    return sum({spot.span.line: affinity(spot.label, names) for spot in spots if not spot.is_percentage}.values())


def _unsigned(value: Value) -> Value:
    return value.copy_abs() if isinstance(value, Decimal) else value

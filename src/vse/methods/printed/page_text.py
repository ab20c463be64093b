"""Look for a value on the pages in the way that suits its kind, or decide that it is not meant to be there."""

import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from pydantic import JsonValue

from vse.answers.base.units import Stated
from vse.core.records import Draws
from vse.meaning.dates import as_instant, possible_dates
from vse.meaning.money import Currencies, possible_amounts
from vse.methods.printed.findings import Finding
from vse.methods.printed.layout import Layout, squeezed
from vse.methods.printed.phrases import find_phrase, occurrences
from vse.methods.printed.quantities import NOT_PRINTED, Quantities, Value

LARGEST_COUNT = 99
LEAST_WORDS_OF_A_SUMMARY = 4
_SMALL_WORDS = frozenset("a an and at by for from in is of on the this to was with".split())  # noqa: SIM905


@dataclass(frozen=True)
class _Quantity:
    values: frozenset[Value]
    currencies: Currencies = frozenset()


class PageText:
    def __init__(self, draws: Draws) -> None:
        self.layout = Layout(draws.samples[0].lines or [])
        self._quantities = Quantities(self.layout)
        self._findings: dict[str, Finding | None] = {}

    def look_for(self, stated: Stated) -> Finding | None:
        """None for a value that is not meant to be printed."""
        if (key := repr(stated)) not in self._findings:
            self._findings[key] = self._look_for(stated)
        return self._findings[key]

    def _look_for(self, stated: Stated) -> Finding | None:
        value, is_printed = stated.value, stated.is_printed
        if is_printed is False or not _could_be_printed(value):
            return None
        row = list(filter(None, map(self._lines_with, filter(_could_be_printed, stated.row))))
        if quantity := _as_quantity(value):
            finding = self._quantities.find(quantity.values, quantity.currencies, stated.names, row)
            if finding.spans or not isinstance(value, str):
                return finding if finding.spans or is_printed or not _may_be_a_count(value) else None
            # Digits may be a code too, which the page groups in another way.
            code = find_phrase(self.layout, value, stated.names, row) if value.isdecimal() else None
            return code or (finding if is_printed or not _may_be_a_count(value) else None)
        found = find_phrase(self.layout, str(value), stated.names, row)
        if is_printed or not _may_be_in_own_words(str(value), found):
            return found or Finding(NOT_PRINTED)
        return None

    def _lines_with(self, value: JsonValue) -> set[int]:
        if quantity := _as_quantity(value):
            return self._quantities.lines_with(quantity.values)
        return {span.line for spans in occurrences(self.layout, squeezed(str(value))) for span in spans}


def _could_be_printed(value: JsonValue) -> bool:
    return bool(squeezed(value)) if isinstance(value, str) else type(value) in (int, float)


def _as_quantity(value: JsonValue) -> _Quantity | None:
    if not isinstance(value, str):
        return _Quantity(frozenset([Decimal(repr(value))]))
    if days := possible_dates(value):
        return _Quantity(frozenset(days))
    if instant := as_instant(value, is_known_as_date=False):
        return _Quantity(frozenset([date.fromisoformat(instant[:10]), *possible_dates(value[:10])]))
    if amounts := possible_amounts(value):
        return _Quantity(frozenset(each.value for each in amounts), amounts[0].currencies)
    return None


def _may_be_a_count(value: JsonValue) -> bool:
    """As of articles, or a 0 for what the page does not have."""
    return value == 0 or (str(value).isdecimal() and len(str(value)) <= len(str(LARGEST_COUNT)))


def _may_be_in_own_words(text: str, found: Finding | None) -> bool:
    """A category, a summary or any other words of the model's own, as opposed to a name or a code that it misread."""
    words = re.findall(r"\w+", text)
    is_sentence = len(words) >= LEAST_WORDS_OF_A_SUMMARY and not _SMALL_WORDS.isdisjoint(words)
    if found is not None:
        # A plain word or a sentence may share some letters with the page by chance.
        return found.doubt > 0 and (is_sentence or (text.islower() and not any(map(str.isdigit, text))))
    return is_sentence or not any(map(str.isdigit, text))

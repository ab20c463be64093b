"""Look for a value on the pages in the way that suits its kind, or decide that it is not meant to be there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from pydantic import JsonValue

from vse.answers.base.units import ValueToFind
from vse.meaning.dates import as_instant, possible_dates
from vse.meaning.money import Currencies, possible_amounts
from vse.meaning.names import holds_a_name
from vse.records.evidence import PrintedText
from vse.sources.page.labels import affinity, label_of
from vse.sources.page.layout import Layout, Sighting, squeezed
from vse.sources.page.phrases import find_phrase, occurrences
from vse.sources.page.quantities import BESIDE_ANOTHER_LABEL, NOT_PRINTED, Quantities, Value

LARGEST_COUNT = 99
LEAST_WORDS_OF_A_SUMMARY = 4
MOST_WORDS_OF_A_CATEGORY = 2
_SMALL_WORDS = frozenset("a an and at by for from in is of on the this to was with".split())  # noqa: SIM905


@dataclass(frozen=True)
class _Quantity:
    values: frozenset[Value]
    currencies: Currencies = frozenset()


class PageText:
    def __init__(self, lines: Sequence[PrintedText]) -> None:
        self.layout = Layout(lines)
        self._quantities = Quantities(self.layout)
        self._findings: dict[str, Sighting | None] = {}

    def look_for(self, stated: ValueToFind) -> Sighting | None:
        """None for a value of which the page can say nothing, as it need not be printed."""
        if (key := repr(stated)) not in self._findings:
            self._findings[key] = self._look_for(stated)
        return self._findings[key]

    def _look_for(self, stated: ValueToFind) -> Sighting | None:
        value, is_printed = stated.value, stated.is_printed
        if is_printed is False or not _could_be_printed(value):
            return None
        row = list(filter(None, map(self._lines_with, filter(_could_be_printed, stated.row))))
        if quantity := _as_quantity(value):
            finding = self._quantities.find(quantity.values, quantity.currencies, stated.names, row)
            if finding.spans:
                return finding
            # Digits may be a code too, which the page groups in another way.
            if isinstance(value, str) and value.isdecimal() and (code := self._find_text(value, stated.names, row)):
                return code
            has_rival = not row and self._quantities.has_number_labelled(stated.names)
            return finding if is_printed or has_rival or not _may_be_a_count(value) else None
        found = self._find_text(str(value), stated.names, row)
        if is_printed or not _may_be_in_own_words(str(value), found):
            return found or NOT_PRINTED
        return None

    def _find_text(self, text: str, names: tuple[str, ...], row: list[set[int]]) -> Sighting | None:
        """A code is in the wrong place if it lacks a label that some number on the page has."""
        found = find_phrase(self.layout, text, names, row)
        is_a_code = 2 * sum(map(str.isdigit, text)) >= len(squeezed(text))
        if found and is_a_code and not row and self._quantities.best_support(names):
            is_labelled = affinity(label_of(self.layout, found.spans[0]), names) > 0
            if not is_labelled and found.doubt < BESIDE_ANOTHER_LABEL:
                return replace(found, doubt=BESIDE_ANOTHER_LABEL, why="{printed} is printed, but not under this name.")
        return found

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
        return _Quantity(frozenset(amount.value for amount in amounts), amounts[0].currencies)
    return None


def _may_be_a_count(value: JsonValue) -> bool:
    """As of articles, or a 0 for what the page does not have."""
    return value == 0 or (str(value).isdecimal() and len(str(value)) <= len(str(LARGEST_COUNT)))


def _may_be_in_own_words(text: str, found: Sighting | None) -> bool:
    """A category, a summary or any other words of the model's own, as opposed to a name or a code that it misread."""
    words = re.findall(r"\w+", text)
    is_sentence = len(words) >= LEAST_WORDS_OF_A_SUMMARY and not _SMALL_WORDS.isdisjoint(words)
    if found is not None:
        # A plain word or a sentence may share some letters with the page by chance.
        is_plain = text.islower() and not any(map(str.isdigit, text))
        return found.doubt > 0 and not found.is_contradicted and (is_sentence or is_plain)
    # A word or two may be a category that the model worked out. A name, or a longer title, was read.
    is_a_title = len(words) > MOST_WORDS_OF_A_CATEGORY and all(word[0].isupper() for word in words)
    is_a_name = is_a_title or holds_a_name(text)
    return is_sentence or not (is_a_name or any(map(str.isdigit, text)))

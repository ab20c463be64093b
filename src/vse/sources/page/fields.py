"""Judge the values that are in no list by the labels that stand with them."""

import re
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from functools import cached_property

from vse.answers.base.units import ValueToFind
from vse.meaning.labels import NARROWING, fit, terms_of
from vse.meaning.spelling import squeezed
from vse.sources.base.evidence import quoted
from vse.sources.page.finding import Match, as_quantity
from vse.sources.page.labels import PARTIES, Label
from vse.sources.page.layout import Span
from vse.sources.page.sightings import NEED_NOT_BE_PRINTED, Sighter, Sighting, can_be_looked_for

FITTING_LABEL, CLEARLY_BETTER = 0.55, 0.12
MAX_PLACES_WEIGHED = 50
COIN = Decimal("0.05")
_AMOUNTS = frozenset({"amount", "price", "tax", "net", "quantity", "balance", "discount", "tip", "shipping", "fee"})
_TRUTHS = dict.fromkeys(("yes", "true", "y", "ja", "oui", "si", "sim"), True)
_TRUTHS |= dict.fromkeys(("no", "false", "n", "nein", "non", "nee", "nao"), False)
# Values that show what they are, with no label.
_SELF_EVIDENT = {
    "iban": re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?\d{1,3})?\b"),
    "email": re.compile(r"[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w"),
    "currency": re.compile(r"[€£₹₪₩]|\b(?:EUR|USD|GBP|CHF|JPY|CAD|AUD)\b"),
}


class Fields:
    def __init__(self, sighter: Sighter, fields: Sequence[ValueToFind], in_tables: Collection[Span]) -> None:
        self._sighter, self._labels, self._in_tables = sighter, sighter.index.labels, in_tables
        self._placed = {
            stated.name: placed for stated in fields if can_be_looked_for(stated) and (placed := self._place(stated))
        }
        self._fields = {stated.name: stated for stated in fields}

    @property
    def spans(self) -> set[Span]:
        """Those that a field has under its own label."""
        return {match.spans[0] for own, _, match in self._placed.values() if own >= FITTING_LABEL}

    @cached_property
    def _has_rounding(self) -> bool:
        return any("rounding" in terms_of(line.text) for line in self._sighter.layout.lines)

    def sighting(self, stated: ValueToFind) -> Sighting:
        if stated.is_printed is False:
            return Sighting(NEED_NOT_BE_PRINTED)
        if not stated.has_value:
            return self._left_out(stated)
        if isinstance(stated.value, bool):
            return self._yes_or_no(stated)
        if stated.name not in self._placed:
            sighting, own_fit = self._sighter.not_printed(stated), 0.0
        else:
            own_fit, label, match = self._placed[stated.name]
            sighting = self._sighter.printed(stated, match)
            if "printed" in sighting.signals:
                self._weigh_its_label(stated, sighting, own_fit, label, match)
        is_comparable = stated.expected_kind != "category" and "in-pieces" not in sighting.signals
        if is_comparable and (rival := next(self._rivals(stated, sighting.own), None)):
            rival_fit, label, match = rival
            if rival_fit - own_fit >= CLEARLY_BETTER:
                kind = "rival" if match.spot else "rival-text"
                sighting.signals[kind if stated.name in self._placed else f"{kind}-instead"] = rival_fit - own_fit
                said = sighting.text if sighting.signals.keys() - {f"{kind}-instead"} else ""
                sighting.text = f"{said} {self._beside(match, label)}".strip()
                sighting.rival = match
                if "other-field" in sighting.signals and self._is_a_fields_value(match):
                    sighting.signals["swapped"] = 1
        return sighting

    def _place(self, stated: ValueToFind) -> tuple[float, Label | None, Match] | None:
        """Of the places where a value is printed, the one with the best label."""
        matches = self._sighter.finder.matches(stated.value)
        if len(matches) > MAX_PLACES_WEIGHED:  # Totals stand last, and the rest first.
            matches = matches[: MAX_PLACES_WEIGHED // 2] + matches[-MAX_PLACES_WEIGHED // 2 :]
        labelled = [(*self._labels.best(match, stated.names), match) for match in matches]
        return max(labelled, key=lambda entry: (entry[2].flaw is None) * FITTING_LABEL + entry[0], default=None)

    def _weigh_its_label(
        self, stated: ValueToFind, sighting: Sighting, own_fit: float, label: Label | None, match: Match
    ) -> None:
        if label and own_fit >= FITTING_LABEL:
            sighting.signals["labelled"] = own_fit
            sighting.text = self._beside(match, label)
            return
        terms = frozenset().union(*map(terms_of, stated.names))
        matches = self._sighter.finder.matches(stated.value)[:MAX_PLACES_WEIGHED]
        if (party := terms & PARTIES) and not match.spot:
            headings = list(filter(None, map(self._labels.party_of, matches)))
            if headings and not any(heading.terms & party for heading in headings):
                sighting.signals["other-party"] = 1
                sighting.text = f"{self._sighter.quoted(match)} stands under {quoted(headings[0].text)}."
                return
        others = [other for other in self._fields.values() if other.value != stated.value]
        for place in matches:
            for label in self._labels.of(place.spans[0]):
                fits = ((fit(label.terms, other.names), self._placed.get(other.name, [0])[0]) for other in others)
                other_fit = max((here for here, at_its_own in fits if here > at_its_own), default=0)
                if other_fit >= max(FITTING_LABEL, own_fit + 2 * CLEARLY_BETTER):
                    sighting.signals["other-field"] = max(sighting.signals.get("other-field", 0), other_fit - own_fit)
                    sighting.text, sighting.own = self._beside(place, label), place
        labels = [self._labels.of(place.spans[0]) for place in matches]
        if match.spot and all(any(label.terms & NARROWING - terms for label in own) for own in labels):
            sighting.signals["other-label"] = 1
            sighting.text = (
                self._beside(match, labels[0][0]) if "other-field" not in sighting.signals else sighting.text
            )

    def _rivals(self, stated: ValueToFind, own: Match | None) -> Iterator[tuple[float, Label, Match]]:
        """Other values of the same kind under the field's label, which no other field has a better claim to."""
        terms = frozenset().union(*map(terms_of, stated.names))
        kind, letters = _kind(stated, terms), squeezed(str(stated.value)) if stated.has_value else ""
        own_lines = {span.line for match in self._sighter.finder.matches(stated.value) for span in match.spans}
        for rival_fit, label, match in self._labels.under(stated.names, kind, FITTING_LABEL):
            span, printed = match.spans[0], squeezed(self._sighter.layout.text_of(match.spans))
            if span in self._in_tables or (match.spot and match.spot.is_percentage != ("rate" in terms)):
                continue
            if kind == "text" and (span.line in own_lines or (letters and (letters in printed or printed in letters))):
                continue
            if (
                match.spot
                and "total" in terms
                and _differs_by_rounding(match.spot.number, stated)
                and self._has_rounding
            ):
                continue
            if kind == "text" and "number" in terms and not any(map(str.isdigit, printed)):
                continue
            if not self._is_claimed(match, label, rival_fit, stated) and not (
                own and own.spans == match.spans and not own.misread
            ):
                yield rival_fit, label, match

    def _is_a_fields_value(self, match: Match) -> bool:
        return any(_overlap(place, match) for *_, place in self._placed.values())

    def _is_claimed(self, match: Match, label: Label, rival_fit: float, stated: ValueToFind) -> bool:
        return any(
            _overlap(place, match)
            for other in self._fields.values()
            if other is not stated and other.name in self._placed and fit(label.terms, other.names) >= rival_fit
            for place in self._sighter.finder.matches(other.value)
        )

    def _left_out(self, stated: ValueToFind) -> Sighting:
        for rival_fit, label, match in self._rivals(stated, None) if stated.expected_kind != "category" else ():
            value = ValueToFind(self._sighter.as_value(match, stated))
            if value.has_value and value.value != 0:
                return Sighting(self._beside(match, label), {"left-out": rival_fit}, rival=match)
            break
        values = {squeezed(str(other.value)) for other in self._fields.values()}
        for pattern in (
            (_SELF_EVIDENT[term] for term in terms_of(stated.names[0]) if term in _SELF_EVIDENT) if stated.names else ()
        ):
            for number, line in enumerate(self._sighter.layout.lines):
                if (found := pattern.search(line.text)) and (squeezed(found[0]) or "?") not in values:
                    match = self._sighter.finder.match_at((Span(number, *found.span()),))
                    return Sighting(
                        f"The page has {self._sighter.quoted(match)}.", {"left-out": FITTING_LABEL}, rival=match
                    )
        return Sighting("The page has no value under this name, as far as its labels are understood.")

    def _yes_or_no(self, stated: ValueToFind) -> Sighting:
        for own_fit, label, match in self._labels.under(stated.names, "text", FITTING_LABEL):
            if (truth := _TRUTHS.get(squeezed(self._sighter.layout.text_of(match.spans)))) is not None:
                signals = {"printed": 1, "labelled": own_fit} if truth == stated.value else {"other-meaning": 1.0}
                return Sighting(self._beside(match, label), signals, match)
        return Sighting(NEED_NOT_BE_PRINTED)

    def _beside(self, match: Match, label: Label) -> str:
        return f"{self._sighter.quoted(match)} stands beside {quoted(label.text)}."


def _kind(stated: ValueToFind, terms: frozenset[str]) -> str:
    """Of the values that could stand in for it. A code is a text, even if it has only digits."""
    quantity = as_quantity(stated.value) if stated.has_value else None
    if stated.expected_kind == "date" or (quantity and quantity.is_date) or ("date" in terms and "time" not in terms):
        return "date"
    if "number" in terms or "phone" in terms:
        return "text"
    is_amount = quantity or stated.expected_kind == "number" or (not stated.has_value and terms & _AMOUNTS)
    return "number" if is_amount else "text"


def _overlap(first: Match, second: Match) -> bool:
    one, other = first.spans[0], second.spans[0]
    return one.line == other.line and one.start < other.end and other.start < one.end


def _differs_by_rounding(printed: Decimal, stated: ValueToFind) -> bool:
    """As a total does before it is rounded to coins."""
    quantity = as_quantity(stated.value)
    numbers = (value for value in (quantity.values if quantity else ()) if isinstance(value, Decimal))
    return any(abs(number - printed) < COIN and number % COIN == 0 for number in numbers)

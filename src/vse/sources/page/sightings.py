"""What the pages say about one value by itself: it is printed, misread or absent."""

import math
import re
from dataclasses import dataclass, field
from datetime import date

from pydantic import JsonValue

from vse.answers.base.units import ValueToFind
from vse.meaning.dates import NO_YEAR
from vse.meaning.labels import terms_of
from vse.meaning.money import currencies_named
from vse.meaning.names import holds_a_name
from vse.meaning.spelling import squeezed
from vse.media.ocr import can_read
from vse.records.evidence import PrintedPages
from vse.records.units import Finding
from vse.sources.base.evidence import quoted
from vse.sources.page.finding import (
    IN_PIECES,
    INSIDE_A_WORD,
    OTHER_ACCENTS,
    OTHER_MEANING,
    OTHER_SIGN,
    Match,
    as_quantity,
)
from vse.sources.page.index import index_of
from vse.sources.page.quantities import Spot

LARGEST_COUNT = 20
LEAST_WORDS_OF_A_SUMMARY, MOST_WORDS_OF_A_CATEGORY = 4, 2
# The sign of these is a matter of convention.
SIGNED_EITHER_WAY = frozenset({"discount", "credit", "debit", "change", "deduction", "refund", "withheld"})
NEED_NOT_BE_PRINTED = "The page cannot check a value that need not be printed."
_SMALL_WORDS = frozenset("a an and at by for from in is of on the this to was with".split())  # noqa: SIM905
_ABOUT_FLAWS = {
    None: "{printed} is printed on the page.",
    OTHER_SIGN: "{printed} is printed with another sign.",
    OTHER_MEANING: "The page has {printed} with another mark, unit or currency, or a negation.",
    INSIDE_A_WORD: "{printed} is printed only inside a longer word.",
    IN_PIECES: "Its words are printed, but not in one run.",
    OTHER_ACCENTS: "The page has {printed}, with other accents.",
}


@dataclass
class Sighting:
    """A finding while it is being put together."""

    text: str
    signals: dict[str, float] = field(default_factory=dict)
    own: Match | None = None
    """Where the value is printed, or the text that it seems to misread."""
    rival: Match | None = None
    """What the page has in its place."""


class Sighter:
    def __init__(self, pages: PrintedPages) -> None:
        self.pages, self.index = pages, index_of(pages)
        self.finder, self.layout = self.index.finder, self.index.layout

    def printed(self, stated: ValueToFind, match: Match) -> Sighting:
        flaw = match.flaw
        if flaw == OTHER_SIGN and stated.names and terms_of(stated.names[0]) & SIGNED_EITHER_WAY:
            flaw = None
        if (
            flaw == OTHER_SIGN
            and match.spot
            and match.spot.is_negative
            and any("paid" in terms_of(name) for name in stated.names)
        ):
            flaw = None  # A statement takes payments away.
        text = _ABOUT_FLAWS[flaw].format(printed=self.quoted(match))
        sureness = min(self.layout.sureness(line, start - 2, end + 2) for line, start, end in match.spans)
        if flaw is None:
            # A part of a line is no doubt by itself. It has a weight only beside other evidence.
            is_a_part = match.spot is None and self.finder.runs_on(match)
            return Sighting(text, {"printed": 1, "part": 1} if is_a_part else {"printed": 1}, match)
        if flaw == IN_PIECES:
            return Sighting(text, {flaw: 1}, match)
        if flaw == OTHER_ACCENTS:
            return Sighting(text, {"printed": 1, flaw: sureness}, match)
        is_recognised = bool(self.layout.lines[match.spans[0].line].printed.sureness)
        # OCR often drops a space or takes one mark for another.
        return Sighting(
            text,
            {f"{flaw}-by-ocr" if is_recognised else flaw: (1 + sureness) / 2},
            match,
            match if flaw == OTHER_SIGN else None,
        )

    def not_printed(self, stated: ValueToFind, rows: range | None = None) -> Sighting:
        """For a value with no match. `rows` are those of the page in which it belongs."""
        value, pages = stated.value, self.pages
        if stated.expected_kind == "category" and not stated.is_printed:
            return Sighting(NEED_NOT_BE_PRINTED)
        if isinstance(value, str) and (pages.recognised or pages.unread) and not can_read(value):
            return Sighting("The value is in a script that OCR cannot read, and may be in a picture.")
        near = self.finder.nearest(value, rows)
        is_text = isinstance(value, str) and as_quantity(value) is None
        if (
            is_text
            and (pieces := self.finder.pieces(str(value)))
            and (near is None or len(near.misread) > 2 or self.pages.recognised)
        ):
            return self.printed(stated, pieces[0])
        if not stated.is_printed and may_be_derived(value, is_near=near is not None and len(near.misread) < 3):
            return Sighting(NEED_NOT_BE_PRINTED)
        if near is not None:
            return self._misread(near, is_text)
        if pages.unread:
            return Sighting("The value may be in a picture, and reading that needs the extra 'ocr'.")
        if not self.index.is_a_document:
            return Sighting("There is too little printed text to check the value against.")
        signals = {"absent-by-ocr": self.index.legibility} if pages.recognised else {"absent": 1.0}
        return Sighting(f"{quoted(value)} is not printed on the page.", signals)

    def _misread(self, near: Match, is_text: bool) -> Sighting:
        text = f"The page has {self.quoted(near)}."
        if not self.layout.lines[near.spans[0].line].printed.sureness:
            return Sighting(text, {"misread": 1}, near, near if is_text else None)
        # Where OCR was unsure of each character that differs, the slip is as likely its own.
        surest, sure_edits = max(near.misread), sum(sureness**2 for sureness in near.misread)
        signals = {"nearly-printed": 1.0, "misread-by-ocr": surest, "letters-misread": 1 - math.exp(-sure_edits / 3)}
        is_clear = is_text and min(near.misread) > 0.7
        return Sighting(text, signals, near, near if is_clear else None)

    def quoted(self, match: Match) -> str:
        text = self.layout.text_of(match.spans)
        return text if match.spot else quoted(text)

    def as_value(self, match: Match, like: ValueToFind) -> JsonValue:
        """What is printed, in the form in which the answer has such values."""
        text, spot = self.layout.text_of(match.spans), match.spot or self._only_spot_in(match)
        if spot is None:
            return text
        if isinstance(printed := spot.values[0], date):
            is_iso = not like.has_value or re.match(r"\d{4}-", str(like.value))
            return printed.isoformat() if is_iso and printed.year != NO_YEAR else text
        is_a_code = not like.has_value and any("number" in terms_of(name) for name in like.names)
        if (isinstance(like.value, str) and like.has_value) or like.expected_kind == "text" or is_a_code:
            return f"-{text}" if spot.is_negative and match.spot else text
        number = -printed if spot.is_negative else printed
        return int(number) if number % 1 == 0 and not isinstance(like.value, float) else float(number)

    def _only_spot_in(self, match: Match) -> Spot | None:
        line, start, end = match.spans[0]
        text = self.layout.lines[line].text
        for spot in self.finder.quantities.in_line.get(line, ()):
            rest = (text[start : spot.span.start] + text[spot.span.end : end]).strip(" -()%")
            if start <= spot.span.start and spot.span.end <= end and (not rest or currencies_named(rest)):
                return spot
        return None

    def as_finding(self, stated: ValueToFind, sighting: Sighting) -> Finding:
        own = self.layout.place_of(sighting.own.spans) if sighting.own else None
        rival = self.layout.place_of(sighting.rival.spans) if sighting.rival else None
        return Finding(
            units=[stated.name],
            signals=sighting.signals,
            text=sighting.text,
            place=rival or own,
            value_at=own,
            suggestion=self.as_value(sighting.rival, stated) if sighting.rival else None,
        )


def can_be_looked_for(stated: ValueToFind) -> bool:
    return stated.has_value and stated.is_printed is not False and type(stated.value) in (str, int, float)


def may_be_derived(value: JsonValue, *, is_near: bool = False) -> bool:
    """A count, a category or a summary in the model's own words, as opposed to a name, a code or an amount."""
    text = str(value)
    if as_quantity(value) is not None:
        return value in (0, 1) or (type(value) is not float and text.isdecimal() and int(text[:9]) <= LARGEST_COUNT)
    words = re.findall(r"\w+", text)
    is_sentence = len(words) >= LEAST_WORDS_OF_A_SUMMARY and not _SMALL_WORDS.isdisjoint(words)
    has_digits = any(map(str.isdigit, text))
    if is_near:  # A plain word may share some letters with the page by chance.
        return text.islower() and not has_digits and len(squeezed(text)) < 8
    if currencies_named(text) or (len(text) <= 3 and not has_digits and text.isascii()):
        return True
    # A word or two may be a category that the model worked out. A name, or a longer title, was read.
    is_a_title = len(words) > MOST_WORDS_OF_A_CATEGORY and not text.islower()
    has_no_capitals = text.upper() == text.lower()
    return is_sentence or not (is_a_title or has_digits or has_no_capitals or holds_a_name(text))

"""Dates, in the common spellings of many languages."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache, lru_cache

from dateutil import parser

from vse.meaning.spelling import plain, unaccented

MAX_DATE_CHARACTERS = 64
LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt", "sv", "da", "pl", "cs", "tr", "ru", "ar", "ar_SY", "he")
FIRST_YEAR_OF_LAST_CENTURY = 69  # As POSIX reads a year of two digits.
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day first", "month first", "year first"
# The year before each era's first.
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "大正": 1911, "明治": 1867, "民國": 1911, "民国": 1911}
_ERAS |= {"R": 2018, "H": 1988, "S": 1925}

_NAME = r"(?P<name>[^\W\d_]{3,12}(?: ال\w+)?)\.?"
_ORDINAL = r"(?: ?(?:st|nd|rd|th|er|º|°))?"
_DAY = rf"(?P<day>\d\d?){_ORDINAL}"
_YEAR = r"'?(?P<year>(?:19|20)\d\d|\d\d(?![\d:])|\d{4})"
_MARK, _SAME_MARK = r" ?(?P<mark>[-/.]) ?", r" ?(?P=mark) ?"
_UNTIL = r" ?(?:-|–|—|to|until|through|bis|au|al?|tot|t/m) ?"
_IN_CHARACTERS = r" ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?)(?: ?[日일号])?"


def _compiled(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.IGNORECASE) for pattern in patterns]


_SPELLINGS = _compiled(
    rf"(?P<era>令 ?和|平 ?成|昭 ?和|大 ?正|明 ?治|民 ?[國国]) ?(?P<year>\d{{1,3}}|元){_IN_CHARACTERS}",
    r"\b(?P<era>(?-i:[RHS]))(?P<year>\d\d?)\.(?P<month>\d\d?)\.(?P<day>\d\d?)\b",
    rf"(?<!\d)(?P<year>\d{{4}}|\d\d){_IN_CHARACTERS}",
    rf"(?<!\d)(?P<year>\d{{4}}){_MARK}(?P<month>\d\d?){_SAME_MARK}(?P<day>\d\d?)",
    rf"(?<!\d)(?P<first>\d\d?){_MARK}(?P<second>\d\d?){_SAME_MARK}{_YEAR}",
    rf"(?<!\d){_DAY}\.?(?: de | of | day of | ?[/-] ?| )?{_NAME}(?: ?,)?(?: de | ?[/-] ?| )?{_YEAR}",
    rf"(?<![^\W\d_]){_NAME}[ /-]?{_DAY}(?: ?, ?|[ /-]){_YEAR}",
    rf"(?<!\d)(?P<year>\d{{4}})[ /-]{_NAME}[ /-]{_DAY}",
)
# Each matches the one end of a range that leaves the month or the year to the other end.
_ENDS_OF_RANGES = _compiled(
    rf"(?<![\d./-]){_DAY}\.?(?={_UNTIL}\d\d?{_ORDINAL}\.? (?:de )?{_NAME},? (?:de )?{_YEAR})",
    rf"(?<![\d./-]){_DAY}\.(?={_UNTIL}\d\d?\.(?P<month>\d\d?)\.{_YEAR})",
    rf"(?<![^\W\d_]){_NAME} {_DAY}(?={_UNTIL}\d\d?{_ORDINAL},? (?P<year>\d{{4}}))",
    rf"(?<![^\W\d_]){_NAME} \d\d?{_ORDINAL}{_UNTIL}(?P<own>{_DAY},? (?P<year>\d{{4}}))",
)
_WITH_NO_YEAR = _compiled(
    r"(?<![\d/.,-])(?P<first>\d\d?)(?P<mark>/|-(?=\d\d)|\.(?=\d\d?\.))(?P<second>\d\d?)(?![\d/,-]|\.\d)",
    rf"(?<![\d.,]){_DAY}\.?(?: de |[ /-])?{_NAME}",
    rf"(?<![^\W\d_]){_NAME}[ /-]?{_DAY}(?![\d:]|[.,]\d)",
    r"(?<!\d)(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일]",
)
NO_YEAR = 4
"""The year of a date that names none. It has a 29th of February."""
_MAY_HOLD_A_DATE = re.compile(r"\d ?[-/.] ?\d\d? ?[-/.]|\d[/-]\d|[月월]")
_LONG_WORD = re.compile(r"[^\W\d_]{3,}")
_WEEKDAY = re.compile(r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? ", re.IGNORECASE)
_WITH_TIME = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?[T ][\d:.]+(?:Z|[+-][\d:]+)?", re.IGNORECASE)


@lru_cache(maxsize=4096)
def possible_dates(text: str) -> frozenset[date]:
    """The days that a text may stand for, if it is a date and nothing else. `03/05/2024` has two."""
    if len(text) > MAX_DATE_CHARACTERS:
        return frozenset()
    written = _WEEKDAY.sub("", " ".join(plain(text).split())).removesuffix(".")
    matches = filter(None, (spelling.fullmatch(written) for spelling in _SPELLINGS))
    return frozenset(day for found in matches for day in _readings(found).values())


def is_impossible_date(text: str) -> bool:
    """Whether a text is written as a date with a full year, and no calendar has that day."""
    written = plain(text).strip()[:MAX_DATE_CHARACTERS].partition("T")[0]
    for found in filter(None, (spelling.fullmatch(written) for spelling in _SPELLINGS)):
        is_month = "name" not in found.groupdict() or _month_named(found["name"])
        if is_month and re.fullmatch(r"(19|20)\d\d", found["year"]):
            return not possible_dates(written)
    return False


def dates_in(text: str) -> Iterator[tuple[int, int, dict[str, date]]]:
    """Where each date in a plain text starts and ends, and the day that it stands for in each order of its parts."""
    if not (_MAY_HOLD_A_DATE.search(text) or any(map(_month_named, _LONG_WORD.findall(text) + _two_words(text)))):
        return
    taken: set[int] = set()
    for spelling in (*_ENDS_OF_RANGES, *_SPELLINGS, *_WITH_NO_YEAR):
        position = 0
        while found := spelling.search(text, position):
            start, end = found.span("own" if "own" in spelling.groupindex else 0)
            position = found.start() + 1
            if taken.isdisjoint(range(start, end)) and (readings := _readings(found)):
                taken.update(range(start, end))
                position = found.end()
                yield start, end, readings


def _two_words(text: str) -> list[str]:
    return [] if text.isascii() else re.findall(r"\w+ ال\w+", text)


def as_instant(text: str, *, is_known_as_date: bool = True) -> str | None:
    """In ISO form, if the text can be only one date. A text that is known as one may be spelled more freely."""
    if days := possible_dates(text):
        return min(days).isoformat() if len(days) == 1 else None
    if len(text) > MAX_DATE_CHARACTERS or not (is_known_as_date or _WITH_TIME.fullmatch(text)):
        return None
    with suppress(ValueError, ArithmeticError):
        # A part that is missing, or a day that could be a month, makes the two readings differ.
        first = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_zone)
        if first == parser.parse(text, default=datetime(2004, 3, 3), tzinfos=_zone, dayfirst=not text[:4].isdecimal()):
            return (first.astimezone(UTC) if first.tzinfo else first).isoformat().removesuffix("T00:00:00")
    return None


def _readings(found: re.Match[str]) -> dict[str, date]:
    parts = found.groupdict()
    year = parts.get("year") or f"{NO_YEAR:04}"
    if "era" in parts:
        year = str(_ERAS[parts["era"].replace(" ", "")] + int(year.replace("元", "1")))
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        orders = {DAY_FIRST: (year, second, first), MONTH_FIRST: (year, first, second)}
        if parts["mark"] == "-" and len(year) == len(parts["first"]) == 2:  # ISO's order, with a short year.
            orders[YEAR_FIRST] = (parts["first"], second, int(year))
    else:
        month = _month_named(parts["name"]) if "name" in parts else int(parts["month"])
        orders = {"": (year, month, int(parts["day"]))}
    readings = {}
    for order, (year, month, day) in orders.items():
        century = 0 if len(year) == 4 else 1900 if int(year) >= FIRST_YEAR_OF_LAST_CENTURY else 2000
        with suppress(ValueError):
            readings[order] = date(century + int(year), month, day)
    return readings


def _month_named(word: str) -> int:
    """0 for any other word. In Hebrew, "in" is joined to the month."""
    name = unaccented(word)
    return _months().get(name) or _months().get(name.removeprefix("ב"), 0)


@cache
def _months() -> dict[str, int]:
    from babel.dates import get_month_names

    # Of the rarer languages only whole names count, since their short ones are common words elsewhere.
    named = [("wide", language) for language in LANGUAGES] + [("abbreviated", language) for language in LANGUAGES[:7]]
    return {"sept": 9, "mrz": 3} | {
        unaccented(name.removesuffix(".")): number
        for width, language in named
        for number, name in get_month_names(width, locale=language).items()  # type: ignore[arg-type]
    }


def _zone(name: str | None, offset: int | None) -> int | None:
    """Left alone, the parser reads a name such as EST by the machine's own zone."""
    if name and offset is None:
        raise ValueError(name)
    return offset

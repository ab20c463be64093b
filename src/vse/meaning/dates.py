"""Dates, in the common American and European spellings."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache, lru_cache

from dateutil import parser

MAX_DATE_CHARACTERS = 64
LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt")
FIRST_YEAR_OF_LAST_CENTURY = 69  # As POSIX reads a year of two digits.

_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º)?"
_YEAR = r"'?(?P<year>(?:19|20)\d\d|\d\d(?![\d:])|\d{4})"
_SPELLINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?<!\d)(?P<year>\d{4})(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?(?P<day>\d\d?)",
        rf"(?<!\d)(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?{_YEAR}",
        rf"(?<!\d){_DAY}\.?(?: de | of |[ /-])?{_NAME},?(?: de |[ /-])?{_YEAR}",
        rf"(?<![^\W\d_]){_NAME}[ /-]?{_DAY}(?:, ?|[ /-]){_YEAR}",
        rf"(?<!\d)(?P<year>\d{{4}})[ /-]{_NAME}[ /-]{_DAY}",
    )
]
_WEEKDAY = re.compile(r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? ", re.IGNORECASE)
_WITH_TIME = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?[T ][\d:.]+(?:Z|[+-][\d:]+)?", re.IGNORECASE)


@lru_cache(maxsize=4096)
def possible_dates(text: str) -> frozenset[date]:
    """The days that a text may stand for, if it is a date and nothing else. `03/05/2024` has two."""
    if len(text) > MAX_DATE_CHARACTERS:
        return frozenset()
    written = _WEEKDAY.sub("", " ".join(text.split())).removesuffix(".")
    return frozenset(day for spelling in _SPELLINGS if (found := spelling.fullmatch(written)) for day in _days(found))


def dates_in(text: str) -> Iterator[tuple[int, int, frozenset[date]]]:
    """Where each date in a text starts and ends, and the days that it may stand for."""
    for spelling in _SPELLINGS:
        for found in spelling.finditer(text):
            if days := frozenset(_days(found)):
                yield *found.span(), days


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


def _days(found: re.Match[str]) -> Iterator[date]:
    parts = found.groupdict()
    year = parts["year"]
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        readings = [(year, second, first), (year, first, second)]
        if parts["mark"] == "-" and len(year) == len(parts["first"]) == 2:  # ISO's order, with a short year.
            readings.append((parts["first"], second, int(year)))
    else:
        month = _months().get(parts["name"].casefold(), 0) if "name" in parts else int(parts["month"])
        readings = [(year, month, int(parts["day"]))]
    for year, month, day in readings:
        century = 0 if len(year) == 4 else 1900 if int(year) >= FIRST_YEAR_OF_LAST_CENTURY else 2000
        with suppress(ValueError):
            yield date(century + int(year), month, day)


@cache
def _months() -> dict[str, int]:
    from babel.dates import get_month_names

    return {
        name.removesuffix(".").casefold(): number
        for language in LANGUAGES
        for names in (get_month_names("wide", locale=language), get_month_names("abbreviated", locale=language))
        for number, name in names.items()
    }


def _zone(name: str | None, offset: int | None) -> int | None:
    """Left alone, the parser reads a name such as EST by the machine's own zone."""
    if name and offset is None:
        raise ValueError(name)
    return offset

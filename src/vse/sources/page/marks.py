"""Texts are found by their letters and digits alone. This sees where a mark between those changes what they say."""

import re

from vse.meaning.spelling import squeezed
from vse.meaning.units import CASED_UNIT

_DASHES = "-−–"
_NUMBER_BEFORE, _NUMBER_AFTER = re.compile(r"(?:\d[.,/']|(?<![\w.])\.)$"), re.compile(r"[.,/']\d")
_SIGN_BEFORE = re.compile(rf"(?:(?<![\w-])[{_DASHES}]|[<>≤≥] ?|[$€£¥₹] ?|(?<![\w.])\.)$")
_SIGN_AFTER = re.compile(rf"\++| ?%|[{_DASHES}](?![\w-])")
# Where each kind of mark has a meaning, and what the other text must then have in the same place.
_MARKS = [
    (re.compile(pattern), stand_ins)
    for pattern, stand_ins in (
        (r"(?<![\d.,])(?:\d+|(?<!\w))(?P<mark>\.|(?<=\d),(?!\d{3}\b))\d+(?![.,]?\d)", ".,"),  # 1.5 mg
        (r"(?<![\w.,/:-])\d\d?(?P<mark>[-–/:])\d\d?(?![.,/:-]?\d)", "-–/: "),  # 1-2 tablets
        (r"(?:(?<=\w)|(?<=\w )(?=\+\d))(?P<mark>\+)", "+"),  # A+ and GMT+2
        (rf"(?<![\w-])(?P<mark>[{_DASHES}])\d|\b\w{{1,3}}(?P<last>[{_DASHES}])$", _DASHES),  # -5 °C and A-
        (r"(?P<mark>%)", "%"),
        (r"(?P<mark>[<≤]) ?\d", "<≤"),
        (r"(?P<mark>[>≥]) ?\d", ">≥"),
    )
]
_CURRENCY_SIGN = re.compile("[$€£¥₹]")


def marks_differ(value: str, before: str, printed: str, after: str) -> bool:
    """`printed` has the value's letters and digits, and stands between `before` and `after` in its line."""
    value = value.strip()
    cuts_its_start = printed[0].isdigit() and _NUMBER_BEFORE.search(before) and not value.startswith(".")
    if cuts_its_start or (printed[-1].isdigit() and _NUMBER_AFTER.match(after)):
        return True
    lead = _SIGN_BEFORE.search(before) if printed[0].isdigit() else None
    trail = _SIGN_AFTER.match(after)
    printed = (lead[0] if lead else "") + printed + (trail[0] if trail else "")
    for sign in (CASED_UNIT, _CURRENCY_SIGN):
        own, others = sign.findall(value), sign.findall(printed)
        if len(own) == len(others) and own != others:
            return True
    return _has_mark_lacking_in(value, printed) or _has_mark_lacking_in(printed, value)


def _has_mark_lacking_in(text: str, other: str) -> bool:
    gaps = _gaps(other)
    for pattern, stand_ins in _MARKS:
        for found in pattern.finditer(text):
            letters_before = len(squeezed(text[: found.start(found.lastgroup or 0)]))
            if set(stand_ins).isdisjoint(gaps.get(letters_before, "")):
                return True
    return False


def _gaps(text: str) -> dict[int, str]:
    """What stands between the letters and digits, by the number of them that come before it."""
    gaps: dict[int, str] = {}
    letters = 0
    for character in text:
        if spelled := squeezed(character):
            letters += len(spelled)
        else:
            gaps[letters] = gaps.get(letters, "") + character
    return gaps

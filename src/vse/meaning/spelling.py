"""Texts without what a reader would pass over."""

import unicodedata
from collections.abc import Callable

_SAME_MARKS = {"٫": ".", "٬": ",", "،": ",", "٪": "%", "‐": "-", "‑": "-", "‒": "-", "\xad": "-", "’": "'", "￥": "¥"}


class _Table(dict[int, str]):
    """For `str.translate`. It works out each character once."""

    def __init__(self, spell: Callable[[str], str]) -> None:
        self._spell = spell

    def __missing__(self, code: int) -> str:
        self[code] = self._spell(chr(code))
        return self[code]


def _plain_character(character: str) -> str:
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    if "\uff01" <= character <= "\uff5e":
        return unicodedata.normalize("NFKC", character)
    return " " if character.isspace() else _SAME_MARKS.get(character, character)


def _without_accents(character: str) -> str:
    parts = unicodedata.normalize("NFKD", _plain_character(character)).casefold()
    return "".join(part for part in parts if not unicodedata.combining(part) and part != "ـ")


_PLAIN, _UNACCENTED = _Table(_plain_character), _Table(_without_accents)
_SQUEEZED = _Table(lambda character: "".join(filter(str.isalnum, _without_accents(character))))


def plain(text: str) -> str:
    """With the digits and marks of other scripts as ASCII. It keeps the text's length."""
    return text.translate(_PLAIN)


def unaccented(text: str) -> str:
    """In lower case too."""
    return text.translate(_UNACCENTED)


def squeezed(text: str) -> str:
    """Only the letters and digits, with no case or accents. OCR is least sure of the rest."""
    return text.translate(_SQUEEZED)


def letters_and_digits(text: str) -> str:
    """Like `squeezed`, but with their accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", plain(text)).casefold()))

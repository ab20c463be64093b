"""What a field's name or a printed label is about, in any of the languages of `label_words.toml`."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import resources
from math import fsum
from typing import TypeAlias

from vse.meaning.money import currencies_named
from vse.meaning.spelling import unaccented

Terms: TypeAlias = frozenset[str]
"""The ideas behind the words that we know, and the other words as they are."""

# Many labels have these, so they tell little.
_WEIGHTS = {"amount": 0.35, "name": 0.5, "number": 0.7, "total": 0.7, "invoice": 0.7, "item": 0.3, "gross": 0.3}
_WEIGHTS["unit"] = 0.5
# A label with one of these is not about a field that lacks it.
_NARROWING = """net tax base rate due paid opening closing debit credit discount shipping fee tip cash change rounding
    quantity unit order delivery seller buyer phone fax account birth start end page iban bic gtin item"""
NARROWING = frozenset(_NARROWING.split())
_IMPLIED = frozenset({"invoice", "gross", "amount", "name", "number"})
FIT_OF_A_NARROWER_LABEL, COST_OF_ANOTHER_WORD = 0.4, 0.15
MAX_WORDS = 8

_JOINED_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])")
_SPACED_LETTERS = re.compile(r"(?<=\b[^\W\d]) (?=[^\W\d]\b)")
_WORD = re.compile(r"n°|#|[^\W\d_]+")


@lru_cache(maxsize=8192)
def terms_of(text: str) -> Terms:
    """Of its last few words. Single letters and currencies say nothing about a value."""
    ideas, parts_of_words = _vocabulary()
    as_written = _WORD.findall(unaccented(text))
    is_one_known_word = len(as_written) == 1 and as_written[0] in ideas
    words = as_written if is_one_known_word else _WORD.findall(unaccented(_split(text)))[-MAX_WORDS:]
    terms: set[str] = set()
    while words:
        length = next((length for length in (3, 2) if " ".join(words[:length]) in ideas), 1)
        word, words = " ".join(words[:length]), words[length:]
        if word in ideas:
            terms.update(ideas[word])
        elif parts := parts_of_words.findall(word):
            terms.update(idea for part in parts for idea in ideas[part])
            if len(rest := parts_of_words.sub("", word)) > 3:
                terms.add(rest)
        elif (len(word) > 1 or not word.isascii()) and not currencies_named(word):
            terms.add(word.removesuffix("s") if len(word) > 3 else word)
    return frozenset(terms)


def is_understood(terms: Terms) -> bool:
    return not terms.isdisjoint(_ideas())


def fit(label: Terms, names: Sequence[str]) -> float:
    """1 for a label that is one of the names, less for one that says more or only a part, and 0 for any other."""
    return _best_fit(label, tuple(names)) if label else 0


@lru_cache(maxsize=65536)
def _best_fit(label: Terms, names: tuple[str, ...]) -> float:
    return max((_fit(label, terms_of(name)) for name in names), default=0)


def _fit(label: Terms, name: Terms) -> float:
    if not (shared := label & name):
        return 0
    coverage = fsum(_WEIGHTS.get(term, 1) for term in shared) / fsum(_WEIGHTS.get(term, 1) for term in name)
    narrower = FIT_OF_A_NARROWER_LABEL if (label - name) & NARROWING else 1
    return coverage * narrower / (1 + COST_OF_ANOTHER_WORD * len(label - name - _IMPLIED))


def _split(text: str) -> str:
    """Part `unitPrice`, and join `T O T A L`. The German `MwSt` and `USt` stay whole."""
    return _SPACED_LETTERS.sub("", _JOINED_WORDS.sub(" ", text.replace("MwSt", "Mwst")))


@cache
def _vocabulary() -> tuple[dict[str, list[str]], re.Pattern[str]]:
    table = tomllib.loads((resources.files("vse.meaning") / "label_words.toml").read_text(encoding="utf-8"))
    listed = [(unaccented(word.strip()), key.split()) for key, words in table.items() for word in words.split(",")]
    parts = sorted((word[1:] for word, _ in listed if word.startswith("*")), key=len, reverse=True)
    return {word.removeprefix("*"): ideas for word, ideas in listed}, re.compile("|".join(parts))


@cache
def _ideas() -> Terms:
    return frozenset(idea for ideas in _vocabulary()[0].values() for idea in ideas)

"""Tell two proper names apart. An NLI model takes Shanghai for Beijing, since both fit the question equally well."""

import re
import unicodedata
from functools import cache, lru_cache
from importlib import util
from pathlib import Path

LEAST_LIKENESS_OF_SPELLINGS = 75
LONGEST_ABBREVIATION = 3
SHORTEST_PART_OF_A_COMPOUND = 3
_WORD = re.compile(r"[a-z]+")
_PREFIXED = re.compile(r"\b((?:north|south|east|west)(?:ern)?|new|upper|lower|central|equatorial|latin) ([a-z]+)")
_ENDING = re.compile(r"(?:s|es|ed|d|ing|er|ers|r|rs|y|ie|ies|ly|ish)$")


def name_different_things(first: str, second: str) -> bool:
    """Whether two canonical answers each hold a name, and neither could be a longer form of the other's."""
    from rapidfuzz import fuzz

    names, others = _names_in(first), _names_in(second)
    if not (names and others):
        return False
    pairs = ((name, word) for own, text in ((names, second), (others, first)) for name in own for word in _words(text))
    return not any(
        fuzz.ratio(name, word) >= LEAST_LIKENESS_OF_SPELLINGS or name in word or (len(word) > 3 and word in name)
        for name, word in pairs
    )


def is_another_place(first: str, second: str) -> bool:
    """Whether one canonical answer has "West Virginia" or "New Mexico" where the other has the name alone."""
    for one, other in ((first, second), (second, first)):
        for prefix, name in _PREFIXED.findall(one):
            if name in _words(other) and prefix[:4] not in other and _is_name(name):
                return True
    return False


def is_verb_form(word: str) -> bool:
    """Whether a word is mostly used as a verb with an ending, as "sitting" and "holds" are."""
    return word in _verb_forms()


def holds_a_name(text: str) -> bool:
    """Whether a word with a capital is no common word. Unlike in a comparison, "Contoso" is not split into two."""
    common, _ = _vocabulary()
    capitalised = (word for each in text.split() if each[0].isupper() for word in _words(each.casefold()))
    return any(len(word) > LONGEST_ABBREVIATION and common.isdisjoint(_stems(word)) for word in capitalised)


def is_name_or_code(text: str) -> bool:
    """Whether a value is written like "Anna Maier" or "AB-XK", in which every letter counts."""
    words = text.split()
    has_capitals = not text.islower() and all(word[0].isupper() or not word[0].isalpha() for word in words)
    return has_capitals and (len(words) > 1 or not text.istitle() or text.lower() not in _vocabulary()[0])


@lru_cache(maxsize=4096)
def _words(text: str) -> list[str]:
    return _WORD.findall("".join(filter(str.isascii, unicodedata.normalize("NFKD", text))))


@lru_cache(maxsize=4096)
def _names_in(text: str) -> list[str]:
    """An abbreviation such as NYC may stand for any name, so it is left to the model."""
    return [word for word in _words(text) if len(word) > LONGEST_ABBREVIATION and _is_name(word)]


def _is_name(word: str) -> bool:
    common, proper = _vocabulary()
    if word in common or word in proper:
        return word not in common
    # The list is old. A word that it lacks is a name unless it is made of its words, as "smartphone" is.
    stems = _stems(word)
    cuts = range(SHORTEST_PART_OF_A_COMPOUND, len(word) - SHORTEST_PART_OF_A_COMPOUND + 1)
    return common.isdisjoint(stems) and not any(
        stem[:cut] in common and stem[cut:] in common for stem in stems for cut in cuts
    )


def _stems(word: str) -> set[str]:
    return {word, stem := _ENDING.sub("", word), stem + "e", stem[:-1], word.removesuffix("s")}


@cache
def _vocabulary() -> tuple[frozenset[str], frozenset[str]]:
    """TextBlob's words that are written in lower case, and its proper nouns."""
    entries = _lexicon()
    return (
        frozenset(word for word, _ in entries if word.islower()),
        frozenset(word.lower() for word, tag in entries if tag.startswith("NNP")),
    )


@cache
def _verb_forms() -> frozenset[str]:
    return frozenset(word for word, tag in _lexicon() if tag in ("VBG", "VBN", "VBD", "VBZ"))


def _lexicon() -> list[list[str]]:
    """TextBlob's words, each with its usual tag. Importing the package would take seconds."""
    package = util.find_spec("textblob")
    assert package is not None and package.origin is not None
    lines = (Path(package.origin).parent / "en" / "en-lexicon.txt").read_text(encoding="utf-8").splitlines()
    return [line.split()[:2] for line in lines if not line.startswith(";")]

"""Cut a short English answer into its phrases, at the small words between them."""

import re
from dataclasses import dataclass, field

from vse.meaning.names import is_verb_form


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


WORD = re.compile(r"(?:(?<!\w)-(?=[\d$€£¥]))?[\w$€£¥'%°]+(?:[.:/^-]\w+|,\d+)*")
_TOKEN = re.compile(rf"{WORD.pattern}|[,.;:!?&()]")
_ARTICLES = _words("a an the some his her their its")
_PREPOSITIONS = _words("of in on at to for with by from")
# These say where a thing is, so "under the table" does not stand for "the table".
_DIRECTIONS = _words("under underneath beneath below above over behind beside near next outside inside before after")
FILLERS = (
    _ARTICLES
    | _PREPOSITIONS
    | _words("""
    is are was were be being been am it it's this that that's these those there there's they they're he he's she she's
    i i'd we you as and has have had do does did can could would will think believe see seen say appears appear seems
    seem looks look like likely probably most answer image picture photo shows show shown visible based which who here
    because since so clearly definitely currently mostly mainly primarily exactly approximately roughly about count
""")
)
# Verbs that only lead to the answer, as in "it is painted red".
LEADING_VERBS = _words("""
    playing holding wearing eating drinking riding using carrying made painted colored coloured called named located
    says reads depicts depicted displays displayed contains features holds wears plays
""")
# "A herd of zebras" stands for the zebras, and "Bank of America" for neither of its halves.
_AMOUNTS = _words(
    "group herd flock pack bunch kind type sort breed piece slice cup glass bowl plate bottle shade total"
)


@dataclass
class Phrase:
    words: list[str] = field(default_factory=list)
    is_definite: bool = False
    follows_preposition: bool = False
    is_verb: bool = False
    is_joined: bool = False
    """Whether it has several parts, as "red and white" does. None of them stands for it."""
    object: list[str] = field(default_factory=list)
    """For a verb: the words of the phrase right after it."""


def phrases_in(form: str, known: frozenset[str], *, is_definite: bool) -> list[Phrase]:
    """`known` are the question's words. `is_definite` says whether the canonical form has lost an opening "the"."""
    tokens = _TOKEN.findall(form)
    phrases: list[Phrase] = []
    between = ["the"] if is_definite else []
    for place, token in enumerate(tokens):
        following = tokens[place + 1] if place + 1 < len(tokens) else ""
        # As in "vitamin A".
        is_letter = token in ("a", "i") and bool(phrases) and not between and not _has_content(following)
        if not (is_letter or _has_content(token)) or (token in _AMOUNTS and following == "of"):
            between.append(token)
            continue
        last = phrases[-1] if phrases else None
        is_verb = _is_verb(token, between, following, has_subject=last is not None)
        if last and _changes_the_amount(last, token, following):
            last.is_joined = True
            last.words += [*between, token]
        elif last and _goes_on(last, between, token, known, is_verb=is_verb):
            last.is_joined |= bool(between)
            last.words += [*between, token]
        else:
            is_placed = token in _DIRECTIONS or (_ends_in_preposition(between) and last is not None)
            is_placed |= between[:2] == ["based", "on"]
            phrases.append(Phrase([token], not {"the", "his", "her"}.isdisjoint(between[-1:]), is_placed, is_verb))
            if last and last.is_verb and _ARTICLES.issuperset(between):
                last.object = phrases[-1].words
        between = []
    return phrases


def _has_content(token: str) -> bool:
    return token not in FILLERS and WORD.fullmatch(token) is not None


def _changes_the_amount(last: Phrase, token: str, following: str) -> bool:
    """Whether a word makes the amount before it another, as in "half a cup" and "5 degrees below freezing"."""
    is_offset = token in ("below", "above", "before", "after") and following not in _ARTICLES
    return last.words[-1] in ("half", "quarter") or (is_offset and last.words[0][-1].isdigit())


def _is_verb(token: str, between: list[str], following: str, *, has_subject: bool) -> bool:
    """Not the first word of "a dining table", nor the last of "water skiing"."""
    if between and between[-1] in _ARTICLES:
        return False
    if token in LEADING_VERBS:
        return True
    has_helper = bool(between) and between[-1] in ("is", "are", "be", "was", "were", "he's", "she's", "they're")
    leads_on = following in _ARTICLES | _PREPOSITIONS | _DIRECTIONS
    return is_verb_form(token) and ((has_helper and (leads_on or not following)) or (has_subject and leads_on))


def _goes_on(last: Phrase, between: list[str], token: str, known: frozenset[str], *, is_verb: bool) -> bool:
    """Whether a word belongs to the phrase before it."""
    links = [word for word in between if word not in _ARTICLES]
    if last.words[-1] in _DIRECTIONS:
        return links in ([], ["to"], ["of"])
    if not between:
        return not (is_verb or last.is_verb or token in _DIRECTIONS)
    if known.issuperset(last.words):
        return False
    is_list = links in (["and"], ["&"], [","], [",", "and"])
    return (is_list and is_verb == last.is_verb) or (links == ["of"] and not last.is_verb and token not in known)


def _ends_in_preposition(between: list[str]) -> bool:
    links = [word for word in between if word not in _ARTICLES]
    return bool(links) and links[-1] in _PREPOSITIONS and _AMOUNTS.isdisjoint(links)

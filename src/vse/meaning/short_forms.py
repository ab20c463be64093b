"""The short replies that an English answer stands for, and the ways in which a model spells them.

A short form is a whole phrase, and the one that answers the question. A fragment of a phrase says something else:
"Virginia" is not "West Virginia", and "5" is not "fewer than 5".
"""

import re
from collections.abc import Iterator

from vse.meaning.answer_phrases import FILLERS, LEADING_VERBS, WORD, Phrase, phrases_in
from vse.meaning.units import quantities_in
from vse.meaning.wording import canonical, numbers_in, surely_different

MAX_WORDS = 24
"""A longer answer says more than one thing, so no few of its words can stand for it."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
COLOURS = _words("red orange yellow green blue purple pink brown black white gray grey beige tan silver golden")
_DESCRIBING = COLOURS | _words("big large small little tiny huge tall long old young wooden cute fluffy dark bright")
# After a number, these change how much it is.
_SCALING = _words(
    "k m mn b bn lakh crore grand pair pairs half halves thirds quarters fifths tenths squared cubed bc bce"
)
_YES_OR_NO = re.compile(r"(yes|no)(?:$|[,;:!]|\.(?! ?\d))")
_RULED_OUT = re.compile(r"(?<=\w),? (?:rather than|instead of|as opposed to|and not|but not) .*|(?<=\w), not .*")
NEGATION = re.compile(r"\b(?:not|no|non|never|neither|nor|without|cannot|rather|instead|except|unlike)\b|n't")
# Cut down, "a bus or a tram" and "almost 5" would pass for "bus" and "5".
_QUALIFIER = re.compile(
    r"\b(?:or|either|than|but|however|actually|although|unless|if|almost|nearly|least|up to|minus|plus|between"
    r"|unlikely)\b|[<>≤≥=+{}\[\]]"
)


def short_forms(question: str, answer: str) -> list[str]:
    """The answer in its canonical form, and then each shorter reply that says the same to this question."""
    whole = canonical(answer)
    kept = _RULED_OUT.sub("", whole)
    if opening := _YES_OR_NO.match(kept):
        return [opening[1]]
    if not 1 < len(WORD.findall(whole)) <= MAX_WORDS or NEGATION.search(kept) or _QUALIFIER.search(kept):
        return [whole]
    asked = question.lower()
    # A question that offers options has its answer among its own words.
    known = frozenset(() if " or " in asked else WORD.findall(asked))
    if count := count_asked_for(question, kept):
        return [whole, count]
    names = {word.lower() for word in WORD.findall(answer)[1:] if word.istitle()}
    phrases = phrases_in(kept, known, is_definite=answer.lstrip().lower().startswith("the "))
    forms = [form for phrase in _answering(phrases, asked, known) for form in _cut_down(phrase, asked, known, names)]
    numbers = {number for number in numbers_in(kept) if number not in known}
    # A number is wanted with all the others, as "30 min" does not stand for "1 h 30 min".
    whole_forms = (form for form in forms if not numbers_in(form) or numbers.issubset(numbers_in(form)))
    return list(dict.fromkeys([whole, *whole_forms]))


def count_asked_for(question: str, form: str) -> str | None:
    """The "2" of "3 cats and 2 dogs", if asked how many dogs. None unless a canonical answer counts several things."""
    asked = re.search(r"\bhow many ((?:\w+ ){0,2}\w+)", question.lower())
    counted = re.findall(r"(?:^|, | and |\b(?:are|is|see|shows?|has|have) )(\d+) (\w+)", form) if asked else []
    if not asked or len(counted) < 2 or NEGATION.search(form) or _QUALIFIER.search(form) or quantities_in(form)[0]:
        return None
    things = {word.removesuffix("s") for word in asked[1].split()} - FILLERS
    counts = [count for count, thing in counted if thing.removesuffix("s") in things]
    return counts[0] if len(counts) == 1 else None


def _answering(phrases: list[Phrase], asked: str, known: frozenset[str]) -> Iterator[Phrase]:
    """The phrases that answer the question, as opposed to those that only set the scene."""
    telling = [phrase for phrase in phrases if not (known | FILLERS).issuperset(phrase.words)]
    things = [phrase for phrase in telling if not phrase.is_verb]
    main = [phrase for phrase in things if not phrase.follows_preposition]
    # In "the man is holding a kite", the man is taken for granted.
    yield from main[1:2] if len(main) > 1 and main[0].is_definite else main[:1] or things[:1]
    if re.search(r"\b(?:where|when)\b", asked):
        yield from [phrase for phrase in things if phrase.follows_preposition][:1]
    # What is done, and what is said of a thing that the question names.
    yield from (phrase for phrase in telling if phrase.is_verb or phrase.words[-1] in known - FILLERS)


def _cut_down(phrase: Phrase, asked: str, known: frozenset[str], names: set[str]) -> Iterator[str]:
    """A phrase, and what is left of it without the question's own words, a count or a plain description."""
    words = list(phrase.words)
    if words[0] not in LEADING_VERBS or not phrase.is_verb or "doing" in known:
        yield " ".join(words).replace(" ,", ",")
    if phrase.is_verb and phrase.object:
        yield " ".join([*words, *phrase.object])
    if phrase.is_joined or phrase.is_verb:
        return
    if words[0][-1].isdigit() and words[1:] and _SCALING.isdisjoint(words[1:]):
        yield words[0]
    is_colour_asked = re.search(r"\bcolou?r", asked)
    if is_colour_asked and words[0] in COLOURS and COLOURS.isdisjoint(words[1:]):
        yield words[0]
    # The "white" of "White House" is no description.
    while (
        words[1:] and words[1] not in names and (words[0] in _DESCRIBING or words[0] in known or words[0].isdecimal())
    ):
        is_measure = words[0].isdecimal() and ("how " in asked or quantities_in(" ".join(words))[0])
        if is_measure or (is_colour_asked and words[0] in COLOURS):
            break
        words = words[1:]
    yield " ".join(words)
    while words[1:] and words[-1] in known and words[-1] not in _SCALING:
        words = words[:-1]
    yield " ".join(words)


def spellings_of(form: str) -> list[str]:
    """With a capital or without, with a full stop or without, and a small number as a word too."""
    bases = [form, *(word for value, word in enumerate(_NUMBER_WORDS) if form == str(value))]
    cased = dict.fromkeys(each for base in bases for each in (base[0].upper() + base[1:], base))
    return [text + stop for text in cased for stop in (".", "")]


def words_overlap(first: str, second: str) -> bool:
    """Whether one short canonical answer has all the words of the other, as with "red car" and "cars"."""
    if bool(NEGATION.search(first)) != bool(NEGATION.search(second)):
        return False
    if numbers_in(first) and numbers_in(second) and numbers_in(first) != numbers_in(second):
        return False
    one, other = ({word.removesuffix("s") for word in WORD.findall(text)} - FILLERS for text in (first, second))
    is_short = 0 < min(len(one), len(other)) <= MAX_WORDS
    return is_short and (one <= other or other <= one) and not surely_different(first, second, multilingual=True)

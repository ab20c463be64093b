"""Group a sentence's words into noun phrases, and mark those that are only guessed at or are denied."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from vse.answers.long_text import vocabulary
from vse.answers.long_text.words import Part, Word, word_at

_LETTER_OF = {Part.DETERMINER: "d", Part.NUMBER: "c", Part.ADJECTIVE: "a", Part.NOUN: "n", Part.ADVERB: "r"}
# On one letter for each word, where "&" is a comma or an "and". The bounds keep a search linear.
_PHRASE = re.compile(r"d{0,3}c{0,3}(?:r?a&?(?=[ar])|r?a){0,6}n{1,5}")
_DESCRIBING = vocabulary.VISIBLE_QUALITIES | vocabulary.VAGUE
_NO_NAMES = vocabulary.NOT_THINGS | vocabulary.PICTURE


@dataclass(frozen=True)
class Phrase:
    first: int
    after: int
    """The places, in the sentence, of its first word and of the one after its last."""
    words: Sequence[Word]
    name: Sequence[Word]
    """Those of its words that say what the thing is: "dining table" in "two big dining tables"."""
    is_thing: bool
    """False for a mood, a place in the picture, the picture itself and the like."""

    @property
    def is_plural(self) -> bool:
        return self.name[-1].is_plural

    @property
    def is_definite(self) -> bool:
        return self.words[0].lower in vocabulary.DEFINITE

    @property
    def qualities(self) -> list[Word]:
        """Its adjectives for what can be seen."""
        before_name = self.words[: -len(self.name)]
        return [word for word in before_name if word.part is Part.ADJECTIVE and word.lower not in vocabulary.VAGUE]

    @property
    def noun(self) -> str:
        """The name as it is written inside a sentence."""
        return " ".join(word.lower if word.text.istitle() else word.text for word in self.name)


def phrases_in(words: Sequence[Word]) -> list[Phrase]:
    letters = "".join("&" if word.lower in (",", "and") else _LETTER_OF.get(word.part, "-") for word in words)
    return [_phrase(words, *found.span()) for found in _PHRASE.finditer(letters)]


def without_hedges(words: Sequence[Word]) -> list[Word]:
    """The sentence said outright: "there appears to be a dog" becomes "there be a dog"."""
    dropped: set[int] = set()
    outright = list(words)
    for place, word in enumerate(words):
        before, after, third = (word_at(words, place + step) for step in (-1, 1, 2))
        is_likeness_of_a_thing = after.lower == "like" and before.lower not in ("it", "this", "what", "there", "")
        is_may_be = word.lower in ("may", "might", "could") and after.lower == "be"
        if word.lower in vocabulary.HEDGES or (is_may_be and third.part is not Part.PARTICIPLE):
            dropped.add(place)
        elif word.lower in vocabulary.SEEMING and after.lower in ("to", "like", "that") and not is_likeness_of_a_thing:
            dropped.update((place, place + 1))
        elif word.lower in vocabulary.SEEMING and after.lower in vocabulary.VISIBLE_QUALITIES:
            outright[place] = replace(word, text="is", part=Part.VERB)
    return [word for place, word in enumerate(outright) if place not in dropped]


def guessed_places(words: Sequence[Word], phrases: Sequence[Phrase]) -> set[int]:
    """From a word such as "if" or "looks like" to the end of its clause, and the "a dog" of "a dog would"."""
    ending_at = {phrase.after: phrase for phrase in phrases}
    places: set[int] = set()
    is_guessing = False
    for place, word in enumerate(words):
        is_simile = word.lower in vocabulary.SEEMING and word_at(words, place + 1).lower in ("like", "as")
        if is_simile or word.lower in vocabulary.GUESSES:
            is_guessing = True
            if word.lower in vocabulary.MODALS and (subject := ending_at.get(place)) and not subject.is_definite:
                places.update(range(subject.first, place))
        elif _ends_clause(words, place):
            is_guessing = False
        if is_guessing:
            places.add(place)
    return places


def denied_places(words: Sequence[Word]) -> dict[int, int]:
    """For each word from a negation to the end of its clause, the place of that negation."""
    negations: dict[int, int] = {}
    negation = None
    for place, word in enumerate(words):
        following = word_at(words, place + 1)
        if word.lower in vocabulary.NEGATIONS and following.lower not in ("only", "just", "longer"):
            negation = place
        elif _ends_clause(words, place) or _adds_a_statement(words, place):
            negation = None
        if negation is not None:
            negations[place] = negation
    return negations


def _ends_clause(words: Sequence[Word], place: int) -> bool:
    """A comma does, unless it is inside a list or follows an opening "Perhaps"."""
    if words[place].text != ",":
        return words[place].lower in vocabulary.CLAUSE_OPENERS
    following = word_at(words, place + 1)
    goes_on = following.part in (Part.NOUN, Part.ADJECTIVE) or following.lower in ("or", "nor")
    is_short_item = word_at(words, place + 3).lower in (",", "or") and following.lower in ("a", "an")
    return not (goes_on or is_short_item or place == 1)


def _adds_a_statement(words: Sequence[Word], place: int) -> bool:
    """As "and a cat" does after "no dog". A list that is denied as a whole has "or"."""
    following = word_at(words, place + 1)
    return words[place].lower == "and" and (following.part is not Part.NOUN or following.lower == "there")


def _phrase(sentence: Sequence[Word], first: int, after: int) -> Phrase:
    words, name_start = sentence[first:after], after - 1
    while name_start > first and _is_in_name(sentence[name_start - 1]):
        name_start -= 1
    head, is_before_of = words[-1].lower, word_at(sentence, after).lower == "of"
    forms = {head, head.removesuffix("s"), re.sub("ies$", "y", head), head.removesuffix("es")}
    is_abstract = any(form.endswith(vocabulary.ABSTRACT_ENDINGS) for form in forms) and forms.isdisjoint(
        vocabulary.CONCRETE_DESPITE_ENDING
    )
    is_the_image = _speaks_of_the_image(sentence, first, after)
    is_collection = not forms.isdisjoint(vocabulary.COLLECTIONS) and is_before_of
    # A vague word names a thing once a noun makes it exact, as in "a pencil case" or "a kitchen area".
    is_exact = len(words) > 1 and words[-2].part is Part.NOUN and words[-2].lower not in _NO_NAMES
    is_no_name = name_start == after - 1 and head in vocabulary.NO_THINGS_ALONE
    is_thing = not (is_the_image or is_collection or is_no_name) and (
        is_exact or (not is_abstract and forms.isdisjoint(vocabulary.NOT_THINGS))
    )
    return Phrase(first, after, words, sentence[name_start:after], is_thing)


def _speaks_of_the_image(sentence: Sequence[Word], first: int, after: int) -> bool:
    """As "the picture", "a picture of" and "this is a picture" do. "A picture hangs on the wall" names a thing."""
    head, before = sentence[after - 1].lower, [word_at(sentence, first - back).lower for back in (2, 1)]
    if head == "camera":
        return sentence[first].lower == "the" and before[1] in (
            "at",
            "to",
            "toward",
            "towards",
            "into",
            "facing",
            "for",
        )
    is_one_thing = sentence[first].lower in ("a", "an") and head not in ("scene", "view", "shot", "image")
    is_what_this_is = (before[0] in ("this", "it") and before[1] in vocabulary.BE) or before[1] == "for"
    return head in vocabulary.PICTURE and (
        not is_one_thing or is_what_this_is or word_at(sentence, after).lower == "of"
    )


def _is_in_name(word: Word) -> bool:
    return word.part in (Part.NOUN, Part.ADJECTIVE) and word.lower not in _DESCRIBING

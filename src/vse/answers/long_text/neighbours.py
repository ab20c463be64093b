"""Many words are both a noun and a verb or an adjective. Their neighbours tell which."""

from dataclasses import dataclass

from vse.answers.long_text import vocabulary
from vse.answers.long_text.words import EDGE, Part, Word, word_at
from vse.meaning.names import is_verb_form

_OPENS_PHRASE = (Part.DETERMINER, Part.NUMBER)
_AUXILIARIES = vocabulary.BE | vocabulary.MODALS | {"has", "have", "do", "does", "will", "should", "must"}
_ONLY_VERBS = (
    _AUXILIARIES | vocabulary.POSTURES - {"stand"} | {"appear", "appears", "seem", "seems", "suggest", "suggests"}
)
_MAY_STAND_ALONE = ("some", "both", "all", "each", "one", "this", "that", "these", "another", "her")
_AFTER_THEIR_NOUN = ("present", "visible", "nearby")


@dataclass(frozen=True)
class _Around:
    opener: Word
    """The determiner or number with which the phrase so far began."""
    before: Word
    after: Word
    after_next: Word

    @property
    def noun_is_due(self) -> bool:
        return (
            self.opener is not EDGE and self.before.part is not Part.NOUN and self.before.lower not in _MAY_STAND_ALONE
        )

    @property
    def follows_singular(self) -> bool:
        return self.before.part is Part.NOUN and not self.before.is_plural

    @property
    def adjective_follows(self) -> bool:
        """After a comma or an "and"."""
        return self.after.lower in (",", "and") and self.after_next.part in (
            Part.ADJECTIVE,
            Part.ADVERB,
            Part.PARTICIPLE,
        )

    @property
    def noun_may_follow(self) -> bool:
        after = self.after
        if after.part in (Part.GERUND, Part.PARTICIPLE):  # As in "a small parked car", but not "a husky sitting on".
            return self.after_next.part in (Part.NOUN, Part.ADJECTIVE)
        is_verb = after.lower in _AUXILIARIES or after.lower.removesuffix("s") in vocabulary.POSTURES
        return (
            after.part in (Part.NOUN, Part.ADJECTIVE, Part.VERB)
            and not is_verb
            and after.lower not in _AFTER_THEIR_NOUN
        )


def correct_parts(words: list[Word]) -> None:
    """In place, for one sentence."""
    opener = EDGE
    for place, word in enumerate(words):
        around = _Around(opener, *(word_at(words, place + step) for step in (-1, 1, 2)))
        if word.lower == "'s" and around.before.part is not Part.NOUN:
            word.part = Part.VERB
        elif word.lower in _AFTER_THEIR_NOUN and around.before.part is Part.NOUN:
            word.part = Part.OTHER
        elif word.lower in ("close", "closer", "next") and around.after.lower in ("to", "by"):
            word.part = Part.ADVERB
        elif word.part is Part.ADJECTIVE and _is_a_compound_noun(word, around):
            word.part = Part.NOUN
        elif word.lower not in _ONLY_VERBS and word.part in _RULES:
            word.part = _RULES[word.part](word, around)
        if word.part in _OPENS_PHRASE:
            opener = word
        elif word.part not in (Part.NOUN, Part.ADJECTIVE):
            opener = EDGE


def is_a_doer(word: Word) -> bool:
    return not vocabulary.DOERS.isdisjoint((word.lower, word.lower.removesuffix("s")))


def _stem(word: Word) -> str:
    return word.lower.removesuffix("s").removesuffix("e")


def _is_a_compound_noun(word: Word, around: _Around) -> bool:
    """The word list takes every unknown word with a hyphen for an adjective. One that follows a noun is none."""
    return "-" in word.text and around.before.part is Part.NOUN and not word.lower.endswith(("ed", "ing", "en"))


def _usually_a_verb(word: Word, around: _Around) -> Part:
    """A "sink" or a "watch". Here `is_plural` only says that the word ends in s."""
    opener, before, after = around.opener, around.before, around.after
    if word.lower == "can" and not around.noun_is_due:
        return Part.VERB
    wants_plural = opener.lower in vocabulary.QUANTIFIERS or (opener.part is Part.NUMBER and opener.lower != "one")
    # With no "a" or "the", the noun before it is no subject, except in a headline.
    is_bare = opener is EDGE and not before.text.istitle() and after.part not in (*_OPENS_PHRASE, Part.QUOTATION)
    disagrees = around.follows_singular and (wants_plural or is_bare or not word.is_plural)
    is_governed = before.part in (Part.PREPOSITION, Part.GERUND) and before.lower not in ("to", "that", "as")
    is_described = before.lower in vocabulary.VISIBLE_QUALITIES
    is_listed = before.lower in (",", "and", "or") and after.lower in (",", ".", "and", "")
    is_subject = after.lower in vocabulary.BE
    is_noun = around.noun_is_due or disagrees or is_governed or is_described or is_listed or is_subject
    return Part.NOUN if is_noun else Part.VERB


def _usually_a_noun(word: Word, around: _Around) -> Part:
    """As "rides" in "a man rides a horse"."""
    before, after = around.before, around.after
    takes_object = after.part in _OPENS_PHRASE
    if before.lower in ("to", "not", "n't") and takes_object:
        return Part.VERB
    leads_on = takes_object or (after.part in (Part.PREPOSITION, Part.ADVERB) and after.lower != "of")
    may_be_its_verb = (
        is_a_doer(before) and word.is_plural != before.is_plural and (before.is_plural or around.opener is not EDGE)
    )
    if may_be_its_verb and leads_on and any(is_verb_form(_stem(word) + ending) for ending in ("ing", "ed")):
        return Part.VERB  # As in "the man types on" and "girls wash a".
    if word.is_plural and around.follows_singular:
        disagrees = around.opener.lower in ("a", "an") and word.lower.endswith("s") and after.part is not Part.NOUN
        return Part.VERB if disagrees or takes_object or before.lower in vocabulary.PICTURE else Part.NOUN
    if word.lower.endswith("ing") and not around.noun_is_due:
        has_doer = before.part is Part.NOUN or before.lower in vocabulary.BE
        return Part.GERUND if takes_object or (has_doer and after.part is Part.PREPOSITION) else Part.NOUN
    return Part.NOUN


def _usually_a_participle(word: Word, around: _Around) -> Part:
    """As in "a parked car" and "a moped", but not "the other standing nearby"."""
    if around.noun_is_due and (around.noun_may_follow or around.adjective_follows):
        return Part.ADJECTIVE
    return Part.NOUN if around.noun_is_due and around.before.lower in ("a", "an", "the") else word.part


def _usually_an_adjective(word: Word, around: _Around) -> Part:
    """As "an orange", with no noun to describe."""
    is_quality = word.lower in vocabulary.VISIBLE_QUALITIES
    if (
        word.lower in vocabulary.VAGUE
        or around.noun_may_follow
        or not (around.noun_is_due or around.before.lower == "another")
    ):
        return Part.ADJECTIVE
    return (
        Part.ADJECTIVE
        if around.adjective_follows or (is_quality and around.before.part is Part.ADJECTIVE)
        else Part.NOUN
    )


_RULES = {
    Part.VERB: _usually_a_verb,
    Part.NOUN: _usually_a_noun,
    Part.GERUND: _usually_a_participle,
    Part.PARTICIPLE: _usually_a_participle,
    Part.ADJECTIVE: _usually_an_adjective,
}

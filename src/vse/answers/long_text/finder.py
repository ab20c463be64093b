"""Find the claims that an English text makes about an image, by the shape of its sentences. It calls no model."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from vse.answers.base.units import Claim
from vse.answers.long_text import vocabulary
from vse.answers.long_text.figures import figure_claims
from vse.answers.long_text.neighbours import correct_parts, is_a_doer
from vse.answers.long_text.phrases import Phrase, denied_places, guessed_places, phrases_in, without_hedges
from vse.answers.long_text.statements import other_statements
from vse.answers.long_text.words import EDGE, Part, Word, is_english, sentences_in, word_at
from vse.records.units import ClaimKind

_SPATIAL = [each.split() for each in vocabulary.SPATIAL]
# After a negation, these lead straight to what is said not to be there: "does not show any dogs".
_LEADS_TO_ABSENCE = {
    "be",
    "see",
    "seen",
    "show",
    "contain",
    "include",
    "have",
    "depict",
    "feature",
    "sign",
    "signs",
    "of",
}
_MOST_WORDS_BEFORE_VERB = 6
_GOVERNING = (Part.PREPOSITION, Part.GERUND, Part.VERB, Part.ADVERB)
_ENDS_A_SUBJECT = {*vocabulary.CLAUSE_OPENERS, ",", "and", "there", "as", "while"}


@lru_cache(64)
def claims_in(text: str) -> tuple[Claim, ...]:
    """In the order of the text. A thing that is named twice is claimed twice."""
    found = []
    for words in sentences_in(text):
        if words[-1].text in "?？":
            continue
        claims = list(_Sentence(words).claims()) if is_english(words) and without_hedges(words) else []
        claims += other_statements(text, words, claims)
        found += claims + list(figure_claims(text, claims))
    return tuple(sorted(found, key=lambda claim: (claim.start, claim.end)))


class _Sentence:
    def __init__(self, words: list[Word]) -> None:
        self._span = (words[0].start, words[-1].end)
        words = without_hedges(words)
        correct_parts(words)
        self._words, self._phrases = words, phrases_in(words)
        self._starting_at = {phrase.first: phrase for phrase in self._phrases}
        self._guessed, self._denied = guessed_places(words, self._phrases), denied_places(words)

    def claims(self) -> Iterator[Claim]:
        yield from self._of_printed_text()
        is_absent = False
        for phrase, link, subject in self._linked_phrases():
            is_denied, is_listed = phrase.after - 1 in self._denied, set(link) <= {",", "or", "nor", "and"}
            is_absent = self._is_absent(phrase) or (is_absent and is_listed and is_denied)
            is_guessed = phrase.after - 1 in self._guessed
            if not phrase.is_thing or self._is_printed(phrase.first):
                continue
            if is_absent and not is_guessed:
                yield self._absence(phrase)
            elif not (is_denied or is_guessed):
                yield from self._of_thing(phrase)
                yield from self._said_of(phrase, subject if subject.is_thing else phrase)
            elif phrase.is_definite:  # "It may not be on the bed" still says that there is a bed.
                yield from self._of_thing(phrase)
        yield from self._said_of_pronouns()

    def _linked_phrases(self) -> Iterator[tuple[Phrase, list[str], Phrase]]:
        """Each with the words since the one before, and with its subject: the man of "a man in a hat is running"."""
        subject, after_last, is_attached = None, 0, False
        for phrase in self._phrases:
            between = self._words[after_last : phrase.first]
            link = [word.lower for word in between]
            leads_to_it = bool(between) and (between[-1].part in _GOVERNING or link == ["'s"])
            is_attached = (leads_to_it and _ENDS_A_SUBJECT.isdisjoint(link)) or (
                is_attached and link == ["and"] and not is_a_doer(phrase.name[-1])
            )
            subject, after_last = subject if subject and subject.is_thing and is_attached else phrase, phrase.after
            yield phrase, link, subject

    # What a phrase claims by itself.

    def _of_thing(self, phrase: Phrase) -> Iterator[Claim]:
        be, some = _be(phrase), _some(phrase)
        question = f"{be.title()} there {'any ' * phrase.is_plural}{some}?"
        yield self._claim("object", phrase.name, f"There {be} {some}.", question)
        for qualities in _runs(phrase.qualities, self._words[phrase.first : phrase.after]):
            yield self._about(phrase, "attribute", qualities, _written(qualities))
        numbers = [word for word in phrase.words if word.part is Part.NUMBER]
        before = self._at(phrase.first - 1).lower
        is_one = _written(numbers) in ("one", "1")
        if numbers and (before in vocabulary.EXACT_BEFORE_ONE if is_one else phrase.is_plural):
            bound = self._bound_before(phrase.first) if before in vocabulary.NUMBER_BOUNDS else []
            amount = f"{_written([*bound, *numbers])} {phrase.noun}"
            yield self._claim("count", [*bound, *numbers], f"There {be} {amount}.", f"{be.title()} there {amount}?")

    def _bound_before(self, place: int) -> Sequence[Word]:
        """Such as "at least". A lone "around" or "over" may as well say where."""
        two = self._words[max(0, place - 2) : place]
        if _written(two) in ("at least", "at most", "more than", "fewer than", "less than"):
            return two
        return two[-1:] if two[-1].lower not in ("around", "over", "up") or two[0].lower in vocabulary.BE else []

    def _is_absent(self, phrase: Phrase) -> bool:
        if phrase.is_definite:
            return False
        if (negation := self._denied.get(phrase.after - 1)) is None:
            # "A dog is not visible."
            following = _written(self._words[phrase.after : phrase.after + 3]).replace("n't", "not").split()
            return following[1:] in (["not", "visible"], ["not", "present"], ["not", "there"])
        between = self._words[negation + 1 : min(phrase.first, negation + _MOST_WORDS_BEFORE_VERB)]
        return all(word.lower in _LEADS_TO_ABSENCE or word.part is Part.ADVERB for word in between)

    def _absence(self, phrase: Phrase) -> Claim:
        """With its qualities and its place: "no red car on the road" allows other cars."""
        what = " ".join([*(quality.lower for quality in phrase.qualities), phrase.noun])
        where, last = self._place_at(self._past_links(phrase.after))
        what, be = f"{what} {where}".strip(), _be(phrase)
        question = f"{be.title()} there {'any' if phrase.is_plural else _article(what)} {what}?"
        first = self._words[phrase.first] if phrase.words[0].lower == "no" else phrase.name[0]
        words = [first, last if where else phrase.name[-1]]
        return self._claim("absence", words, f"There {be} no {what}.", question, denies=True)

    # What the words after a phrase say of it.

    def _said_of(self, phrase: Phrase, subject: Phrase) -> Iterator[Claim]:
        """Where the words could be about either, they are taken to be about the one of which they hold both ways."""
        place = self._past_links(phrase.after)
        word, denies = self._at(place), place in self._denied
        has_be = any(word.lower in vocabulary.BE for word in self._words[phrase.after : place])
        if place in self._guessed:
            return
        if has_be and (qualities := self._qualities_at(place)):
            yield self._about(subject, "attribute", qualities, _written(qualities), denies=denies)
        elif _is_doing(word) and self._spatial_at(place) is None and (word.part is Part.GERUND or not denies):
            is_nearest = word.part is Part.GERUND and not has_be and is_a_doer(phrase.name[-1])
            doer = phrase if is_nearest or self._at(phrase.after).lower in ("that", "who", "which") else subject
            if doer is phrase or has_be or word.part is Part.VERB or is_a_doer(doer.name[-1]):
                yield self._action(place, f"the {doer.noun}", _be(doer))
        elif word.lower in vocabulary.COVERING:
            return
        else:
            where, last = self._place_at(place + (word.part is Part.PARTICIPLE))
            if where and not (where.startswith("in ") and _is_worn(self._starting_at.get(place + 1))):
                # Who sits on a bench near a fence is near the fence too. The bench need not be.
                is_of_a_place = self._at(phrase.first - 1).lower not in ("with", "of") and self._at(
                    phrase.first - 1
                ).part in (Part.PREPOSITION, Part.ADVERB)
                yield self._about(
                    subject if has_be or is_of_a_place else phrase, "relation", [word, last], where, denies=denies
                )

    def _said_of_pronouns(self) -> Iterator[Claim]:
        for place, word in enumerate(self._words):
            verb = self._past_links(place + 1) if word.lower in ("he", "she") else place
            if (
                verb != place
                and verb not in self._guessed
                and self._at(verb).part is Part.GERUND
                and _is_doing(self._at(verb))
            ):
                yield self._action(verb, "the person", "is")

    def _action(self, place: int, doer: str, be: str) -> Claim:
        from textblob.en.inflect import singularize

        verb, denies = self._words[place], place in self._denied
        target = self._target_at(place + 1)
        rest, last = self._place_at(place + 1)
        if target and target.is_thing:
            rest, last = ("the " + target.noun if target.is_definite else _some(target)), target.name[-1]
        doing, words = f"{verb.lower} {rest}".strip(), [verb, last if rest else verb]
        if verb.part is Part.GERUND:
            statement, question = f"{doer} {be} {'not ' * denies}{doing}", f"{be.title()} {doer} {doing}?"
        else:
            helper, plain = ("Does", singularize(verb.lower)) if verb.lower.endswith("s") else ("Do", verb.lower)
            statement, question = f"{doer} {doing}", f"{helper} {doer} {plain} {rest}".strip() + "?"
        return self._claim("action", words, f"{statement[0].upper()}{statement[1:]}.", question, denies=denies)

    def _past_links(self, place: int) -> int:
        """The place of the first word from here on that says something, past the likes of "that is also located"."""
        for _ in range(_MOST_WORDS_BEFORE_VERB):
            word = self._at(place)
            is_link = word.lower in (*vocabulary.BE, *vocabulary.PLACING, "not", "n't", "that", "who", "which")
            is_adverb = word.part is Part.ADVERB and self._spatial_at(place) is None
            if (word.lower == "'s" and word.part is Part.DETERMINER) or not (is_link or is_adverb):
                break
            place += 1
        return place

    def _qualities_at(self, place: int) -> list[Word]:
        """The "black and white" of "the cat is black and white"."""
        qualities: list[Word] = []
        while (word := self._at(place)).lower in vocabulary.VISIBLE_QUALITIES and place not in self._starting_at:
            qualities += [self._words[place - 1], word] if qualities else [word]
            if self._at(place + 1).lower != "and":
                break
            place += 2
        return qualities

    def _target_at(self, place: int) -> Phrase | None:
        """The phrase that starts here or, in "the man's hat", the hat."""
        phrase = self._starting_at.get(place)
        return (
            self._starting_at.get(phrase.after, phrase) if phrase and self._at(phrase.after).lower == "'s" else phrase
        )

    def _spatial_at(self, place: int) -> list[str] | None:
        ahead = [word.lower for word in self._words[place : place + 4]]
        return next((each for each in _SPATIAL if ahead[: len(each)] == each), None)

    def _place_at(self, place: int) -> tuple[str, Word]:
        """Such as "on the table" or "on the left", with its last word. Empty if these words name no place."""
        preposition = self._spatial_at(place) or (["at"] if self._at(place).lower == "at" else None)
        if preposition is None or place in self._guessed:
            return "", EDGE
        start = place + len(preposition)
        if (target := self._target_at(start)) and target.is_thing:
            return f"{' '.join(preposition)} the {target.noun}", target.name[-1]
        ahead = self._words[start + 1 : start + 3] if self._at(start).lower == "the" else []
        sides = [word for word in ahead if word.lower in vocabulary.PLACES]
        if not sides or len(preposition) > 1 or preposition[0] not in ("on", "in", "at"):
            return "", EDGE
        return f"{preposition[0]} the {_written(sides)}", sides[-1]

    # Printed text.

    def _of_printed_text(self) -> Iterator[Claim]:
        for place, word in enumerate(self._words):
            if place in self._guessed or not self._is_printed(place):
                continue
            last = place
            while word.part is not Part.QUOTATION and self._at(last + 1).text.isupper():
                last += 1
            written = " ".join(word.text for word in self._words[place : last + 1]).strip("\"“”'‘’").strip(" .,")
            denies = place in self._denied
            statement = f'The text "{written}" is {"not " * denies}written in the image.'
            question = f'Is the text "{written}" visible?'
            yield self._claim("text", [word, self._words[last]], statement, question, denies=denies)

    def _is_printed(self, place: int) -> bool:
        """A quotation, or capitals or digits after the likes of "says"."""
        word = self._words[place]
        stands_out = word.text.isupper() or word.text[0].isdigit()
        return word.part is Part.QUOTATION or (stands_out and self._at(place - 1).lower in vocabulary.SAYING)

    def _about(
        self, thing: Phrase, kind: ClaimKind, words: Sequence[Word], said: str, *, denies: bool = False
    ) -> Claim:
        be = _be(thing)
        statement, question = (
            f"The {thing.noun} {be} {'not ' * denies}{said}.",
            f"{be.title()} the {thing.noun} {said}?",
        )
        return self._claim(kind, words, statement, question, denies=denies)

    def _claim(
        self, kind: ClaimKind, words: Sequence[Word], statement: str, question: str, *, denies: bool = False
    ) -> Claim:
        return Claim(statement, kind, words[0].start, words[-1].end, self._span, question, denies)

    def _at(self, place: int) -> Word:
        return word_at(self._words, place)


def _be(phrase: Phrase) -> str:
    return "are" if phrase.is_plural else "is"


def _article(noun: str) -> str:
    return "an" if noun[0].lower() in "aeiou" else "a"


def _some(phrase: Phrase) -> str:
    """As in "a dog", "dogs" or "grass"."""
    is_uncounted = phrase.name[-1].lower in vocabulary.UNCOUNTED or phrase.words[0].lower == "some"
    return phrase.noun if phrase.is_plural or is_uncounted else f"{_article(phrase.noun)} {phrase.noun}"


def _written(words: Sequence[Word]) -> str:
    return " ".join(word.lower for word in words)


def _runs(qualities: Sequence[Word], words: Sequence[Word]) -> list[list[Word]]:
    """Each quality alone, but "black and white" together."""
    runs: list[list[Word]] = []
    for place, word in enumerate(words):
        if word in qualities:
            is_joined = runs and words[place - 1].lower == "and" and words[place - 2] is runs[-1][-1]
            runs.append([*runs.pop(), words[place - 1], word] if is_joined else [word])
    return runs


def _is_doing(word: Word) -> bool:
    is_auxiliary = word.lower in (*vocabulary.BE, "have", "do", "will", "should", "must")
    return word.part in (Part.GERUND, Part.VERB) and word.lower not in vocabulary.UNSEEN_DOINGS and not is_auxiliary


def _is_worn(phrase: Phrase | None) -> bool:
    """ "In a red coat" says no place. "In the kitchen" does."""
    return phrase is not None and not phrase.is_definite and bool(phrase.qualities)

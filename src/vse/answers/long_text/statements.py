"""Find the clauses in which no claim was found, so that none passes unseen. Each becomes one claim as it stands."""

from collections.abc import Iterator, Sequence

from vse.answers.base.units import Claim
from vse.answers.long_text import vocabulary
from vse.answers.long_text.words import Part, Word, is_english, word_at

_SAYS_NOTHING = (
    vocabulary.MOOD_AND_COURTESY
    | vocabulary.VAGUE
    | vocabulary.PICTURE
    | vocabulary.UNSEEN_DOINGS
    | vocabulary.SEEMING
    | vocabulary.HEDGES
    | vocabulary.MODALS
    | vocabulary.BE
)
_PLACE_ADVERBS = ("indoors", "outdoors", "outside", "inside", "underwater")


def other_statements(text: str, sentence: Sequence[Word], claims: Sequence[Claim]) -> Iterator[Claim]:
    """One that is not in English has no question, and so stays unchecked."""
    span = (sentence[0].start, sentence[-1].end)
    claimed = {place for claim in claims for place in range(claim.start, claim.end)}
    for clause in _clauses(sentence):
        is_understood = is_english(sentence) and is_english(clause)
        is_idle = clause[0].lower in ("what", "how") or not any(map(_says_something, clause))
        if any(word.start in claimed for word in clause) or (is_understood and is_idle):
            continue
        start, end = clause[0].start, clause[-1].end
        written = " ".join(text[start:end].split())
        question = f"Is it true that {written[0].lower()}{written[1:]}?" if is_understood else ""
        yield Claim(f"{written[0].upper()}{written[1:]}.", "other", start, end, span, question)


def _clauses(sentence: Sequence[Word]) -> Iterator[list[Word]]:
    """The parts of a sentence that could stand alone, without the words and marks between them."""
    clauses: list[list[Word]] = [[]]
    for place, word in enumerate(sentence):
        has_own_subject = word_at(sentence, place + 1).lower in vocabulary.SUBJECT_PRONOUNS or any(
            later.lower in vocabulary.BE for later in sentence[place + 2 : place + 5]
        )
        if word.lower in vocabulary.CLAUSE_OPENERS or (word.lower in ("and", ",", "，", "—") and has_own_subject):
            clauses.append([])
        elif word.is_in_another_script and not word_at(sentence, place - 1).is_in_another_script:
            clauses.append([word])
        else:
            clauses[-1].append(word)
    for clause in clauses:
        places = [place for place, word in enumerate(clause) if any(map(str.isalnum, word.text))]
        if any(character.isalpha() for word in clause for character in word.text):  # Not the "1." of a list.
            yield clause[places[0] : places[-1] + 1]


def _says_something(word: Word) -> bool:
    has_content = word.part not in (Part.DETERMINER, Part.PREPOSITION, Part.ADVERB, Part.OTHER)
    return word.lower in _PLACE_ADVERBS or (has_content and word.lower not in _SAYS_NOTHING)

"""Whether another reply backs an answer, contradicts it, or neither. Long ones are compared by their gists."""

import re
from collections.abc import Sequence
from itertools import compress, takewhile

from vse.meaning.conclusions import stems_in
from vse.meaning.gist import MOST_WORDS_OF_A_TERSE_ANSWER, forms_of, gist_of, is_long
from vse.meaning.questions import asks_for_a_number, asks_for_a_text, asks_yes_or_no, without_options
from vse.meaning.short_forms import NEGATION, words_overlap
from vse.meaning.wording import canonical, numbers_in, surely_different
from vse.sources.base.evidence import Evidence, quoted

# A reply that says more than the answer, or less, is weaker backing than one that says the same.
CREDIT_FOR_OVERLAP = 0.5
MOST_WORDS_OF_AN_AMOUNT = 6
"""Every word of so short an answer counts, as in "5 degrees below freezing"."""
_CENTS = re.compile(r"\b(\d\d?) cents?\b")
_DECLINES = re.compile(
    r"\b(?:(?:do not|don't|cannot|can't|can not|unable to|not able to|impossible to|hard to|difficult to) "
    r"(?:know|tell|say|determine|identify|answer|read|help|assist)|not sure|no idea)\b"
    r"|^(?:unknown|unclear|unanswerable)$"
)


def gist_in(evidence: Evidence, text: str) -> str:
    """A field's value is wanted in full: half of an address does not stand for it."""
    return gist_of(evidence.question, text) if evidence.is_whole and not evidence.is_literal(text) else text


def are_terse(*texts: str) -> bool:
    return all(len(text.split()) <= MOST_WORDS_OF_A_TERSE_ANSWER for text in texts)


def credits_of(evidence: Evidence, texts: Sequence[str]) -> list[float]:
    """How far each reply backs the answer, from 0 to 1."""
    answer = evidence.answer.text
    if evidence.is_literal(answer):
        return [float(text == answer) for text in texts]

    def forms(text: str) -> list[str]:
        return forms_of(evidence.question, text) if evidence.is_whole else [canonical(text)]

    gist, own = gist_in(evidence, answer), forms(answer)
    fullest, gists = {own[0], canonical(gist)}, {text: gist_in(evidence, text) for text in texts}
    backing = {text for text in texts if {canonical(text), canonical(gists[text])} & {*own} or fullest & {*forms(text)}}
    if others := sorted({gists[text] for text in texts if text not in backing}):
        # Few replies imply the answer, so asking that first saves most comparisons in the other direction.
        implying = compress(others, evidence.implies_answer(others, gist))
        alike = {other for other in implying if evidence.same_meaning([other], [gist]).all()}
        backing.update(text for text in texts if gists[text] in alike)
    return [
        float(not _differs_after_a_long_start(answer, text))
        if text in backing
        else CREDIT_FOR_OVERLAP * any(words_overlap(canonical(gists[text]), form) for form in own)
        for text in texts
    ]


def _differs_after_a_long_start(answer: str, reply: str) -> bool:
    """Then the end is what matters, whatever the gist."""
    start = "".join(ours for ours, _ in takewhile(lambda pair: pair[0] == pair[1], zip(answer, reply, strict=False)))
    return is_long(start) and stems_in(answer[len(start) :]) != stems_in(reply[len(start) :])


def why_no_contradiction(evidence: Evidence, reply: str) -> str | None:
    """For a reply that does not back the answer: why it does not speak against it either, or None if it does."""
    question, answer = evidence.question, evidence.answer.text
    if evidence.is_literal(answer) or not evidence.is_whole or _differs_after_a_long_start(answer, reply):
        return None
    ours, theirs = canonical(gist_in(evidence, answer)), canonical(gist_in(evidence, reply))
    if is_long(ours) or is_long(theirs) or (asks_for_a_text(question) and stems_in(ours) & stems_in(theirs)):
        return "Two long texts need not have the same words. Use --claims to check each thing that it says."
    if _DECLINES.search(theirs) or _answers_another_question(question, theirs):
        return "That does not answer the question."
    if asks_yes_or_no(question) and ours not in ("yes", "no"):
        return "The answer itself is no plain yes or no."
    is_about_amounts = numbers_in(ours) and numbers_in(theirs)
    if is_about_amounts and max(len(answer.split()), len(reply.split())) <= MOST_WORDS_OF_AN_AMOUNT:
        return None
    return "That agrees in part." if _agree_in_part(without_options(question), ours, theirs) else None


def _answers_another_question(question: str, reply: str) -> bool:
    if asks_yes_or_no(question):
        return reply not in ("yes", "no")
    is_about_nothing = re.match(r"(?:what|which|who|where|when|why|how)\b", question.lower()) and reply == "yes"
    lacks_a_number = asks_for_a_number(question) and not numbers_in(reply) and not NEGATION.search(f"{reply} ")
    return bool(is_about_nothing) or (lacks_a_number and reply != "none")


def _agree_in_part(question: str, ours: str, theirs: str) -> bool:
    """Terse answers must overlap wholly, since "Iron Pagoda" contradicts "Liuhe Pagoda". Others need only a word."""
    if words_overlap(ours, theirs):
        return True
    only_one_denies = bool(NEGATION.search(ours)) != bool(NEGATION.search(theirs))
    if only_one_denies or (are_terse(ours, theirs) and " or " not in f"{ours}|{theirs}"):
        return False
    ours, theirs = (_CENTS.sub(lambda cents: f"${int(cents[1]) / 100}", text) for text in (ours, theirs))
    given = set(numbers_in(canonical(question)))
    own_numbers, other_numbers = set(numbers_in(ours)) - given, set(numbers_in(theirs)) - given
    if own_numbers and other_numbers:
        is_other_amount = own_numbers == other_numbers and surely_different(ours, theirs, multilingual=True)
        return bool(own_numbers & other_numbers) and not is_other_amount
    return bool(stems_in(ours) & stems_in(theirs) - stems_in(question))


def what_was_said(evidence: Evidence, name: str, reply: str, *, shows_the_answer: bool = True) -> str:
    """The start of a reason. It shows the gists that were compared."""
    answer = evidence.answer.text
    said = f"{name} {'said' if evidence.is_whole else 'read'} {evidence.quoted(gist_in(evidence, reply))}"
    gist = gist_in(evidence, answer)
    return f"The answer comes to {quoted(gist)}. {said}" if shows_the_answer and gist != answer else said

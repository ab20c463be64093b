"""cross-check: how far other models that look at the same image back the answer, joined with its own model's doubt.

Asking a model again cannot catch what it is sure of. The weights and the credits were chosen on the tuning splits.
"""

import math
from collections.abc import Sequence
from itertools import compress
from statistics import fmean

from vse.config.models import VISION, WITNESS
from vse.config.settings import Settings
from vse.core.records import ANSWER, Sample
from vse.meaning.short_forms import short_forms, words_overlap
from vse.meaning.wording import canonical
from vse.methods.base.estimators import DISTANCE, ESTIMATORS, TOKEN_PROBABILITIES, blend, blend_part
from vse.methods.base.evidence import Evidence
from vse.methods.base.formulas import surprisals, token_statistics
from vse.methods.base.probes import Usual, probe, set_usual
from vse.methods.base.subject import Subject
from vse.models.contract import Request

OWN_DOUBT = "own-doubt"
OWN_WEIGHT = 1 / 3
WITNESS_SAMPLES = 4
# A reply that says more than the answer, or less, is weaker backing than one that says the same.
CREDIT_FOR_OVERLAP = 0.5


def _credits(evidence: Evidence, texts: Sequence[str]) -> list[float]:
    """How far each reply backs the answer, from 0 to 1."""
    question, answer = evidence.question, evidence.answer.text
    if evidence.is_literal(answer):
        return [float(text == answer) for text in texts]

    def forms_of(text: str) -> list[str]:
        """A field's value is wanted in full: half of an address does not stand for it."""
        return short_forms(question, text) if evidence.is_whole else [canonical(text)]

    forms = forms_of(answer)
    backing = {text for text in texts if canonical(text) in forms or forms[0] in forms_of(text)}
    if others := sorted(set(texts) - backing):
        # Few replies imply the answer, so asking that first saves most comparisons in the other direction.
        implying = compress(others, evidence.implies_answer(others))
        backing.update(text for text in implying if evidence.same_meaning([text], [answer]).all())
    return [
        1 if text in backing else CREDIT_FOR_OVERLAP * any(words_overlap(canonical(text), form) for form in forms)
        for text in texts
    ]


def backs_answer(evidence: Evidence, texts: Sequence[str]) -> list[bool]:
    return [credit == 1 for credit in _credits(evidence, texts)]


@probe("witness", calls=1 + WITNESS_SAMPLES, needs=[ANSWER], asks="{role}", answers=True, backs_answer=backs_answer)
def witness_replies(subject: Subject, *, role: str = WITNESS) -> list[Request]:
    """The greedy answer of a witness, and a few samples. It is not told the answer under test."""
    return [subject.request(temperature=0), subject.request(samples=WITNESS_SAMPLES)]


set_usual("witness", lambda *_: Usual(calls_a_prompt=(1 + WITNESS_SAMPLES) / 2))


@probe("spellings", calls=1, needs=[ANSWER], asks="{role}", requires=["continuations"], optional=True, answers=True)
def spellings(subject: Subject, *, role: str = WITNESS) -> list[Request]:
    """The probability that a witness gives to each way of writing the answer under test."""
    replies = subject.spellings(subject.samples(ANSWER)[0].text)
    return [subject.request(continuations=replies)] if replies else []


@blend_part("witness", needs=["witness:role={role}", "spellings:role={role}", DISTANCE])
def witness_doubt(evidence: Evidence, *, role: str = WITNESS) -> float:
    """The probability that a witness gives a reply which does not back the answer."""
    return doubt_shown_by(evidence, f"witness:role={role}", f"spellings:role={role}")


def doubt_shown_by(evidence: Evidence, replies_probe: str, spellings_probe: str) -> float:
    replies = evidence.samples(replies_probe)
    if replies[0].probabilities:
        return 1 - replies[0].probabilities[evidence.answer.text]
    credits = _credits(evidence, [each.text for each in replies])
    if not evidence.all_samples(spellings_probe):
        return 1 - fmean(credits)
    scored = {each.text: _probability(each) for each in evidence.samples(spellings_probe)}
    if evidence.is_whole:  # Stored evidence may hold spellings of a mere fragment.
        forms = short_forms(evidence.question, evidence.answer.text)
        scored = {
            text: probability
            for text, probability in scored.items()
            if text == evidence.answer.text or canonical(text) in map(canonical, forms)
        }
    # Replies that were cut down to one field, or that followed reasoning, have no probability of their own.
    if not all(each.logprobs and each.raw is None for each in replies):
        return 1 - (min(1, sum(scored.values())) + fmean(credits)) / 2
    seen = {
        each.text: credit * _probability(each)
        for each, credit in zip(replies, credits, strict=True)
        if each.status == "ok"
    }
    return 1 - min(1, sum((seen | scored).values()))


@blend_part(OWN_DOUBT, needs=[ANSWER, TOKEN_PROBABILITIES])
def own_doubt(evidence: Evidence) -> float:
    """1 - exp(-H), where H is the summed entropy of the answer's tokens."""
    return doubt_in(evidence.answer)


def doubt_in(answer: Sample) -> float:
    return 1 - math.exp(-sum(token_statistics(answer.entropies)))


def opinions(settings: Settings) -> list[str]:
    """A given answer has no doubt of its own, and the vision model is one more witness to it."""
    if settings.answers_given:
        return [f"witness:role={role}" for role in (VISION, *settings.witnesses)]
    return [OWN_DOUBT, *(f"witness:role={role}" for role in settings.witnesses or [WITNESS])]


@blend("cross-check", parts=opinions, range="0 to 1")
def cross_check(evidence: Evidence, *, parts: Sequence[str]) -> float:
    """How far witnesses fail to back the answer, joined with the doubt of the model that gave it."""
    of_witnesses = fmean(ESTIMATORS.resolve(name)(evidence) for name in parts if name != OWN_DOUBT)
    return with_own_doubt(evidence, of_witnesses) if OWN_DOUBT in parts else of_witnesses


def with_own_doubt(evidence: Evidence, of_witnesses: float) -> float:
    if not evidence.answer.entropies:
        return of_witnesses
    return OWN_WEIGHT * own_doubt(evidence) + (1 - OWN_WEIGHT) * of_witnesses


def _probability(sample: Sample) -> float:
    return math.exp(-sum(surprisals(sample)))

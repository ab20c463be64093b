"""Sources from models' opinions: another model that looks at the same image, and the answering model's own doubt.

Asking a model again cannot catch what it is sure of. The credits were chosen on the tuning splits.
"""

import math
from collections.abc import Sequence
from itertools import compress
from statistics import fmean

from vse.config.groups import WITNESS
from vse.meaning.short_forms import short_forms, words_overlap
from vse.meaning.wording import canonical
from vse.models.capabilities import Capability
from vse.models.contract import Request
from vse.records.evidence import ANSWER, Sample
from vse.records.units import BACKED_BELOW, Finding, verdict_for
from vse.sources.base.estimators import DISTANCE, TOKEN_PROBABILITIES, opinion
from vse.sources.base.evidence import Evidence
from vse.sources.base.formulas import surprisals, token_statistics
from vse.sources.base.probes import CallsByAnswer, ExpectedCost, probe
from vse.sources.base.subject import Subject

WITNESS_SAMPLES = SECOND_LOOKS = 4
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


@probe(
    "witness",
    calls=1 + WITNESS_SAMPLES,
    needs=[ANSWER],
    asks="{role}",
    answers=True,
    backs_answer=backs_answer,
    expected_cost=lambda *_: ExpectedCost(calls_per_prompt=(1 + WITNESS_SAMPLES) / 2),
)
def witness_replies(subject: Subject, *, role: str = WITNESS) -> list[Request]:
    """The greedy answer of a witness, and a few samples. It is not told the answer under test."""
    return [subject.request(temperature=0), subject.request(samples=WITNESS_SAMPLES)]


@probe("spellings", calls=1, needs=[ANSWER], asks="{role}", requires=["continuations"], optional=True, answers=True)
def spellings(subject: Subject, *, role: str = WITNESS) -> list[Request]:
    """The probability that a witness gives to each way of writing the answer under test."""
    replies = subject.spellings(subject.samples(ANSWER)[0].text)
    return [subject.request(continuations=replies)] if replies else []


@opinion("witness", needs=["witness:role={role}", "spellings:role={role}", DISTANCE])
def witness_doubt(evidence: Evidence, *, role: str = WITNESS) -> Finding:
    """The probability that a witness gives a reply which does not back the answer."""
    doubt = doubt_shown_by(evidence, f"witness:role={role}", f"spellings:role={role}")
    return Finding(doubt=doubt, text=what_witness_said(evidence, f"witness:role={role}", role, doubt))


def what_witness_said(evidence: Evidence, probe: str, role: str, doubt: float) -> str:
    name, greedy = evidence.model_name(role), evidence.texts(probe)[0]
    said = f"{name} {'said' if evidence.is_whole else 'read'} {evidence.quoted(greedy)}"
    if not backs_answer(evidence, [greedy])[0]:
        return f"{said}." if doubt >= BACKED_BELOW else f"{said}, but finds this answer likely too."
    return f"{said} too." if doubt < BACKED_BELOW else f"{said} too, but is not sure of it."


def doubt_shown_by(evidence: Evidence, replies_probe: str, spellings_probe: str) -> float:
    replies = evidence.samples(replies_probe)
    if replies[0].probabilities:
        return max(0, 1 - replies[0].probabilities[evidence.answer.text])
    credits = _credits(evidence, [reply.text for reply in replies])
    if not evidence.all_samples(spellings_probe):
        return 1 - fmean(credits)
    scored = {sample.text: _probability(sample) for sample in evidence.samples(spellings_probe)}
    if evidence.is_whole:  # Stored evidence may hold spellings of a mere fragment.
        forms = short_forms(evidence.question, evidence.answer.text)
        scored = {
            text: probability
            for text, probability in scored.items()
            if text == evidence.answer.text or canonical(text) in map(canonical, forms)
        }
    # Replies that were cut down to one field, or that followed reasoning, have no probability of their own.
    if not all(reply.logprobs and reply.raw is None for reply in replies):
        return 1 - (min(1, sum(scored.values())) + fmean(credits)) / 2
    seen = {
        each.text: credit * _probability(each)
        for each, credit in zip(replies, credits, strict=True)
        if each.status == "ok"
    }
    return 1 - min(1, sum((seen | scored).values()))


@opinion("own-doubt", needs=[ANSWER, TOKEN_PROBABILITIES], weighs_as="own-doubt")
def own_doubt(evidence: Evidence) -> Finding:
    """1 - exp(-H), where H is the summed entropy of the answer's tokens."""
    return own_finding(doubt_in(evidence.answer))


def own_finding(doubt: float) -> Finding:
    sureness = {"backed": "was sure of", "unchecked": "was only half sure of", "doubted": "was unsure of"}
    return Finding(doubt=doubt, text=f"The model that answered {sureness[verdict_for(doubt)]} its words.")


def doubt_in(answer: Sample) -> float:
    return 1 - math.exp(-sum(token_statistics(answer.entropies)))


@probe(
    "second-looks",
    calls=CallsByAnswer(lambda _, can, __: 0 if Capability.CONTINUATIONS in can else SECOND_LOOKS),
    needs=[ANSWER],
    answers=True,
)
def second_looks(subject: Subject) -> list[Request]:
    """A sample from each of a few perturbed views, where the answer came without token probabilities."""
    has_probabilities = subject.samples(ANSWER)[0].logprobs is not None
    return [subject.request(view=subject.view(number)) for number in range(0 if has_probabilities else SECOND_LOOKS)]


@opinion("own-tokens", needs=[ANSWER, TOKEN_PROBABILITIES], weighs_as="own-doubt")
def own_tokens(evidence: Evidence) -> Finding:
    """The probability of the value's least likely token."""
    sureness = math.exp(-max(surprisals(evidence.answer)))
    return Finding(signals={"sure": sureness, "unsure": 1 - sureness}, text=own_finding(1 - sureness).text)


@opinion("model-doubt", needs=[ANSWER, "second-looks"])
def model_doubt(evidence: Evidence) -> Finding:
    """The same, or with no token probabilities the share of second looks that agree."""
    if not evidence.all_samples("second-looks"):
        return own_tokens(evidence)
    share = fmean(evidence.is_spelled_alike(text, evidence.answer.text) for text in evidence.texts("second-looks"))
    return Finding(signals={"sure": share, "unsure": 1 - share}, text=f"{share:.0%} of the model's second looks agree.")


def _probability(sample: Sample) -> float:
    return math.exp(-sum(surprisals(sample)))

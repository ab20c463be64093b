"""Sources from models' opinions: another model that looks at the same image, and the answering model's own doubt.

Asking a model again cannot catch what it is sure of.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from vse.config.groups import WITNESS
from vse.meaning.gist import forms_of
from vse.meaning.questions import skill_needed, skill_shown_by
from vse.meaning.short_forms import words_overlap
from vse.meaning.wording import canonical, numbers_in
from vse.models.capabilities import Capability
from vse.models.contract import Request
from vse.records.evidence import ANSWER, Sample
from vse.records.units import BACKED_BELOW, DOUBTED_FROM, Finding, verdict_for
from vse.sources.agreement import credits_of, gist_in, what_was_said, why_no_contradiction
from vse.sources.base.estimators import DISTANCE, TOKEN_PROBABILITIES, opinion
from vse.sources.base.evidence import Evidence
from vse.sources.base.formulas import surprisals, token_statistics
from vse.sources.base.probes import CallsByAnswer, ExpectedCost, probe
from vse.sources.base.subject import Subject
from vse.sources.checkers import WHO_COULD_CHECK, is_small
from vse.sources.drawings import PICTURE_KIND, shows_a_drawing

WITNESS_SAMPLES = SECOND_LOOKS = 4
SHARE_OF_A_SURE_WITNESS = 0.6
# Chosen on the tuning items. A right answer in other words is often as unlikely as 1 in 1,000, so the lower doubt
# counts only where wording is no excuse: beside a number, a choice, or a reply of which the witness is sure.
DOUBT_THAT_RULES_OUT, DOUBT_THAT_RULES_OUT_ANY_WORDING, PROBABILITY_OF_A_SURE_REPLY = 0.97, 0.9999, 0.8
NOT_SURE = f"It is not sure. {WHO_COULD_CHECK}"


def backs_answer(evidence: Evidence, texts: Sequence[str]) -> list[bool]:
    return [credit == 1 for credit in credits_of(evidence, texts)]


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


@opinion("witness", needs=["witness:role={role}", "spellings:role={role}", PICTURE_KIND, DISTANCE])
def witness_doubt(evidence: Evidence, *, role: str = WITNESS) -> Finding:
    """The probability that a witness gives a reply which does not back the answer."""
    replies, spelled = f"witness:role={role}", f"spellings:role={role}"
    doubt = doubt_shown_by(evidence, replies, spelled)
    text = what_witness_said(evidence, replies, role, doubt)
    if doubt < DOUBTED_FROM:
        return Finding(doubt=doubt, is_sure=False, text=text)
    ignorance = _why_not_sure(evidence, replies, spelled, role, doubt)
    return Finding(doubt=doubt, is_sure=ignorance is None, text=f"{text} {ignorance}" if ignorance else text)


def _why_not_sure(evidence: Evidence, replies_probe: str, spellings_probe: str, role: str, doubt: float) -> str | None:
    """Why a witness's lack of backing is no contradiction, or None if it is one."""
    greedy, *samples = evidence.samples(replies_probe)
    if evidence.is_whole and is_small(evidence.model_name(role)) and (skill := _skill_needed(evidence)):
        return f"It is too small for {skill}. {WHO_COULD_CHECK}"
    if greedy.probabilities:
        is_sure = doubt >= DOUBT_THAT_RULES_OUT or greedy.probabilities[greedy.text] >= SHARE_OF_A_SURE_WITNESS
        return None if is_sure and greedy.text != evidence.answer.text else NOT_SURE
    if backs_answer(evidence, [greedy.text])[0]:
        return WHO_COULD_CHECK
    if unclear := why_no_contradiction(evidence, greedy.text):
        return unclear
    if evidence.all_samples(spellings_probe):
        return None if not evidence.is_whole or doubt >= _doubt_that_rules_out(greedy) else NOT_SURE
    return None if _share_like_the_first(evidence, [greedy, *samples]) >= SHARE_OF_A_SURE_WITNESS else NOT_SURE


def _doubt_that_rules_out(reply: Sample) -> float:
    is_sure = bool(reply.logprobs) and _probability(reply) >= PROBABILITY_OF_A_SURE_REPLY
    return DOUBT_THAT_RULES_OUT if is_sure or numbers_in(canonical(reply.text)) else DOUBT_THAT_RULES_OUT_ANY_WORDING


def _skill_needed(evidence: Evidence) -> str | None:
    """Words give only some hard questions away, so the answer and the image count too, unless it is a mere choice."""
    answer = evidence.answer.text
    if (skill := skill_needed(evidence.question, answer)) or evidence.is_literal(answer):
        return skill
    return "reading a drawing or a page" if shows_a_drawing(evidence) else skill_shown_by(gist_in(evidence, answer))


def _share_like_the_first(evidence: Evidence, replies: Sequence[Sample]) -> float:
    first, *_ = gists = [gist_in(evidence, reply.text) for reply in replies]
    return fmean(
        evidence.is_spelled_alike(gist, first) or words_overlap(canonical(gist), canonical(first)) for gist in gists
    )


def what_witness_said(evidence: Evidence, probe: str, role: str, doubt: float) -> str:
    name, greedy = evidence.model_name(role), evidence.texts(probe)[0]
    said = what_was_said(evidence, name, greedy)
    if not backs_answer(evidence, [greedy])[0]:
        return f"{said}." if doubt >= BACKED_BELOW else f"{said}, but finds this answer likely too."
    return f"{said} too." if doubt < BACKED_BELOW else f"{said} too, but is not sure of it."


def doubt_shown_by(evidence: Evidence, replies_probe: str, spellings_probe: str) -> float:
    replies = evidence.samples(replies_probe)
    if replies[0].probabilities:
        return max(0, 1 - replies[0].probabilities[evidence.answer.text])
    credits = credits_of(evidence, [reply.text for reply in replies])
    if not evidence.all_samples(spellings_probe):
        return 1 - fmean(credits)
    scored = {sample.text: _probability(sample) for sample in evidence.samples(spellings_probe)}
    if evidence.is_whole:  # Stored evidence may hold spellings of a mere fragment.
        forms = forms_of(evidence.question, evidence.answer.text)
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

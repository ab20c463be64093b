"""cascade: `auto`'s score, with the dear evidence gathered only where the answer itself leaves doubt.

Whether to go on is decided from the item's own replies, so a score never depends on the other items. The rules were
chosen on the tuning splits; see docs/results/cost.md.
"""

import math
from collections import Counter
from dataclasses import replace

from vse.config.groups import WITNESS
from vse.config.settings import Settings
from vse.meaning.wording import canonical
from vse.models.capabilities import Capabilities, Capability
from vse.models.contract import Request
from vse.records.evidence import ANSWER, Sample
from vse.records.units import DOUBTED_FROM, Finding
from vse.sources import witness
from vse.sources.base.estimators import DISTANCE, opinion
from vse.sources.base.evidence import Evidence
from vse.sources.base.formulas import surprisals
from vse.sources.base.probes import CallsByAnswer, ExpectedCost, probe
from vse.sources.base.subject import Subject
from vse.sources.joining import with_own_doubt
from vse.sources.samples import vse_plus

VIEWS = "views-in-doubt"
# The doubts between which more evidence moves an answer's rank most, and the share of answers that fall there.
ASK_WITNESS_BETWEEN, TAKE_VIEWS_BETWEEN, USUALLY_IN_DOUBT = (0.5, 0.99), (0.2, 0.8), 0.6
# The backing to expect of a witness that is not asked: a factor times a power of the answering model's own sureness.
BACKING_WHEN_SURE, POWER_OF_SURENESS = 0.58, 0.64
MAX_WORDS_TO_SPELL = 3  # A witness would hardly word a longer answer in the same way.
FIRST_VIEWS, MOST_VIEWS, USUAL_VIEWS = 3, 5, 4.6
DISAGREEMENT_WEIGHT = 0.25


def _is_between(doubt: float, bounds: tuple[float, float], subject: Subject) -> bool:
    """An answer with fields has no upper bound, since more evidence tells which of its fields are wrong."""
    return bounds[0] < doubt and (doubt <= bounds[1] or subject.answer_has_parts)


def _needs_witness(subject: Subject) -> bool:
    answer = subject.samples(ANSWER)[0]
    return not answer.entropies or _is_between(witness.doubt_in(answer), ASK_WITNESS_BETWEEN, subject)


def _spellings_suffice(subject: Subject) -> bool:
    """Whether the witness need write nothing, which saves over half of its time on a question."""
    answer = subject.samples(ANSWER)[0].text
    is_short = not subject.answer_has_parts and len(answer.split()) <= MAX_WORDS_TO_SPELL
    return is_short and Capability.CONTINUATIONS in subject.capabilities and bool(subject.spellings(answer))


def _witness_calls(_: Settings, capabilities: Capabilities, __: str | None = None) -> int:
    return 1 if Capability.CONTINUATIONS in capabilities else 1 + witness.WITNESS_SAMPLES


@probe(
    "witness-in-doubt",
    calls=CallsByAnswer(_witness_calls),
    needs=[ANSWER],
    asks="{role}",
    answers=True,
    backs_answer=witness.backs_answer,
    expected_cost=lambda *of_model: ExpectedCost(USUALLY_IN_DOUBT, max(1, _witness_calls(*of_model) / 2)),
)
def witness_in_doubt(subject: Subject, *, role: str = WITNESS) -> list[Request]:
    """A witness's greedy answer, if it is needed. Samples stand in where it cannot score spellings."""
    if not _needs_witness(subject) or _spellings_suffice(subject):
        return []
    requests = witness.witness_replies(subject)
    can_score = Capability.CONTINUATIONS in subject.capabilities
    return [replace(each, approximate=True) for each in (requests[:1] if can_score else requests)]


@probe(
    "spellings-in-doubt",
    calls=1,
    needs=[ANSWER],
    asks="{role}",
    requires=["continuations"],
    optional=True,
    answers=True,
    expected_cost=lambda *_: ExpectedCost(USUALLY_IN_DOUBT),
)
def spellings_in_doubt(subject: Subject, *, role: str = WITNESS) -> list[Request]:
    """The probability that a witness gives to each way of writing the answer, if it is needed."""
    answer = subject.samples(ANSWER)[0].text
    spellings = subject.spellings(answer) if _needs_witness(subject) else []
    if spellings and _spellings_suffice(subject):  # The usual ones lack "STOP" and "Coca Cola".
        spellings = list(dict.fromkeys([*spellings, answer]))
    return [replace(subject.request(continuations=spellings), approximate=True)] if spellings else []


@opinion("cascade-witness", needs=["witness-in-doubt:role={role}", "spellings-in-doubt:role={role}", DISTANCE])
def with_witness(evidence: Evidence, *, role: str = WITNESS) -> Finding:
    """cross-check with one witness, whose doubt is estimated where it was not asked."""
    replies, spellings = f"witness-in-doubt:role={role}", f"spellings-in-doubt:role={role}"
    if evidence.all_samples(replies):
        of_witness = witness.doubt_shown_by(evidence, replies, spellings)
        text = witness.what_witness_said(evidence, replies, role, of_witness)
    elif evidence.all_samples(spellings):
        chance = min(1, sum(math.exp(-sum(surprisals(sample))) for sample in evidence.samples(spellings)))
        of_witness, text = 1 - chance, f"{evidence.model_name(role)} gives this answer a probability of {chance:.0%}."
    else:
        of_witness = 1 - BACKING_WHEN_SURE * (1 - witness.doubt_in(evidence.answer)) ** POWER_OF_SURENESS
        text = f"{witness.own_doubt(evidence).text} No witness was asked."
    own = [witness.doubt_in(evidence.answer)] if evidence.answer.entropies else []
    # An estimate alone does not doubt an answer of which the model was sure.
    return Finding(doubt=with_own_doubt(of_witness, own), text=text, is_sure=min(own, default=1) >= DOUBTED_FROM)


def _improbability(answer: Sample) -> float:
    if answer.probabilities:
        return 1 - answer.probabilities[answer.text]
    return 1 - math.exp(-sum(surprisals(answer)))


def _view_calls(settings: Settings, capabilities: Capabilities, _: str | None) -> int:
    if Capability.TOKEN_PROBABILITIES in capabilities:
        return 3 * vse_plus.samples_per_view(settings)
    return MOST_VIEWS


def _expected_views(settings: Settings, capabilities: Capabilities) -> ExpectedCost:
    if Capability.TOKEN_PROBABILITIES in capabilities:
        return ExpectedCost(USUALLY_IN_DOUBT, vse_plus.samples_per_view(settings))
    return ExpectedCost(USUAL_VIEWS / MOST_VIEWS)


@probe(
    VIEWS,
    calls=CallsByAnswer(_view_calls),
    needs=[ANSWER],
    answers=True,
    repeats=lambda _: True,
    backs_answer=Evidence.implies_answer,
    expected_cost=_expected_views,
)
def views_in_doubt(subject: Subject) -> list[Request]:
    """The three views of vse-plus, if needed. With no token probabilities, a sample from each of a few views."""
    answer, drawn = subject.samples(ANSWER)[0], subject.by_view(VIEWS)
    # After reasoning, an answer's probability is only that of following from its own reasoning.
    if answer.probabilities or (answer.logprobs and (answer.raw is None or subject.answer_has_parts)):
        is_needed = not drawn and _is_between(_improbability(answer), TAKE_VIEWS_BETWEEN, subject)
        return vse_plus.three_views(subject) if is_needed else []
    # Only wording is read, so that no distance model can change the evidence.
    all_agree = all(each.valid and canonical(each.text) == canonical(answer.text) for (each,) in drawn.values())
    numbers = range(len(drawn), FIRST_VIEWS if all_agree else MOST_VIEWS)
    return [subject.request(view=subject.view(number)) for number in numbers]


@opinion("cascade-views", needs=[VIEWS, ANSWER, DISTANCE])
def with_views(evidence: Evidence) -> Finding | float:
    """vse-plus, or what the answer's probability or a few single samples say of it."""
    if not evidence.all_samples(VIEWS):
        return witness.own_finding(max(0, _improbability(evidence.answer)))
    if len(evidence.all_samples(VIEWS)) > MOST_VIEWS:
        return vse_plus.lack_of_support_in(evidence, VIEWS)
    texts, backing = evidence.texts(VIEWS), vse_plus.backing_of(evidence, VIEWS)
    agreeing_pairs = sum(count * (count - 1) for count in Counter(map(canonical, texts)).values())
    support = _smoothed(sum(backing[text] for text in texts), len(texts))
    agreement = _smoothed(agreeing_pairs, len(texts) * (len(texts) - 1))
    return 1 - (1 - DISAGREEMENT_WEIGHT) * support - DISAGREEMENT_WEIGHT * agreement


def _smoothed(hits: float, tries: int) -> float:
    """Jeffreys' estimate of a share, by which three out of three is less sure than five out of five."""
    return (hits + 0.5) / (tries + 1)

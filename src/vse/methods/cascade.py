"""cascade: `auto`'s score, with the dear evidence gathered only where the answer itself leaves doubt.

Whether to go on is decided from the item's own replies, so a score never depends on the other items. The rules were
chosen on the tuning splits; see docs/results/cost.md.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from vse.config.models import WITNESS
from vse.config.settings import Settings
from vse.core.records import ANSWER, Sample
from vse.meaning.wording import canonical
from vse.methods import cross_check, vse_plus
from vse.methods.auto import CASCADE
from vse.methods.base.estimators import DISTANCE, ESTIMATORS, blend, blend_part
from vse.methods.base.evidence import Evidence
from vse.methods.base.formulas import surprisals
from vse.methods.base.probes import CallsByAnswer, Usual, probe, set_usual
from vse.methods.base.subject import Subject
from vse.models.capabilities import Capabilities, Capability
from vse.models.contract import Request

VIEWS = "views-in-doubt"
# The doubts between which more evidence moves an answer's rank most, and the share of answers that fall there.
ASK_WITNESS_BETWEEN, TAKE_VIEWS_BETWEEN, USUALLY_IN_DOUBT = (0.2, 0.93), (0.2, 0.8), 0.6
# What a witness that is not asked would have said: a line through its doubt against the answering model's own.
WITNESS_DOUBT_AT_NONE, WITNESS_DOUBT_SLOPE = 0.33, 0.6
FIRST_VIEWS, MOST_VIEWS, USUAL_VIEWS = 3, 5, 4.6
DISAGREEMENT_WEIGHT = 0.25


def _is_between(doubt: float, bounds: tuple[float, float], subject: Subject) -> bool:
    """However doubtful an answer with fields is, it still matters which of them are."""
    return bounds[0] < doubt and (doubt <= bounds[1] or subject.answer_has_parts)


def _needs_witness(subject: Subject) -> bool:
    answer = subject.samples(ANSWER)[0]
    return not answer.entropies or _is_between(cross_check.doubt_in(answer), ASK_WITNESS_BETWEEN, subject)


def _witness_calls(_: Settings, capabilities: Capabilities, __: str | None = None) -> int:
    return 1 if Capability.CONTINUATIONS in capabilities else 1 + cross_check.WITNESS_SAMPLES


@probe(
    "witness-in-doubt",
    calls=CallsByAnswer(_witness_calls),
    needs=[ANSWER],
    asks="{role}",
    answers=True,
    backs_answer=cross_check.backs_answer,
)
def witness_in_doubt(subject: Subject, *, role: str = WITNESS) -> list[Request]:
    """A witness's greedy answer, if it is needed. Samples stand in where it cannot score spellings."""
    if not _needs_witness(subject):
        return []
    requests = cross_check.witness_replies(subject)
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
)
def spellings_in_doubt(subject: Subject, *, role: str = WITNESS) -> list[Request]:
    """The probability that a witness gives to each way of writing the answer, if it is needed."""
    requests = cross_check.spellings(subject) if _needs_witness(subject) else []
    return [replace(each, approximate=True) for each in requests]


set_usual("witness-in-doubt", lambda *of_model: Usual(USUALLY_IN_DOUBT, max(1, _witness_calls(*of_model) / 2)))
set_usual("spellings-in-doubt", lambda *_: Usual(USUALLY_IN_DOUBT))


@blend_part("cascade-witness", needs=["witness-in-doubt:role={role}", "spellings-in-doubt:role={role}", DISTANCE])
def with_witness(evidence: Evidence, *, role: str = WITNESS) -> float:
    """cross-check with one witness, whose doubt is estimated where it was not asked."""
    replies = f"witness-in-doubt:role={role}"
    if evidence.all_samples(replies):
        of_witness = cross_check.doubt_shown_by(evidence, replies, f"spellings-in-doubt:role={role}")
    else:
        of_witness = WITNESS_DOUBT_AT_NONE + WITNESS_DOUBT_SLOPE * cross_check.own_doubt(evidence)
    return cross_check.with_own_doubt(evidence, of_witness)


def _improbability(answer: Sample) -> float:
    if answer.probabilities:
        return 1 - answer.probabilities[answer.text]
    return 1 - math.exp(-sum(surprisals(answer)))


def _view_calls(settings: Settings, capabilities: Capabilities, _: str | None) -> int:
    if Capability.TOKEN_PROBABILITIES in capabilities:
        return 3 * vse_plus.samples_per_view(settings)
    return MOST_VIEWS


@probe(
    VIEWS,
    calls=CallsByAnswer(_view_calls),
    needs=[ANSWER],
    answers=True,
    repeats=lambda _: True,
    backs_answer=Evidence.implies_answer,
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


def _usual_views(settings: Settings, capabilities: Capabilities) -> Usual:
    if Capability.TOKEN_PROBABILITIES in capabilities:
        return Usual(USUALLY_IN_DOUBT, vse_plus.samples_per_view(settings))
    return Usual(USUAL_VIEWS / MOST_VIEWS)


set_usual(VIEWS, _usual_views)


@blend_part("cascade-views", needs=[VIEWS, ANSWER, DISTANCE])
def with_views(evidence: Evidence) -> float:
    """vse-plus, or what the answer's probability or a few single samples say of it."""
    if not evidence.all_samples(VIEWS):
        return _improbability(evidence.answer)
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


def _routes(settings: Settings) -> list[str]:
    return [f"cascade-witness:role={role}" for role in settings.witnesses] or ["cascade-views"]


@blend(CASCADE, parts=_routes, range="0 to 1")
def cascade(evidence: Evidence, *, parts: Sequence[str]) -> float:
    """Like auto, but the witness is asked, or views are taken, only where the answer leaves doubt."""
    return fmean(ESTIMATORS.resolve(name)(evidence) for name in parts)

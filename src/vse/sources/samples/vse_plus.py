"""vse-plus: the chance that the model, looking again, would not stand by its answer."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from vse.config.groups import ModelSettings
from vse.models.contract import Request
from vse.records.evidence import ANSWER, Sample
from vse.sources.base.estimators import DISTANCE, opinion
from vse.sources.base.evidence import Evidence
from vse.sources.base.probes import ExpectedCost, probe
from vse.sources.base.subject import Subject

# An answer in other words is weaker support than the same answer again.
CREDIT_FOR_OTHER_WORDS = 0.5


@probe(
    "three-views",
    calls=lambda settings: 3 * samples_per_view(settings),
    answers=True,
    takes_given_samples=True,
    backs_answer=Evidence.implies_answer,
    expected_cost=lambda settings, _: ExpectedCost(calls_per_prompt=samples_per_view(settings)),
)
def three_views(subject: Subject) -> list[Request]:
    """Several samples from each of the clean image and two perturbed views."""
    views = (None, subject.view(0), subject.view(1))
    return [subject.request(view=view, samples=samples_per_view(subject.settings)) for view in views]


def samples_per_view(settings: ModelSettings) -> int:
    """A local model's samples of one view are nearly free. Any other model is paid for each."""
    return 8 if settings.is_local else 3


@opinion("samples", needs=["three-views", ANSWER, DISTANCE])
def lack_of_support(evidence: Evidence) -> float:
    """The probability, over three views, of a reply that does not back the answer."""
    return lack_of_support_in(evidence, "three-views")


def backing_of(evidence: Evidence, probe: str) -> dict[str, float]:
    """How far each of a probe's texts backs the answer, from 0 to 1."""
    answer, texts = evidence.answer, sorted(set(evidence.texts(probe)))
    entailments = evidence.relations(texts, [answer.text])[:, 0, 0]
    return {
        text: 1.0 if entailment == 1 else CREDIT_FOR_OTHER_WORDS * entailment
        for text, entailment in zip(texts, entailments.tolist(), strict=True)
    } | {answer.text: 1.0}


def lack_of_support_in(evidence: Evidence, probe: str) -> float:
    backing = backing_of(evidence, probe)
    return 1 - fmean(
        _support(samples, evidence.answer, backing, is_clean=view is None)
        for view, samples in evidence.by_view(probe).items()
    )


def _support(samples: Sequence[Sample], answer: Sample, backing: Mapping[str, float], *, is_clean: bool) -> float:
    """The mean backing under one view: exact for the replies that were seen, and estimated for the rest."""
    if samples[0].probabilities:
        return samples[0].probabilities[answer.text]
    known = [*samples, *[answer] * is_clean]
    # After reasoning, an answer's probability is only that of following from its own reasoning.
    if not all(entry.logprobs and entry.raw is None for entry in known):
        return fmean(backing[sample.text] for sample in samples)
    masses = {entry.text: math.exp(sum(entry.logprobs or ())) for entry in known}
    # As in Good-Turing smoothing, replies that were never seen are taken to be like those seen once.
    counts = Counter(sample.text for sample in samples)
    rare = [backing[text] for text, count in counts.items() if count == 1 and text != answer.text]
    seen = sum(masses.values())
    # A server that leaves out the end token makes "red" cover "red car" too, so the masses can exceed 1.
    backed = sum(mass * backing[text] for text, mass in masses.items()) / max(1, seen)
    return backed + max(0, 1 - seen) * fmean(rare or [0])

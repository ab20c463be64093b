"""vse-plus: the chance that the model, looking again, would not stand by its answer."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from vse.config.models import ModelSettings
from vse.core.records import ANSWER, Sample
from vse.methods.base.estimators import DISTANCE, estimator
from vse.methods.base.evidence import Evidence
from vse.methods.base.probes import Usual, probe, set_usual
from vse.methods.base.subject import Subject
from vse.models.contract import Request

# An answer in other words is weaker support than the same answer again.
CREDIT_FOR_OTHER_WORDS = 0.5


@probe(
    "three-views",
    calls=lambda settings: 3 * samples_per_view(settings),
    answers=True,
    takes_given_samples=True,
    backs_answer=Evidence.implies_answer,
)
def three_views(subject: Subject) -> list[Request]:
    """Several samples from each of the clean image and two perturbed views."""
    views = (None, subject.view(0), subject.view(1))
    return [subject.request(view=view, samples=samples_per_view(subject.settings)) for view in views]


set_usual("three-views", lambda settings, _: Usual(calls_a_prompt=samples_per_view(settings)))


def samples_per_view(settings: ModelSettings) -> int:
    """A local model's samples of one view are nearly free. Any other model is paid for each."""
    return 8 if settings.is_local else 3


@estimator("vse-plus", needs=["three-views", ANSWER, DISTANCE], range="0 to 1")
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
    if not all(each.logprobs and each.raw is None for each in known):
        return fmean(backing[each.text] for each in samples)
    masses = {each.text: math.exp(sum(each.logprobs or ())) for each in known}
    # As in Good-Turing smoothing, replies that were never seen are taken to be like those seen once.
    counts = Counter(each.text for each in samples)
    rare = [backing[text] for text, count in counts.items() if count == 1 and text != answer.text]
    seen = sum(masses.values())
    # A server that leaves out the end token makes "red" cover "red car" too, so the masses can exceed 1.
    backed = sum(mass * backing[text] for text, mass in masses.items()) / max(1, seen)
    return backed + max(0, 1 - seen) * fmean(rare or [0])

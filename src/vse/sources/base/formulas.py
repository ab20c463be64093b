"""Sums that several estimators share."""

from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from vse.records.arrays import Floats
from vse.records.evidence import Sample
from vse.sources.base.evidence import Evidence, NoScore


def surprisals(sample: Sample) -> list[float]:
    """-log p of each token."""
    return [abs(logprob) for logprob in token_statistics(sample.logprobs)]


def token_statistics(values: list[float] | None) -> list[float]:
    """A sample's log-probabilities or entropies. Without them there is no score."""
    if not values:
        raise NoScore("token probabilities are not available from this model for this reply")
    return values


def entropy(probabilities: Floats) -> float:
    positive = probabilities[probabilities > 0]
    return abs(float(positive @ np.log(positive)))


def meaning_labels(evidence: Evidence, samples: list[Sample]) -> NDArray[np.int_]:
    """The first sample with no meaning yet founds one, and claims the later ones that mean the same."""
    same = evidence.same_meaning([sample.text for sample in samples]).astype(bool)
    labels = np.full(len(samples), -1)
    for founder in range(len(samples)):
        if labels[founder] < 0:
            labels[(labels < 0) & same[founder]] = labels.max() + 1
    return labels


def meaning_masses(labels: NDArray[np.int_], samples: list[Sample], *, weighted: bool, meanings: int = 0) -> Floats:
    """Normalised over the samples, so that repeats cannot lift a meaning's mass above 1."""
    logs = np.array([-fmean(surprisals(sample)) if weighted else 0 for sample in samples])
    masses = np.bincount(labels, weights=np.exp(logs - logs.max()), minlength=meanings)
    return np.asarray(masses / masses.sum())

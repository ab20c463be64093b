"""Scores from the token probabilities of the answer under test. They cost no further call."""

from statistics import fmean

from vse.records.evidence import ANSWER
from vse.sources.base.estimators import TOKEN_PROBABILITIES, estimator
from vse.sources.base.evidence import Evidence
from vse.sources.base.formulas import surprisals, token_statistics

NEEDS = (ANSWER, TOKEN_PROBABILITIES)


@estimator("avg-entropy", needs=NEEDS, range="0 to log V")
def average_entropy(evidence: Evidence) -> float:
    """The mean entropy of the answer's tokens."""
    return fmean(token_statistics(evidence.answer.entropies))


@estimator("max-entropy", needs=NEEDS, range="0 to log V")
def largest_entropy(evidence: Evidence) -> float:
    """The largest entropy among the answer's tokens."""
    return max(token_statistics(evidence.answer.entropies))


@estimator("avg-prob", needs=NEEDS, range="0 upwards")
def average_surprisal(evidence: Evidence) -> float:
    """The mean of -log p over the answer's tokens."""
    return fmean(surprisals(evidence.answer))


@estimator("max-prob", needs=NEEDS, range="0 upwards")
def largest_surprisal(evidence: Evidence) -> float:
    """-log p of the answer's least likely token."""
    return max(surprisals(evidence.answer))


@estimator("sequence-prob", needs=NEEDS, range="0 upwards")
def total_surprisal(evidence: Evidence) -> float:
    """-log p of the whole answer."""
    return sum(surprisals(evidence.answer))

"""Semantic density: how much likely company the answer has."""

from statistics import fmean

import numpy as np

from vse.records.evidence import ANSWER
from vse.sources.base.estimators import DISTANCE, TOKEN_PROBABILITIES, Views, estimator
from vse.sources.base.evidence import Evidence
from vse.sources.base.formulas import surprisals


@estimator("semantic-density", needs=["{views}", ANSWER, DISTANCE, TOKEN_PROBABILITIES], range="-1 to 0")
def semantic_density(evidence: Evidence, *, views: Views = "clean") -> float:
    """Minus the likelihood-weighted closeness of the distinct samples to the answer."""
    answer = evidence.answer
    distinct = {sample.text: sample for sample in reversed(evidence.samples(views))}
    _, neutral, contradiction = evidence.relations([answer.text], list(distinct))[0].T
    likelihoods = np.exp([-fmean(surprisals(sample)) for sample in (answer, *distinct.values())])
    return -float(np.average([1, *(1 - contradiction - neutral / 2)], weights=likelihoods))

"""UMPIRE (arXiv 2602.24195): the volume that the samples span inside the model, and how unlikely they are."""

import math
from statistics import fmean

import numpy as np

from vse.sources.base.estimators import TOKEN_PROBABILITIES, estimator
from vse.sources.base.evidence import Evidence
from vse.sources.base.formulas import surprisals
from vse.sources.samples.reply_states import STATES, mean_log_determinant, states_of_clean_samples

RIDGE = 1e-8


@estimator("umpire", needs=["clean", STATES, TOKEN_PROBABILITIES], range="-9.3 to alpha", formats=["text", "choices"])
def umpire(evidence: Evidence, *, alpha: float = 1.0) -> float:
    """The log-volume of the samples' last hidden states, plus the mean of 1 - p over the samples."""
    states = states_of_clean_samples(evidence, "last")
    volume = mean_log_determinant(states / np.linalg.norm(states, axis=1, keepdims=True), RIDGE) / 2
    return volume + alpha * fmean(1 - math.exp(-sum(surprisals(sample))) for sample in evidence.samples("clean"))

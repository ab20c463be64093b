"""Semantic nearest-neighbour entropy: similarities of all pairs of samples, with no clustering."""

import numpy as np

from vse.sources.base.estimators import DISTANCE, Positive, Views, estimator
from vse.sources.base.evidence import Evidence


@estimator("snne", needs=["{views}", DISTANCE], range="-log M - 1/tau upwards, below 0", variants=["views=perturbed"])
def semantic_nearest_neighbour_entropy(evidence: Evidence, *, views: Views = "clean", tau: Positive = 1.0) -> float:
    """How few close neighbours the samples have."""
    similarities = 1 - evidence.distances(evidence.texts(views))
    return -float(np.logaddexp.reduce(similarities / tau, axis=1).mean())

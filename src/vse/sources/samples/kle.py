"""Kernel language entropy (Nikitin et al., 2024)."""

import numpy as np

from vse.sources.base.estimators import DISTANCE, Positive, Views, estimator
from vse.sources.base.evidence import Evidence
from vse.sources.base.formulas import entropy

EDGE_WEIGHTS = np.array([1, 0.5, 0])  # For entailment, neutral and contradiction.


@estimator("kle", needs=["{views}", DISTANCE], range="0 to log M", variants=["views=perturbed"])
def kernel_language_entropy(evidence: Evidence, *, views: Views = "clean", t: Positive = 0.3) -> float:
    """The von Neumann entropy of a heat kernel over the samples' entailment graph."""
    directed = EDGE_WEIGHTS[evidence.relations(evidence.texts(views)).argmax(axis=-1)]
    weights = directed + directed.T
    rates, modes = np.linalg.eigh(np.diag(weights.sum(axis=1)) - weights)  # Self-loops cancel in the Laplacian.
    kernel = (modes * np.exp(-t * rates)) @ modes.T
    scale = np.sqrt(np.diag(kernel))
    return entropy(np.linalg.eigvalsh(kernel / np.outer(scale, scale) / len(kernel)))

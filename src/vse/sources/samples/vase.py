"""VASE: semantic entropy, contrasted between the clean image and its views (arXiv 2503.20504)."""

import numpy as np

from vse.records.evidence import ANSWER
from vse.sources.base.estimators import DISTANCE, TOKEN_PROBABILITIES, estimator
from vse.sources.base.evidence import Evidence
from vse.sources.base.formulas import entropy, meaning_labels, meaning_masses


@estimator("vase", needs=["perturbed", "clean", ANSWER, DISTANCE, TOKEN_PROBABILITIES], range="0 to log (2M + 1)")
def vase(evidence: Evidence, *, alpha: float = 1.0) -> float:
    """The entropy of the clean meanings, contrasted with those of the perturbed views."""
    clean, perturbed = evidence.samples("clean"), evidence.samples("perturbed")
    labels = meaning_labels(evidence, [evidence.answer, *clean, *perturbed])
    meanings = int(labels.max()) + 1
    on_clean = meaning_masses(labels[1 : 1 + len(clean)], clean, weighted=True, meanings=meanings)
    on_views = meaning_masses(labels[1 + len(clean) :], perturbed, weighted=True, meanings=meanings)
    contrast = np.exp(on_clean + alpha * (on_clean - on_views))
    return entropy(contrast / contrast.sum())

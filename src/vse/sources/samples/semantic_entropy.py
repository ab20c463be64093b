"""Semantic entropy (Kuhn et al., 2023; Farquhar et al., 2024)."""

from vse.sources.base.estimators import DISTANCE, Views, estimator
from vse.sources.base.evidence import Evidence
from vse.sources.base.formulas import entropy, meaning_labels, meaning_masses


@estimator("se", needs=["{views}", DISTANCE], range="0 to log M", variants=["views=perturbed", "weighted=true"])
def semantic_entropy(evidence: Evidence, *, views: Views = "clean", weighted: bool = False) -> float:
    """The entropy of the samples' meanings, by count or weighted by likelihood."""
    samples = evidence.samples(views)
    return entropy(meaning_masses(meaning_labels(evidence, samples), samples, weighted=weighted))

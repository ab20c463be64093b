"""Visual Semantic Entropy (Huy et al., 2026)."""

from vse.meaning.clusters import dispersion
from vse.sources.base.estimators import DISTANCE, Views, estimator
from vse.sources.base.evidence import Evidence


@estimator("vse", needs=["{views}", DISTANCE], range="0 to 1 - 1/M", variants=["views=clean"])
def visual_semantic_entropy(evidence: Evidence, *, views: Views = "perturbed") -> float:
    """The weighted distance between the prototypes of the samples' meanings."""
    texts = evidence.texts(views)
    return dispersion(evidence.clusters(texts), evidence.distances(texts))

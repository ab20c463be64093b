"""Hierarchical clusters, their prototypes, and the paper's dispersion among them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vse.records.arrays import Floats

# So far that even an average over every pair of two clusters stays above any cut.
NEVER = 1e9


@dataclass(frozen=True)
class Cluster:
    members: list[int]
    prototype: int


def hierarchical_clusters(distances: Floats, apart: NDArray[np.bool_], linkage: str, cut: float) -> list[Cluster]:
    """Cluster the rows, heaviest cluster first. Two rows marked `apart` never meet, not even through a third."""
    labels = np.zeros(len(distances), dtype=int)
    if distances.any():
        import fastcluster  # It loads scipy if that is there, which checking a document does not need.

        condensed = np.where(apart, NEVER, distances)[np.triu_indices(len(distances), k=1)]
        labels = np.arange(len(distances))
        for merged, (first, second, height, _) in enumerate(fastcluster.linkage(condensed, linkage), len(distances)):
            if round(height, 9) <= cut:
                labels[(labels == first) | (labels == second)] = merged
    clusters = []
    for label in dict.fromkeys(labels):
        members = np.flatnonzero(labels == label)
        totals = distances[np.ix_(members, members)].sum(axis=1).round(9)  # Rounded, so that ties are ties.
        clusters.append(Cluster(members.tolist(), int(members[totals.argmin()])))
    return sorted(clusters, key=lambda cluster: -len(cluster.members))


def dispersion(clusters: list[Cluster], distances: Floats) -> float:
    """The sum over ordered pairs of different clusters of w w' d(p, p'): equation 3 of the paper."""
    sizes = np.array([len(cluster.members) for cluster in clusters])
    prototypes = [cluster.prototype for cluster in clusters]
    return float(sizes @ distances[np.ix_(prototypes, prototypes)] @ sizes / sizes.sum() ** 2)

"""Ranking metrics, with wrong answers as the positive class, and their bootstrap over images."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from vse.records.arrays import Floats

METRICS = ("auroc", "auprc", "aurc")
CELLS_PER_CHUNK = 2_000_000
MAX_LEVELS = 1000


def resamples_for(items: int) -> int:
    """Fewer for a large run, whose intervals are so narrow that their own noise is lost in rounding."""
    return int(np.clip(50_000_000 // max(items, 1), 500, 2000))


def bootstrap(
    scores: Floats, wrong: NDArray[np.bool_], images: NDArray[np.int_], resamples: int, seed: int = 0
) -> dict[str, Floats]:
    """Each metric on the items as they are, at index 0, and then on each resample. NaN where it is undefined.

    Items whose score is NaN are left out. The resamples depend only on the seed and on `images`, which numbers
    the images from 0, so two calls with other scores are paired.
    """
    scored = ~np.isnan(scores)
    weights = _image_weights(int(images.max(initial=0)) + 1, resamples, seed)
    _, level, sizes = np.unique(scores[scored], return_inverse=True, return_counts=True)
    if len(sizes) <= MAX_LEVELS:
        return _weighted_metrics(level, wrong[scored], images[scored], weights)
    # A thousand levels show how far a metric varies as well as all of them would. Its centre stays exact.
    merged = ((sizes.cumsum() - sizes) * MAX_LEVELS // len(level))[level]
    exact = _weighted_metrics(level, wrong[scored], images[scored], weights[:1])
    rough = _weighted_metrics(merged, wrong[scored], images[scored], weights)
    return {name: np.clip(rough[name] - rough[name][0] + exact[name], 0, 1) for name in METRICS}


def interval(values: Floats) -> tuple[float, float] | None:
    """The 95 % percentile interval of `bootstrap`'s resamples, or None if most of them are undefined."""
    defined = values[1:][~np.isnan(values[1:])]
    if np.isnan(values[0]) or 2 * len(defined) < len(values) - 1:
        return None
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)


def resampled_mean(values: Floats, images: NDArray[np.int_], resamples: int, seed: int = 0) -> Floats:
    """Like `bootstrap`, for a mean."""
    sums = np.column_stack([np.bincount(images, weights=values), np.bincount(images)])
    totals = np.concatenate([chunk @ sums for chunk in _chunks(_image_weights(len(sums), resamples, seed), len(sums))])
    return np.asarray(totals[:, 0] / totals[:, 1])


def percentiles(scores: Floats) -> Floats:
    """The share of the scores that are lower than each, with equal ones counted as half. NaN stays NaN."""
    ordered = np.sort(scores[~np.isnan(scores)])
    ranks = np.searchsorted(ordered, scores, side="left") + np.searchsorted(ordered, scores, side="right")
    return np.where(np.isnan(scores), np.nan, ranks / (2 * max(len(ordered), 1)))


@lru_cache(maxsize=1)
def _image_weights(images: int, resamples: int, seed: int) -> NDArray[np.uint8]:
    """How often each image is drawn, a row for each resample, after a first row of ones."""
    random = np.random.default_rng(seed)
    weights = np.ones((resamples + 1, images), dtype=np.uint8)
    for row in weights[1:]:
        row[:] = np.bincount(random.integers(images, size=images), minlength=images)
    return weights


def _chunks(weights: NDArray[np.uint8], width: int) -> Iterator[NDArray[np.uint8]]:
    rows = max(1, CELLS_PER_CHUNK // width)
    return (weights[start : start + rows] for start in range(0, len(weights), rows))


def _weighted_metrics(
    level: NDArray[np.int_], wrong: NDArray[np.bool_], images: NDArray[np.int_], weights: NDArray[np.uint8]
) -> dict[str, Floats]:
    """Only the counts of right and wrong answers at each level of the score matter."""
    levels = int(level.max(initial=0)) + 1
    cells = level + levels * wrong
    parts = []
    for chunk in _chunks(weights, max(2 * levels, weights.shape[1])):
        totals = np.array([np.bincount(cells, row[images], 2 * levels) for row in chunk], dtype=float)
        parts.append(_metrics(totals[:, :levels], totals[:, levels:]))
    return {name: np.concatenate(column) for name, column in zip(METRICS, zip(*parts, strict=True), strict=True)}


def _metrics(right: Floats, wrong: Floats) -> tuple[Floats, Floats, Floats]:
    """From counts of shape (resamples, distinct scores in rising order)."""
    tied = right + wrong
    all_right, all_wrong, everything = right.sum(axis=1), wrong.sum(axis=1), tied.sum(axis=1)
    below, wrong_below = tied.cumsum(axis=1) - tied, wrong.cumsum(axis=1) - wrong
    precision = (all_wrong[:, None] - wrong_below) / np.maximum(everything[:, None] - below, 1)
    # The sum of the risk after accepting each item of a tie, averaged over the orders of the tie.
    harmonic = np.append(0, np.cumsum(1 / np.arange(1, everything.max(initial=0) + 1)))
    steps = harmonic[(below + tied).astype(int)] - harmonic[below.astype(int)]
    risks = wrong + (wrong_below - below * wrong / np.maximum(tied, 1)) * steps
    with np.errstate(invalid="ignore", divide="ignore"):
        auroc = (wrong * (below - wrong_below + right / 2)).sum(axis=1) / (all_wrong * all_right)
        auprc = np.where(all_right > 0, (wrong * precision).sum(axis=1) / all_wrong, np.nan)
        return auroc, auprc, risks.sum(axis=1) / everything

"""The difference between two rates that were measured on the same items."""

import math

import numpy as np

from vse.records.arrays import Floats

Z_95 = 1.959964


def paired_interval(old_hits: Floats, old_counts: Floats, new_hits: Floats, new_counts: Floats) -> tuple[float, float]:
    """The 95 % interval of the new rate minus the old. Each array has an entry for each independent group of units.

    It is Bonett and Price's (2012), with a variance over groups. One made-up group that got worse and one that got
    better keep a few changes, or none, from passing for certainty.
    """
    gaps = new_hits - old_hits
    step = math.sqrt(np.mean(gaps[gaps != 0] ** 2)) if gaps.any() else 1
    size = max(step, float(np.mean(old_counts + new_counts)) / 2)
    old_rate, old_errors = _rate_and_errors(np.r_[old_hits, 0, step], np.r_[old_counts, size, size])
    new_rate, new_errors = _rate_and_errors(np.r_[new_hits, step, 0], np.r_[new_counts, size, size])
    margin = Z_95 * math.sqrt(np.sum((new_errors - old_errors) ** 2))
    return max(-1, new_rate - old_rate - margin), min(1, new_rate - old_rate + margin)


def _rate_and_errors(hits: Floats, counts: Floats) -> tuple[float, Floats]:
    """A ratio of sums, and each group's part in its error."""
    rate = float(hits.sum() / counts.sum())
    return rate, (hits - rate * counts) / counts.sum()

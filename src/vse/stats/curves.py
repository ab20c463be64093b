"""The curves whose areas `metrics` gives. Items whose score is NaN are left out."""

import numpy as np
from numpy.typing import NDArray

from vse.records.arrays import Floats

Curve = tuple[Floats, Floats]


def roc(scores: Floats, wrong: NDArray[np.bool_]) -> Curve | None:
    """The shares of right and of wrong answers that are flagged as the threshold falls. None with only one kind."""
    sizes, errors = _levels(scores, wrong)
    flagged_right, flagged_wrong = (np.append(0, counts[::-1].cumsum()) for counts in (sizes - errors, errors))
    if not (flagged_right[-1] and flagged_wrong[-1]):
        return None
    return flagged_right / flagged_right[-1], flagged_wrong / flagged_wrong[-1]


def risk_coverage(scores: Floats, wrong: NDArray[np.bool_]) -> Curve | None:
    """The share accepted, surest first, and the error rate among those, averaged over the orders of each tie."""
    sizes, errors = _levels(scores, wrong)
    if not len(sizes):
        return None
    accepted = np.arange(1, sizes.sum() + 1)
    return accepted / accepted[-1], np.repeat(errors / sizes, sizes).cumsum() / accepted


def _levels(scores: Floats, wrong: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """How many answers, and how many wrong ones, have each distinct score, in rising order."""
    scored = ~np.isnan(scores)
    _, level, sizes = np.unique(scores[scored], return_inverse=True, return_counts=True)
    return sizes, np.bincount(level[wrong[scored]], minlength=len(sizes))

"""When to stop drawing views. It reads only wording, so that no distance model can change the evidence."""

from collections.abc import Sequence

import numpy as np

from vse.meaning.wording import canonical

ADAPTIVE_SAMPLES_PER_VIEW = 2
FIRST_VIEWS = 4
TOLERANCE, ROUNDING = 0.25, 1e-9


def next_views(by_view: Sequence[Sequence[str]], most: int) -> range:
    """The numbers of the views to draw next, given the valid samples of each view so far. Empty to stop."""
    drawn = len(by_view)
    if drawn == 0:
        return range(min(FIRST_VIEWS, most))
    # Stop after the first views only if leaving out any one of them gives the same result.
    tolerance = ROUNDING if drawn == FIRST_VIEWS else TOLERANCE
    return range(drawn, min(drawn + (standard_error(by_view) > tolerance), most))


def standard_error(by_view: Sequence[Sequence[str]]) -> float:
    """Of the share of pairs of samples that differ, by the jackknife over views."""
    views = [[canonical(text) for text in texts] for texts in by_view if texts]
    if len(views) < 3:
        return np.inf
    left_out = [
        _share_that_differ([text for other in (*views[:place], *views[place + 1 :]) for text in other])
        for place in range(len(views))
    ]
    return float(np.std(left_out) * np.sqrt(len(views) - 1))


def _share_that_differ(texts: list[str]) -> float:
    return 1 - sum(texts.count(text) - 1 for text in texts) / (len(texts) * (len(texts) - 1))

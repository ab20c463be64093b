"""Learn then Test: the highest threshold at which the labels rule out too high an error rate.

Each threshold has the null hypothesis that more than `max_error` of the answers at or below it are wrong. They are
tested from the lowest up by the fallback procedure (Wiens, 2003): a few have a share of the allowed risk, and one that
passes hands all that it had to the next. A single start would be lost to one early error, and Bonferroni's correction
would spend the risk on thresholds that nobody wants.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from vse.records.arrays import Floats

MAX_STEPS = 200
STARTS = 4
# The sizes of the bets, as shares of the largest that cannot lose everything on one image.
STAKES = np.array([0.1, 0.25, 0.5, 0.9])
MORE_LABELS = (1.25, 1.5, 2, 3, 4, 6, 8, 12, 16, 25, 50, 100)


@dataclass(frozen=True)
class Trial:
    """Labelled answers, and the thresholds to test on them."""

    scores: Floats
    """NaN for an answer with no score, which no threshold accepts."""
    wrong: NDArray[np.bool_]
    images: NDArray[np.int_]
    """Numbered from 0."""
    other_scores: Floats
    """Of answers about other images. They place the thresholds, which must not depend on the answers under test."""
    copies: float = 1
    """Counts each answer so many times, to see what more labels like these would show."""

    def threshold(self, max_error: float, confidence: float) -> float | None:
        """Infinity if every answer may be accepted; None if no threshold is valid."""
        passed, level = None, 0.0
        shares = self._shares(max_error, 1 - confidence)
        for threshold, share, p_value in zip(self.thresholds, shares, self.p_values(max_error), strict=True):
            level += share
            if level > 0 and p_value <= level:
                passed = float(threshold)
            else:
                level = 0
        return passed

    def lowest_error(self, confidence: float) -> float | None:
        """The lowest `max_error`, in whole percent, that has a threshold."""
        return next((rate / 100 for rate in range(1, 100) if self.threshold(rate / 100, confidence) is not None), None)

    def growth_needed(self, max_error: float, confidence: float) -> float | None:
        """How many times as many labels would give a threshold, if they were wrong as often as these."""
        grown = (replace(self, copies=copies) for copies in MORE_LABELS)
        return next((each.copies for each in grown if each.threshold(max_error, confidence) is not None), None)

    @cached_property
    def thresholds(self) -> Floats:
        known = self.other_scores[~np.isnan(self.other_scores)]
        steps = np.quantile(known, np.linspace(0, 1, MAX_STEPS + 1)) if len(known) else known
        return np.unique([*steps, np.inf])

    def p_values(self, max_error: float) -> Floats:
        accepted, wrong = self._counts
        if len(self.images) == accepted.shape[1]:
            taken, errors = (np.rint(self.copies * each.sum(axis=1)).astype(int) for each in (accepted, wrong))
            return np.where(taken > 0, special.bdtr(errors, taken, max_error), 1)
        # Answers about one image err together, so the image is the unit. Under the null hypothesis each bet is at
        # best fair, and by Markov's inequality one over the final wealth is a p-value.
        kinds, counts = self._kinds_of_image
        gains = (max_error * kinds[:, 0] - kinds[:, 1]) / ((1 - max_error) * np.bincount(self.images).max())
        log_wealth = self.copies * counts @ np.log1p(np.outer(gains, STAKES))
        return np.asarray(np.exp(np.minimum(0, math.log(len(STAKES)) - special.logsumexp(log_wealth, axis=1))))

    def _shares(self, max_error: float, risk: float) -> Floats:
        """The starts are spread evenly, on a log scale, from the fewest answers that could pass to half of all."""
        labelled = self.copies * (int(self.images.max()) + 1)
        fewest = min(1, math.log(risk / STARTS) / math.log1p(-max_error) / labelled)
        wanted = np.geomspace(min(1, 1.25 * fewest), min(1, max(0.5, 2 * fewest)), STARTS)
        reached = np.searchsorted(np.sort(self.other_scores), self.thresholds, "right") / max(1, len(self.other_scores))
        # The nearest and not the next: ties can make the next one accept everything.
        places = np.abs(reached - wanted[:, None]).argmin(axis=1)
        return np.bincount(places, minlength=len(reached)) * risk / STARTS

    @cached_property
    def _counts(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Accepted answers and accepted wrong ones, by threshold and image."""
        counts = np.zeros((2, len(self.thresholds) + 1, int(self.images.max()) + 1), np.int32)
        first = np.searchsorted(self.thresholds, self.scores)  # NaN sorts past infinity, into the row that is cut off.
        np.add.at(counts[0], (first, self.images), 1)
        np.add.at(counts[1], (first, self.images), self.wrong)
        accepted, wrong = counts.cumsum(axis=1, dtype=np.int32)[:, :-1]
        return accepted, wrong

    @cached_property
    def _kinds_of_image(self) -> tuple[NDArray[np.int_], NDArray[np.int_]]:
        """The distinct pairs of an image's two counts, and how many images have each, by threshold."""
        accepted, wrong = self._counts
        base = int(accepted.max()) + 1
        codes = accepted.astype(int) * base + wrong
        kinds = np.unique(codes)
        counts = [np.bincount(np.searchsorted(kinds, row), minlength=len(kinds)) for row in codes]
        return np.column_stack(np.divmod(kinds, base)), np.array(counts)

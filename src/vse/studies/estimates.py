"""Statistics with 95 % intervals from a bootstrap over images. A missing value is NaN on the way in, None after."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vse.records.arrays import Floats
from vse.stats.metrics import bootstrap, interval, resampled_mean, resamples_for
from vse.studies.formats import Row
from vse.views.tables import FEW


@dataclass(frozen=True)
class Estimate:
    value: float | None
    ci: tuple[float, float] | None
    """None with too few items: the bootstrap's interval would be far too narrow."""
    n: int

    @property
    def sign(self) -> int:
        """1 or -1 where the interval lies on that side of 0, otherwise 0."""
        return 0 if self.ci is None else (self.ci[0] > 0) - (self.ci[1] < 0)

    def row(self, measure: str, **over: Any) -> Row:
        low, high = self.ci or (None, None)
        return {"measure": measure, **over, "value": self.value, "ci_low": low, "ci_high": high, "n": self.n}

    def __format__(self, form: str) -> str:
        if self.value is None:
            return "undefined"
        if self.ci is None:
            return f"{self.value:{form}} (too few for an interval)"
        return f"{self.value:{form}} ({self.ci[0]:{form}} to {self.ci[1]:{form}})"


def column(rows: Sequence[Row], name: str) -> Floats:
    return np.array([row[name] for row in rows], dtype=float)


def mean(values: ArrayLike, images: Sequence[str]) -> Estimate:
    (values,), numbers = _complete(images, values)
    return _estimate(_means(values, numbers), numbers)


def ratio(parts: ArrayLike, wholes: ArrayLike, images: Sequence[str]) -> Estimate:
    """The mean of the parts over the mean of the wholes."""
    (parts, wholes), numbers = _complete(images, parts, wholes)
    with np.errstate(invalid="ignore", divide="ignore"):
        return _estimate(_means(parts, numbers) / _means(wholes, numbers), numbers)


def correlation(first: ArrayLike, second: ArrayLike, images: Sequence[str], *, of_ranks: bool = False) -> Estimate:
    """Pearson's, or of ranks Spearman's. Undefined for under three items, since two always lie on a line."""
    from scipy.stats import rankdata

    (x, y), numbers = _complete(images, first, second)
    if len(x) < 3:
        return Estimate(None, None, len(x))
    if of_ranks:
        x, y = rankdata(x), rankdata(y)
    x, y = x - x.mean(), y - y.mean()
    mx, my, xx, yy, xy = (_means(each, numbers) for each in (x, y, x * x, y * y, x * y))
    spread = (xx - mx**2) * (yy - my**2)
    return _estimate((xy - mx * my) / np.sqrt(np.where(spread > 1e-18, spread, np.nan)), numbers)


def auroc(scores: ArrayLike, wrong: ArrayLike, images: Sequence[str], minus: ArrayLike | None = None) -> Estimate:
    """For finding the wrong answers. With `minus`, the paired difference on the items that have both scores."""
    (wrong, *columns), numbers = _complete(images, wrong, scores, *([] if minus is None else [minus]))
    rarer = int(min(wrong.sum(), (1 - wrong).sum()))
    if rarer == 0:
        return Estimate(None, None, len(wrong))
    first, *other = (bootstrap(each, wrong == 1, numbers, resamples_for(len(wrong)))["auroc"] for each in columns)
    return _estimate(first - sum(other), numbers, is_enough=rarer >= FEW)


def p_of_rise(rises: Floats) -> float | None:
    """Wilcoxon's one-sided signed-rank test. None if nothing changed."""
    from scipy.stats import wilcoxon

    changes = rises.round(9)  # So that equal changes tie.
    changes = changes[changes != 0]
    return float(wilcoxon(changes, alternative="greater").pvalue) if len(changes) else None


def _complete(images: Sequence[str], *columns: ArrayLike) -> tuple[list[Floats], Any]:
    """The columns without the items that lack a value in any, and the number of each one's image."""
    table = np.array(columns, dtype=float)
    kept = ~np.isnan(table).any(axis=0)
    return list(table[:, kept]), np.unique(np.array(images, dtype=str)[kept], return_inverse=True)[1]


def _means(values: Floats, numbers: Any) -> Floats:
    return resampled_mean(values, numbers, resamples_for(len(values))) if len(values) else np.array([np.nan])


def _estimate(resampled: Floats, numbers: Any, *, is_enough: bool = True) -> Estimate:
    if not np.isfinite(resampled[0]):
        return Estimate(None, None, len(numbers))
    ci = interval(resampled) if is_enough and numbers.max() + 1 >= FEW else None
    return Estimate(_tidy(resampled[0]), ci and (_tidy(ci[0]), _tidy(ci[1])), len(numbers))


def _tidy(value: float) -> float:
    """Rounding error must not put an interval to one side of 0."""
    return round(float(value), 10) + 0.0

"""What is learnt from labels: a combination of scores, and the probability of being wrong."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score

from vse.records.arrays import Floats
from vse.stats.metrics import percentiles

FOLDS = 5
# In nats an answer. A further score may cost model calls, so it has to earn its place.
LEAST_GAIN = 0.005
MAX_COMBINED = 4
LABELS_FOR_ISOTONIC = 2000
CURVE_POINTS = 21


def fit_weights(columns: Mapping[str, Floats], wrong: NDArray[np.bool_], images: NDArray[np.int_]) -> dict[str, float]:
    """Ridge logistic regression on scores that are added one by one while cross-validation gains. Best first."""
    standard = {name: (column - column.mean()) / column.std() for name, column in columns.items()}

    def features(names: list[str]) -> Floats:
        return np.column_stack([standard[name] for name in names])

    def likelihood(names: list[str]) -> float:
        folds = {"groups": images, "cv": GroupKFold(FOLDS), "scoring": _log_likelihood}
        return float(cross_val_score(LogisticRegression(), features(names), wrong, **folds).mean())

    chosen: list[str] = []
    best = -np.inf
    while len(chosen) < min(MAX_COMBINED, len(columns)):
        tried = {name: likelihood([*chosen, name]) for name in columns if name not in chosen}
        winner = max(tried, key=tried.__getitem__)
        if tried[winner] < best + LEAST_GAIN:
            break
        chosen, best = [*chosen, winner], tried[winner]
    slopes = LogisticRegression().fit(features(chosen), wrong).coef_[0]
    if len(chosen) == 1:  # It keeps its own scale. A user's score may be a confidence, which counts the other way.
        return {chosen[0]: math.copysign(1, slopes[0])}
    return {name: round(float(slope / columns[name].std()), 6) for name, slope in zip(chosen, slopes, strict=True)}


def _log_likelihood(model: LogisticRegression, features: Floats, wrong: NDArray[np.bool_]) -> float:
    """Unlike scikit-learn's own, this takes a fold in which all answers are right."""
    return float(model.predict_log_proba(features)[np.arange(len(wrong)), wrong.astype(int)].mean())


def fit_curve(scores: Floats, wrong: NDArray[np.bool_]) -> list[tuple[float, float]]:
    """Isotonic regression where labels are many. Otherwise logistic regression on the rank, which suits any scale."""
    if len(scores) >= LABELS_FOR_ISOTONIC:
        least = 1 / (len(scores) + 2)
        steps = IsotonicRegression(y_min=least, y_max=1 - least).fit(scores, wrong)
        points, chances = steps.X_thresholds_, steps.y_thresholds_
    else:
        ranks = percentiles(scores)
        # One right and one wrong answer at the middle rank keep the fit finite where all labels agree.
        model = LogisticRegression(C=10).fit(np.r_[ranks, 0.5, 0.5][:, None], np.r_[wrong, False, True])
        order = np.argsort(scores)
        places = order[np.linspace(0, len(order) - 1, CURVE_POINTS).astype(int)]
        points, chances = scores[places], model.predict_proba(ranks[places, None])[:, 1]
    return sorted(
        {float(point): round(float(chance), 6) for point, chance in zip(points, chances, strict=True)}.items()
    )

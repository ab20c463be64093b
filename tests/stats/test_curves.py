from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from vse.stats.curves import risk_coverage, roc
from vse.stats.metrics import bootstrap


@pytest.fixture(params=[1, 8], ids=["tied", "distinct"])
def graded(request):
    random = np.random.default_rng(0)
    scores = random.random(300).round(request.param)
    wrong = random.random(300) < scores
    scores[::7] = np.nan
    return scores, wrong


def test_roc_is_that_of_scikit_learn(graded):
    scores, wrong = graded
    scored = ~np.isnan(scores)
    expected = roc_curve(wrong[scored], scores[scored], drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc(scores, wrong), expected)


def test_the_areas_are_the_figures_of_the_table(graded):
    figures = bootstrap(*graded, images=np.arange(300), resamples=1)
    flagged_right, flagged_wrong = roc(*graded)
    assert np.trapezoid(flagged_wrong, flagged_right) == pytest.approx(figures["auroc"][0])
    assert risk_coverage(*graded)[1].mean() == pytest.approx(figures["aurc"][0])


def test_risk_is_the_mean_over_every_order_of_the_ties():
    scores, wrong = np.array([0.5, 0, 0.5, 0, 0.5, 1]), np.array([1, 0, 0, 1, 1, 1], dtype=bool)
    orders = (sorted(order, key=scores.__getitem__) for order in permutations(range(6)))
    coverage, risk = risk_coverage(scores, wrong)
    np.testing.assert_allclose(risk, np.mean([wrong[order].cumsum() / np.arange(1, 7) for order in orders], axis=0))
    np.testing.assert_allclose(coverage, np.arange(1, 7) / 6)


def test_a_curve_that_is_undefined_is_none():
    assert roc(np.array([0.1, 0.2, np.nan]), np.array([True, True, False])) is None
    assert roc(np.array([np.nan]), np.array([True])) is None
    assert risk_coverage(np.array([np.nan]), np.array([True])) is None

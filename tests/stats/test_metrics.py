from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

from vse.evaluation.comparison import Outcome, compare
from vse.stats.metrics import bootstrap, interval, percentiles

graded = st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=2, max_size=30)


def point(scores, wrong):
    found = bootstrap(np.array(scores, dtype=float), np.array(wrong), np.arange(len(wrong)), resamples=0)
    return {name: values[0] for name, values in found.items()}


def outcomes(correct, **scores):
    return [
        Outcome(str(n), right, float(right), {name: column[n] for name, column in scores.items()}, {})
        for n, right in enumerate(correct)
    ]


@given(graded.filter(lambda items: len({wrong for _, wrong in items}) == 2))
def test_auroc_and_auprc_equal_scikit_learns(items):
    scores, wrong = zip(*items, strict=True)
    found = point(scores, wrong)
    assert found["auroc"] == pytest.approx(roc_auc_score(wrong, scores))
    assert found["auprc"] == pytest.approx(average_precision_score(wrong, scores))


@given(graded.map(lambda items: items[:5]))
def test_aurc_is_the_mean_risk_over_every_order_of_ties(items):
    orders = [sorted(order, key=lambda item: item[0]) for order in permutations(items)]
    risks = [np.cumsum([wrong for _, wrong in order]) / np.arange(1, len(items) + 1) for order in orders]
    assert point(*zip(*items, strict=True))["aurc"] == pytest.approx(np.mean(risks))


def test_wrong_is_the_positive_class():
    assert compare(outcomes([False, True], vse=[0.9, 0.1]), "vse").methods["vse"].auroc == 1
    assert compare(outcomes([False, True], vse=[0.3, 0.3]), "vse").methods["vse"].auroc == 0.5


def test_missing_scores_are_counted_and_differences_use_the_items_that_have_both():
    found = compare(
        outcomes([False, True, False, True], vse=[0.9, 0.1, 0.0, 0.5], other=[0.2, 0.8, None, None], none=[None] * 4),
        "vse",
    ).methods
    assert (found["vse"].auroc, found["other"].auroc, found["other"].missing) == (0.5, 0, 2)
    assert (found["other"].difference.auroc, found["other"].difference.n) == (-1, 2)
    assert (found["none"].auroc, found["none"].difference, found["none"].missing) == (None, None, 4)


def test_differences_are_paired():
    scores = np.random.default_rng(0).random(60)
    twin = compare(outcomes([True, False] * 30, vse=scores, twin=scores * 2), "vse").methods["twin"]
    assert twin.ci[1] - twin.ci[0] > 0.2
    assert twin.difference.ci == (0, 0)


def test_intervals_cover_the_true_auroc_about_95_times_in_100_when_questions_share_images():
    random, truth = np.random.default_rng(0), stats.norm.cdf(1 / np.sqrt(2))
    images, by_image, by_item = np.repeat(np.arange(120), 4), [], []
    for trial in range(400):
        wrong = (random.random(120) < 0.5)[images] ^ (random.random(480) < 0.1)
        scores = wrong + 0.9 * random.normal(size=120)[images] + np.sqrt(0.19) * random.normal(size=480)
        for covered, groups in ((by_image, images), (by_item, np.arange(480)))[: 2 if trial < 100 else 1]:
            low, high = interval(bootstrap(scores, wrong, groups, resamples=200)["auroc"])
            covered.append(low <= truth <= high)
    assert 0.92 <= np.mean(by_image) <= 0.975
    assert np.mean(by_item) < 0.88


def test_merging_levels_leaves_figures_and_intervals_as_they_were(monkeypatch):
    random = np.random.default_rng(0)
    wrong = random.random(5000) < 0.3
    arguments = (wrong + random.normal(size=5000), wrong, np.arange(5000) // 2, 200)
    merged = bootstrap(*arguments)
    monkeypatch.setattr("vse.stats.metrics.MAX_LEVELS", 5000)
    for name, values in bootstrap(*arguments).items():
        assert merged[name][0] == pytest.approx(values[0], abs=1e-12)
        assert interval(merged[name]) == pytest.approx(interval(values), abs=5e-4)


def test_percentiles_share_ties():
    assert percentiles(np.array([0.0, 0.0, 0.7, 0.3])).tolist() == [0.25, 0.25, 0.875, 0.625]

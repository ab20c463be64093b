import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from vse.meaning.clusters import Cluster
from vse.studies.estimates import auroc, correlation, mean, p_of_rise, ratio
from vse.studies.paper.locality import cosine_distances
from vse.studies.paper.purity import purity
from vse.studies.paper.visual_entropy import statistics
from vse.studies.paper.wording import split_distance

IMAGES = [str(number) for number in range(200)]
X, NOISE = np.random.default_rng(0).normal(size=(2, 200))


def test_pure_stripes_have_text_purity_one():
    stripes = np.repeat(np.arange(4), 4).reshape(4, 4)
    assert (purity(stripes), purity(stripes.T)) == (1, 0.25)
    assert purity(np.zeros((4, 4), dtype=int)) == 0.25


def test_purity_weighs_meanings_by_size_and_leaves_out_missing_answers():
    grid = np.array([[0, 0, 0], [0, 1, 1], [-1, -1, 2]])
    assert (purity(grid), purity(grid.T)) == pytest.approx(((3 + 2 + 1) / 7, (2 + 1 + 1) / 7))


def test_the_two_parts_of_the_distance_add_up_to_its_mean():
    distances = np.array([[0, 0.3, 1], [0.3, 0, 0.8], [1, 0.8, 0]])
    assert split_distance(distances, [Cluster([0, 1], 0), Cluster([2], 2)]) == pytest.approx((0.1, 0.6))


def test_cosine_distances():
    assert cosine_distances(np.array([2.0, 0]), np.array([[5.0, 0], [0, 1], [-1, 0]])).tolist() == [0, 1, 2]


def test_the_groups_are_the_ends_of_the_order():
    items = [{"se_clean": place, "se_perturbed": 2 * place + 1} for place in range(20)]
    table, found = statistics(items, IMAGES[:20])
    assert found["se_clean", "most confident", 20].value == 1.5
    assert found["se_clean", "least confident", 10].value == 18.5
    assert found["rise", "most confident", 30].value == 3.5
    # Six rises out of six have the chance of six heads.
    assert [row["p"] for row in table if row["percent"] == 30 and "p" in row] == [1 / 64, 1 / 64]


def test_a_group_too_small_for_one_item_is_empty_at_both_ends():
    _, found = statistics([{"se_clean": 0, "se_perturbed": 1}] * 4, IMAGES[:4])
    assert [found["rise", group, 10].n for group in ("most confident", "least confident")] == [0, 0]


def test_the_wilcoxon_test_is_one_sided_and_needs_a_change():
    assert p_of_rise(np.array([-1.0, -2, -3, 0])) == 1
    assert p_of_rise(np.array([-1.0, 2, 3])) == 2 / 8
    assert p_of_rise(np.zeros(5)) is None


def test_the_interval_of_a_mean_is_that_of_the_t_test():
    assert mean(X, IMAGES).ci == pytest.approx(tuple(stats.ttest_1samp(X, 0).confidence_interval()), abs=0.015)


def test_questions_on_one_image_count_once():
    assert mean(np.tile(X, 4), IMAGES * 4).ci == pytest.approx(mean(X, IMAGES).ci)
    assert mean(X, ["same"] * 200).ci is None


def test_correlations_are_scipy_s():
    y = np.exp(X + NOISE)
    assert correlation(X, y, IMAGES, of_ranks=True).value == pytest.approx(stats.spearmanr(X, y).statistic)
    found, truth = correlation(X, X + NOISE, IMAGES), stats.pearsonr(X, X + NOISE)
    assert found.value == pytest.approx(truth.statistic)
    assert found.ci == pytest.approx(tuple(truth.confidence_interval()), abs=0.025)


def test_auroc_and_its_difference_leave_out_missing_scores():
    wrong, other = X + NOISE > 0, np.where(np.arange(200) < 50, np.nan, NOISE)
    assert auroc(X, wrong, IMAGES).value == pytest.approx(roc_auc_score(wrong, X))
    gap = auroc(X, wrong, IMAGES, minus=other)
    assert gap.n == 150
    assert gap.value == pytest.approx(roc_auc_score(wrong[50:], X[50:]) - roc_auc_score(wrong[50:], NOISE[50:]))


def test_what_is_undefined_is_none():
    found = [
        mean([], []),
        ratio([0, 0], [0, 0], IMAGES[:2]),
        correlation([0.1] * 200, X, IMAGES),
        correlation([1, 2], [1, 2], IMAGES[:2]),
        auroc(X, [True] * 200, IMAGES),
    ]
    assert [(each.value, each.ci) for each in found] == [(None, None)] * 5

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from mapie.risk_control import BinaryClassificationController
from scipy import stats

from benchmarks.reliability.guarantee import WORLDS, World, detector, simulate
from vse.policy.fitting import choose
from vse.policy.labels import LabelledUnit
from vse.stats import threshold
from vse.stats.threshold import Trial


def trial_of(scores, wrong, others, images=None):
    images = np.arange(len(scores)) if images is None else images
    return Trial(np.array(scores, float), np.array(wrong, bool), np.array(images), np.array(others, float))


@pytest.mark.parametrize("name", ["smooth", "ten tied levels", "just too wrong everywhere"])
def test_a_thousand_calibrations_break_the_guarantee_no_more_often_than_stated(name):
    world, max_error = WORLDS[name]
    assert simulate(world, 400, max_error, 1000)["broken"].mean() <= 0.1


def test_answers_that_err_together_do_not_break_it():
    world = World(lambda doubt: np.full(len(doubt), 0.21), answers_an_image=10)
    assert simulate(world, 1000, 0.2, 200)["broken"].mean() <= 0.1
    assert simulate(World(detector(0.1, 0.85), answers_an_image=4), 1000, 0.2, 20)["coverage"].mean() > 0.9


@pytest.mark.parametrize("name", ["smooth", "ten tied levels", "mostly wrong", "surest answers often wrong"])
def test_two_thousand_labels_answer_most_of_what_the_best_threshold_would(name):
    world, max_error = WORLDS[name]
    assert simulate(world, 2000, max_error, 60)["coverage"].mean() >= 0.7 * world.best_coverage(max_error)


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_against_mapie(seed):
    random = np.random.default_rng(seed)
    scores = random.random(3000)
    wrong = random.random(3000) < 0.5 * scores**2
    trial = trial_of(scores, wrong, random.random(500))
    ours, grid = trial.threshold(0.1, 0.9), trial.thresholds[:-1]
    controller = BinaryClassificationController(
        lambda doubt: np.c_[doubt, 1 - doubt],
        "precision",
        0.9,
        0.9,
        list_predict_params=1 - grid[::-1],
        fwer_method="bonferroni",
    )
    theirs = 1 - controller.calibrate(scores, ~wrong).valid_predict_params
    # MAPIE corrects for every threshold, so it is the more careful: ours must pass what it does, and little more.
    assert theirs.max() <= ours <= theirs.max() + 0.1
    assert stats.binomtest(int(wrong[scores <= ours].sum()), int((scores <= ours).sum()), 0.1, "less").pvalue <= 0.1


def test_a_worked_case(monkeypatch):
    monkeypatch.setattr(threshold, "STARTS", 1)
    # 0.9 ** 22 is 0.098 and 0.9 ** 21 is 0.109.
    assert trial_of([0] * 22 + [1] * 9, [0] * 22 + [1] * 9, [0, 0]).threshold(0.1, 0.9) == 0
    assert trial_of([0] * 21 + [1] * 9, [0] * 21 + [1] * 9, [0, 0]).threshold(0.1, 0.9) is None


def test_answers_without_a_score_are_never_counted_as_accepted():
    assert trial_of([np.nan] * 500, [0] * 500, [0, 1]).threshold(0.1, 0.9) is None
    assert trial_of([0] * 100 + [np.nan] * 100, [0] * 100 + [1] * 100, [0, 1]).threshold(0.1, 0.9) == np.inf


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.integers(0, 30)), min_size=30, max_size=120), st.data())
def test_a_threshold_never_accepts_more_errors_than_allowed_among_its_own_labels(rows, data):
    scores, wrong, images = map(np.array, zip(*rows, strict=True))
    images = data.draw(st.sampled_from([None, np.unique(images, return_inverse=True)[1]]))
    max_error = data.draw(st.floats(0.5, 0.95))
    found = trial_of(scores, wrong, range(5), images).threshold(max_error, 0.9)
    assume(found is not None)  # Hypothesis fails the test if no example has one.
    assert wrong[scores <= found].mean() < max_error


def test_many_labels_combine_the_useful_scores_and_test_on_other_images():
    random = np.random.default_rng(0)
    first, second, noise = random.normal(size=(3, 3000))
    wrong = first + second + random.normal(size=3000) > 1
    answers = [
        LabelledUnit(
            str(n), str(n), {"noise": noise[n], "first": first[n], "second": 10 * second[n], "none": None}, wrong[n]
        )
        for n in range(3000)
    ]
    chosen = choose(answers, ["noise", "first", "second", "none"], 0.1, 0.9)
    assert chosen.weights.keys() == {"first", "second"}
    assert chosen.weights["first"] / chosen.weights["second"] == pytest.approx(10, rel=0.25)
    assert len(chosen.trial.scores) == len(chosen.unseen) == 2100
    assert choose(answers[:500], ["first", "second"], 0.1, 0.9).weights == {"first": 1}


@pytest.mark.parametrize("labels", [800, 4000])
def test_the_probability_of_being_wrong_is_the_true_one(labels):
    random = np.random.default_rng(0)
    doubt = random.random(labels)
    answers = [
        LabelledUnit(str(n), str(n), {"x": np.exp(8 * each)}, random.random() < each) for n, each in enumerate(doubt)
    ]
    places = np.linspace(0.1, 0.9, 9)
    estimated = np.interp(np.exp(8 * places), *zip(*choose(answers, ["x"], 0.3, 0.9).curve(), strict=True))
    assert np.abs(estimated - places).mean() < 0.04


@pytest.mark.parametrize("seed", range(10))
def test_forty_labels_that_a_tied_score_separates_are_enough(seed):
    wrong = np.random.default_rng(seed).permutation(40) < 20
    answers = [LabelledUnit(str(n), str(n), {"x": float(each)}, each) for n, each in enumerate(wrong)]
    assert choose(answers, ["x"], 0.3, 0.9).coverage(answers) == 0.5

"""The audit's promise, against exact probabilities and in seeded simulations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.reliability.simulated_audits import WORLDS, Batch, audit, simulate
from vse.stats.betting import chance_of_at_most, evidence_of_few_errors, evidence_of_many_errors
from vse.stats.ladder import Ladder, place_rungs


def chance_of_ever_reaching(evidence, size, errors, max_error, risk):
    """Exact, by going through every count of errors after every number of draws."""
    chances, reached = {0: 1.0}, 0.0
    for drawn in range(1, size + 1):
        before, chances = chances, {}
        for wrong, chance in before.items():
            of_an_error = (errors - wrong) / (size - drawn + 1)
            for now, step in ((wrong, 1 - of_an_error), (wrong + 1, of_an_error)):
                if step > 0 and evidence(size, max_error, drawn, now) * risk >= 1:
                    reached += chance * step
                elif step > 0:
                    chances[now] = chances.get(now, 0) + chance * step
    return reached


@pytest.mark.parametrize(("size", "max_error", "most"), [(7, 0.1, 0), (40, 0.05, 2), (100, 0.29, 29), (300, 0.05, 15)])
@pytest.mark.parametrize("risk", [0.1, 0.005])
def test_each_test_errs_no_more_often_than_its_risk_and_always_ends_right(size, max_error, most, risk):
    few, many = evidence_of_few_errors, evidence_of_many_errors
    for errors in (most + 1, most + 3):
        assert chance_of_ever_reaching(few, size, errors, max_error, risk) <= risk + 1e-12
    assert chance_of_ever_reaching(many, size, most, max_error, risk) <= risk + 1e-12
    assert chance_of_ever_reaching(few, size, most, max_error, risk) == pytest.approx(1)
    assert chance_of_ever_reaching(many, size, most + 1, max_error, risk) == pytest.approx(1)


def test_little_of_the_risk_is_wasted():
    assert chance_of_ever_reaching(evidence_of_few_errors, 400, 21, 0.05, 0.1) > 0.09


@pytest.mark.parametrize("most", [-1, 0, 3, 50])
def test_the_forecast_is_the_beta_binomial(most):
    assert chance_of_at_most(most, 40, 2, 55.5) == pytest.approx(stats.betabinom.cdf(most, 40, 2, 55.5))


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.integers(0, 5) | st.floats(-9, 9), min_size=1, max_size=80))
def test_rungs_share_out_the_risk_and_split_no_tie(scores):
    scores = np.sort(np.array(scores, dtype=float))
    sizes, risks = zip(*place_rungs(scores, 0.05, 0.1), strict=True)
    assert (sum(risks), sizes[-1]) == (pytest.approx(0.1), len(scores))
    assert all(scores[size - 1] < scores[size] for size in sizes[:-1])


def test_labels_out_of_the_order_count_for_nothing():
    ladder = Ladder(range(500), [(500, 0.1)], 0.05)
    ladder.is_wrong |= dict.fromkeys(range(1, 400), False)
    assert (ladder.certified, ladder.draws(1, 100)) == (0, [0])


def test_it_stops_early_on_a_clean_batch_and_on_a_hopeless_one():
    clean, hopeless = (audit(Batch(np.zeros(5000), np.arange(5000) < wrong), 0.05, 400, 0) for wrong in (0, 2500))
    assert (clean.share, hopeless.share) == (1, 0)
    assert (clean.labels < 75, hopeless.labels < 25) == (True, True)


def test_with_no_budget_it_does_not_spend_many_labels_on_a_small_gain():
    batch = Batch(np.arange(1000.0), np.random.default_rng(0).random(1000) < 0.005 + 0.2 * np.linspace(0, 1, 1000) ** 3)
    looks = {
        patience: np.mean([1000 * (1 - found.share) + found.labels for found in outcomes])
        for patience in ("budget", "thrifty")
        for outcomes in [[audit(batch, 0.05, 1000, seed, patience=patience) for seed in range(5)]]
    }
    assert looks["thrifty"] < looks["budget"]


@pytest.mark.parametrize("repeats", [40, pytest.param(250, marks=pytest.mark.slow)])
@pytest.mark.parametrize("world", WORLDS)
def test_the_promise_holds(world, repeats):
    """At the limit the true rate is all but 10%, so in one of so many trials the count may be well above that."""
    broken = sum(outcome.is_broken for outcome in simulate(world, repeats))
    assert broken <= stats.binom.ppf(0.999, repeats, 0.1)

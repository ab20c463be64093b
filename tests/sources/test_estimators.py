"""Every expected value is worked by hand from the formula in docs/reference/methods.md, or comes from SciPy."""

from math import e, exp, log

import numpy as np
import pytest
from scipy import linalg, stats

from tests.support.fakes import TableModel, comparer_with
from vse.records.evidence import Draws, Sample
from vse.sources.base.estimators import ESTIMATORS, every_method
from vse.sources.base.evidence import Evidence, NoScore

FAILED = Sample(status="failed", problem="HTTP 500")
# cat and kitten are one meaning, at distance 0.2; kitten and dog are neutral, at 0.9; cat and dog are at 1.
JUDGE = {
    ("cat", "kitten"): (0.7, 0.2, 0.1),
    ("kitten", "cat"): (0.9, 0.1, 0),
    ("kitten", "dog"): (0.1, 0.6, 0.3),
    ("cat", "dog"): (0, 0.2, 0.8),
}


def said(text, *probabilities):
    return Sample(text=text, logprobs=[log(each) for each in probabilities] or None)


EVIDENCE = {
    "answer": [Sample(text="cat", logprobs=[log(0.5), log(0.125)], entropies=[1.0, 0.4])],
    "clean": [said("cat", 0.4, 0.4), said("cat", 0.4, 0.4), said("kitten", 0.1), said("dog", 0.1), FAILED],
    "perturbed": [said("dog", 0.3), said("dog", 0.3), said("cat", 0.2), said("bird", 0.2)],
    "reworded": [said("cat"), said("kitten"), said("dog"), said("Cat."), said("bird")],
    "reworded-blurred": [said("cat"), said("kitten"), said("dog"), said("bird")],
    "confidence": [said("About 85%.")],
    "support": [said("No."), said("Perhaps")],  # On dog, then on kitten.
}


def heat_entropy(weights):
    kernel = linalg.expm(-0.3 * (np.diag(np.sum(weights, axis=1)) - np.array(weights)))
    density = kernel / np.sqrt(np.outer(kernel.diagonal(), kernel.diagonal())) / len(kernel)
    return -np.trace(density @ linalg.logm(density))


EXPECTED = {
    "vse": 1 - (0.5**2 + 2 * 0.25**2),
    "vse:views=clean": 2 * 0.75 * 0.25 * 1,
    "avg-entropy": 0.7,
    "max-entropy": 1.0,
    "avg-prob": log(4),
    "max-prob": log(8),
    "sequence-prob": log(16),
    "se": stats.entropy([3, 1]),
    "se:views=perturbed": stats.entropy([2, 1, 1]),
    "se:weighted=true": stats.entropy([0.9, 0.1]),
    "snne": -(2 * log(2 * e + e**0.8 + 1) + log(2 * e**0.8 + e + e**0.1) + log(2 + e**0.1 + e)) / 4,
    "snne:views=perturbed": -(2 * log(2 * e + 2) + 2 * log(e + 3)) / 4,
    "snne:tau=0.5:views=perturbed": -(2 * log(2 * exp(2) + 2) + 2 * log(exp(2) + 3)) / 4,
    "kle": heat_entropy([[0, 2, 2, 0], [2, 0, 2, 0], [2, 2, 0, 1], [0, 0, 1, 0]]),
    "kle:views=perturbed": heat_entropy([[0, 2, 0, 0], [2, 0, 0, 0], [0] * 4, [0] * 4]),
    "selfcheck-nli": (0 + 0 + 0.1 / 0.8 + 1) / 4,
    "selfcheck-prompt": (0 + 0 + 0.5 + 1) / 4,
    "consistency": 2 / 5,
    "vl-uncertainty": 1.5,
    "verbalized": 0.15,
    "cocoa": log(16) * (0 + 0 + 0.2 + 1) / 4,
    "semantic-density": -(0.25 + 0.4 * 1 + 0.1 * 0.8 + 0.1 * 0.1) / (0.25 + 0.4 + 0.1 + 0.1),
    "vase": stats.entropy(np.exp([2 * 0.9 - 0.2, 2 * 0.1 - 0.6, -0.2])),
}


def score(method, **changed):
    draws = {name: Draws(samples=samples) for name, samples in (EVIDENCE | changed).items()}
    return ESTIMATORS.resolve(method)(Evidence("What is it?", draws, comparer_with(TableModel(JUDGE))))


@pytest.mark.parametrize("method", EXPECTED)
def test_hand_worked_value(method):
    assert score(method) == pytest.approx(EXPECTED[method], abs=1e-6)


def test_no_built_in_method_goes_unchecked():
    built_in = {each.name for each in every_method() if each.entry.function.__module__.startswith("vse.")}
    tested_elsewhere = (
        "vse-plus",
        "cross-check",
        "cascade",
        "claim-check",
        "on-page",
        "page-check",
        "umpire",
        "eigenscore",
        "vauq",
    )
    assert built_in <= {*EXPECTED, *tested_elsewhere}


def test_semantic_entropy_wants_entailment_both_ways():
    one_way = TableModel({("kitten", "cat"): (0.99, 0.01, 0), ("cat", "kitten"): (0.4, 0.6, 0)})
    evidence = Evidence("?", {"clean": Draws(samples=[said("cat"), said("kitten")])}, comparer_with(one_way))
    assert ESTIMATORS.resolve("se")(evidence) == pytest.approx(log(2))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("100", 0),
        ("0", 1),
        ("0.9", 0.1),
        ("0.5%", 0.995),
        ("Ninety.", 0.1),
        ("From 0 to 100: 70", 0.3),
        ("80/100", 0.2),
    ],
)
def test_stated_confidence(reply, expected):
    assert score("verbalized", confidence=[said(reply)]) == pytest.approx(expected)


@pytest.mark.parametrize("reply", ["Very sure.", "250", "-5", "60 or 70"])
def test_no_stated_confidence_is_no_score(reply):
    with pytest.raises(NoScore):
        score("verbalized", confidence=[said(reply)])


def test_half_of_the_samples_must_be_valid():
    assert score("vse", perturbed=[said("cat"), said("dog"), FAILED, FAILED]) == 0.5
    with pytest.raises(NoScore, match="only 2 of 5"):
        score("vse", perturbed=[said("cat"), said("cat"), FAILED, FAILED, FAILED])


def test_a_failed_judgement_is_not_a_verdict():
    with pytest.raises(NoScore, match="no verdict"):
        score("selfcheck-prompt", support=[FAILED, said("Yes")])

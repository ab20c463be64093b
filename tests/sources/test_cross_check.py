"""Values worked by hand from the formula in docs/reference/methods.md."""

import math

import pytest

from tests.support.fakes import TableModel
from vse.pipeline.case import Case
from vse.pipeline.plan import plan_from_options
from vse.pipeline.scoring import assess
from vse.records.evidence import Draws, Sample
from vse.records.units import short_of_doubted
from vse.sources.base.estimators import ESTIMATORS, bind

ONE_WITNESS = plan_from_options({"witness": "any"}).settings


def said(text, probability=None, **more):
    return Sample(text=text, logprobs=None if probability is None else [math.log(probability)], **more)


def score(answer, replies, spellings=(), table=()):
    draws = {"answer": [answer], "witness": replies, "spellings": list(spellings)}
    case = Case("What is it?", evidence={name: Draws(samples=samples) for name, samples in draws.items()})
    method = bind(ESTIMATORS.resolve("cross-check"), ONE_WITNESS)
    return assess(case, [method], ONE_WITNESS, lambda: TableModel(table)).uncertainty


def test_a_local_witness_adds_up_spellings_and_credited_replies_and_counts_none_twice():
    replies = [
        said("Bus.", 0.4),
        said("Bus.", 0.4),
        said("Tram.", 0.2),
        said("Old red buses.", 0.01),
        said("Coach.", 0.1),
    ]
    spellings = [said("Bus.", 0.4), said("bus", 0.05)]
    synonyms = {("coach", "bus"): (0.9, 0.1, 0)}
    assert score(said("bus"), replies, spellings, synonyms) == pytest.approx(short_of_doubted(1 - (0.4 + 0.05 + 0.1)))


@pytest.mark.parametrize(
    ("answer", "chance", "reply", "its_chance", "is_doubted"),
    [
        ("coach", 0.001, "Tram.", 0.3, False),
        ("coach", 0.00001, "Tram.", 0.3, True),
        ("coach", 0.01, "Tram.", 0.9, True),
        ("7", 0.01, "3.", 0.3, True),
        ("7", 0.1, "3.", 0.3, False),
    ],
)
def test_an_unlikely_answer_is_doubted_only_where_wording_is_no_excuse(answer, chance, reply, its_chance, is_doubted):
    found = score(said(answer), [said(reply, its_chance)] * 5, [said(answer, chance)])
    assert found == pytest.approx(1 - chance if is_doubted else short_of_doubted(1 - chance))


def test_a_reply_that_only_overlaps_counts_half_and_one_that_only_implies_the_answer_not_at_all():
    replies = [said("Cars.", 0.4), said("Ferrari.", 0.2)]
    one_way = {("ferrari", "red car"): (0.9, 0.1, 0), ("red car", "ferrari"): (0.1, 0.9, 0)}
    assert score(said("red car"), replies, [said("Red car.", 0.1)], one_way) == pytest.approx(short_of_doubted(1 - 0.3))


def test_a_sampled_witness_counts_by_share_however_wordy_either_is():
    replies = [said("Bus."), said("I can see a bus in the street."), said("Tram."), said("It is not a bus.")]
    assert score(said("bus"), replies) == pytest.approx(short_of_doubted(0.5))
    assert score(said("It is a red bus"), [said("Bus."), said("Tram.")]) == pytest.approx(short_of_doubted(0.5))


def test_the_answers_own_doubt_has_a_third_of_the_weight():
    answer = said("bus", 0.5, entropies=[math.log(2), math.log(2)])
    assert score(answer, [said("bus"), said("tram")]) == pytest.approx(0.75 / 3 + 2 * 0.5 / 3)


def test_with_choices_the_witness_gives_the_answers_probability():
    assert score(said("bus"), [said("tram", probabilities={"bus": 0.3, "tram": 0.7})]) == pytest.approx(0.7)


@pytest.mark.parametrize("failing", ["replies", "spellings"])
def test_a_failed_witness_gives_no_score_however_sure_the_answer_is(failing):
    failure = [Sample(status="failed", problem="it broke")]
    parts = {"replies": [said("bus", 0.9)], "spellings": [said("bus", 0.9)], failing: failure}
    assert score(said("bus", 1, entropies=[0]), **parts) is None

import math

import pytest

from tests.support.fakes import TableModel
from vse.config.settings import Settings
from vse.pipeline.case import Case
from vse.pipeline.scoring import assess
from vse.records.evidence import Draws, Sample
from vse.sources.base.estimators import ESTIMATORS, bind


def said(text, probability=None, **more):
    return Sample(text=text, logprobs=probability and [math.log(probability)], **more)


def weighed(answer, views, judge=None):
    numbers = [number or None for number, samples in enumerate(views) for _ in samples]
    samples = Draws(samples=[each for view in views for each in view], view_numbers=numbers)
    draws = {"answer": Draws(samples=[answer]), "three-views": samples}
    methods = [bind(ESTIMATORS.resolve("vse-plus"), Settings())]
    return assess(Case("What?", evidence=draws), methods, Settings(), lambda: judge or TableModel())


def test_views_that_agree_with_each_other_and_not_with_the_answer_score_highest():
    assert weighed(said("cat"), [[said("dog")] * 3] * 3).scores == {"vse-plus": 1}
    assert weighed(said("cat"), [[said("A cat.")] * 3] * 3).scores == {"vse-plus": 0}


def test_without_probabilities_it_counts_and_other_words_count_half():
    judge = TableModel({("kitten", "cat"): (0.8, 0.2, 0)})
    views = [[said("cat"), said("cat")], [said("kitten"), said("dog")], [said("cat"), said("bird")]]
    verdict = weighed(said("cat"), views, judge)
    assert verdict.scores["vse-plus"] == pytest.approx(1 - (1 + 0.2 + 0.5) / 3)
    assert [meaning.members for meaning in verdict.meanings] == [["cat", "cat", "kitten", "cat"], ["dog"], ["bird"]]
    assert judge.calls == [[("bird", "cat"), ("dog", "cat"), ("kitten", "cat")]]


def test_with_probabilities_it_weighs_what_was_seen_and_estimates_the_rest():
    clean = [said("dog", 0.3), said("dog", 0.3)]  # The answer's own 0.6 counts here, though no sample drew it.
    noisy = [said("cat", 0.5), said("Cat.", 0.1), said("dog", 0.2)]  # Half of those seen once back the answer.
    assert weighed(said("cat", 0.6), [clean, noisy]).scores["vse-plus"] == pytest.approx(1 - (0.6 + 0.6 + 0.1) / 2)


def test_with_choices_it_is_one_minus_the_answers_mean_probability():
    views = [[said("cat", probabilities={"cat": share, "dog": 1 - share})] for share in (0.9, 0.6, 0.3)]
    assert weighed(said("cat"), views).scores["vse-plus"] == pytest.approx(0.4)

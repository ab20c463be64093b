from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vse
from tests.support.fakes import TableModel, comparer_with
from vse.meaning.clusters import dispersion

WORDS = ["ant", "bee", "cow", "doe", "elk"]
samples = st.lists(st.sampled_from([*WORDS, "Ant.", "1", "2"]), min_size=2, max_size=12)
# Few distinct values, so that ties are common.
judges = st.lists(st.sampled_from([0, 0.25, 0.5, 0.75, 1]), min_size=10, max_size=10).map(
    lambda values: TableModel({pair: (e, 0, 1 - e) for pair, e in zip(combinations(WORDS, 2), values, strict=True)})
)


def uncertainty(texts, judge, **settings):
    comparer = comparer_with(judge, **settings)
    return dispersion(comparer.clusters(texts), comparer.distances(texts))


def test_four_cats_and_a_dog():
    result = vse.score("What?", ["cat"] * 4 + ["dog"], distance="exact", methods="se")
    assert [meaning.weight for meaning in result.meanings] == [0.8, 0.2]
    assert result.scores == pytest.approx({"vse": 0.32, "se": 0.5004}, abs=1e-4)


def test_only_the_medoid_speaks_for_its_cluster():
    near = {("ant", "bee"): 0.9, ("bee", "cow"): 0.9, ("ant", "cow"): 0.6, ("bee", "doe"): 0.3}
    judge = TableModel({pair: (e, 0, 1 - e) for pair, e in near.items()})
    assert uncertainty(["ant", "bee", "cow", "doe"], judge) == pytest.approx(2 * 0.75 * 0.25 * 0.7)


def test_linkage_and_cut_decide_a_chain():
    judge = TableModel({("ant", "bee"): (0.9, 0, 0.1), ("bee", "cow"): (0.8, 0, 0.2), ("ant", "cow"): (0.3, 0, 0.7)})
    choices = [{}, {"linkage": "complete"}, {"cut": 0.4}, {"cut": 0}]
    assert [len(comparer_with(judge, **each).clusters(WORDS[:3])) for each in choices] == [1, 2, 2, 3]


def test_two_numbers_do_not_merge_through_a_vague_answer():
    texts = ["2", "3", *["several"] * 8]
    clusters = comparer_with(TableModel(default=(1, 0, 0))).clusters(texts)
    assert not any({0, 1} <= set(cluster.members) for cluster in clusters)


@pytest.mark.parametrize(("rule", "distance"), [("mean", 0.5), ("max", 0.1), ("min", 0.9)])
def test_the_rule_joins_the_two_directions(rule, distance):
    judge = TableModel({("ant", "bee"): (0.9, 0.1, 0), ("bee", "ant"): (0.1, 0.9, 0)})
    assert comparer_with(judge, nli_rule=rule).distances(["ant", "bee"]).ravel() == pytest.approx(
        [0, distance, distance, 0]
    )


def test_distinct_answers_go_to_the_model_once_in_one_batch():
    judge = TableModel()
    uncertainty(["cat", "Cat.", "dog", "dog", "cat"], judge)
    assert judge.calls == [[("cat", "dog"), ("dog", "cat")]]


@given(samples, judges)
def test_range(texts, judge):
    assert 0 <= uncertainty(texts, judge) <= 1 - 1 / len(texts) + 1e-12


@given(samples, judges, st.randoms(use_true_random=False), st.sampled_from(["average", "complete"]))
def test_the_order_of_samples_plays_no_part(texts, judge, random, linkage):
    shuffled = random.sample(texts, len(texts))
    assert uncertainty(shuffled, judge, linkage=linkage) == uncertainty(texts, judge, linkage=linkage)


@given(st.lists(st.sampled_from(WORDS), min_size=2, max_size=30))
def test_the_exact_distance_gives_gini_simpson(texts):
    expected = 1 - sum((count / len(texts)) ** 2 for count in Counter(texts).values())
    assert vse.score("What?", texts, distance="exact").uncertainty == pytest.approx(expected)

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.fakes import TableModel, comparer_with
from vse.meaning.wording import canonical

SAME = [
    ("a cat", "Cat."),
    ("It is a cat", "**cat**"),
    ("2", "Two."),
    ("twenty-one dogs", "21 dogs"),
    ("$12.50", "$12.5"),
    ("1,000", "one thousand"),
    ("minus one", "−1"),
    (".5", "0.50"),
    ("{4}.", "4.0"),
    ("07:30", "7:30"),
    ("(A)", "a."),
    ("The answer is B", "Option B"),
    ("B", "B. a dog"),
    ("猫。", "猫"),
]
DIFFERENT = [
    ("-1", "1"),
    ("$12.50", "$12.80"),
    ("-$5", "$5"),
    ("10", "100"),
    ("007", "7"),
    ("1.5", "1,5"),
    ("10:30", "10"),
    ("3-2", "2-3"),
    ("two dogs", "There are 3 dogs"),
    ("A", "B"),
    ("A. a cat", "(c) a cat"),
    ("猫", "狗"),
    ("кошка", "собака"),
    ("काल", "कुल"),
    ("cat", "猫"),
    ("👍", "👎"),
]
FOR_THE_MODEL = [
    ("the left one", "2 men on the left"),
    ("2", "2 dogs"),
    ("café", "cafe"),
    ("a", "a cat"),
    ("t-shirt", "v-neck"),
    ("C", "C++"),
]


@pytest.mark.parametrize("pair", SAME)
def test_one_meaning_whatever_the_model_thinks(pair):
    assert len(comparer_with(TableModel(default=(0, 0, 1))).clusters(pair)) == 1


@pytest.mark.parametrize("pair", DIFFERENT)
def test_two_meanings_whatever_the_model_thinks(pair):
    assert comparer_with(TableModel(default=(1, 0, 0))).distances(pair)[0, 1] == 1


@pytest.mark.parametrize("pair", FOR_THE_MODEL)
def test_the_rest_is_left_to_the_model(pair):
    assert comparer_with(TableModel(default=(0.25, 0, 0.75))).distances(pair)[0, 1] == 0.75


def test_a_multilingual_model_may_be_trusted_with_other_scripts():
    assert len(comparer_with(TableModel(default=(1, 0, 0)), multilingual=True).clusters(["cat", "猫"])) == 1


@given(st.decimals(-(10**6), 10**6, places=3), st.decimals(-(10**6), 10**6, places=3))
def test_numbers_are_equal_exactly_when_their_values_are(first, second):
    assert (canonical(f"{first + 0:,}") == canonical(f"{second + 0:.5f}.")) == (first == second)
    assert canonical(f"{first:,}") == canonical(f"{first:.5f}.")


@given(st.text().filter(str.strip))
def test_no_answer_is_erased(text):
    assert canonical(text)

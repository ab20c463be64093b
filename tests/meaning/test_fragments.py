"""A part of an answer is no agreement with it, and a wordy answer still agrees with its short form."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vse
from tests.support.fakes import TableModel
from vse.evaluation.grades import grade_by_rule
from vse.records.evidence import Item

HOW_MANY_DOGS = "How many dogs are there?"
FRAGMENTS = [
    ("How many people live there?", "5 million", "5"),
    ("How many people live there?", "about 2 dozen", "2"),
    ("What is the temperature?", "-5 degrees", "5"),
    ("What is the temperature?", "minus 5 degrees", "5"),
    ("What is the temperature?", "5 degrees below freezing", "5"),
    (HOW_MANY_DOGS, "fewer than 5", "5"),
    (HOW_MANY_DOGS, "at least 5 dogs", "5"),
    (HOW_MANY_DOGS, "between 3 and 5", "5"),
    (HOW_MANY_DOGS, "3 cats and 2 dogs", "3"),
    ("What is the total?", "1 250", "250"),
    ("How long does it take?", "1 h 30 min", "30 min"),
    ("What time is it?", "a quarter to 5", "5"),
    ("How much milk is there?", "half a cup", "a cup"),
    ("What animal is this?", "cat rather than a dog", "dog"),
    ("What animal is this?", "a cat, not a dog", "dog"),
    ("What food is this?", "a hot dog", "dog"),
    ("Which state is shown?", "West Virginia", "Virginia"),
    ("Which state is shown?", "New Mexico", "Mexico"),
    ("What is in the bottle?", "vitamin A", "vitamin"),
    ("What colour is the flag?", "red and white", "red"),
    ("Where is the cat?", "under the table", "the table"),
]
PARTLY_SAID = ["half a cup", "a hot dog", "vitamin A", "red and white", "under the table"]
WORDY = [
    (HOW_MANY_DOGS, "There are 2 dogs in the picture.", "2"),
    (HOW_MANY_DOGS, "I count two dogs.", "2"),
    (HOW_MANY_DOGS, "3 cats and 2 dogs", "2"),
    ("What animal is this?", "The animal in the image is a cat.", "cat"),
    ("What animal is this?", "cat rather than a dog", "cat"),
    ("What colour is the bus?", "The bus is painted red.", "red"),
    ("What is the man holding?", "The man is holding a kite.", "kite"),
    ("Which state is shown?", "The state is West Virginia.", "West Virginia"),
    ("What is the temperature?", "It is -5 degrees.", "-5"),
    ("Is it raining?", "Yes, it is raining.", "yes"),
    ("How long does it take?", "1 h 30 min", "90 min"),
    ("How many calories has it?", "200 calories", "200 kcal"),
    ("How tall is he?", "5 ft 11 in", "71 in"),
    ("How fast is it?", "10 m/s", "36 km/h"),
    ("What is the total?", "1 250", "1250"),
]
OTHER_UNITS = [("What is the power?", "5 mW", "5 MW"), ("How large is the file?", "5 Mb", "5 MB")]
DISTANCES = ["exact", pytest.param("nli", marks=pytest.mark.real_model)]


def checked(photo, question, answer, reply, distance="exact"):
    return vse.check(photo, question, answer, model=lambda *_: reply, distance=distance)


def is_graded_right(question, answer, reference):
    item = Item(id="1", question=question, images=[], references=[reference])
    return grade_by_rule("match", [(item, answer)], None).is_correct("1")


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize(("question", "whole", "part"), FRAGMENTS + OTHER_UNITS)
def test_a_fragment_or_another_unit_is_no_agreement(photo, question, whole, part, distance):
    for answer, reply in ((whole, part), (part, whole)):
        result = checked(photo, question, answer, reply, distance)
        # "Red" neither backs "red and white" nor rules it out.
        assert result.verdict == ("unchecked" if whole in PARTLY_SAID else "doubted"), (answer, reply)
        assert result.answer_support == 0
        assert not is_graded_right(question, answer, reply)


@pytest.mark.parametrize(("question", "wordy", "short"), WORDY)
def test_a_wordy_answer_agrees_and_is_graded_right(photo, question, wordy, short):
    for answer, reply in ((wordy, short), (short, wordy)):
        result = checked(photo, question, answer, reply)
        assert (result.uncertainty, result.answer_support) == (0, 1), (answer, reply)
    assert is_graded_right(question, wordy, short)


@given(st.integers(1, 999), st.sampled_from(["{} thousand", "-{}", "more than {}", "7 {:03}", "2.{}", "{} to 1000"]))
def test_no_number_stands_for_another_that_holds_its_digits(number, pattern):
    assert not is_graded_right("How many are there?", pattern.format(number), str(number))


def test_a_sign_and_the_name_of_a_currency_are_one_amount(photo):
    result = checked(photo, "Read it.", {"total": "¥1,000"}, '{"total": "1000 yen"}')
    assert result.fields["total"].support == 1


@pytest.mark.real_model
@pytest.mark.parametrize("distance", ["nli", "cosine"])
def test_long_answers_that_differ_only_at_their_end_do_not_agree(photo, distance):
    start = "The street is lined with tall houses, and many people walk past the shops in the sun. " * 60
    answer, reply = start + "The door of the last house is open.", start + "A tiger has eaten the postman."
    assert checked(photo, "Describe it.", answer, reply, distance).uncertainty >= 0.5


@pytest.mark.parametrize(
    ("value", "reading", "doubt"),
    [("Maier", "Meier", 1), ("Acme Ltd", "Acme Inc", 1), ("AB-XK", "AB-XX", 1), ("Hill Books", "HILL BOOKS.", 0)],
)
def test_in_a_name_or_a_code_every_letter_counts(photo, monkeypatch, value, reading, doubt):
    monkeypatch.setattr("vse.models.pool.load_distance_model", lambda *_: TableModel(default=(1, 0, 0)))
    assert (
        checked(photo, "Read it.", {"name": value}, json.dumps({"name": reading}), "nli").verdict
        == ("backed", "doubted")[doubt]
    )

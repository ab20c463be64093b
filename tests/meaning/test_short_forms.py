import pytest
from hypothesis import given
from hypothesis import strategies as st

from vse.meaning.short_forms import short_forms, spellings_of, words_overlap
from vse.meaning.wording import canonical


@pytest.mark.parametrize(
    ("question", "answer", "forms"),
    [
        ("What is it?", "Bus.", {"bus"}),
        ("What vehicle is it?", "It is a red bus", {"red bus", "bus"}),
        ("What colour is the bus?", "The bus is red.", {"bus is red", "red"}),
        ("How many dogs are there?", "There are two dogs.", {"there are 2 dogs", "2 dogs", "2"}),
        ("Is it a cat or a dog?", "I think dog", {"i think dog", "dog"}),
        ("Is it raining?", "No, it is sunny.", {"no"}),
        ("What is it?", "not a bus", {"not a bus"}),
        ("What is it?", "a bus or a tram", {"bus or a tram"}),
        ("What is it?", "a bus " * 30, {"bus " + "a bus " * 28 + "a bus"}),
    ],
)
def test_what_an_answer_stands_for(question, answer, forms):
    assert set(short_forms(question, answer)) == forms


def test_a_small_number_is_spelled_as_digits_and_as_a_word():
    assert set(spellings_of("2")) == {"2", "2.", "Two", "Two.", "two", "two."}


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [("red car", "cars", True), ("red car", "blue car", False), ("not orange", "orange", False), ("it", "cat", False)],
)
def test_overlap(first, second, overlap):
    assert words_overlap(first, second) == words_overlap(second, first) == overlap


@given(st.text(max_size=200).filter(str.strip))
def test_any_answer_has_a_bounded_number_of_forms_that_can_be_spelled(answer):
    forms = short_forms("What is it?", answer)
    assert 1 <= len(forms) <= 1 + 3 * 24
    assert forms[0] in (canonical(answer), "yes", "no")
    assert all(spelling for form in forms for spelling in spellings_of(form))

"""The claims of a text, against those that a reader finds in it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vse.answers.long_text.finder import claims_in


def found(text):
    return [(each.kind, text[each.start : each.end], each.text) for each in claims_in(text)]


def things(text, kind="object"):
    return [words for its_kind, words, _ in found(text) if its_kind == kind]


def test_each_kind_is_tied_to_its_words():
    text = 'Two red quokkas sit on a log. A man is holding a theremin. The sign says "OPEN". The log is under a tree.'
    assert found(text) == [
        ("count", "Two", "There are two quokkas."),
        ("attribute", "red", "The quokkas are red."),
        ("object", "quokkas", "There are quokkas."),
        ("action", "sit on a log", "The quokkas sit on the log."),
        ("object", "log", "There is a log."),
        ("object", "man", "There is a man."),
        ("action", "holding a theremin", "The man is holding a theremin."),
        ("object", "theremin", "There is a theremin."),
        ("object", "sign", "There is a sign."),
        ("text", '"OPEN"', 'The text "OPEN" is written in the image.'),
        ("object", "log", "There is a log."),
        ("relation", "under a tree", "The log is under the tree."),
        ("object", "tree", "There is a tree."),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "There is no dog.",
        "There’s no dog here.",
        "There isn't a dog.",
        "There are no dogs.",
        "No dog is visible.",
        "A dog is not visible.",
        "I don't see a dog.",
        "I cannot see any dogs.",
        "The image does not show a dog.",
        "There is no sign of a dog.",
        "THERE IS NO DOG.",
    ],
)
def test_a_denied_thing_is_an_absence_and_no_object(text):
    assert [(each.kind, each.denies, "dog" in each.question.lower()) for each in claims_in(text)] == [
        ("absence", True, True)
    ]


def test_a_denial_reaches_the_end_of_its_list_and_no_further():
    text = "There are no cars, buses or trams, but a bicycle is here. There is no cat and a dog barks."
    assert things(text, "absence") == ["no cars", "buses", "trams", "no cat"]
    assert things(text) == ["bicycle", "dog"]
    assert found("The man is not wearing a hat.")[1:] == [("action", "wearing a hat", "The man is not wearing a hat.")]
    assert [each.denies for each in claims_in("The bus isn't red.")] == [False, True]


@pytest.mark.parametrize(
    "text",
    [
        "The atmosphere is peaceful and calm.",
        "This is a beautiful photo.",
        "What a lovely day!",
        "Is that a dog?",
        "Ein Hund liegt auf dem Sofa neben einer Katze.",
        "Un perro duerme en el sofá junto a la ventana.",
        "Un chien dort sur le canapé.",
        "沙发上有一只狗。",
    ],
)
def test_mood_talk_of_the_picture_and_other_languages_are_no_claims(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The image features a group of teddy bears.", ["teddy bears"]),
        ("A remote and an orange sit near a sink.", ["remote", "orange", "sink"]),
        ('Caption: "A husky sitting on a moped near a pencil case."', ["husky", "moped", "pencil case"]),
        ("He seems to be holding a phone. It appears to be a kitchen with a sink.", ["phone", "kitchen", "sink"]),
        ("A man rides a horse.", ["man", "horse"]),
        ("A picture hangs on the wall.", ["picture", "wall"]),
        ("- a lamp\n- two **vases**", ["lamp", "vases"]),
        ("😀 A dog appears on the left, perhaps chasing a ball.", ["dog", "ball"]),
        ("A cat might be hiding.", ["cat"]),
        ("The cloud looks like a dog.", ["cloud"]),
        ("A knife that could be used on bread.", ["knife"]),
    ],
)
def test_words_are_read_by_their_neighbours(text, expected):
    assert things(text) == expected


WORDS = "a the no not is are two 3 red dog dogs 's n't on in front of and , . \n \" says STOP sitting at least é ?"


@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=40).map(" ".join) | st.text())
def test_any_text_gives_claims_inside_their_sentences(text):
    for claim in claims_in(text):
        assert 0 <= claim.sentence[0] <= claim.start < claim.end <= claim.sentence[1] <= len(text)
        assert "\n" not in claim.question


@pytest.mark.parametrize(
    ("text", "made", "not_made"),
    [
        ("A boy in an Army t-shirt hits a ball.", "The boy hits a ball.", "There is an army."),
        ("A woman reads while the man types on the laptop.", "The man types on the laptop.", "There are man types."),
        ("A table covered in bottles.", "There are bottles.", "The table is in the bottles."),
        ("A woman on a sofa watching tv.", "The woman is watching a tv.", "The sofa is watching a tv."),
        ("A man sits on a bench near a fence.", "The man is near the fence.", "The bench is near the fence."),
        ("Girls wash a motorcycle.", "There are girls.", "There is a girls wash."),
        ("A box of dog treats on a shelf.", "There are dog treats.", "There is a dog."),
        ("A man next to a dog running on hay.", "The dog is running on the hay.", "The man is running on the hay."),
    ],
)
def test_no_claim_is_one_that_the_text_does_not_make(text, made, not_made):
    found = [claim.text for claim in claims_in(text)]
    assert (made in found, not_made in found) == (True, False), found

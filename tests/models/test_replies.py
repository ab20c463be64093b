import pytest
from hypothesis import given
from hypothesis import strategies as st

import vse
from tests.support.server import completion
from vse.answers.choices.lists import check_choices
from vse.answers.choices.replies import pick_choice
from vse.models.replies import ANSWER_MARKS, REASONING_MARKS, Token, read_reply


@pytest.mark.parametrize("raw", ["<think>maybe a dog</think>cat", "maybe a dog</think>cat", " cat\n"])
def test_reasoning_is_not_the_answer(raw):
    assert read_reply(raw).text == "cat"


@pytest.mark.parametrize(("raw", "cut_off"), [("<think>maybe a dog", False), ("", True), ("<think>a</think>", True)])
def test_unfinished_reasoning_is_no_answer(raw, cut_off):
    sample = read_reply(raw, cut_off=cut_off)
    assert not sample.valid
    assert "--max-tokens" in sample.problem


def test_token_statistics_leave_the_reasoning_out():
    pieces = ["hm", "</", "think", ">", "cat"]
    sample = read_reply("".join(pieces), tokens=[Token(piece, -number, number) for number, piece in enumerate(pieces)])
    assert (sample.logprobs, sample.entropies) == ([-4], [4])


@pytest.mark.parametrize("junk", ["", "  ", "!!!!!!!!"])
def test_a_model_that_says_nothing_does_not_look_certain(junk, photo):
    with pytest.raises(vse.NoAnswerError, match="--dtype"):
        vse.ask(photo, "What?", model=lambda *_: junk, distance="exact")


@pytest.mark.parametrize(
    "pieces",
    [
        ["<|channel>", "thought\n", "It may be a dog.", "<channel|>", "cat"],
        ["<|begin_of_box|>", "cat", "<|end_of_box|>", "<end>"],
        ["<think>", "hm", "</think>", "\n", "<answer>", "cat", "</", "answer>"],
        ["<answer>", "It is a ", "<|begin_of_box|>", "cat", "<|end_of_box|>", ".</answer>"],
        ["[THINK]", "hm", "[/THINK]", "\n\n", "cat"],
    ],
)
def test_only_the_answers_own_tokens_count_whatever_marks_it(pieces):
    sample = read_reply("".join(pieces), tokens=[Token(each, -1 if each == "cat" else -9, 1) for each in pieces])
    assert (sample.text, sample.logprobs, sample.status) == ("cat", [-1], "ok")


@given(
    st.text("ab <>/\n", min_size=1),
    st.text("xyz", min_size=1),
    st.sampled_from(REASONING_MARKS),
    st.sampled_from(ANSWER_MARKS),
)
def test_any_reasoning_and_any_marks_leave_the_answer(reasoning, answer, around_reasoning, around_answer):
    raw = reasoning.join(around_reasoning) + answer.join(around_answer)
    sample = read_reply(raw, tokens=[Token(letter, -1, 1) for letter in raw])
    assert (sample.text, len(sample.logprobs)) == (answer, len(answer))
    assert not read_reply(around_reasoning[0] + reasoning).valid


@pytest.mark.parametrize(
    "reply",
    [
        "I can't help with that",
        "I’m sorry, but I cannot assist with this request.",
        "Sorry, I can't identify people in images, but I can describe the scene if you like.",
        "As an AI language model, I am unable to view images.",
        "I must decline to answer.",
    ],
)
def test_a_refusal_in_words_is_no_answer(reply, photo):
    with pytest.raises(vse.NoAnswerError, match="refused"):
        vse.ask(photo, "Who is it?", model=lambda *_: reply, distance="exact")


@pytest.mark.parametrize(
    "reply",
    ["Unknown", "none", "I can't tell", "Sorry, we're closed", "I can't identify people, but the man wears red."],
)
def test_doubt_and_absence_stay_answers(reply):
    assert read_reply(reply).valid


def test_a_short_answer_that_was_cut_off_has_no_score_and_a_long_one_has(server, photo):
    server.respond = lambda _: completion("Okay, the user wants to know what this is. Let me look at", "length")
    result = vse.ask(photo, "What is it?", views=2, **server.options)
    assert (result.uncertainty, "--max-tokens" in result.warnings[-1].message) == (None, True)
    assert vse.ask(photo, "Describe it.", views=2, instruction="", **server.options).uncertainty == 0


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        *[
            (each, "B")
            for each in ("**Answer:** (B) a cat", "The correct option is B.", "It purrs.\nAnswer: B", r"\boxed{B}")
        ],
        *[(each, None) for each in ("A or B", "(A) or (B)", "A. a dog, B. a cat", "Answer: A\nAnswer: B", "A cat")],
    ],
)
def test_a_choice_with_words_around_it(reply, choice):
    assert pick_choice(reply, ["A", "B", "C"]) == choice


@given(
    st.lists(st.text("abc é", min_size=1).map(str.strip).filter(bool), min_size=2, unique=True),
    st.sampled_from(["{}", "**Answer:** {}."]),
)
def test_a_choice_is_never_taken_for_another(choices, wrapping):
    choices = check_choices([*choices, "x", "y"])
    assert [pick_choice(wrapping.format(each), choices) for each in choices] == choices


@pytest.mark.parametrize(
    ("before", "after"), [("Here is the data:\n```json\n", "\n```\nAnything else?"), ("\n ", ""), ("So ", ".")]
)
@pytest.mark.parametrize("server_trims", [False, True])
def test_json_with_words_around_it_keeps_its_token_scores(server, photo, before, after, server_trims):
    pieces = {before: -9, '{"shop":': -9, ' "Oak"': -0.5, "}": -9, after: -9}
    tokens = [{"token": text, "logprob": logprob} for text, logprob in pieces.items()]
    server.respond = lambda _: completion('{"shop": "Oak"}' if server_trims else "".join(pieces), logprobs=tokens)
    result = vse.ask(photo, "Read it.", schema={"type": "object"}, method="max-prob", **server.options)
    assert (result.answer, result.uncertainty) == ('{"shop": "Oak"}', 0.5)


@pytest.mark.parametrize(
    "reply", ['Either {"a": 1} or {"a": 2}', '```json\n{"a": 1}\n```\n```json\n{"a": 2}\n```', 'So {"rows": [{"a": 1}']
)
def test_two_objects_that_differ_or_a_part_of_one_are_no_answer(reply):
    assert vse.score("Read it.", [reply] * 2, schema={"type": "object"}).samples_valid == 0

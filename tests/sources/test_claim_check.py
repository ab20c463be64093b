import itertools
import math
import string

import pytest

import vse
from tests.support.claims import CAPTION, sees
from tests.support.server import Response, completion, prompt_in


def doubts(result):
    return {each.text: each.uncertainty for each in result.claims}


def test_the_invented_thing_is_doubted_and_is_the_items_score(photo):
    result = vse.check(photo, "Describe it.", CAPTION, claims=True, model=sees())
    assert [text for text, doubt in doubts(result).items() if doubt] == [
        "There is a zebra.",
        "The zebra stands near the rug.",
    ]
    assert (result.method, result.uncertainty, result.fields) == ("claim-check", 1, None)
    assert result.claims[0].scores == {"claim-check": 0}


def test_an_absence_is_doubted_when_the_thing_is_seen(photo):
    assert doubts(vse.check(photo, "?", CAPTION, claims=True, model=sees("cat")))["There is no cat."] == 1


def test_a_drawn_answer_is_asked_for_at_length_and_checked_by_the_witnesses(photo, server):
    server.respond = lambda body: CAPTION
    result = vse.ask(photo, "Describe it.", claims=True, witness=[sees(), sees("zebra")], **server.options)
    ((prompt, limit),) = [(prompt_in(body), body["max_tokens"]) for body in server.bodies]
    assert (prompt, limit, result.answer) == ("Describe it.", 512, CAPTION)
    assert doubts(result)["There is a zebra."] == 0.5


def test_a_servers_token_probabilities_grade_the_doubt(photo, server):
    pieces = {'{"1': 1, '":': 1, ' "no': 0.8, '", "2": ': 1, '"Yes': 0.9, '"}': 1}
    logprobs = [{"token": text, "logprob": math.log(chance), "top_logprobs": []} for text, chance in pieces.items()]
    server.respond = lambda body: completion("".join(pieces), logprobs=logprobs)
    result = vse.check(photo, "?", "A dog and a cat.", claims=True, **server.options)
    # Odds of four to one against the cat, over a line of three to one.
    assert doubts(result) == pytest.approx({"There is a cat.": 4 / 7, "There is a dog.": 0.1}, abs=1e-5)
    assert len(server.bodies) == 1


@pytest.mark.parametrize("reply", ["1. No\n2. Yes", '```json\n{"2": true, "1": false}\n```', "**1:** no, **2:** YES."])
def test_verdicts_are_read_as_models_write_them(photo, reply):
    result = vse.check(photo, "?", "A dog and a cat.", claims=True, model=lambda *_: reply)
    assert doubts(result) == {"There is a cat.": 1, "There is a dog.": 0}


@pytest.mark.parametrize("reply", ["I cannot help with that.", "yes", '{"1": "no"}', "", Response(400, {})])
def test_a_missing_verdict_is_no_score(photo, server, reply):
    server.respond = lambda body: reply
    result = vse.check(photo, "?", "A dog and a cat.", claims=True, **server.options)
    assert (result.uncertainty, doubts(result)["There is a dog."]) == (None, None)
    assert "no verdict" in result.warnings[-1].message


def test_a_text_with_no_claim_has_no_score_and_costs_no_call(photo, server):
    result = vse.check(photo, "?", "What a peaceful atmosphere.", claims=True, **server.options)
    assert (result.uncertainty, result.claims, server.bodies) == (None, [], [])
    assert "no claim" in result.warnings[0].message


def test_a_long_text_takes_few_requests_and_a_longer_one_is_refused(photo, server):
    server.respond = lambda body: sees()(None, prompt_in(body))
    names = ["qu" + "".join(letters) + "x" for letters in itertools.product(string.ascii_lowercase, repeat=2)]
    text = " ".join(f"In this one there is a {name}." for name in names)
    result = vse.check(photo, "?", text, claims=True, **server.options)
    assert len(text) > 20_000
    assert (len(result.claims), result.uncertainty, len(server.bodies)) == (676, 0, 14)
    with pytest.raises(vse.InputError, match="10,001 claims and the limit is 10,000"):
        vse.check(photo, "?", "A dog. " * 10_001, claims=True, **server.options)


def test_methods_and_formats_that_do_not_fit_are_refused(photo):
    for options, words in [
        ({"claims": True, "method": "vse"}, "cannot score claims"),
        ({"method": "claim-check"}, "format claims"),
        ({"claims": True, "choices": "a,b"}, "one answer format"),
        ({"claims": "no"}, "True or False"),
    ]:
        with pytest.raises(vse.InputError, match=words):
            vse.ask(photo, "?", model=sees(), **options)


def test_the_terminal_marks_words_without_colour(cli, photo, server):
    server.respond = lambda body: sees()(None, prompt_in(body))
    shown = cli("check", photo, "Describe it.", CAPTION, "--claims", *server.flags).out
    assert "A [zebra?] [stands near the rug?]." in shown
    assert "A dog lies on a rug." in shown


def test_the_demo_catches_the_invented_bee_with_the_real_model(cli, download):
    download("HuggingFaceTB/SmolVLM-500M-Instruct")
    shown = cli("demo", "--method", "avg-entropy").out
    assert "An orange flower with many petals. A [bee?]" in shown

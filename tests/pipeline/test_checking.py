"""Answers from elsewhere, witnesses, and `auto`."""

import json

import pytest

import vse
from tests.support import tiny
from tests.support.fakes import write_table
from tests.support.server import MockServer, Response, completion, image_in, prompt_in
from vse.records.units import short_of_doubted

EXACT = {"distance": "exact"}
SCHEMA = {"type": "object", "properties": {"shop": {"type": "string"}, "total": {"type": "number"}}}


def always(text):
    return lambda image, prompt, temperature: text


@pytest.fixture
def witness():
    with MockServer() as running:
        running.respond = lambda body: "Cat."
        yield running


def test_a_hosted_checker_is_sampled_and_never_shown_the_answer(cli, server, photo):
    server.respond = lambda body: "Seven."
    (right,) = cli("check", photo, "How many?", "There are 7 bottles.", *server.flags, "--json").rows
    assert (right["answer"], right["method"], right["uncertainty"]) == ("There are 7 bottles.", "cross-check", 0)
    assert (right["answer_support"], right["warnings"], right["usage"]["requests"]) == (1, [], 5)
    assert not any("bottles" in prompt_in(body) for body in server.bodies)
    assert vse.check(photo, "How many?", 8, **server.options).uncertainty == 1


@pytest.mark.parametrize(
    ("answer", "options", "words"),
    [
        (" ", {}, "The answer is empty"),
        (None, {}, "The answer is empty"),
        ("bird", {"choices": ["cat", "dog"]}, "not one of the choices"),
        ('"ten"', {"schema": SCHEMA}, r"breaks the schema at \$"),
        ("x" * 200_001, {}, "over the limit"),
        ("cat", {"method": "avg-prob"}, "a given answer has no token probabilities"),
    ],
)
def test_what_cannot_be_checked_is_refused_before_any_call(server, photo, answer, options, words):
    with pytest.raises(vse.InputError, match=words):
        vse.check(photo, "What?", answer, **server.options, **options)
    assert server.bodies == []


@pytest.mark.parametrize("options", [{}, {"schema": SCHEMA}])
def test_a_json_answer_is_checked_by_field_with_or_without_a_schema(server, photo, options):
    server.respond = lambda body: '{"shop": "Hill Books", "total": 12.50}'
    result = vse.check(photo, "Read it.", {"shop": "hill books", "total": 72.5}, **server.options, **options)
    assert {name: field.verdict for name, field in result.fields.items()} == {"shop": "backed", "total": "doubted"}
    assert result.fields["total"].rivals[0].value == 12.5
    assert server.bodies[0]["response_format"]["json_schema"]["schema"]["properties"] == SCHEMA["properties"]


def test_a_local_checker_gives_a_choice_its_probability(photo, tmp_path):
    options = {"model": tiny.save(tiny.idefics3, tmp_path), "choices": ["a", "b"]}
    first, second = (vse.check(photo, "Which?", choice, **options) for choice in "ab")
    assert 0 < first.uncertainty < 1
    assert first.uncertainty == pytest.approx(first.probabilities["b"]) == pytest.approx(1 - second.uncertainty)


def test_a_local_checker_scores_each_field_by_its_own_tokens_whatever_the_layout(photo, tmp_path):
    schema = {"type": "object", "properties": {name: {"type": "boolean"} for name in "ab"}, "required": ["a", "b"]}
    assessor = vse.Assessor(tiny.save(tiny.idefics3, tmp_path), schema=schema, method="cross-check")
    plain, fenced = (
        assessor.check(photo, "Which?", text).fields
        for text in ('{"a": true, "b": false}', '```json\n{\n "a":true,\n "b":false\n}\n```')
    )
    assert plain == fenced
    # Half is the share of samples against the value. The rest is its probability, which a random model makes tiny.
    for field in plain.values():
        doubt = 1 - field.support / 2
        expected = doubt if field.verdict == "doubted" else short_of_doubted(doubt)
        assert field.uncertainty == pytest.approx(expected, abs=1e-3)


def test_one_assessor_asks_with_vse_plus_and_checks_with_cross_check(photo):
    assessor = vse.Assessor(always("cat"), **EXACT)
    assert (assessor.ask(photo, "What?").method, assessor.check(photo, "What?", "cat").method) == (
        "vse-plus",
        "cross-check",
    )
    only_checks = vse.Assessor(always("cat"), method="cross-check", **EXACT)
    assert only_checks.check(photo, "What?", "dog").uncertainty == 1
    with pytest.raises(vse.InputError, match="--witness MODEL"):
        only_checks.ask(photo, "What?")


def test_one_paid_call_and_a_witness_give_a_score(cli, server, witness, photo, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "paid")
    monkeypatch.setenv("VSE_WITNESS_API_KEY", "other")
    server.respond = lambda body: "dog"
    (result,) = cli("ask", photo, "What?", *server.flags, "--witness", f"big@{witness.url}", "--json").rows
    assert (result["method"], result["uncertainty"], len(server.bodies)) == ("cross-check", 1, 1)
    assert [notice["code"] for notice in result["warnings"]] == ["answer-not-majority"]
    assert (witness.keys, witness.bodies[0]["model"], image_in(witness.bodies[0]).size) == (
        {"Bearer other"},
        "big",
        (48, 32),
    )


def test_witnesses_count_equally_beside_the_models_own_doubt(server, photo):
    even = [{"token": text, "logprob": -0.693147} for text in ("cat", "dog")]
    server.respond = lambda body: completion("cat", logprobs=[even[0] | {"top_logprobs": even}])
    scores = vse.ask(photo, "What?", witness=[always("cat"), always("dog")], **server.options).scores
    expected = {"cross-check": 0.5, "own-doubt": 0.5, "witness": 0, "witness:role=witness-2": 1}
    assert scores == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "failure", [Response(500, {}), Response(401, {}), completion(""), completion(None, refusal="No.")]
)
def test_a_failed_witness_gives_a_null_score_and_a_warning_even_beside_a_sure_one(witness, photo, failure):
    witness.respond = lambda body: failure
    result = vse.ask(
        photo, "What?", model=always("cat"), witness=[always("cat"), f"w@{witness.url}"], retries=0, **EXACT
    )
    assert (result.answer, result.uncertainty) == ("cat", None)
    (warning,) = result.warnings
    assert (warning.code, "witness-2" in warning.message) == ("no-score", True)


def test_there_is_a_limit_on_witnesses(photo):
    with pytest.raises(vse.InputError, match="limit is 8 witnesses"):
        vse.ask(photo, "What?", witness=["any"] * 9)


def test_auto_says_which_method_it_picked(photo):
    assert vse.ask(photo, "What?", model=always("cat"), method="auto", **EXACT).method == "vse-plus"
    assert vse.score("What?", ["cat", "dog"], "cat", method="auto", **EXACT).method == "vse-plus"
    assert vse.ask(photo, "What?", model=always("cat"), witness=always("cat"), method="vse", **EXACT).method == "vse"


@pytest.mark.parametrize("others", [{"total": 2}, {}])
@pytest.mark.parametrize("witnessed", [False, True])
def test_auto_never_gives_0_to_a_field_that_no_sample_supports_and_vse_warns(photo, others, witnessed):
    def model(image, prompt, temperature):
        return json.dumps({"shop": "x", **(others if temperature else {"total": 1})})

    options = {"model": model, "schema": SCHEMA, **EXACT}
    witness = always(json.dumps({"shop": "x", **others})) if witnessed else None
    auto = vse.ask(photo, "Read it.", method="auto", witness=witness, **options)
    assert (auto.fields["total"].uncertainty, auto.fields["shop"].uncertainty) == (1, 0)
    paper = vse.ask(photo, "Read it.", method="vse", **options)
    (warning,) = (each.message for each in paper.warnings if each.code == "field-unsupported")
    assert (paper.fields["total"].uncertainty, "value of total" in warning) == (0, True)


def test_nor_to_a_choice(photo):
    result = vse.ask(
        photo, "What?", model=lambda _, __, heat: "dog" if heat else "cat", choices="cat,dog", method="auto"
    )
    assert result.uncertainty == 1


@pytest.mark.parametrize("written", ["https://me:secret@host/v1", "big@host:8000/v1?key=secret", "@http://secret/v1"])
def test_a_miswritten_address_is_neither_stored_nor_quoted(cli, written, tmp_path):
    printed = cli("run", write_table(tmp_path / "data", 1), "--out", tmp_path / "run", "--witness", written)
    assert printed.is_one_error("NAME@URL")
    assert ("secret" in printed.err, (tmp_path / "run").exists()) == (False, False)


def test_part_of_a_fields_value_is_only_half_backed(photo):
    checker = always('{"address": "12 Hill Road, Leeds"}')
    assert vse.check(photo, "Read it.", {"address": "Hill Road"}, model=checker, **EXACT).uncertainty == 0.5


def test_a_method_that_ignores_the_given_answer_says_so(photo):
    result = vse.check(photo, "What?", "dog", model=always("cat"), method="vse", **EXACT)
    assert (result.uncertainty, "The vse score does not see this" in result.warnings[0].message) == (0, True)

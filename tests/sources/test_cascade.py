"""Values worked by hand from the rules in docs/reference/methods.md, through a real HTTP server."""

import json
import math

import pytest

import vse
from tests.support import tiny
from tests.support.fakes import substance, write_table
from tests.support.server import MockServer, Response, by_content, completion, image_in
from vse.pipeline.plan import plan_from_options

CASCADE = {"cascade": True}


def sure_to(chance, text="cat"):
    """A reply of one token, with one rival that takes the rest."""
    rivals = [{"token": text, "logprob": math.log(chance)}, {"token": "?", "logprob": math.log(1 - chance)}]
    return completion(text, logprobs=[{**rivals[0], "top_logprobs": rivals}])


def own_doubt(chance):
    return 1 - chance**chance * (1 - chance) ** (1 - chance)


def torn(text="cat"):
    """One of three equally likely tokens, which is a doubt of 2/3."""
    rivals = [{"token": token, "logprob": -math.log(3)} for token in (text, "?", "!")]
    return completion(text, logprobs=[{**rivals[0], "top_logprobs": rivals}])


def with_no_witness(doubt):
    return doubt / 3 + 2 * (1 - 0.58 * (1 - doubt) ** 0.64) / 3


def is_clean(body):
    return len(image_in(body).getcolors(10_000)) == 1


@pytest.fixture
def witness():
    with MockServer() as running:
        running.respond = lambda body: "dog"
        running.option = {"witness": f"other@{running.url}"}
        yield running


def test_with_no_probabilities_three_views_that_agree_are_enough(server, photo):
    server.respond = lambda body: "Cat." if is_clean(body) else "cat"
    result = vse.ask(photo, "What?", **CASCADE, **server.options)
    assert (result.method, len(server.bodies), result.views_used) == ("cascade", 4, 3)
    assert result.uncertainty == pytest.approx(1 - 0.75 * 3.5 / 4 - 0.25 * 6.5 / 7)


def test_with_no_probabilities_disagreement_takes_five_views_of_one_sample_each(server, photo):
    replies = iter(["cat", "cat", "dog", "dog", "bird"])
    server.respond = lambda body: "cat" if is_clean(body) else next(replies)
    result = vse.ask(photo, "What?", **CASCADE, **server.options)
    assert (len(server.bodies), any("n" in body for body in server.bodies)) == (6, False)
    assert len({image_in(body).tobytes() for body in server.bodies}) == 6
    assert result.uncertainty == pytest.approx(1 - 0.75 * 2.5 / 6 - 0.25 * 4.5 / 21)


def test_views_that_fail_give_no_score(server, photo):
    server.respond = lambda body: "cat" if is_clean(body) else ""
    result = vse.ask(photo, "What?", **CASCADE, **server.options)
    assert (result.uncertainty, [each.code for each in result.warnings]) == (None, ["no-score"])


@pytest.mark.parametrize("chance", [0.9, 0.1])
def test_an_answer_that_is_clearly_likely_or_unlikely_costs_one_request(server, photo, chance):
    server.respond = lambda body: sure_to(chance)
    result = vse.ask(photo, "What?", **CASCADE, **server.options)
    assert (result.uncertainty, len(server.bodies), result.warnings) == (pytest.approx(1 - chance, abs=1e-5), 1, [])


def test_an_answer_in_doubt_gets_the_score_of_vse_plus(server, photo):
    server.respond = lambda body: sure_to(0.6, "cat" if is_clean(body) else "dog")
    result = vse.ask(photo, "What?", **CASCADE, methods="vse-plus", **server.options)
    assert result.uncertainty == result.scores["vse-plus"] == pytest.approx(1 - 0.6 / 3)


def test_the_witness_is_asked_only_in_doubt(server, witness, photo):
    server.respond = lambda body: sure_to(0.99)
    sure = vse.ask(photo, "What?", **CASCADE, **witness.option, **server.options)
    assert (witness.bodies, list(sure.scores)) == ([], ["cascade"])
    assert sure.uncertainty == pytest.approx(with_no_witness(own_doubt(0.99)))

    server.respond = lambda body: sure_to(0.8)
    fairly_sure = vse.ask(photo, "What?", **CASCADE, **witness.option, **server.options)
    assert with_no_witness(own_doubt(0.8)) > 0.5
    assert (witness.bodies, fairly_sure.verdict) == ([], "unchecked")

    server.respond = lambda body: torn()
    unsure = vse.ask(photo, "What?", **CASCADE, **witness.option, **server.options)
    assert (unsure.uncertainty, set(unsure.samples)) == (pytest.approx(2 / 3 / 3 + 2 / 3), {"dog"})
    assert len(server.bodies) == 3


def test_with_no_probabilities_the_witness_is_always_asked(server, witness, photo):
    server.respond = lambda body: "dog"
    assert vse.ask(photo, "What?", **CASCADE, **witness.option, **server.options).uncertainty == 0
    assert len(server.bodies) == 1


def test_a_witness_that_is_needed_and_fails_gives_no_score(server, witness, photo):
    server.respond, witness.respond = lambda body: torn(), lambda body: Response(400, {"error": "no"})
    assert vse.ask(photo, "What?", **CASCADE, **witness.option, **server.options).uncertainty is None


def test_each_field_gets_a_score(server, photo):
    schema = {"type": "object", "properties": {"shop": {"type": "string"}, "total": {"type": "number"}}}
    server.respond = lambda body: json.dumps({"shop": "Inn", "total": 1 if is_clean(body) else 2})
    fields = vse.ask(photo, "What?", schema=schema, **CASCADE, **server.options).fields
    assert fields["shop"].uncertainty == pytest.approx(1 - 0.75 * 5.5 / 6 - 0.25 * 20.5 / 21)
    assert fields["total"].uncertainty == pytest.approx(1 - 0.75 * 0.5 / 6 - 0.25 * 20.5 / 21)


def test_a_score_depends_on_its_item_alone_and_a_resumed_run_asks_nothing_again(server, tmp_path):
    server.respond = lambda body: sure_to({"cat": 0.9, "dog": 0.5, "bird": 0.4}[by_content(body)], by_content(body))
    table, options = write_table(tmp_path, 20), CASCADE | server.options
    whole = vse.run(table, tmp_path / "whole", **options)
    assert {item.result.views_used for item in whole} == {0, 2}
    for item in whole:
        assert vse.ask(item.images[0], item.question, **options).uncertainty == item.result.uncertainty
    server.bodies.clear()
    assert substance(vse.run(table, tmp_path / "whole", **options)) == substance(whole)
    assert server.bodies == []


def test_a_policy_fitted_to_the_cascade_brings_it_along(cli, server, tmp_path, photo):
    server.respond = lambda body: sure_to(0.99 if by_content(body) == "cat" else 0.1, by_content(body))
    assert cli("run", write_table(tmp_path, 120), "--out", tmp_path / "run", "--cascade", *server.flags).status == 0
    assert cli("calibrate", tmp_path / "run", "--max-error", 0.2, "--out", tmp_path / "policy.json").status == 0
    server.respond = lambda body: sure_to(0.99)
    result = vse.ask(photo, "What?", policy=tmp_path / "policy.json", **server.options)
    assert (result.method, result.abstain, result.usage.requests) == ("cascade", False, 1)


@pytest.mark.parametrize("options", [{}, {"choices": "cat,dog"}, {"witness": True}])
def test_on_local_models(tmp_path, photo, options):
    folder = tiny.save(tiny.idefics3, tmp_path)
    options = {"witness": folder} if "witness" in options else options
    result = vse.ask(photo, "What?", model=folder, distance="exact", instruction="", max_tokens=1, **CASCADE, **options)
    assert 0 <= result.uncertainty <= 1


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "writes"), [("STOP", False), ("it is a stop sign", True)])
def test_a_local_witness_only_scores_a_short_answer_as_it_was_spelled(server, tmp_path, answer, writes):
    server.respond = lambda body: torn(answer)
    options = {"witness": tiny.save(tiny.idefics3, tmp_path), "instruction": "", "max_tokens": 9}
    (item,) = vse.run(write_table(tmp_path, 1), tmp_path / "run", **CASCADE, **options, **server.options)
    assert bool(item.evidence["witness-in-doubt"].samples) == writes
    if not writes:
        spelled = item.evidence["spellings-in-doubt"].samples
        assert [sample.text for sample in spelled] == ["Stop.", "Stop", "stop.", "stop", "STOP"]
        chance = sum(math.exp(sum(sample.logprobs)) for sample in spelled)
        assert item.result.uncertainty == pytest.approx(2 / 3 / 3 + 2 * (1 - chance) / 3)
        assert "gives this answer a probability of 0%" in item.result.reasons[0].text


def test_it_goes_with_auto_alone_and_given_answers_get_the_full_method(cli, server, photo):
    assert cli("ask", photo, "What?", "--cascade", "--method", "vse", *server.flags).is_one_error("--adaptive")
    assert vse.check(photo, "What?", "cat", **CASCADE, **server.options).method == "cross-check"
    assert "cascade" not in [method.name for method in plan_from_options({"methods": "all"}).methods]

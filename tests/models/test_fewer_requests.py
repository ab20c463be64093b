"""Several samples in one request, and what a dry run expects."""

import pytest

import vse
from tests.support.fakes import write_table
from tests.support.server import Response, completion


def with_n(body):
    choices = [completion(f"cat {place}").body["choices"][0] for place in range(body.get("n", 1))]
    return Response(200, {"choices": choices, "usage": {"prompt_tokens": 7, "completion_tokens": 2 * len(choices)}})


def refusing_n(body):
    return Response(400, {"error": {"message": "Only one candidate is allowed."}}) if "n" in body else "cat"


def test_auto_draws_each_views_samples_in_one_request(server, photo):
    server.respond = with_n
    result = vse.ask(photo, "What?", method="auto", **server.options)
    assert sorted(body.get("n", 1) for body in server.bodies) == [1, 3, 3, 3]
    assert result.samples == ["cat 0", "cat 1", "cat 2"] * 3
    assert (result.usage.requests, result.usage.prompt_tokens, result.usage.completion_tokens) == (4, 28, 20)


@pytest.mark.parametrize("respond", [refusing_n, lambda body: "cat"])
def test_a_server_that_refuses_or_ignores_n_gives_every_sample_and_is_not_asked_so_again(server, photo, respond):
    server.respond = respond
    assessor = vse.Assessor(method="auto", **server.options)
    assert assessor.ask(photo, "What?").samples == ["cat"] * 9
    server.bodies.clear()
    assert assessor.ask(photo, "And now?").samples == ["cat"] * 9
    assert ["n" in body for body in server.bodies] == [False] * 10


def test_the_image_comes_first_so_that_questions_about_it_share_a_prefix(server, photo):
    for question in ("What?", "Where?"):
        vse.ask(photo, question, method="auto", **server.options)
    firsts = [body["messages"][0]["content"][0] for body in server.bodies]
    assert len({each["image_url"]["url"] for each in firsts}) == 3


def test_a_dry_run_expects_the_requests_that_are_then_sent(cli, server, tmp_path):
    server.respond = with_n
    command = ["run", write_table(tmp_path, 10), "--out", tmp_path / "run", "--method", "auto", *server.flags]
    (expected,) = cli(*command, "--dry-run", "--json").rows
    assert "Expect about 40 requests" in cli(*command, "--dry-run").out
    assert cli(*command).status == 0
    assert expected["requests"] == len(server.bodies) == 40
    assert expected["most_completion_tokens"] == sum(body["max_tokens"] * body.get("n", 1) for body in server.bodies)

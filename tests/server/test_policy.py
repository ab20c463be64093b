"""The server under `--policy`."""

import json

import openai
import pytest

from tests.server.service import is_ours
from tests.server.serving import error_of, picture, until, user
from tests.support.server import Response, completion


def test_answers_get_a_decision_and_given_samples_none(serve, policy):
    served = serve("--policy", policy)
    easy, hard = (served.chat(question, seed=3).uncertainty for question in ("Is it easy?", "Is it hard?"))
    assert (easy["abstain"], hard["abstain"]) == (False, True)
    assert easy["p_wrong"] < 0.5 < hard["p_wrong"]
    assert list(served.chat("Is it hard?", stream=True))[-1].uncertainty["abstain"] is True
    assert served.ask("Is it easy?").json()["p_wrong"] == easy["p_wrong"]
    assert served.metric("vse_results_total", outcome="abstained") == 2
    scored = served.http.post("/score", json={"question": "Is it easy?", "samples": ["cat", "cat"]}).json()
    assert (scored["uncertainty"], scored["p_wrong"], scored["abstain"]) == (0, None, None)


def test_samples_are_drawn_as_in_the_run_and_a_prompt_unlike_the_runs_gets_a_warning(serve, server, policy):
    served, closing = serve("--policy", policy), "\nAnswer the question using a single word or phrase."
    for question, warnings in (("Is it easy?", ["policy-other-prompt"]), (f"Is it easy?{closing}", [])):
        server.bodies.clear()
        result = served.chat(messages=[user(question, picture())], max_tokens=500).uncertainty
        assert ([notice["code"] for notice in result["warnings"]], result["abstain"]) == (warnings, False)
        assert list(map(is_ours, server.bodies)) == [False, True, True]
        for body in server.bodies[1:]:
            image, text = body["messages"][0]["content"]
            assert (image["type"], body["max_tokens"], text["text"]) == ("image_url", 32, f"Is it easy?{closing}")


@pytest.mark.parametrize("stream", [False, True])
def test_a_rejected_answer_is_withheld_from_all_that_a_client_reads(serve, policy, stream):
    body = {"messages": [user(picture(), "Is it hard?")], "logprobs": True, "stream": stream}
    reply = serve("--policy", policy).http.post("/v1/chat/completions", json=body)
    payloads = [json.loads(line[6:]) for line in reply.text.splitlines() if "{" in line] if stream else [reply.json()]
    assert payloads[0]["uncertainty"]["answer"].startswith("guess")
    without_result = json.dumps([payload | {"uncertainty": None} for payload in payloads])
    assert ("gues" in without_result, "too uncertain" in without_result) == (False, True)
    assert (payloads[0]["id"], reply.headers["X-VSE-Abstain"]) == ("chatcmpl-1", "true")


def unjudgeable(server):
    asked = user(picture(), "Is it easy?")
    return [
        ({"messages": [{"role": "system", "content": "Be terse."}, asked]}, "no system prompt"),
        ({"messages": [asked, {"role": "assistant", "content": "cat"}, user("Sure?")]}, "no earlier turns"),
        ({"messages": [asked], "tools": [{"type": "function", "function": {"name": "f"}}]}, "chose to call a tool"),
        ({"messages": [asked], "response_format": {"type": "json_object"}}, "--schema"),
        ({"messages": [asked], "n": 2}, "first of the 2 choices"),
        ({"messages": [user(picture(url=f"{server.url}/cat.png"), "Is it easy?")]}, "fetches none"),
    ]


def test_an_answer_about_an_image_that_the_policy_cannot_judge_is_refused(serve, server, policy):
    served = serve("--policy", policy)
    for fields, words in unjudgeable(server):
        reply = served.chat(**fields)
        (choice,) = reply.choices
        assert (choice.message.content, choice.message.tool_calls) == (None, None)
        assert ("cannot judge" in choice.message.refusal, reply.uncertainty["abstain"]) == (True, True)
        assert words in reply.uncertainty["reasons"][0]["text"]
        assert not any(part.choices[0].delta.content for part in served.chat(**fields, stream=True))
    assert not any(map(is_ours, server.bodies))


def test_a_failure_never_lets_an_answer_through_and_the_models_own_no_is_left_as_it_is(serve, server, policy):
    served = serve("--policy", policy, "--retries", 0)
    for reply in (
        completion("cat"),
        completion("cat", "length"),
        Response(200, {"text": "cat"}),
        Response(200, b"cat"),
    ):
        server.respond = lambda body, reply=reply: Response(500, {}) if is_ours(body) else reply
        message = served.chat("Is it easy?").choices[0].message
        assert (message.content, "withheld" in message.refusal) == (None, True)
    server.respond = lambda body: completion(None, refusal="No.")
    assert served.chat("Is it easy?").choices[0].message.refusal == "No."


def test_a_request_with_no_image_passes_and_the_flags_turn_refusing_off(serve, server, policy):
    plain = serve("--policy", policy).chat(messages=[user("Is it hard?")])
    assert (plain.choices[0].message.content[:5], plain.uncertainty["abstain"]) == ("guess", None)
    marking = serve("--policy", policy, "--no-refuse-abstentions")
    for fields in ({"question": "Is it hard?"}, unjudgeable(server)[0][0]):
        reply = marking.chat(**fields)
        assert (bool(reply.choices[0].message.content), reply.uncertainty["abstain"]) == (True, True)
    shadowing = serve("--policy", policy, "--shadow")
    assert shadowing.chat("Is it hard?").choices[0].message.content.startswith("guess")
    until(lambda: shadowing.metric("vse_results_total", outcome="abstained"))


def test_options_that_would_void_the_guarantee_stop_the_command(server, policy, cli):
    command = ["serve", *server.flags, "--policy", policy]
    assert cli(*command, "--views", 5).is_one_error("policy", "--views")
    assert cli(*command, "--sample-rate", 0.5).is_one_error("--sample-rate", "--no-refuse-abstentions")
    assert cli(*command, "--stream-early").is_one_error("--stream-early", "--no-refuse-abstentions")
    assert cli("serve", *server.flags, "--refuse-abstentions").is_one_error("needs a --policy")
    assert cli("serve", *server.flags, "--sample-rate", 10).is_one_error("from 0 to 1")


def test_a_local_model_is_not_asked_what_the_policy_cannot_judge(serve_local, server, policy, monkeypatch):
    monkeypatch.setattr("vse.policy.scope._check_kind", lambda *_: None)  # The policy is for the mock as a server.
    served = serve_local("--policy", policy)
    for fields, words in (*unjudgeable(server)[:2], unjudgeable(server)[3], ({"max_tokens": 5}, "--max-tokens")):
        with pytest.raises(openai.BadRequestError) as caught:
            served.chat(**fields)
        assert words in error_of(caught.value.response, 400)
    assert server.bodies == []
    assert [served.chat(f"Is it {kind}?").choices[0].message.content for kind in ("easy", "hard")] == ["cat", None]

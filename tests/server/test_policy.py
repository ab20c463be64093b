"""The server under `--policy`."""

import openai
import pytest

from tests.server.serving import error_of, picture, user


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


def test_the_model_is_asked_as_it_was_in_the_run(serve, server, policy):
    serve("--policy", policy).chat(messages=[user("Is it easy?", picture())])
    assert len(server.bodies) == 3
    for body in server.bodies:
        image, text = body["messages"][0]["content"]
        assert (image["type"], body["max_tokens"]) == ("image_url", 32)
        assert text["text"] == "Is it easy?\nAnswer the question using a single word or phrase."


def test_what_would_void_the_guarantee_is_refused(serve, server, policy, cli):
    served, asked = serve("--policy", policy), user(picture(), "Is it easy?")
    refused = [
        ({"messages": [{"role": "system", "content": "Be terse."}, asked]}, "no system prompt"),
        ({"messages": [asked, {"role": "assistant", "content": "cat"}, user("Sure?")]}, "no earlier turns"),
        ({"response_format": {"type": "json_object"}}, "--schema"),
        ({"max_tokens": 5}, "--max-tokens"),
    ]
    for fields, words in refused:
        with pytest.raises(openai.BadRequestError) as caught:
            served.chat(**fields)
        message = error_of(caught.value.response, 400)
        assert "policy" in message
        assert words in message
    assert server.bodies == []
    assert cli("serve", *server.flags, "--policy", policy, "--views", 5).is_one_error("policy", "--views")

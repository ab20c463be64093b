import math
import socket
import threading
import time

import numpy as np
import pytest
from PIL import Image

import vse
from tests.support.server import DROP, MockServer, Response, completion, image_in, prompt_in

SOON = {"retry-after-ms": "1"}


def ask(server, photo, /, **options):
    return vse.Assessor(**server.vse_options | options).ask(photo, "What is it?")


def codes(result):
    return [notice.code for notice in result.warnings]


def test_each_sample_has_its_own_image_and_seed(server, photo):
    result = ask(server, photo)
    assert sorted(body["temperature"] for body in server.bodies) == [0] + [1] * 10
    assert len({image_in(body).tobytes() for body in server.bodies}) == 11
    assert len({body["seed"] for body in server.bodies}) == 11
    assert result.usage.model_dump() == {"requests": 11, "prompt_tokens": 77, "completion_tokens": 22}


@pytest.mark.parametrize(
    ("kind", "size"),
    [("openai", (1024, 682)), ("gemini", (768, 512)), ("anthropic", (1313, 875)), ("vllm", (672, 448))],
)
def test_the_noise_arrives_whole_at_a_size_that_the_server_keeps(server, kind, size):
    ask(server, Image.new("RGB", (3000, 2000), "grey"), server=kind, views=2)
    noisy = next(image_in(body) for body in server.bodies if body["temperature"])
    assert noisy.size == size
    assert np.asarray(noisy).std() == pytest.approx(20, abs=0.2)


@pytest.mark.parametrize(
    ("pages", "sent", "not_sent"),
    [
        ({"/v1/models": {"data": [{"owned_by": "vllm"}]}}, {"top_k": -1, "top_p": 1, "repetition_penalty": 1}, []),
        ({"/v1/models": {"data": [{"owned_by": "sglang"}]}}, {"top_k": -1}, []),
        ({"/v1/models": {"data": [{"owned_by": "llamacpp"}]}}, {"top_k": 0, "min_p": 0, "top_p": 1}, []),
        ({"/api/version": {"version": "0.20.0"}}, {"max_tokens": 32, "top_p": 1}, ["top_k"]),
        ({}, {"max_tokens": 32}, ["top_k", "top_p"]),
    ],
)
def test_the_kind_of_server_is_detected_and_its_top_k_turned_off(server, photo, pages, sent, not_sent):
    server.pages = pages
    result = ask(server, photo, views=2)
    assert all(sent.items() <= body.items() and body.keys().isdisjoint(not_sent) for body in server.bodies)
    assert ("hidden-top-k" in codes(result)) == ("/api/version" in pages)


@pytest.mark.parametrize(
    ("kind", "refused"), [("openai", {"max_tokens", "top_k"}), ("gemini", {"seed", "top_k"}), ("anthropic", {"top_p"})]
)
def test_known_refusals_are_never_sent(server, photo, kind, refused):
    ask(server, photo, server=kind, views=2)
    assert all(refused.isdisjoint(body) for body in server.bodies)


def test_requests_overlap_up_to_the_limit(server, photo):
    together, lock, flying, peaks = threading.Barrier(3, timeout=30), threading.Lock(), [], []

    def respond(_):
        with lock:
            flying.append(1)
            peaks.append(len(flying))
        together.wait()
        flying.pop()
        return "cat"

    server.respond = respond
    assert ask(server, photo, views=8, concurrency=3, retries=0).samples_valid == 8
    assert max(peaks) == 3


def test_token_probabilities_are_used_where_given(server, photo):
    halves = [{"token": token, "logprob": math.log(0.5)} for token in ("cat", "dog")]
    tokens = [halves[0] | {"top_logprobs": [*halves, {"token": "x", "logprob": -9999}]}]
    server.respond = lambda _: completion("cat", logprobs=tokens)
    scores = ask(server, photo, method="avg-prob", methods="avg-entropy").scores
    assert scores == pytest.approx({"avg-prob": math.log(2), "avg-entropy": math.log(2)}, abs=1e-5)


@pytest.mark.parametrize("tokens", [None, [], [{"token": "c", "logprob": -0.1}, {"token": "at", "logprob": -9999.0}]])
def test_absent_or_placeholder_probabilities_give_no_score(server, photo, tokens):
    server.respond = lambda _: completion("cat", logprobs=tokens)
    result = ask(server, photo, methods="avg-prob", views=2)
    assert result.scores == {"vse": 0, "avg-prob": None}
    assert "not available" in result.warnings[0].message


def hang(_):
    time.sleep(1.5)
    return "too late"


FAULTS = {
    "429": lambda _: Response(429, {"error": {"message": "slow down"}}, SOON),
    "500": lambda _: Response(500, b"Internal Server Error", SOON),
    "dropped": lambda _: DROP,
    "hang": hang,
    "malformed": lambda _: Response(200, b'{"choices": [{"mess'),
    "html": lambda _: Response(200, b"<html>Sign in</html>", {"Content-Type": "text/html"}),
    "no choices": lambda _: Response(200, {"choices": []}),
    "error as 200": lambda _: Response(200, {"error": {"message": "overloaded"}}),
    "number": lambda _: completion(7),
    "refusal": lambda _: completion(None, refusal="I cannot help with that."),
    "filtered": lambda _: completion("ca", "content_filter"),
    "only reasoning": lambda _: completion(None, "length", reasoning="maybe a dog"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_no_fault_becomes_an_answer(server, photo, fault):
    options = {"retries": 0, "views": 2, "timeout": 1 if fault == "hang" else 60}
    server.respond = FAULTS[fault]
    with pytest.raises(vse.NoAnswerError, match="--max-tokens" if fault == "only reasoning" else "no answer"):
        ask(server, photo, **options)
    server.respond = lambda body: FAULTS[fault](body) if body["temperature"] else "cat"
    result = ask(server, photo, **options)
    assert (result.answer, result.uncertainty, result.samples) == ("cat", None, [])


def test_a_429_is_retried_after_the_wait_and_counted(server, photo):
    times = []

    def respond(_):
        times.append(time.monotonic())
        return Response(429, {}, {"Retry-After": "1"}) if len(times) == 1 else "cat"

    server.respond = respond
    assert ask(server, photo, method="avg-prob").usage.requests == 2
    assert times[1] - times[0] >= 1


def refusing(is_refused, body):
    return lambda sent: Response(400, body) if is_refused(sent) else "cat"


NO_TEMPERATURE = {"error": {"message": "Unsupported value: 'temperature' does not support 0", "param": "temperature"}}


def test_an_answer_that_could_not_be_greedy_says_so(server, photo):
    server.respond = refusing(lambda body: body.get("temperature", 1) != 1, NO_TEMPERATURE)
    result = ask(server, photo, concurrency=1)
    assert codes(result) == ["not-greedy"]
    assert "does not support 0" in result.warnings[0].message
    assert len(server.bodies) == 12
    with pytest.raises(vse.ModelError, match="--temperature 1"):
        ask(server, photo, temperature=0.5)


@pytest.mark.parametrize(
    ("field", "said", "body"),
    [
        ("seed", "Unknown name", [{"error": {"code": 400, "message": 'Unknown name "seed": Cannot find field.'}}]),
        ("top_p", "both", {"error": {"message": "`temperature` and `top_p` cannot both be specified."}}),
        ("logprobs", "not enabled", {"error": {"message": "Logprobs is not enabled for this model"}}),
    ],
)
def test_a_refused_field_is_left_out_from_then_on_and_reported(server, photo, field, said, body):
    server.respond = refusing(lambda sent: field in sent, body)
    result = ask(server, photo, server="vllm", concurrency=1)
    assert result.samples_valid == 10
    assert sum(field in sent for sent in server.bodies) == 1
    assert all("temperature" in sent for sent in server.bodies)
    (notice,) = result.warnings
    assert all(word in notice.message for word in (field, said, "--extra-body"))


def test_being_barred_from_token_probabilities_is_not_a_wrong_key(server, photo):
    barred = Response(403, {"error": {"message": "You are not allowed to request logprobs from this model"}})
    server.respond = lambda body: barred if "logprobs" in body else "cat"
    assert codes(ask(server, photo, server="openai")) == ["field-left-out"]


def test_the_other_length_field_is_tried(server, photo):
    server.respond = refusing(lambda sent: "max_tokens" in sent, {"error": {"message": "Unsupported: 'max_tokens'"}})
    assert ask(server, photo).samples_valid == 10
    assert server.bodies[-1]["max_completion_tokens"] == 32


def test_any_other_400_is_shown_and_not_repeated(server, photo):
    server.respond = lambda _: Response(400, {"error": {"message": "image exceeds 5 MB"}})
    with pytest.raises(vse.NoAnswerError, match=r"image exceeds 5 MB.*--max-side"):
        ask(server, photo, method="avg-prob")
    assert len(server.bodies) == 1


def test_extra_body_adds_and_removes_fields(server, photo, cli):
    cli("ask", photo, "What?", *server.vse_flags, "--extra-body", '{"seed": null, "reasoning_effort": "none"}')
    assert {("seed" in body, body["reasoning_effort"]) for body in server.bodies} == {(False, "none")}


@pytest.mark.parametrize(
    ("status", "error", "word"),
    [
        (401, {"message": "Incorrect API key provided: sk-secret-123"}, "OPENAI_API_KEY"),
        (400, {"message": "API key not valid: sk-secret-123"}, "OPENAI_API_KEY"),
        (404, {"message": "The model does not exist"}, "no such model"),
        (429, {"message": "Quota", "code": "insufficient_quota"}, "payment"),
    ],
)
def test_a_wrong_key_or_model_is_one_line_without_the_key(server, photo, cli, monkeypatch, status, error, word):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-123")
    server.respond = lambda _: Response(status, {"error": error}, SOON)
    printed = cli("ask", photo, "What?", *server.vse_flags)
    assert printed.is_one_error(word)
    assert "sk-secret-123" not in printed.err


def test_a_wrong_address_is_one_line_without_its_password(photo, cli):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}/v1"
        printed = cli("ask", photo, "What?", "--model", "m", "--base-url", f"http://me:hunter2@{address}")
    assert printed.is_one_error("Cannot reach", address)
    assert "hunter2" not in printed.err
    assert cli("ask", photo, "What?", "--model", "m", "--base-url", address).is_one_error("http://")


def test_a_helper_on_another_server_does_not_get_the_models_key(server, photo, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-the-model")
    with MockServer() as helper:
        helper.respond = lambda _: "Which animal is shown?"
        ask(server, photo, method="consistency", helper_base_url=helper.url, helper_model="small")
    assert server.keys == {"Bearer sk-for-the-model"}
    assert helper.keys.isdisjoint(server.keys)
    assert sum(prompt_in(body).startswith("Which animal is shown?\n") for body in server.bodies) == 5

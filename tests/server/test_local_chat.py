"""The real `openai` client against a server that has a model of its own."""

import base64
import itertools
import json
import threading
from importlib import resources

import numpy as np
import openai
import pytest
from pydantic import BaseModel

import vse
from tests.server.serving import PATIENCE, error_of, image_of, in_thread, picture, png, until, user
from tests.support.documents import INVOICE, pdf_of
from tests.support.server import Response, completion, prompt_in
from vse.records.results import Assessment


@pytest.fixture
def serve(serve_local):
    return serve_local


def test_a_completion_is_ordinary_and_holds_the_result(served, server):
    server.respond = lambda body: "cat" if body["temperature"] == 0 else "dog"
    reply = served.chat(user="someone", temperature=0, n=1, tools=[], stop=None)
    openai.types.chat.ChatCompletion.model_validate(reply.model_dump())
    assert (reply.model, reply.choices[0].message.content, reply.choices[0].finish_reason) == ("mock", "cat", "stop")
    result = Assessment.model_validate(reply.uncertainty)
    assert (result.samples, result.answer_support, result.views_used) == (["dog"] * 4, 0, 4)
    assert [notice.code for notice in result.warnings] == ["answer-not-majority"]
    assert (reply.usage.prompt_tokens, reply.usage.total_tokens) == (35, 45)
    assert [model.id for model in served.openai.models.list()] == ["mock"]


@pytest.mark.parametrize("include_usage", [False, True])
def test_a_stream_says_the_same_and_ends_with_the_result(served, include_usage):
    whole = served.chat()
    chunks = list(served.chat(stream=True, stream_options={"include_usage": include_usage}))
    choices = [choice for chunk in chunks for choice in chunk.choices]
    assert "".join(choice.delta.content or "" for choice in choices) == whole.choices[0].message.content
    assert choices[-1].finish_reason == "stop"
    assert chunks[-1].uncertainty["samples"] == whole.uncertainty["samples"]
    assert chunks[-1].usage == (whole.usage if include_usage else None)


def test_the_conversation_is_kept_and_every_image_is_perturbed(served, server):
    messages = [
        {"role": "developer", "content": "Be terse."},
        user("First:", picture(png((90, 90, 90)))),
        {"role": "assistant", "content": "Grey."},
        user("And this?", picture(png((160, 160, 160)))),
    ]
    served.chat(messages=messages)
    noise = []
    for body in server.bodies:
        system, first, answer, last = body["messages"]
        assert (system, answer) == ({"role": "system", "content": "Be terse."}, messages[2])
        assert [turn["content"][0]["text"] for turn in (first, last)] == ["First:", "And this?"]
        assert len(last["content"]) == 2
        noise.append([round(np.std(image_of(turn["content"][1]["image_url"]["url"]))) for turn in (first, last)])
    assert sorted(noise) == [[0, 0], *[[20, 20]] * 4]


@pytest.mark.parametrize(
    ("flags", "prompt", "limit"),
    [([], "Why?", 256), (["--instruction", "Be brief.", "--max-tokens", 9], "Why?\nBe brief.", 9)],
)
def test_only_the_operator_adds_to_a_prompt(serve, server, flags, prompt, limit):
    serve(*flags).chat("Why?")
    assert {(prompt_in(body), body["max_tokens"]) for body in server.bodies} == {(prompt, limit)}


def test_a_request_sets_its_own_limit_and_seed_and_no_other_requests(served, server):
    server.respond = lambda body: completion("a long", "length")
    assert served.chat(max_completion_tokens=2, seed=5).choices[0].finish_reason == "length"
    served.chat()
    assert [body["max_tokens"] for body in server.bodies] == [2] * 5 + [256] * 5
    assert len({body["messages"][0]["content"][0]["image_url"]["url"] for body in server.bodies}) == 1 + 4 + 4


def test_a_callers_temperature_leaves_the_samples_alone_and_says_so(served, server):
    warnings = served.chat(temperature=0.2, top_p=1).uncertainty["warnings"]
    assert (warnings[-1]["code"], warnings[-1]["message"].split(":")[0]) == ("field-ignored", "Ignored temperature")
    assert sorted(body["temperature"] for body in server.bodies) == [0, 1, 1, 1, 1]


class Receipt(BaseModel):
    shop: str
    total: int


def test_a_response_format_gives_json_with_a_result_for_each_field(served, server):
    totals = itertools.count()
    server.respond = lambda body: json.dumps({"shop": "Ada's", "total": next(totals)})
    messages = [user(picture(), "Read it.")]
    reply = served.openai.chat.completions.parse(model="any", messages=messages, response_format=Receipt)
    assert reply.choices[0].message.parsed.shop == "Ada's"
    assert {name: each["support"] for name, each in reply.uncertainty["fields"].items()} == {"shop": 1, "total": 0}
    assert {body["max_tokens"] for body in server.bodies} == {1024}
    assert served.chat(response_format={"type": "json_object"}).uncertainty["parsed"]["shop"] == "Ada's"
    assert served.chat(response_format={"type": "text"}).uncertainty["fields"] is None
    server.respond = lambda body: '{"shop": 1}'
    assert served.chat(**json_schema(Receipt.model_json_schema())).uncertainty["verdict"] != "backed"


def test_fields_of_newer_clients_and_a_file_in_bare_base64_are_taken(served):
    file = {"type": "file", "file": {"filename": "a.pdf", "file_data": base64.b64encode(pdf_of(INVOICE)).decode()}}
    newer = {"prompt_cache_options": {"ttl": "30m"}, "reasoning": {"effort": "low"}}
    result = served.chat(messages=[user(file, "What is it?")], extra_body=newer).uncertainty
    assert (result["samples_valid"], result["warnings"][-1]["message"].split(":")[0]) == (4, "Ignored reasoning")


def test_under_shadow_the_answer_comes_first_and_is_scored_afterwards(serve, server, tmp_path):
    sampling = threading.Event()
    server.respond = lambda body: "cat" if body["temperature"] == 0 else sampling.wait(PATIENCE) and "dog"
    served = serve("--method", "vse", "--views", 2, "--shadow", "--record", tmp_path / "run")
    reply = served.chat()
    assert (reply.choices[0].message.content, reply.uncertainty["verdict"]) == ("cat", "unchecked")
    sampling.set()
    until(lambda: served.metric("vse_recorded_total", outcome="kept"))
    (item,) = vse.load_run(tmp_path / "run")
    assert (item.result.answer, item.result.samples, len(server.bodies)) == ("cat", ["dog"] * 2, 3)


def test_a_request_that_is_not_sampled_costs_one_call(serve, server):
    assert "--sample-rate" in serve("--sample-rate", 0).chat().uncertainty["reasons"][0]["text"]
    assert len(server.bodies) == 1


def json_schema(schema):
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}}


def test_the_operators_schema_may_hold_a_pattern_and_any_may_name_a_field_so(serve, server):
    server.respond = lambda body: '{"pattern": "dots"}'
    own = {"type": "object", "properties": {"pattern": {"type": "string", "pattern": "^[a-z]+$"}}}
    served = serve("--method", "vse", "--views", 2, "--schema", json.dumps(own))
    for schema in (own, {"properties": {"pattern": {"type": "string"}}, "required": ["pattern"]}):
        assert served.chat(**json_schema(schema)).uncertainty["parsed"] == {"pattern": "dots"}


def test_what_cannot_be_done_is_refused_before_the_model_is_called(served, server, photo):
    asked = user(picture(), "What?")
    refused = [
        ({"n": 2}, "n: "),
        ({"tools": [{"type": "function", "function": {"name": "f"}}]}, "tools: "),
        ({"stop": ["."]}, "stop: "),
        ({"logprobs": True}, "logprobs: "),
        ({"base_url": server.url}, "base_url: "),
        ({"device": "cpu"}, "device: "),
        ({"max_tokens": 0}, "max_tokens: "),
        ({"messages": []}, "messages: "),
        ({"messages": [user("No image?")]}, "1 to 32 images, not 0"),
        ({"messages": [user(*[picture()] * 33, "What?")]}, "not 33"),
        ({"messages": [user(picture())]}, "question is empty"),
        ({"messages": [asked, {"role": "assistant", "content": "It"}]}, "last message"),
        ({"messages": [{"role": "critic", "content": "3"}, asked]}, "messages.0.role: "),
        ({"messages": [{"role": "assistant"}, asked]}, "messages.0.content: "),
        ({"tool_choice": {"type": "function", "function": {"name": "f"}}}, "tool_choice: "),
        ({"messages": [user({"type": "input_audio"}, "What?")]}, "messages.0.content.0.type: "),
        ({"messages": [user({"type": "image_url"}, "What?")]}, "messages.0.content.0.image_url: "),
        ({"messages": [user(picture(url=f"{server.url}/photo.png"), "What?")]}, "never read"),
        ({"messages": [user(picture(url=photo.as_uri()), "What?")]}, "never read"),
        ({"messages": [user(picture(url=str(photo)), "What?")]}, "never read"),
        ({"messages": [user(picture(url="data:image/png;base64,a"), "What?")]}, "not valid base64"),
        ({"messages": [user(picture(b"not an image"), "What?")]}, "damaged"),
        ({"messages": [user(picture(png()[:60]), "What?")]}, "Cannot read the image"),
        ({"messages": [user(*[picture(png(0, (6000, 6000), "1"))] * 2, "What?")]}, "pixels in all"),
        ({"messages": [user("x" * 150_000)] * 2 + [asked]}, "characters in all"),
        ({"response_format": {"type": "json_schema"}}, "response_format.json_schema: "),
        (json_schema(str(photo)), "response_format.json_schema.schema: "),
        (json_schema({"type": "thing"}), "Cannot use the schema"),
        (json_schema({"$ref": f"{server.url}/schema.json"}), "not read"),
        ({"schema": str(photo)}, "schema: "),
    ]
    for fields, words in refused:
        with pytest.raises(openai.BadRequestError) as caught:
            served.chat(extra_body=fields)
        assert words in error_of(caught.value.response, 400)
    assert server.bodies == []


def test_a_body_that_is_no_request_gets_one_line(served):
    broken_text = b'{"messages": [{"role": "user", "content": "\\ud800"}]}'
    for content in (b"", b"{", b"[]", b"\xff", b"[" * 100_000, broken_text, b'{"\\ud800": 1}'):
        response = served.http.post(
            "/v1/chat/completions", content=content, headers={"Content-Type": "application/json"}
        )
        assert error_of(response, 400)
    assert "application/json" in error_of(served.http.post("/v1/chat/completions", data={"a": "b"}), 400)
    assert "/docs" in error_of(served.http.post("/v1/embeddings", json={}), 404)


@pytest.mark.parametrize("stream", [False, True])
def test_a_failure_is_an_error_and_the_next_request_is_served(serve, server, stream):
    served = serve("--method", "vse", "--views", 2)
    replies = [(Response(500, {}), 502), (Response(401, {}), 502), (completion(None, refusal="No."), 422)]
    for reply, status in replies:
        server.respond = lambda body, reply=reply: reply
        with pytest.raises(openai.APIStatusError) as caught:
            served.chat(stream=stream)
        assert error_of(caught.value.response, status)
    server.respond = lambda body: "cat" if body["temperature"] == 0 else Response(500, {})
    result = served.chat().uncertainty
    assert (result["answer"], result["uncertainty"]) == ("cat", None)


@pytest.mark.real_model
def test_the_default_model_answers_plain_and_streamed(download, monkeypatch):
    download("HuggingFaceTB/SmolVLM-500M-Instruct")
    flower = resources.files("sklearn.datasets.images").joinpath("flower.jpg").read_bytes()
    asked = user(picture(flower), "What color is the flower? Answer in one word.")
    messages = [{"role": "system", "content": "You describe photographs."}, asked]
    with in_thread(monkeypatch, "--views", 2) as served:
        whole = served.chat(messages=messages, max_tokens=12)
        chunks = list(served.chat(messages=messages, max_tokens=12, stream=True))
    assert "orange" in whole.choices[0].message.content.lower()
    assert 0 <= whole.uncertainty["uncertainty"] <= 1
    assert whole.uncertainty["views_used"] == 2
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole.choices[0].message.content
    assert chunks[-1].uncertainty["samples"] == whole.uncertainty["samples"]

"""The real client packages against `vse serve`."""

import json

import httpx2
import instructor
import openai
import pydantic
import pytest
from langchain_openai import ChatOpenAI

from tests.server.service import is_ours, speaking
from tests.server.serving import error_of, picture, until, user
from tests.support.documents import INVOICE, pdf_of
from tests.support.server import DRIP, prompt_in
from vse.pipeline import scoring

MESSAGES = [user(picture(), "What is it?")]
IMAGE = {"type": "input_image", "image_url": picture()["image_url"]["url"]}


class Receipt(pydantic.BaseModel):
    shop: str


def as_input(question):
    return [{"role": "user", "content": [IMAGE, {"type": "input_text", "text": question}]}]


@pytest.fixture(params=["serve", "serve_local"])
def reading(request, server):
    """The answer is Oak, and the samples disagree with each other."""
    server.respond = speaking(
        lambda body: json.dumps({"shop": f"Elm {body['seed']}" if body.get("temperature") else "Oak"})
    )
    return request.getfixturevalue(request.param)("--method", "vse", "--views", 2)


def test_openai_reads_the_score_from_headers_parse_and_the_stream_helper(reading):
    chat, asked = reading.openai.chat.completions, {"model": "any", "messages": MESSAGES, "response_format": Receipt}
    raw = chat.with_raw_response.parse(**asked)
    assert (raw.headers["X-VSE-Uncertainty"], "X-VSE-Abstain" in raw.headers) == ("0.5", False)
    with chat.stream(**asked) as stream:
        replies = [raw.parse(), stream.get_final_completion()]
    assert [(each.choices[0].message.parsed.shop, each.uncertainty["uncertainty"]) for each in replies] == [
        ("Oak", 0.5)
    ] * 2


def test_langchain_reads_the_score_from_the_headers(reading):
    options = {"base_url": f"{reading.url}/v1", "api_key": "unused", "http_client": reading.http}
    model = ChatOpenAI(model="any", include_response_headers=True, **options)
    structured = model.with_structured_output(Receipt, method="function_calling", include_raw=True).invoke(MESSAGES)
    assert structured["parsed"] == Receipt(shop="Oak")
    for reply in (model.invoke(MESSAGES), next(iter(model.stream(MESSAGES))), structured["raw"]):
        assert reply.response_metadata["headers"]["x-vse-uncertainty"] == "0.5"


def test_instructor_gets_a_tool_call_with_a_score_for_each_field(reading):
    client = instructor.from_openai(reading.openai)
    receipt, completion = client.create_with_completion(model="any", messages=MESSAGES, response_model=Receipt)
    assert (receipt.shop, completion.choices[0].finish_reason) == ("Oak", "tool_calls")
    assert completion.uncertainty["fields"]["shop"]["uncertainty"] == 0.5


def test_a_forced_tool_can_be_streamed(reading):
    asked = {"model": "any", "messages": MESSAGES, "tools": [openai.pydantic_function_tool(Receipt)]}
    with reading.openai.chat.completions.stream(**asked, tool_choice="required") as stream:
        (call,) = stream.get_final_completion().choices[0].message.tool_calls
    assert call.function.parsed_arguments == Receipt(shop="Oak")


def test_earlier_tool_messages_reach_the_model(served, server):
    call = {"id": "c1", "type": "function", "function": {"name": "price", "arguments": '{"of": "tea"}'}}
    turns = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c1", "content": "2.50"}]
    served.chat(messages=[*MESSAGES, *turns, user("And now?")])
    _, called, answered = server.bodies[-1]["messages"]
    assert ("price" in called["content"], "tea" in called["content"]) == (True, True)
    assert answered == {"role": "user", "content": "The tool price returned:\n2.50\nAnd now?"}


def test_responses_whole_parsed_streamed_and_as_a_call(reading):
    responses, asked = reading.openai.responses, {"model": "any", "input": as_input("Read it.")}
    whole = responses.create(**asked, instructions="Be brief.")
    openai.types.responses.Response.model_validate(whole.to_dict())
    with responses.stream(**asked, text_format=Receipt) as stream:
        streamed = stream.get_final_response()
    parsed = responses.parse(**asked, text_format=Receipt)
    assert (json.loads(whole.output_text), streamed.output_parsed.shop, parsed.output_parsed.shop) == (
        {"shop": "Oak"},
        "Oak",
        "Oak",
    )
    assert [each.uncertainty["uncertainty"] for each in (whole, streamed, parsed)] == [0.5] * 3
    tool = {"type": "function", "name": "note", "parameters": Receipt.model_json_schema()}
    with responses.stream(**asked, tools=[tool], tool_choice={"type": "function", "name": "note"}) as stream:
        assert stream.get_final_response().output[0].arguments == '{"shop": "Oak"}'


def test_responses_refuses_what_a_local_model_cannot_do_and_fetches_nothing(serve_local, server):
    served = serve_local()
    by_address = [{"role": "user", "content": [IMAGE | {"image_url": f"{server.url}/a.png"}]}]
    for fields in ({"previous_response_id": "r"}, {"input": by_address}, {"input": "No image"}, {"seed": "x"}):
        assert error_of(served.http.post("/v1/responses", json={"input": as_input("What?"), **fields}), 400)
    assert (server.bodies, "/v1/a.png" in server.fetched) == ([], False)


def test_an_abstention_arrives_in_headers_and_as_a_refusal(serve, policy):
    client = serve("--policy", policy).openai
    for question, abstains in (("Is it easy?", False), ("Is it hard?", True)):
        raw = client.chat.completions.with_raw_response.create(model="any", messages=[user(picture(), question)])
        message = raw.parse().choices[0].message
        assert (raw.headers["X-VSE-Abstain"], float(raw.headers["X-VSE-P-Wrong"]) > 0.5) == (
            json.dumps(abstains),
            abstains,
        )
        assert (message.content is None, message.refusal is not None) == (abstains, abstains)
        with client.responses.stream(model="any", input=as_input(question)) as stream:
            assert stream.get_final_response().output_text == ("" if abstains else "cat")


def test_one_model_is_found_by_its_name_and_every_field_is_described(served):
    assert served.openai.models.retrieve("mock").id == "mock"
    assert "'mock'" in error_of(served.http.get("/v1/models/an/other"), 404)
    schemas = served.http.get("/openapi.json").json()["components"]["schemas"]
    fields = [
        (name, key, each) for name, schema in schemas.items() for key, each in schema.get("properties", {}).items()
    ]
    assert [(name, key) for name, key, each in fields if not each.get("description")] == []


def test_an_uploaded_pdf_gets_its_sources(serve, server):
    server.respond = lambda _: '{"total": 1481.4}'
    reply = serve("--ocr", "--schema", "{}").ask("Read it.", pdf_of([(40, 40, "Cover")], INVOICE)).json()
    assert reply["fields"]["total"]["source"]["page"] == 2


def test_a_hung_request_blocks_nobody_and_ends_when_its_client_goes(served, server):
    server.respond = lambda body: DRIP if prompt_in(body) == "hang" and is_ours(body) else "cat"
    with served.start_chat("hang"):
        until(lambda: len(server.bodies) == 5)
        assert served.chat().choices[0].message.content == "cat"
    until(lambda: len(server.hung_up) == 4)
    assert sum(prompt_in(body) == "hang" for body in server.bodies) == 5


def test_scoring_stops_when_its_client_goes(served, monkeypatch):
    fields, settle, gone = [], scoring.settle, lambda: served.metric("vse_requests_total", status="499") == 1
    monkeypatch.setattr(
        scoring, "settle", lambda *given, **more: (fields.append(1), until(gone), settle(*given, **more))[-1]
    )
    with pytest.raises(httpx2.ReadTimeout):
        served.http.post("/score", json={"question": "?", "samples": [dict.fromkeys("abcdef", 1)] * 2}, timeout=1)
    until(gone)
    assert served.http.post("/score", json={"question": "?", "samples": ["a", "b"]}).status_code == 200
    assert len(fields) <= 2 + 1


def test_a_body_of_very_many_values_is_refused_before_it_is_parsed(served):
    body = b'{"messages": [], "metadata": [' + b"[]," * 400_000 + b"[]]}"
    response = served.http.post("/v1/chat/completions", content=body, headers={"Content-Type": "application/json"})
    assert "JSON values" in error_of(response, 413)

"""The limits and errors of each service, played by a mock."""

import json

import jsonschema
import pytest
from PIL import Image, ImageDraw, ImageFont
from pydantic import BaseModel, ConfigDict, Field

import vse
from tests.support.fakes import write_table
from tests.support.server import Response, completion, image_in
from vse.models.hosted.response_format import response_format

SOON = {"retry-after-ms": "1"}
NO_PROVIDER = {"error": {"code": 404, "message": "No endpoints found that can handle the requested parameters."}}


def ask(server, photo, /, **options):
    return vse.Assessor(**server.options | {"method": "avg-prob"} | options).ask(photo, "What is it?")


def codes(result):
    return [notice.code for notice in result.warnings]


def refusal(message, status=400, /, **more):
    return Response(status, {"error": {"message": message, **more}}, SOON)


def through_openrouter(response):
    return refusal("Provider returned error", code=400, metadata={"raw": f"data: {json.dumps(response.body)}\n\n"})


def test_a_character_that_spans_tokens_costs_no_field_its_score(server, photo):
    pieces = {b'{"shop":"': -9, b"\xe9\xae": -0.5, b"\xa8": -0.5, b'"': -0.5, b',"total":': -9, b"12": -2, b"}": -2}
    tokens = [
        {"token": piece.decode("ascii", "backslashreplace"), "bytes": list(piece), "logprob": logprob}
        for piece, logprob in pieces.items()
    ]
    server.respond = lambda _: completion('{"shop":"鮨","total":12}', logprobs=tokens)
    result = ask(server, photo, schema={"type": "object"})
    scores = {unit.name: unit.scores["avg-prob"] for unit in result.units}
    assert scores["total"] == 2
    assert 0.5 <= scores["shop"] < 9


@pytest.fixture(scope="module")
def small_print():
    page = Image.new("RGB", (2480, 3508), "white")
    for top in range(100, 3400, 60):
        ImageDraw.Draw(page).text((100, top), "Total amount due 12.50 " * 8, "black", ImageFont.load_default(20))
    return page


@pytest.mark.parametrize(
    ("kind", "model", "max_side", "size"),
    [
        ("openai", "gpt-4o-mini", None, (768, 1086)),
        ("openai", "gpt-5-2025-08-07", None, (768, 1086)),
        ("openai", "gpt-4.1-mini", None, (1054, 1491)),
        ("openai", "gpt-5.5", None, (1447, 2048)),
        ("openai", "gpt-4o", 4096, (2480, 3508)),
        ("anthropic", "claude-sonnet-4-20250514", None, (901, 1275)),
        ("anthropic", "claude-opus-4-7", None, (1447, 2048)),
        ("anthropic", "claude-3-5-sonnet-latest", 4096, (2480, 3508)),
    ],
)
def test_a_pages_size_is_the_users_or_else_follows_the_model(server, small_print, kind, model, max_side, size):
    result = ask(server, small_print, server=kind, model=model, max_side=max_side, method="verbalized")
    assert image_in(server.bodies[0]).size == size
    assert max_side is None or "text-too-small" not in codes(result)


@pytest.mark.parametrize("wrap", [lambda response: response, through_openrouter])
@pytest.mark.parametrize(
    "said",
    [
        "Range of top_logprobs should be [0, 5]",
        "Requested sample logprobs of 20, which is greater than max allowed: 5",
        "Invalid value for 'top_logprobs': must be less than or equal to 5.",
    ],
)
def test_a_server_that_lists_few_alternatives_is_asked_for_so_many(server, photo, said, wrap):
    listed = [{"token": token, "logprob": -0.693147} for token in ("cat", "dog")]
    answer = completion("cat", logprobs=[listed[0] | {"top_logprobs": listed}])
    server.respond = lambda body: wrap(refusal(said)) if body["top_logprobs"] > 5 else answer
    assert ask(server, photo, method="avg-entropy").uncertainty == pytest.approx(0.693, abs=1e-3)
    assert [body["top_logprobs"] for body in server.bodies] == [20, 5]


@pytest.mark.parametrize(
    "response",
    [
        refusal("No.", 429, code="enforced_spend_limit_reached"),
        refusal("No.", 429, code="credit_balance_exhausted"),
        refusal("No.", 429, code="project_spend_limit_exceeded"),
        refusal("Your prepayment credits are depleted.", 429, status="RESOURCE_EXHAUSTED"),
        refusal("Budget limit exceeded", 403, metadata={"limit_source": "openrouter_guardrail_budget"}),
    ],
)
def test_a_spent_budget_stops_a_run_at_its_first_refusal(server, tmp_path, cli, response):
    server.respond = lambda _: response if len(server.bodies) > 1 else "cat"
    printed = cli("run", write_table(tmp_path, 20), "--out", tmp_path / "run", *server.vse_flags, "--concurrency", 1)
    assert (printed.status, "wants payment" in printed.err) == (1, True)
    assert len(server.bodies) < 5


def test_a_budget_for_requests_in_flight_is_waited_for(server, photo):
    busy = refusal("Insufficient credits for now", 402, metadata={"reason": "in_flight_budget_exhausted"})
    server.respond = lambda _: busy if len(server.bodies) < 3 else "cat"
    assert ask(server, photo).answer == "cat"


def with_usage(response, **usage):
    return Response(200, response.body | {"usage": usage})


@pytest.mark.parametrize(
    "cut_off",
    [
        completion("", "length", reasoning="Let me look"),
        completion(None, "length"),
        completion("<think>Let me look", "length"),
        with_usage(completion("ca", "length"), completion_tokens_details={"reasoning_tokens": 31}),
        with_usage(completion("ca", "length"), prompt_tokens=7, completion_tokens=1, total_tokens=39),
    ],
)
def test_a_model_that_reasons_gets_room_for_it(server, photo, cut_off):
    server.respond = lambda body: cut_off if body["max_tokens"] < 1000 else "cat"
    assessor = vse.Assessor(**server.vse_options)
    result = assessor.ask(photo, "What is it?")
    assert (result.answer, result.samples_valid, codes(result)) == ("cat", 10, ["reasoning"])
    server.bodies.clear()
    assessor.ask(photo, "And now?")
    assert len(server.bodies) == 11


def test_a_long_answer_or_the_users_own_limit_gets_no_more_room(server, photo):
    server.respond = lambda _: completion("A cat that", "length")
    ask(server, photo, instruction="")
    server.respond = lambda _: completion("", "length", reasoning="Let me look")
    with pytest.raises(vse.NoAnswerError):
        ask(server, photo, extra_body={"max_tokens": 40})
    assert [body["max_tokens"] for body in server.bodies] == [32, 40]


def test_an_empty_reply_of_a_server_gets_no_advice_on_precision(server, photo):
    server.respond = lambda _: ""
    with pytest.raises(vse.NoAnswerError, match="empty") as raised:
        ask(server, photo)
    assert "--dtype" not in str(raised.value)


class Seller(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str


class Invoice(BaseModel):
    model_config = ConfigDict(extra="forbid")
    seller: Seller = Field(description="Who wrote it")


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")
    parts: list["Part"]


def has_described_reference(part):
    inner = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return (isinstance(part, dict) and "$ref" in part and len(part) > 1) or any(map(has_described_reference, inner))


@pytest.mark.parametrize(
    ("schema", "answer", "is_strict"),
    [
        (Invoice, {"seller": {"name": "Acme"}}, True),
        (Part, {"parts": [{"parts": []}]}, True),
        ({"type": "array", "items": {"type": "string"}}, ["Acme"], False),
    ],
)
def test_a_schema_is_sent_in_a_form_that_openai_takes(server, photo, schema, answer, is_strict):
    def respond(body):
        sent = body["response_format"]["json_schema"]
        is_refused = sent["strict"] and (has_described_reference(sent) or sent["schema"].get("type") != "object")
        return refusal("Invalid schema for response_format 'answer'") if is_refused else json.dumps(answer)

    server.respond = respond
    ask(server, photo, schema=schema)
    (sent,) = (body["response_format"]["json_schema"] for body in server.bodies)
    assert sent["strict"] == is_strict
    jsonschema.validate(answer, sent["schema"])
    assert schema is not Invoice or sent["schema"]["properties"]["seller"]["description"] == "Who wrote it"


def test_a_described_reference_to_itself_is_sent_as_it_is_and_not_strict():
    node = {"type": "object", "required": ["next"], "additionalProperties": False}
    schema = {"$ref": "#/$defs/n", "$defs": {"n": node | {"properties": {"next": {"$ref": "#/$defs/n", "title": "x"}}}}}
    assert response_format(schema)["json_schema"] == {"name": "answer", "schema": schema, "strict": False}


def test_the_cause_behind_openrouters_error_is_shown(server, photo):
    server.respond = lambda _: through_openrouter(refusal("The image is too small"))
    with pytest.raises(vse.NoAnswerError, match="Provider returned error: The image is too small"):
        ask(server, photo)


@pytest.mark.parametrize(
    ("unknown", "requests", "is_required", "kept"),
    [
        (None, 3, True, {"logprobs", "seed", "response_format"}),
        ("logprobs", 4, True, {"seed", "response_format"}),
        ("temperature", 6, False, {"logprobs", "seed", "response_format"}),
    ],
)
def test_openrouter_is_held_to_providers_that_take_the_fields(server, photo, unknown, requests, is_required, kept):
    server.respond = lambda body: Response(404, NO_PROVIDER) if "provider" in body and unknown in body else '{"a": 1}'
    result = ask(server, photo, server="openrouter", schema={"type": "object"}, method="vse", views=2)
    last = server.bodies[-1]
    assert (len(server.bodies), last.keys() & {"logprobs", "seed", "response_format"}) == (requests, kept)
    assert (last.get("provider") == {"require_parameters": True}) == is_required
    assert ("field-left-out" in codes(result)) == (unknown is not None)


def test_geminis_refusal_of_token_scores_costs_one_request(server, photo):
    def respond(body):
        unknown = [name for name in ("logprobs", "top_logprobs") if name in body]
        lines = [f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.' for name in unknown]
        return Response(400, [refusal("\n".join(lines)).body]) if unknown else "cat"

    server.respond = respond
    assert ask(server, photo, server="gemini", method="vse").usage.requests == 12


def test_geminis_400_for_a_missing_key_names_the_variable(server, photo):
    server.respond = lambda _: Response(400, [refusal("Missing or invalid Authorization header.").body])
    with pytest.raises(vse.ModelError, match="OPENAI_API_KEY"):
        ask(server, photo, server="gemini")


def test_ollamas_warning_is_about_top_k_alone(server, photo):
    (warning,) = ask(server, photo, server="ollama", method="vse", views=2).warnings
    assert ("top_k 0" in warning.message, "penalty" in warning.message) == (True, False)

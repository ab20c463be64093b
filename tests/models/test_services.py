"""What real services send, as their documentation and their users' reports show it."""

import json
import time

import pytest
from pyarrow import parquet

import vse
from tests.support.fakes import write_table
from tests.support.server import DRIP, Response, completion, prompt_in

FLAGGED = {"code": 403, "message": "Forbidden", "metadata": {"reasons": ["violence"], "flagged_input": "..."}}
BEHIND_A_PROXY = {"code": "403", "message": "OpenrouterException - your input was flagged for violence"}


def ask(server, photo, **options):
    return vse.Assessor(**server.options | {"method": "avg-prob"} | options).ask(photo, "What is it?")


@pytest.mark.parametrize(("status", "error"), [(403, FLAGGED), (403, BEHIND_A_PROXY), (200, FLAGGED)])
def test_a_flagged_image_is_that_items_error(server, tmp_path, status, error):
    server.respond = lambda body: Response(status, {"error": error}) if "is 0" in prompt_in(body) else "cat"
    run = vse.run(write_table(tmp_path, 3), tmp_path / "run", views=2, **server.options)
    assert [item.error and "refused" in item.error for item in run] == [True, None, None]


def test_an_error_inside_a_200_is_retried_shown_or_fatal_as_its_code_says(server, photo):
    passing = {"choices": [{"message": {"content": "ca"}, "error": {"code": 502, "message": "Provider down"}}]}
    replies = iter([Response(200, passing, {"retry-after-ms": "1"}), "cat"])
    server.respond = lambda _: next(replies)
    assert ask(server, photo).answer == "cat"
    server.respond = lambda _: Response(200, {"error": {"code": 400, "message": "Image too large"}})
    with pytest.raises(vse.NoAnswerError, match="Image too large"):
        ask(server, photo)
    server.respond = lambda _: Response(200, {"error": {"code": 402, "message": "Add credits"}})
    with pytest.raises(vse.ModelError, match="payment"):
        ask(server, photo)
    assert len(server.bodies) == 4


@pytest.mark.parametrize(
    "error",
    [{"type": "insufficient_quota"}, {"details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]}],
)
def test_an_exhausted_quota_stops_at_once(server, photo, error):
    server.respond = lambda _: Response(429, {"error": {"message": "No.", **error}})
    with pytest.raises(vse.ModelError, match="payment"):
        ask(server, photo, method="vse", concurrency=1)
    assert len(server.bodies) == 1


def test_a_schema_that_the_server_cannot_compile_is_left_out_and_not_retried(server, photo):
    refusal = Response(500, {"error": {"message": "JSON schema conversion failed: Pattern must start with '^'"}})
    server.respond = lambda body: refusal if "response_format" in body else '{"code": "ab"}'
    result = ask(server, photo, schema={"properties": {"code": {"pattern": "[a-z]+"}}})
    assert (result.parsed, len(server.bodies)) == ({"code": "ab"}, 2)


@pytest.mark.parametrize(
    ("reason", "word"),
    [
        ("content_filter: PROHIBITED_CONTENT", "refused"),
        ("SAFETY", "refused"),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", "ended"),
    ],
)
def test_geminis_finish_reasons_are_no_answer(server, photo, reason, word):
    for reply in (completion("ca", reason), Response(200, {"choices": [{"finish_reason": reason}]})):
        server.respond = lambda _, reply=reply: reply
        with pytest.raises(vse.NoAnswerError, match=word):
            ask(server, photo)


def test_geminis_delay_in_the_body_is_waited_for(server, photo):
    times, details = [], [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1.2s"}]

    def respond(_):
        times.append(time.monotonic())
        return Response(429, [{"error": {"message": "Slow down", "details": details}}]) if len(times) == 1 else "cat"

    server.respond = respond
    ask(server, photo)
    assert times[1] - times[0] >= 1.2


@pytest.mark.parametrize(("model", "warns"), [("gemini-2.5-flash", False), ("google/gemini-3.6-flash", True)])
def test_a_model_that_ignores_the_temperature_gets_a_warning(server, photo, model, warns):
    assert ("not-greedy" in [each.code for each in ask(server, photo, model=model).warnings]) == warns


@pytest.mark.parametrize(
    ("owner", "sent"), [("library", {}), ("organization_owner", {"top_k": 0, "min_p": 0, "repeat_penalty": 1})]
)
def test_the_penalties_of_ollama_and_lm_studio_are_turned_off(server, photo, owner, sent):
    server.pages = {"/v1/models": {"data": [{"owned_by": owner}]}}
    ask(server, photo)
    assert (sent | {"presence_penalty": 0, "frequency_penalty": 0, "top_p": 1}).items() <= server.bodies[0].items()


def test_the_timeout_is_a_deadline(server, photo):
    server.respond = lambda _: DRIP
    with pytest.raises(vse.NoAnswerError, match="--timeout"):
        ask(server, photo, timeout=0.5, retries=0)


def test_half_an_emoji_and_an_absurd_count_harm_neither_the_run_nor_its_export(server, tmp_path, cli):
    absurd = Response(200, completion("cat \ud83d").body | {"usage": {"prompt_tokens": 10**30, "completion_tokens": 2}})
    server.respond = lambda body: (
        Response(400, {"error": {"message": "Bad \ud83d"}}) if "is 0" in prompt_in(body) else absurd
    )
    assert cli("run", write_table(tmp_path, 2), "--out", tmp_path / "run", "--views", 2, *server.flags).status == 3
    assert cli("export", tmp_path / "run", "--out", tmp_path / "rows.parquet").status == 0
    failed, answered = parquet.read_table(tmp_path / "rows.parquet").to_pylist()
    assert ("Bad ?" in failed["error"], answered["usage"]["prompt_tokens"]) == (True, 0)


def test_holding_to_choices_never_changes_an_answer_that_was_one(server, photo):
    server.respond = lambda body: '{"answer": "car"}' if "response_format" in body else " Train."
    assert ask(server, photo, choices="car,train", method="vse").probabilities == {"car": 0, "train": 1}


def test_a_reply_that_is_no_choice_is_asked_for_as_json_and_scored_by_the_choice_alone(server, photo):
    pieces = {"\n": -9, '{"answer":': -9, ' "car"': -0.5, "}": -9}
    held = completion("".join(pieces), logprobs=[{"token": text, "logprob": each} for text, each in pieces.items()])
    server.respond = lambda body: held if "response_format" in body else "A vehicle"
    result = ask(server, photo, choices="car,train")
    assert (result.answer, result.uncertainty) == ("car", 0.5)
    assert "JSON" in prompt_in(server.bodies[1])


def test_with_no_model_named_a_run_records_the_servers(server, tmp_path):
    table, options = write_table(tmp_path, 2), {"base_url": server.url, "views": 2, "distance": "exact"}
    server.pages = {"/v1/models": {"data": [{"id": "served.gguf", "owned_by": "llamacpp"}]}}
    vse.run(table, tmp_path / "new", **options)
    manifest = json.loads((tmp_path / "new" / "run.json").read_text())
    assert manifest["settings"]["model"] == manifest["models"]["vision"][0]["name"] == "served.gguf"

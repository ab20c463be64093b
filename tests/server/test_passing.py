"""In front of a hosted model, requests and replies pass as they were written."""

import base64
import io
import json
import threading

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.server.application import TOOLS, reply_to, requests
from tests.server.service import DONE, chunk, is_ours, speaking
from tests.server.serving import PATIENCE, SHADOW, Served, error_of, in_thread, picture, png, until, user
from tests.support import llama_cpp
from tests.support.documents import INVOICE, pdf_of
from tests.support.server import DRIP, DROP, MockServer, Response, Stream, completion, prompt_in
from vse.records.errors import InputError
from vse.records.results import Assessment
from vse.server.dialects import ChatCompletions, Responses
from vse.server.events import EventSplitter, events_in
from vse.server.screening import Screened

CHAT = "/v1/chat/completions"
AS_JSON = {"Content-Type": "application/json"}


def red(body):
    if "top_logprobs" in body and not body.get("logprobs"):
        return Response(400, {"error": {"message": "It needs logprobs", "param": "top_logprobs"}, "more": 1})
    return '{"colour": "red"}' if body.get("response_format") or body.get("tools") else "Red is what it is."


def reason_in(result):
    assert (result["verdict"], result["uncertainty"]) == ("unchecked", None)
    return result["reasons"][0]["text"]


@pytest.mark.parametrize("flags", [[], ["--stream-early"], SHADOW])
def test_an_application_gets_the_same_replies_with_and_without_the_server(serve, server, flags):
    server.respond, server.received = speaking(red), []
    direct, served, verdicts = Served(server.url.removesuffix("/v1")), serve(*flags), {}
    for name, request in requests("mock").items():
        server.received.clear()
        expected, _ = reply_to(direct.openai, request)
        got, result = reply_to(served.openai, request)
        assert got == expected, name
        first, second = (each.content for each in server.received if not is_ours(json.loads(each.content)))
        assert first == second, name
        verdicts[name] = result and Assessment.model_validate(result).verdict
    unchecked = dict.fromkeys(["text alone", "an image alone", "free tools", "streaming text"], "unchecked")
    expected = dict.fromkeys(verdicts, "backed") | unchecked | {"an error": None}
    assert verdicts == (dict.fromkeys(verdicts) if "--shadow" in flags else expected)


class Roughly(float):
    def __eq__(self, other):
        return abs(self - other) < 0.01


@pytest.mark.real_model
@pytest.mark.skipif(not (llama_cpp.HOME / "ready").exists(), reason="run .ci/llama-cpp first")
def test_an_application_gets_the_same_replies_from_llama_cpp(monkeypatch):
    def in_substance(value):
        """Without what differs from one reply to the next. A cached prompt changes the last digits of a probability."""
        if isinstance(value, dict):
            varying = {"id", "created", "timings", "prompt_tokens_details"}
            return {key: in_substance(value[key]) for key in value.keys() - varying}
        if isinstance(value, list):
            return list(map(in_substance, value))
        return Roughly(value) if isinstance(value, float) else value

    # It takes a slot for each of `n` choices.
    monkeypatch.setattr(llama_cpp, "SPEED_FLAGS", [*llama_cpp.SPEED_FLAGS, "--parallel", "2"])
    with llama_cpp.llama_server() as url:
        flags = ["--base-url", url, "--method", "se", "--views", 2, "--distance", "exact", "--concurrency", 1]
        with in_thread(monkeypatch, *flags) as served:
            direct, scored = Served(url.removesuffix("/v1")), set()
            assert served.openai.models.list().data[0].id == direct.openai.models.list().data[0].id
            for name, request in requests(llama_cpp.MODEL).items():
                got, result = reply_to(served.openai, request)
                assert in_substance(got) == in_substance(reply_to(direct.openai, request)[0]), name
                assert ("status" in got[0]) == (name == "an error"), got
                scored |= {name} if result and result["uncertainty"] is not None else set()
    assert scored >= {"an image and a question", "several turns", "n", "logprobs", "streaming", "JSON"}


def test_the_reply_that_the_user_gets_is_the_answer_under_test(serve, server):
    server.respond = speaking(lambda body: "dog" if body.get("temperature") == 1.7 else "cat")
    served = serve()
    for stream in (False, True):
        body = {"messages": [user(picture(), "What?")], "temperature": 1.7, "stream": stream}
        reply = served.http.post(CHAT, json=body)
        assert (reply.headers["X-VSE-Verdict"], reply.headers["X-Request-Id"]) == ("doubted", "req-1")
    reply = served.chat(temperature=1.7)
    assert (reply.uncertainty["answer"], reply.uncertainty["samples"]) == ("dog", ["cat"] * 9)
    assert (reply.usage.total_tokens, reply.uncertainty["usage"]["requests"]) == (9, 9)


def test_a_long_reply_is_not_cut_and_its_samples_get_room(served, server):
    server.respond = speaking(lambda body: "word " * 900 if body.get("max_tokens", 999) >= 900 else "word")
    assert len(served.chat().choices[0].message.content) == 4500
    assert served.chat(max_tokens=-1).uncertainty["answer_support"] == 1
    assert served.chat(max_completion_tokens=128_000).uncertainty["answer_support"] == 1


def test_an_image_alone_is_about_the_system_prompt_and_json_in_a_text_reply_is_scored_by_field(served, server):
    server.respond = speaking(lambda body: '```json\n{"legs": 4}\n```')
    reply = served.chat(messages=[{"role": "system", "content": "Count the legs."}, user(picture())])
    assert (reply.choices[0].message.content[:3], reply.uncertainty["fields"]["legs"]["support"]) == ("```", 1)
    assert server.bodies[-1]["messages"][0] == {"role": "system", "content": "Count the legs."}


def test_an_answer_gets_the_token_probabilities_that_it_would_have_in_a_run(serve, server):
    tokens = [{"token": "cat", "logprob": -0.5, "top_logprobs": [{"token": "cat", "logprob": -0.5}]}]
    server.respond = lambda body: completion("cat", logprobs=tokens) if is_ours(body) else "cat"
    for flags, calls in ((["--instruction", ""], 9), (["--method", "avg-prob"], 1)):
        served = serve(*flags)
        result = served.chat().uncertainty
        assert result["uncertainty"] == served.ask().json()["uncertainty"] > 0
        assert result["usage"]["requests"] == calls


def test_fields_of_newer_clients_and_a_file_in_bare_base64_are_passed_on_and_scored(served, server):
    file = {"type": "file", "file": {"filename": "a.pdf", "file_data": base64.b64encode(pdf_of(INVOICE)).decode()}}
    newer = {"prompt_cache_options": {"ttl": "30m"}, "reasoning": {"effort": "low"}}
    assert served.chat(messages=[user(file, "What is it?")], extra_body=newer).uncertainty["samples_valid"] == 4
    assert server.bodies[0] == {"model": "any", "messages": [user(file, "What is it?")], **newer}


def test_what_cannot_be_scored_passes_with_the_reason(served, server):
    server.respond, asked = speaking(lambda body: "cat"), user(picture(), "What?")
    table = {"type": "file", "file": {"filename": "a.csv", "file_data": "data:text/csv;base64,YSxi"}}
    sound = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}
    with MockServer() as pictures:
        cases = [
            ({"messages": [user("x" * 300_000)]}, "no image"),
            ({"messages": [{"role": "assistant", "tool_calls": [{"arguments": {"file": "a.txt"}}]}]}, "no image"),
            ({"messages": [user(picture(url=f"{pictures.url}/cat.png"), "What?")]}, "fetches none"),
            ({"messages": [user({"type": "file", "file": {"file_id": "file-1"}}, "What?")]}, "fetches none"),
            ({"messages": [user(table, "What?")]}, "neither an image nor a PDF"),
            ({"messages": [user(picture(), sound, "What?")]}, "neither an image nor a PDF"),
            ({"messages": [user(picture(), {"type": "novel"}, "What?")]}, "cannot put again (messages.0.content"),
            ({"messages": [asked, {"role": "assistant", "content": "It is a"}]}, "last message"),
            ({"messages": [asked], "tools": TOOLS}, "chose to call a tool"),
            ({"response_format": {"type": "json_object"}}, "not usable JSON"),
            (
                {"response_format": {"type": "json_schema", "json_schema": {"schema": {"$ref": pictures.url}}}},
                "not read",
            ),
        ]
        for fields, words in cases:
            raw = served.openai.chat.completions.with_raw_response.create(
                **{"model": "any", "messages": [asked], **fields}
            )
            assert (raw.headers["X-VSE-Verdict"], raw.parse().id) == ("unchecked", "chatcmpl-1")
            assert words in reason_in(raw.parse().uncertainty)
        assert pictures.fetched == []
    assert len(server.bodies) == len(cases)
    stored = served.openai.responses.create(
        model="any",
        input=[{"role": "user", "content": [{"type": "input_image", "image_url": picture()["image_url"]["url"]}]}],
        previous_response_id="resp_0",
    )
    assert (stored.output_text, "stored by" in reason_in(stored.uncertainty)) == ("cat", True)


def test_a_failure_in_scoring_leaves_the_reply_whole(serve, server, monkeypatch):
    served = serve("--retries", 0)
    for status, words in ((500, "valid"), (401, "OPENAI_API_KEY")):
        server.respond = lambda body, status=status: Response(status, {}) if is_ours(body) else "cat"
        reply = served.chat()
        assert (reply.choices[0].message.content, words in reason_in(reply.uncertainty)) == ("cat", True)
    monkeypatch.setattr("vse.pipeline.driver.Driver.process", lambda *_: 1 / 0)
    assert "log" in reason_in(served.chat().uncertainty)


def jpeg():
    Image.effect_noise((64, 64), 50).save(buffer := io.BytesIO(), "JPEG")
    return buffer.getvalue()


@pytest.mark.parametrize("flags", [[], SHADOW])
def test_a_path_a_broken_image_and_too_much_never_reach_the_model(serve, server, photo, flags):
    served, asked = serve(*flags), user(picture(), "What?")
    refused = [
        ([user(picture(url=photo.as_uri()), "What?")], "messages.0.content.0.image_url.url: addresses and files"),
        ([user(picture(url=str(photo)), "What?")], "never read"),
        ([user({"type": "image_url", "image_url": photo.as_uri().upper()})], "never read"),
        ([user({"type": "video_url", "video_url": {"url": photo.as_uri()}})], "never read"),
        ([user({"type": "image", "path": str(photo)})], "never read"),
        ([user({"type": "file", "file": {"file_data": str(photo)}})], "never read"),
        ([user(picture(url=f"{server.url}/a.png"), picture(url=str(photo)))], "never read"),
        ([user(picture(url="data:image/png;base64,a"), "What?")], "not valid base64"),
        ([user(picture(b"not an image"), "What?")], "damaged"),
        ([user(picture(png()[:60]), "What?")], "Cannot read the image"),
        ([user(picture(jpeg()[:-300]), "What?")], "Cannot read the image"),
        ([user(*[picture()] * 33, "What?")], "not 33"),
        ([user(*[picture(png(0, (6000, 6000), "1"))] * 2, "What?")], "pixels in all"),
        ([user("x" * 150_000)] * 2 + [asked], "characters in all"),
        ([user(picture(), "x" * 20_001)], "limit is 20,000"),
        ([user("x")] * 256 + [asked], "not 257"),
    ]
    for messages, words in refused:
        assert words in error_of(served.http.post(CHAT, json={"messages": messages}), 400)
    by_path = [{"role": "user", "content": [{"type": "input_image", "image_url": photo.as_uri()}]}]
    for path in ("/v1/responses", "/v1/embeddings"):
        assert "never read" in error_of(served.http.post(path, json={"input": by_path}), 400)
    for content in (b"", b"{", b"[]", b"\xff", b"[" * 100_000):
        assert "JSON object" in error_of(served.http.post(CHAT, content=content, headers=AS_JSON), 400)
    assert server.bodies == []
    assert served.chat(messages=[user(picture(jpeg()), "What?")]).choices


@pytest.mark.parametrize("flags", [[], SHADOW])
def test_the_models_errors_come_back_as_written_and_are_not_retried(serve, server, flags):
    served = serve(*flags)
    for status, body in ((429, b'{"error": {"message": "Slow down"}}'), (503, b"<h1>Down</h1>"), (307, b"")):
        server.respond = lambda _, said=(status, body): Response(*said, {"Retry-After": "7"})
        reply = served.http.post(CHAT, json={"messages": [user(picture(), "What?")], "stream": True})
        assert (reply.status_code, reply.content, reply.headers["Retry-After"]) == (status, body, "7")
    assert len(server.bodies) == 3


def test_a_model_that_drops_the_line_or_stays_silent_is_an_error(serve, server, release):
    served = serve("--timeout", 0.2)
    assert "silent for 0.2 s" in error_of(served.http.post(CHAT, json={"messages": [user("Hi")]}), 502)
    server.respond = lambda body: Stream([chunk({"content": "A"})], {"Content-Length": 999})
    with pytest.raises(openai.APIError, match="connection"):
        list(served.chat(messages=[user("Hi")], stream=True))
    server.respond = lambda body: DROP
    assert "failed" in error_of(served.http.post(CHAT, json={"messages": [user("Hi")]}), 502)


def test_the_models_work_stops_when_the_client_goes(served, server):
    server.respond = lambda body: DRIP
    with served.start_chat("What?"):
        until(lambda: server.bodies)
    until(lambda: server.hung_up and served.metric("vse_requests_total", status="499") == 1)
    assert served.metric("vse_requests_waiting") == 0


@pytest.mark.parametrize(("flags", "parts"), [(["--stream-early"], [picture()]), (["--shadow"], [picture()]), ([], [])])
def test_a_stream_starts_before_the_model_has_finished(serve, server, flags, parts):
    has_arrived, late = threading.Event(), []

    def events():
        yield chunk({"role": "assistant", "content": "c"})
        late.append(has_arrived.wait(PATIENCE))
        yield from (chunk({"content": "at"}), chunk({}, "stop"), DONE)

    server.respond = lambda body: "cat" if is_ours(body) else Stream(events())
    stream = serve(*flags).chat(messages=[user(*parts, "What?")], stream=True)
    assert (next(stream).choices[0].delta.content, late) == ("c", [])
    has_arrived.set()
    verdict = list(stream)[-1].to_dict().get("uncertainty", {}).get("verdict")
    assert verdict == {"--stream-early": "backed", "--shadow": None, "": "unchecked"}["".join(flags)]


def test_requests_that_are_not_scored_take_no_place_in_the_queue(serve, server, release):
    served, held = serve("--max-queue", 1), server.respond
    server.respond = lambda body: "Hello" if prompt_in(body) == "Hi" else held(body)
    with served.start_chat("What?"):
        until(lambda: server.bodies)
        assert served.chat(messages=[user("Hi")]).choices[0].message.content == "Hello"
        assert "full" in error_of(served.http.post(CHAT, json={"messages": [user(picture(), "And?")]}), 429)


def test_the_memory_of_passing_requests_is_bounded(serve, server, release, monkeypatch):
    monkeypatch.setattr("vse.server.gate.MAX_PASSING_MIB", 1)
    served, large = serve("--max-body", 1), {"messages": [user("x" * 700_000)]}
    first = threading.Thread(target=served.http.post, args=(CHAT,), kwargs={"json": large})
    first.start()
    until(lambda: server.bodies)
    assert "1 MiB of requests" in error_of(served.http.post(CHAT, json=large), 429)
    release.set()
    first.join()
    assert served.http.post(CHAT, json=large).status_code == 200


@pytest.mark.parametrize(
    ("environment", "sent_on"),
    [({}, "Bearer callers"), ({"OPENAI_API_KEY": "models"}, "Bearer models"), ({"VSE_API_KEY": "callers"}, None)],
)
def test_which_key_the_model_gets(serve, server, monkeypatch, environment, sent_on):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    server.received = []
    server.respond = lambda body: Response(401, {"error": "models is wrong"}, {"Set-Cookie": "session=1"})
    served, headers = serve(), {"Authorization": "Bearer callers", "OpenAI-Beta": "new", "Cookie": "a=b"}
    for _ in range(2):
        reply = served.http.post(f"{CHAT}?api-version=1", json={"messages": []}, headers=headers)
    got = server.received[-1]
    assert (got.headers["Authorization"], got.headers["OpenAI-Beta"], got.headers["Cookie"]) == (sent_on, "new", None)
    assert got.path == f"{CHAT}?api-version=1"
    assert ("models" in reply.text) == ("OPENAI_API_KEY" not in environment)


def test_any_stands_for_the_servers_model_and_another_models_reply_says_so(served, server):
    def respond(body):
        if body["model"] not in ("mock", "mini"):
            return Response(404, {"error": {"message": "No such model"}})
        return Response(200, completion("cat").body | {"model": body["model"]})

    server.respond = respond
    assert (served.chat(model="any").model, served.chat(model="any").uncertainty["warnings"]) == ("mock", [])
    assert [notice["code"] for notice in served.chat(model="mini").uncertainty["warnings"]] == ["other-model"]
    with pytest.raises(openai.NotFoundError):
        served.chat(model="misspelt")


def test_embeddings_and_the_list_of_models_pass_and_files_do_not(served, server):
    server.respond = lambda body: Response(200, {"data": [{"embedding": [0.5], "index": 0}]})
    server.pages["/v1/models"] = {"object": "list", "data": [{"id": "mock"}, {"id": "org/embedder"}]}
    assert served.openai.embeddings.create(model="org/embedder", input="cat").data[0].embedding == [0.5]
    assert [model.id for model in served.openai.models.list()] == ["mock", "org/embedder"]
    assert served.openai.models.retrieve("org/embedder").id == "org/embedder"
    assert "/docs" in error_of(served.http.get("/v1/files"), 404)


@given(st.lists(st.sampled_from([b"data: 1", b": ping", b"\n", b"\r\n", b"\n\n", b"\r\n\r\n"])), st.integers(1, 5))
def test_a_stream_splits_into_the_same_events_however_it_arrives(parts, size):
    content, splitter = b"".join(parts), EventSplitter()
    events = [event for at in range(0, len(content), size) for event in splitter.feed(content[at : at + size])]
    assert [*events, *splitter.rest()] == events_in(content)
    assert b"".join(event.raw for event in events_in(content)) == content


KEYS = (
    "messages input content type image_url url file file_data choices message delta index output response usage error"
)
ANY_JSON = st.recursive(
    st.none() | st.integers(-1, 2) | st.sampled_from([*KEYS.split(), "\ud800", "response.completed"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
)


@given(st.dictionaries(st.sampled_from(KEYS.split()), ANY_JSON, min_size=2))
def test_no_shape_of_request_or_reply_breaks_the_reading(body):
    content = json.dumps(body).encode()
    try:
        (screened := Screened(content)).check()
    except InputError:
        pass
    else:
        assert screened.obstacle is not None  # None of these holds an image.
    for dialect in (ChatCompletions(), Responses()):
        for reply in (dialect.read(content, is_stream=False), dialect.read(b"data: " + content, is_stream=True)):
            assert reply.has_content or not (reply.text or reply.calls)
            assert reply.as_sample(reply.text).model_dump_json()

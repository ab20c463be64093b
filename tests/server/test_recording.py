"""`--record`: traffic becomes a run, and the run a policy for that traffic."""

import itertools
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vse
from tests.server.application import COLOUR
from tests.server.service import is_ours, speaking
from tests.server.serving import in_process, in_thread, picture, png, until, user
from tests.support.documents import INVOICE, pdf_of
from tests.support.fakes import write_rows, write_table
from tests.support.server import Response
from vse.records.errors import VseError
from vse.runs.chat_context import ChatContext

SYSTEM = {"role": "system", "content": "You name animals."}
AS_COLOUR = {"response_format": {"type": "json_schema", "json_schema": {"name": "c", "schema": COLOUR}}}


@pytest.fixture
def run(tmp_path):
    return tmp_path / "traffic"


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_a_scored_request_is_an_item_that_other_commands_read_while_the_server_runs(serve, server, run, cli):
    server.respond = speaking(lambda body: "dog" if is_ours(body) else "cat")
    served = serve("--record", run)
    assert len(vse.load_run(run)) == 0
    turns = [SYSTEM, user(picture(), "Look."), {"role": "assistant", "content": "Yes."}, user("What is it?")]
    result = served.chat(messages=turns).uncertainty
    served.chat(messages=[user("No image")])
    (item,) = vse.load_run(run)
    assert item.result.model_dump(mode="json") | {"seconds": 0} == result | {"seconds": 0}
    assert (item.question, Path(item.images[0]).read_bytes()) == ("What is it?", png())
    assert item.extra | {"time": ""} == {
        "time": "",
        "response_id": "chatcmpl-1",
        "system_prompt": SYSTEM["content"],
        "earlier_turns": "user: Look.\nassistant: Yes.",
    }
    assert [(row["answer"], row["verdict"]) for row in cli("export", run).rows] == [("cat", "doubted")]
    assert run.stat().st_mode & 0o077 == 0


def test_nothing_is_recorded_unless_asked(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VSE_CACHE", str(tmp_path))
    assert serve().chat().uncertainty["samples"]
    assert size_of(tmp_path) == 0


@pytest.mark.slow
@pytest.mark.parametrize("fields", [{}, AS_COLOUR, {"user": "json in plain text"}], ids=["text", "schema", "any JSON"])
def test_a_policy_from_recorded_traffic_judges_that_traffic_and_no_other(server, run, tmp_path, monkeypatch, fields):
    guesses = itertools.count()

    def answer(body):
        word = "red" if "easy?" in json.dumps(body) or is_ours(body) else "green"
        return json.dumps({"colour": word}) if fields else word

    def ask(served, kind, system=SYSTEM):
        image = picture(png((next(guesses), 0, 0)))
        return served.chat(messages=[system, user(image, f"Is it {kind}?")], temperature=0.4, max_tokens=77, **fields)

    server.respond, flags = speaking(answer), [*server.flags, "--record", run]
    with in_thread(monkeypatch, *flags, "--shadow") as served:
        for kind in ("easy", "hard") * 15:
            ask(served, kind)
        until(lambda: served.metric("vse_recorded_total", outcome="kept") == 30)
        labels = [{"id": item.id, "correct": "easy" in item.question} for item in vse.load_run(run)]
        policy = tmp_path / "policy.json"
        vse.load_run(run).calibrate(0.4, out=policy, labels=write_rows(tmp_path / "labels.jsonl", labels))
    recorded_sample = next(body for body in reversed(server.bodies) if is_ours(body))
    with in_thread(monkeypatch, *flags, "--policy", policy) as served:
        easy, hard = ask(served, "easy"), ask(served, "hard")
        other = ask(served, "easy", SYSTEM | {"content": "You name plants."})
    assert ("red" in easy.choices[0].message.content, easy.uncertainty["warnings"]) == (True, [])
    assert "too uncertain" in hard.choices[0].message.refusal
    assert "another system prompt" in other.uncertainty["reasons"][0]["text"]
    sample = next(body for body in reversed(server.bodies) if is_ours(body))
    assert (sample["messages"][0], sample["max_tokens"]) == (recorded_sample["messages"][0], 77) == (SYSTEM, 77)
    assert [item.result.abstain for item in vse.load_run(run)][-2:] == [False, True]
    assert '"abstain"' not in (run / "records.jsonl").read_text()


def test_each_answer_format_gets_a_run_of_its_own_also_after_a_restart(server, run, monkeypatch):
    server.respond = speaking(lambda body: '{"colour": "red"}' if "response_format" in body else "red")
    for _ in range(2):
        with in_thread(monkeypatch, *server.flags, "--record", run) as served:
            served.chat(**AS_COLOUR)
            served.chat(messages=[SYSTEM, user(picture(), "What?")], max_tokens=9)
            served.chat(seed=4)
    assert [item.result.parsed for item in vse.load_run(run)] == [{"colour": "red"}] * 2
    assert [item.result.answer for item in vse.load_run(run / "kind-2")] == ["red"] * 4
    assert vse.load_run(run / "kind-2").settings["instruction"] == "System prompts vary."
    assert len(list(run.rglob("*.png"))) == 1


def test_a_checked_document_is_recorded_with_the_other_answers_and_can_be_scored_again(server, run, cli, monkeypatch):
    server.respond = lambda body: '{"total": 1481.4}'
    with in_thread(monkeypatch, *server.flags, "--record", run) as served:
        sent = {"answer": '{"total": 1431.4}', "others": ['{"total": 1481.4}']}
        result = served.http.post("/check", files={"image": ("a.pdf", pdf_of(INVOICE))}, data=sent).json()
    assert cli("score", run).status == 0
    (item,) = vse.load_run(run)
    assert (item.answer, list(item.others.values()), item.images[0][-4:]) == (sent["answer"], sent["others"], ".pdf")
    assert item.result.uncertainty == result["uncertainty"] > 0.5


def test_at_its_limit_it_keeps_what_it_has_and_requests_go_on(serve, run, caplog):
    served = serve("--record", run, "--max-record", 1, "--method", "vse", "--views", 2)
    for _ in range(5):
        Image.frombytes("L", (550, 550), os.urandom(550**2)).save(path := run.with_name("noise.png"))
        assert served.chat(messages=[user(picture(path.read_bytes()), "What?")]).uncertainty["samples"]
    assert (len(vse.load_run(run)), served.metric("vse_recorded_total", outcome="full")) == (3, 2)
    assert size_of(run) <= 2**20
    assert caplog.text.count("limit of 1 MiB") == 1


def test_a_full_disk_fails_no_request_and_damages_no_later_item(serve, run, monkeypatch):
    def half_a_line(path, _):
        with path.open("ab") as file:
            file.write(b'{"format_version"')
        raise VseError("Cannot write: no space left.")

    served = serve("--record", run)
    with monkeypatch.context() as patch:
        patch.setattr("vse.runs.recording.append_line", half_a_line)
        assert served.chat().uncertainty["samples"]
    served.chat("Later?")
    assert ([item.question for item in vse.load_run(run)], vse.load_run(run).warnings) == (["Later?"], [])
    assert served.metric("vse_recorded_total", outcome="failed") == 1


@pytest.mark.slow
def test_it_survives_a_kill_and_stores_no_key(server, run, monkeypatch):
    secrets = {"VSE_API_KEY": "our-secret", "OPENAI_API_KEY": "their-secret"}
    flags = [*server.vse_flags, "--views", 2, "--record", run, "--retries", 0, "--extra-body", '{"key": "a-secret"}']
    flags[1] += "?key=query-secret"
    failure = Response(500, {"error": "their-secret, query-secret or a-secret"})
    server.respond = lambda body: failure if is_ours(body) and "q0" in json.dumps(body) else "cat"
    answered = []
    with in_process(*flags, **secrets) as (served, process), ThreadPoolExecutor(4) as clients:
        served.openai.api_key = "our-secret"
        served.chat("q0")
        for number in range(1, 200):
            clients.submit(lambda question: answered.append(served.chat(question) and question), f"q{number}")
        until(lambda: len(answered) >= 10)
        process.kill()
        clients.shutdown(cancel_futures=True)
    first, *_ = items = list(vse.load_run(run))
    assert ("HTTP 500" in first.error, {item.question for item in items} >= set(answered)) == (True, True)
    assert not [path for path in run.rglob("*") if path.is_file() and b"secret" in path.read_bytes()]

    unfinished = re.sub(r'"id":"[^"]+"', '"id":"unfinished"', (run / "items.jsonl").read_text().splitlines()[0])
    with (run / "items.jsonl").open("r+b") as listed, (run / "records.jsonl").open("ab") as records:
        listed.seek(listed.read().rfind(b"\n") + 1)
        listed.write(f'{unfinished}\n{{"format_'.encode())
        records.write(b'{"format_')
    with in_thread(monkeypatch, *flags) as served:
        served.chat("After?")
    assert [item.question for item in vse.load_run(run)] == [*(item.question for item in items), "After?"]
    assert vse.load_run(run).warnings == []


def test_a_folder_that_is_not_its_own_stops_the_command(serve, server, run, tmp_path, cli, photo):
    def refusal(folder):
        printed = cli("serve", *server.flags, "--port", 0, "--record", folder)
        assert printed.status == 2
        return printed.err.splitlines()[-1]

    vse.run(write_table(tmp_path / "data", 1), tmp_path / "made", **server.options)
    assert "not recorded by a server" in refusal(tmp_path / "made")
    assert "--record takes a new folder" in refusal(tmp_path)
    assert "--record takes a new folder" in refusal(photo)
    serve("--record", run)
    assert "Another process" in refusal(run)


CONTEXTS = st.builds(ChatContext, st.none() | st.text("ab\n.").map(str.strip), st.booleans())


@given(st.text("ab\n."), CONTEXTS, CONTEXTS)
def test_a_context_is_read_back_from_an_instruction_and_a_widened_one_covers_both(instruction, context, other):
    assert ChatContext.split_from(context.added_to(instruction)) == (instruction, context)
    assert [context.widened_by(other).misfit(each) for each in (context, other)] == [None, None]


def test_long_system_prompts_that_differ_only_at_their_end_are_told_apart():
    first, second = (ChatContext.of("x" * 30_000 + end, has_earlier_turns=False) for end in "ab")
    assert (first.misfit(second), len(first.added_to("")) < 20_000) == ("another system prompt", True)

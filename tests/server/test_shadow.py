"""`--shadow` and `--sample-rate`."""

import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import vse
from tests.server.service import chunk, is_ours, speaking
from tests.server.serving import PATIENCE, Served, in_process, picture, until, user
from tests.support.server import Response, Stream

pytestmark = pytest.mark.slow  # Each server starts a process that scores.

PLUGIN = """
import vse

print("A plug-in may print.")

@vse.estimator("letters", needs=["answer"])
def letters(evidence):
    return len(evidence.answer.text)
"""


@pytest.fixture
def sampling(server, serve):
    """Applications are answered at once, and our own requests only once this is set."""
    event = threading.Event()
    server.respond = speaking(lambda body: event.wait(PATIENCE) and "dog" if is_ours(body) else "cat")
    yield event
    event.set()


@pytest.mark.parametrize("stream", [False, True])
def test_the_reply_is_the_models_byte_for_byte_and_is_scored_afterwards(serve, server, sampling, stream):
    served, body = serve("--shadow"), {"messages": [user(picture(), "What?")], "stream": stream}
    expected = Served(server.url.removesuffix("/v1")).http.post("/v1/chat/completions", json=body)
    reply = served.http.post("/v1/chat/completions", json=body)
    assert (reply.content, reply.headers["X-VSE-Verdict"]) == (expected.content, "unchecked")
    assert (served.metric("vse_shadow_waiting"), served.metric("vse_verdicts_total")) == (1, 0)
    sampling.set()
    until(lambda: served.metric("vse_verdicts_total", verdict="doubted") == 1)


def test_a_full_queue_drops_and_counts_and_holds_up_no_reply(serve, sampling, caplog):
    served = serve("--shadow", "--max-queue", 3, "--method", "vse", "--views", 2)
    with ThreadPoolExecutor(20) as clients:
        assert {reply.choices[0].message.content for reply in clients.map(served.chat, "abcdefghijklmnopqrst")} == {
            "cat"
        }
    assert (served.metric("vse_shadow_waiting"), served.metric("vse_shadow_dropped_total")) == (3, 17)
    assert caplog.text.count("the queue is full") == 1
    sampling.set()
    until(lambda: served.metric("vse_results_total", outcome="scored") == 3)


def test_the_usual_queue_takes_a_burst_and_is_bounded_in_bytes(serve, sampling, monkeypatch):
    served = serve("--shadow", "--method", "vse", "--views", 2)
    for _ in range(30):
        served.chat()
    assert served.metric("vse_shadow_dropped_total") == 0
    monkeypatch.setattr("vse.server.shadow.MAX_QUEUED_BYTES", 1000)
    served.chat()
    sampling.set()
    until(lambda: served.metric("vse_results_total", outcome="scored") == 30)
    assert served.metric("vse_shadow_dropped_total") == 1


def test_a_failure_in_scoring_fails_no_request_and_is_logged_once(serve, server, capfd):
    server.respond = lambda body: Response(401, {}) if is_ours(body) else "cat"
    served = serve("--shadow")
    assert [served.chat().choices[0].message.content for _ in range(3)] == ["cat"] * 3
    until(lambda: served.metric("vse_results_total", outcome="unscored") == 3)
    assert capfd.readouterr().err.count("Replies go unchecked") == 1


def test_half_of_a_stream_is_not_scored(serve, server):
    server.respond = lambda body: Stream([chunk({"content": "A ca"})])
    served = serve("--shadow")
    assert len(list(served.chat(stream=True))) == 1
    until(lambda: served.metric("vse_results_total", outcome="unscored") == 1)
    assert len(server.bodies) == 1


@pytest.mark.parametrize("flags", [[], ["--shadow"]])
def test_the_sample_rate_scores_a_share(serve, server, monkeypatch, flags):
    monkeypatch.setattr("vse.server.mode.random", random.Random(0))
    draws = random.Random(0)
    picked = sum(draws.random() < 0.3 for _ in range(40))
    served = serve("--sample-rate", 0.3, "--method", "vse", "--views", 2, *flags)
    for _ in range(40):
        served.chat()
    until(lambda: served.metric("vse_results_total") == 40)
    assert (served.metric("vse_results_total", outcome="scored"), len(server.bodies)) == (picked, 40 + 2 * picked)
    assert 5 <= picked <= 20


def test_a_crash_in_scoring_fails_no_request_and_scoring_starts_again(serve, server, sampling, monkeypatch):
    monkeypatch.setattr("vse.server.scoring_process.SECONDS_BETWEEN_STARTS", 0)
    before = set(psutil.Process().children())
    served = serve("--shadow")
    (scorer,) = set(psutil.Process().children()) - before
    served.chat()
    until(lambda: any(map(is_ours, server.bodies)))
    scorer.kill()
    until(lambda: served.metric("vse_results_total", outcome="unscored") == 1)
    sampling.set()
    assert served.chat().choices[0].message.content == "cat"
    until(lambda: served.metric("vse_verdicts_total", verdict="doubted") == 1)


def test_a_plugins_method_scores_in_shadow_and_a_killed_server_leaves_no_process(server, tmp_path):
    (plugin := tmp_path / "plugin.py").write_text(PLUGIN)
    with in_process(*server.flags, "--shadow", "--plugin", plugin, "--method", "letters") as (served, process):
        server.respond = lambda body: "wombat"
        served.chat()
        until(lambda: served.metric("vse_uncertainty_sum") == 6)
        (scorer,) = psutil.Process(process.pid).children()
    until(lambda: has_ended(scorer))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_model_that_cannot_be_loaded_for_scoring_stops_the_command(server, cli, tmp_path):
    printed = cli("serve", *server.flags, "--port", 0, "--shadow", "--distance", "nli", "--distance-model", tmp_path)
    assert (printed.status, "Cannot load the model" in printed.err.splitlines()[-1]) == (1, True)


def test_a_signal_lets_the_queue_be_scored(server, sampling, tmp_path):
    with in_process(*server.vse_flags, "--views", 2, "--shadow", "--record", tmp_path / "run") as (served, process):
        served.chat()
        process.send_signal(signal.SIGTERM)
        assert "Scoring what is in the queue (1)" in process.stderr.readline()
        sampling.set()
        assert process.wait(PATIENCE) == 0
    assert [item.result.samples for item in vse.load_run(tmp_path / "run")] == [["dog"] * 2]

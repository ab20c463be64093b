"""Who is let in, how much, and how the server starts and stops."""

import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.server.service import is_ours
from tests.server.serving import error_of, in_process, until
from tests.support.server import Response, prompt_in
from vse.server import gate


def test_a_key_guards_all_but_the_pages_and_health(serve, server, monkeypatch):
    monkeypatch.setenv("VSE_API_KEY", "right")
    served = serve("--method", "vse", "--views", 2)
    with pytest.raises(openai.AuthenticationError):
        served.chat()
    for response in (served.ask(), served.http.post("/score"), *map(served.http.get, ("/metrics", "/v1/models"))):
        assert "key" in error_of(response, 401)
    assert {served.http.get(path).status_code for path in ("/", "/docs", "/health", "/static/page.js")} == {200}
    assert server.bodies == []
    assert served.ask(headers={"Authorization": "Bearer right", "Host": "vse.example"}).status_code == 200
    assert "Bearer right" not in server.keys


@pytest.mark.parametrize(("flags", "other_name"), [([], 403), (["--keyless"], 200)])
def test_with_no_key_other_sites_cannot_use_a_visitors_browser(serve, flags, other_name):
    served = serve("--method", "vse", "--views", 2, *flags)
    assert served.ask(headers={"Origin": served.url}).status_code == 200
    for origin in ("https://site.example", "http://127.0.0.1:1", "null"):
        assert "other sites" in error_of(served.ask(headers={"Origin": origin}), 403)
    for host, status in [("localhost:1", 200), ("[::1]:1", 200), ("localhost.site.example", other_name)]:
        assert served.http.get("/v1/models", headers={"Host": host}).status_code == status


def test_the_command_says_in_one_line_why_it_will_not_start(cli, server, monkeypatch):
    monkeypatch.setattr("vse.server.listening.listen", lambda *_: pytest.fail("it must not listen"))
    assert cli("serve", *server.vse_flags, "--host", "0.0.0.0").is_one_error("VSE_API_KEY", "--keyless")
    assert cli("serve", *server.vse_flags, "--host", "").is_one_error("VSE_API_KEY")
    monkeypatch.setenv("VSE_API_KEY", "key")
    assert cli("serve", *server.vse_flags, "--keyless").is_one_error("Drop one")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert cli("serve").is_one_error("'.[serve]'")


def test_a_port_in_use_is_one_line(cli, server):
    assert cli("serve", *server.vse_flags, "--port", server.server_port).is_one_error("in use", "--port")


def test_a_large_body_gets_413_whether_or_not_it_states_its_length(serve):
    served, large = serve("--method", "vse", "--max-body", 1, "--views", 2), b" " * (2**20 + 1)
    assert "1 MiB" in error_of(served.ask(image=large * 8), 413)
    assert "1 MiB" in error_of(served.http.post("/score", content=iter([large[:9], large[9:]])), 413)
    assert served.ask().status_code == 200


def test_a_stalled_upload_gives_up_its_place(serve, monkeypatch):
    served = serve("--method", "vse", "--max-queue", 1, "--views", 2)
    with monkeypatch.context() as patch, socket.create_connection(("127.0.0.1", served.port)) as stalled:
        patch.setattr(gate, "UPLOAD_SECONDS", 0.01)
        stalled.sendall(b"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        assert stalled.recv(12) == b"HTTP/1.1 408"
    assert served.ask().status_code == 200


def test_a_full_queue_gets_429_and_each_client_in_it_gets_its_own_result(serve, server, release):
    served = serve("--method", "vse", "--max-queue", 8, "--views", 2)
    with ThreadPoolExecutor(8) as clients:
        first = clients.submit(served.chat, "q0")
        until(lambda: server.bodies)
        later = [clients.submit(served.chat, f"q{number}", seed=number % 2) for number in range(1, 8)]
        until(lambda: served.metric("vse_requests_waiting") == 8)
        with pytest.raises(openai.RateLimitError) as caught:
            served.chat()
        assert int(caught.value.response.headers["Retry-After"]) >= 1
        assert served.http.get("/health").status_code == 200
        release.set()
    assert [each.result().uncertainty["samples"] for each in (first, *later)] == [[f"q{n}"] * 2 for n in range(8)]


def test_waiting_requests_go_to_a_hosted_model_together(serve, server, release):
    served, echo = serve("--method", "vse", "--views", 2), server.respond

    def respond(body):
        # No sample of the later two is answered until all their calls have arrived.
        until(lambda: prompt_in(body) == "first" or not is_ours(body) or len(server.bodies) == 9)
        return echo(body)

    server.respond = respond
    with served.start_chat("first"):
        until(lambda: server.bodies)
        with served.start_chat("second") as second, served.start_chat("third") as third:
            until(lambda: served.metric("vse_requests_waiting") == 3)
            release.set()
            assert [second.recv(12), third.recv(12)] == [b"HTTP/1.1 200"] * 2


def test_the_work_of_a_client_that_has_gone_is_dropped(serve, server, release):
    served, held = serve("--method", "vse", "--views", 2, "--methods", "verbalized"), server.respond
    server.respond = lambda body: held(body) if is_ours(body) else "cat"
    with served.start_chat("begun"):
        until(lambda: len(server.bodies) == 3)
        with served.start_chat("waiting"):
            until(lambda: len(server.bodies) == 6)
    until(lambda: served.metric("vse_requests_total", status="499") == 2)
    release.set()
    served.chat("stays")
    prompts = [prompt_in(body) for body in server.bodies]
    assert (
        prompts[:-1] == ["begun"] * 3 + ["waiting"] * 3 + ["stays"] * 3
    )  # Only the last is asked how confident it is.


def test_a_signal_lets_accepted_requests_finish_and_no_secret_is_logged(server, release):
    secrets = {"VSE_API_KEY": "our-secret", "OPENAI_API_KEY": "their-secret"}
    with in_process(*server.vse_flags, "--views", 2, **secrets) as (served, process), ThreadPoolExecutor(2) as clients:
        served.http.headers["Authorization"] = "Bearer our-secret"
        served.openai.api_key = "our-secret"
        echo, server.respond = server.respond, lambda body: Response(401, {"error": "their-secret is wrong"})
        assert "their-secret" not in error_of(served.ask(), 502)
        served.http.get("/v1/models?key=our-secret")

        server.respond = lambda body: echo(body) if prompt_in(body).startswith("q") else "late"
        replies = [clients.submit(served.chat, "q0")]
        until(lambda: "q0" in map(prompt_in, server.bodies))
        replies.append(clients.submit(served.chat, "q1"))
        until(lambda: served.metric("vse_requests_waiting") == 2)
        process.send_signal(signal.SIGTERM)
        until(lambda: not is_listening(served.port))
        release.set()
        assert [each.result().choices[0].message.content for each in replies] == ["q0", "q1"]
        log = process.stderr.read()
        assert process.wait() == 0
    assert "HTTP 401" in log
    assert "Finishing the requests in hand" in log
    assert "secret" not in log
    assert "Traceback" not in log


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

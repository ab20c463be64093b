import itertools
import json
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import vse
from tests.server.service import speaking
from tests.server.serving import PATIENCE, in_thread
from tests.support.fakes import read_rows, write_rows, write_table
from tests.support.server import prompt_in
from vse.models import pool
from vse.pipeline.plan import plan_from_options


@pytest.fixture
def serve(server, monkeypatch):
    """Start `vse serve` in front of the mock."""
    with ExitStack() as stack:
        yield lambda *flags: stack.enter_context(in_thread(monkeypatch, *server.flags, *flags))


@pytest.fixture
def serve_local(server, monkeypatch):
    """Start `vse serve` with a local model, for which the mock stands in."""
    mock = pool.load_model(plan_from_options(server.options | {"retries": 0}).models["vision"])
    stand_in = SimpleNamespace(card=mock.card, capabilities=mock.capabilities, parallel_requests=4, reply=mock.reply)
    monkeypatch.setattr(pool, "load_model", lambda spec: stand_in)
    with ExitStack() as stack:
        yield lambda *flags: stack.enter_context(
            in_thread(monkeypatch, "--model", "mock", "--distance", "exact", *flags)
        )


@pytest.fixture
def served(serve):
    return serve("--method", "vse", "--views", 4)


@pytest.fixture
def release(server, serve):
    """The mock echoes each prompt, but only once this is set."""
    event = threading.Event()
    server.respond = lambda body: event.wait(PATIENCE) and prompt_in(body)
    yield event
    event.set()


@pytest.fixture
def policy(server, tmp_path):
    """A policy's file. The mock is sure and right about an "easy" question, and guesses at any other."""
    guesses = itertools.count()
    server.respond = speaking(lambda body: "cat" if "easy?" in json.dumps(body) else f"guess {next(guesses)}")
    table = write_table(tmp_path / "data", 80)
    rows = [row | {"question": "Is it hard?" if at % 2 else "Is it easy?"} for at, row in enumerate(read_rows(table))]
    vse.run(write_rows(table, rows), tmp_path / "run", views=2, **server.vse_options)
    vse.load_run(tmp_path / "run").calibrate(0.4, out=tmp_path / "policy.json")
    server.bodies.clear()
    return tmp_path / "policy.json"

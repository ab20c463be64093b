import threading
from contextlib import ExitStack

import pytest

from tests.server.serving import PATIENCE, in_thread
from tests.support.server import prompt_in


@pytest.fixture
def serve(server, monkeypatch):
    """Start `vse serve` in front of the mock."""
    with ExitStack() as stack:
        yield lambda *flags: stack.enter_context(in_thread(monkeypatch, *server.flags, *flags))


@pytest.fixture
def served(serve):
    return serve("--views", 4)


@pytest.fixture
def release(server, serve):
    """The mock echoes each prompt, but only once this is set."""
    event = threading.Event()
    server.respond = lambda body: event.wait(PATIENCE) and prompt_in(body)
    yield event
    event.set()

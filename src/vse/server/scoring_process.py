"""A second process that scores for `--shadow`.

In the server's own process, scoring would hold Python's lock while replies wait to pass, and a crash would end them.
"""

import itertools
import json
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from vse.records.errors import InputError, ModelError

SECONDS_BETWEEN_STARTS = 5
ENDED = "The process that scores has ended; the server's log may say why."


@dataclass(frozen=True)
class Message:
    """A line of JSON, and then some bytes as they are."""

    head: Mapping[str, Any]
    contents: Sequence[bytes] = ()

    def write_to(self, pipe: IO[bytes]) -> None:
        line = json.dumps([self.head, list(map(len, self.contents))]).encode() + b"\n"
        pipe.writelines([line, *self.contents])
        pipe.flush()


def messages_in(pipe: IO[bytes]) -> Iterator[Message]:
    """Until the other side closes the pipe or dies."""
    while (line := pipe.readline()).endswith(b"\n"):
        head, sizes = json.loads(line)
        contents = [pipe.read(size) for size in sizes]
        if list(map(len, contents)) == sizes:
            yield Message(head, contents)


class _Child:
    def __init__(self, command: Sequence[str], on_notice: Callable[[Message], None]) -> None:
        # In a session of its own, so that Ctrl-C leaves it to finish the queue. It ends when its input is closed.
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self.started, self.has_ended = time.monotonic(), False
        self._waiting: dict[int, Future[Message]] = {}
        self._numbers, self._lock = itertools.count(), threading.Lock()
        threading.Thread(target=self._read, args=(on_notice,), name="vse-results", daemon=True).start()

    def ask(self, message: Message) -> Message:
        assert self._process.stdin is not None
        with self._lock, suppress(OSError):  # A broken pipe ends the reading too, which fails all that wait.
            if self.has_ended:
                raise ModelError(ENDED)
            reply = self._waiting[number := next(self._numbers)] = Future()
            Message({**message.head, "number": number}, message.contents).write_to(self._process.stdin)
        return reply.result()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def _read(self, on_notice: Callable[[Message], None]) -> None:
        assert self._process.stdin is not None and self._process.stdout is not None
        try:
            for message in messages_in(self._process.stdout):
                if "number" in message.head:
                    self._waiting.pop(message.head["number"]).set_result(message)
                else:
                    on_notice(message)
        finally:
            self.stop()
            with self._lock, suppress(OSError), self._process.stdin, self._process.stdout:
                self.has_ended = True
                for reply in self._waiting.values():
                    reply.set_exception(ModelError(ENDED))


class ScoringProcess:
    """Any number of threads may ask it at once. One that has died is started again."""

    def __init__(self, command: Sequence[str]) -> None:
        """Starts it, so that it does its imports while the server does its own."""
        self._command, self._lock, self._is_closed = command, threading.Lock(), False
        self._setup = Message({})
        self._on_notice: Callable[[Message], None] = lambda _: None
        self._child = self._new_child()

    def set_up(self, setup: Message, on_notice: Callable[[Message], None]) -> None:
        """Returns once it is ready. `on_notice` gets the messages that are no replies."""
        self._setup, self._on_notice = setup, on_notice
        self._send_setup()

    def ask(self, message: Message) -> Message:
        """Blocks. Raises `ModelError` if the process dies first."""
        with self._lock:
            is_due = time.monotonic() > self._child.started + SECONDS_BETWEEN_STARTS
            if self._child.has_ended and is_due and not self._is_closed:
                self._child = self._new_child()
                self._send_setup()
        return self._child.ask(message)

    def close(self) -> None:
        self._is_closed = True
        self._child.stop()

    def _new_child(self) -> _Child:
        return _Child(self._command, lambda message: self._on_notice(message))

    def _send_setup(self) -> None:
        ready = self._child.ask(self._setup).head
        if "error" in ready:
            raise (InputError if ready["is_input"] else ModelError)(ready["error"])

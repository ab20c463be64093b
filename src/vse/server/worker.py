"""Do each request's work in a thread of its own, for as long as its client waits. The models take care of turns."""

import asyncio
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from fastapi import Request, Response

from vse.models.pool import ModelPool
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.given import methods_for_given
from vse.pipeline.plan import Plan
from vse.records.errors import ModelError
from vse.records.results import Assessment
from vse.server.errors import CLIENT_GONE
from vse.server.outcome import score_headers
from vse.system.tasks import SECONDS_BETWEEN_CHECKS, in_thread, raise_if_cancelled

LONGEST_ADVISED_WAIT = 60  # OpenAI's clients disregard a longer one.
MAX_DECODED_PIXELS = 256_000_000


@dataclass(frozen=True)
class Job:
    plan: Plan
    open: Callable[[], Case]
    """Called once there is room for its `pixels`."""
    reply: Callable[[Case, Assessment], Response]
    pixels: int = 0
    given: bool = False
    """Whether the case brings its own samples."""


class Worker:
    def __init__(self, pool: ModelPool, observe: Callable[[Assessment], None], *, threads: int, hosted: bool) -> None:
        self._pool, self._observe = pool, observe
        # Twice the queue, since a thread whose client has gone may take a moment to notice.
        self._threads = ThreadPoolExecutor(2 * threads, "vse-worker", _lower_priority if hosted else None)
        self._room = threading.Condition()
        self._decoded_pixels = self._in_hand = 0
        self._last_seconds = 0.0

    async def reply(self, request: Request, make_job: Callable[[], Job]) -> Response:
        self._in_hand += 1
        # The body has been read, so the only message left to receive is that of a disconnection.
        outcome = asyncio.ensure_future(in_thread(lambda: self._work(make_job()), self._threads))
        either: list[asyncio.Future[Any]] = [outcome, asyncio.ensure_future(request.receive())]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            return outcome.result() if outcome.done() else Response(status_code=CLIENT_GONE)
        finally:
            self._in_hand -= 1
            for each in either:
                each.cancel()

    def waiting(self) -> int:
        return self._in_hand

    def seconds_to_wait(self) -> int:
        """About how long it takes for a place in the line to come free."""
        return min(max(1, math.ceil(self._last_seconds / max(1, self._in_hand))), LONGEST_ADVISED_WAIT)

    def _work(self, job: Job) -> Response:
        with self._room_for(job.pixels):
            driver, case = Driver(job.plan, self._pool), job.open()
            if job.given:
                driver.score(case, methods_for_given(job.plan))
            else:
                (case,) = driver.process([case])
            result, self._last_seconds = _result_of(case), case.seconds
            self._observe(result)
            response = job.reply(case, result)
            response.headers.update(score_headers(result))
            return response

    @contextmanager
    def _room_for(self, pixels: int) -> Iterator[None]:
        with self._room:
            while not self._room.wait_for(
                lambda: self._decoded_pixels + pixels <= MAX_DECODED_PIXELS, SECONDS_BETWEEN_CHECKS
            ):
                raise_if_cancelled()
            self._decoded_pixels += pixels
        try:
            yield
        finally:
            with self._room:
                self._decoded_pixels -= pixels
                self._room.notify_all()


def _lower_priority() -> None:
    """Let /health go before the threads that decode images. At a low priority, a local model would starve."""
    if sys.platform == "linux":  # Elsewhere it would apply to the whole process.
        os.nice(10)


def _result_of(case: Case) -> Assessment:
    if case.error is not None:
        # A call that failed is a server error. A refusal or an empty reply is the model's own, and is not.
        failed = case.answer is not None and case.answer.status == "failed"
        raise ModelError(str(case.error)) if failed else case.error
    assert case.result is not None
    return case.result

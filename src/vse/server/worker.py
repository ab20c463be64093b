"""Do each request's work in a thread of its own, for as long as its client waits. The models take care of turns."""

import asyncio
import math
import os
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from fastapi import Request, Response
from starlette.types import Receive

from vse.models.pool import ModelPool
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.given import methods_for_given
from vse.pipeline.plan import Plan, Stage
from vse.records.errors import ModelError
from vse.records.evidence import ANSWER
from vse.records.results import Assessment
from vse.runs.recording import Entry, Original, entry_of
from vse.server.errors import CLIENT_GONE
from vse.server.reports import Report
from vse.system.tasks import SECONDS_BETWEEN_CHECKS, in_thread, raise_if_cancelled

LONGEST_ADVISED_WAIT = 60  # OpenAI's clients disregard a longer one.
MAX_DECODED_PIXELS = 256_000_000

Result = TypeVar("Result")
Keep = Callable[[Callable[[], Entry], Sequence[bytes]], None]
"""Takes what makes an entry for the recording, and its images."""


def gather_evidence(driver: Driver, case: Case) -> None:
    """It stops short of scoring, so that the distance model is loaded only if two texts have to be compared."""
    list(driver.process([case], replace(driver.plan.whole, scores=False)))


@dataclass(frozen=True)
class Job:
    plan: Plan
    open: Callable[[], Case]
    """Called once there is room for its `pixels`."""
    pixels: int = 0
    gather: Callable[[Driver, Case], None] | None = gather_evidence
    """None where the case brings its own samples."""
    original: Original | None = None
    """What a recording is to keep."""


class Worker:
    def __init__(self, pool: ModelPool, keep: Keep | None, *, threads: int, hosted: bool) -> None:
        self._pool, self._keep = pool, keep
        # Twice the queue, since a thread whose client has gone may take a moment to notice.
        self._threads = ThreadPoolExecutor(2 * threads, "vse-worker", _lower_priority if hosted else None)
        self._room = threading.Condition()
        self._decoded_pixels = self._in_hand = 0
        self._last_seconds = 0.0

    async def run(self, work: Callable[[], Result]) -> Result:
        self._in_hand += 1
        try:
            return await in_thread(work, self._threads)
        finally:
            self._in_hand -= 1

    async def reply(self, request: Request, report: Report, work: Callable[[Report], Response]) -> Response:
        async def reported() -> Response:
            with report.noting_errors():
                return await self.run(lambda: work(report))

        return await while_client_waits(request.receive, reported()) or Response(status_code=CLIENT_GONE)

    def seconds_to_wait(self) -> int:
        """About how long it takes for a place in the line to come free."""
        return min(max(1, math.ceil(self._last_seconds / max(1, self._in_hand))), LONGEST_ADVISED_WAIT)

    @contextmanager
    def assessed(self, job: Job) -> Iterator[tuple[Case, Assessment]]:
        """Score the job and record it. Its decoded images count against the limit until the block ends."""
        with self._room_for(job.pixels):
            driver, case = Driver(job.plan, self._pool), job.open()
            if job.gather is None:
                driver.score(case, methods_for_given(job.plan))
            else:
                job.gather(driver, case)
                list(driver.process([case], Stage((), scores=True)))
            _raise_its_error(case)
            assert case.result is not None
            self._last_seconds = case.seconds
            if self._keep is not None and job.original is not None:
                self._keep(partial(entry_of, case, job.plan, self._pool, job.original), job.original.images)
            yield case, case.result

    def answered(self, job: Job) -> Case:
        """The case with the model's answer and no other evidence, and without its decoded images."""
        with self._room_for(job.pixels):
            (case,) = Driver(job.plan, self._pool).process([job.open()], Stage((ANSWER,), scores=False))
            _raise_its_error(case)
            return replace(case, chat=())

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


async def while_client_waits(receive: Receive, work: Coroutine[Any, Any, Result]) -> Result | None:
    """None if the client goes first, which cancels the work. The request's body must have been read."""
    outcome = asyncio.ensure_future(work)
    either: list[asyncio.Future[Any]] = [outcome, asyncio.ensure_future(receive())]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in either:
            task.cancel()
        await asyncio.wait([outcome])  # So that it has let go of all that it holds.
    return None if outcome.cancelled() else outcome.result()


def _lower_priority() -> None:
    """Let /health go before the threads that decode images. At a low priority, a local model would starve."""
    if sys.platform == "linux":  # Elsewhere it would apply to the whole process.
        os.nice(10)


def _raise_its_error(case: Case) -> None:
    if case.error is not None:
        # A call that failed is a server error. A refusal or an empty reply is the model's own, and is not.
        failed = case.answer is not None and case.answer.status == "failed"
        raise ModelError(str(case.error)) if failed else case.error

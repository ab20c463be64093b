"""The one thread that uses the models, and the line of jobs that wait for it."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

from fastapi import Response

from vse.core.errors import ModelError, VseError
from vse.core.records import Assessment
from vse.models.pool import ModelPool
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.given import methods_for_given
from vse.pipeline.plan import Plan

LONGEST_ADVISED_WAIT = 60  # OpenAI's clients disregard a longer one.


@dataclass(eq=False)
class Job:
    plan: Plan
    open: Callable[[], Case]
    """Called when the job's turn comes, so that waiting jobs hold no decoded pixels."""
    reply: Callable[[Case, Assessment], Response]
    given: bool = False
    """Whether the case brings its own samples."""
    outcome: Future[Response] = field(default_factory=Future)
    case: Case | None = None
    dropped: bool = False

    @cached_property
    def kind(self) -> tuple[bool, str]:
        """Jobs of one kind can share a batch. As text, since the order of a schema's keys matters."""
        return self.given, self.plan.settings.model_dump_json()


class Worker:
    def __init__(self, pool: ModelPool, observe: Callable[[Assessment], None], *, hosted: bool) -> None:
        self._pool, self._observe = pool, observe
        self._waiting: list[Job] = []
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "vse-worker", _lower_priority if hosted else None)
        self._last_seconds = 0.0

    def submit(self, job: Job) -> None:
        with self._lock:
            self._waiting.append(job)
        self._thread.submit(self._work)

    def drop(self, job: Job) -> None:
        """Forget a waiting job. One that has begun stops after the model's current call."""
        job.dropped = True
        self._take(job)
        if (case := job.case) is not None:
            case.error = VseError("The client has gone.")

    def waiting(self) -> int:
        return len(self._waiting)

    def seconds_to_wait(self) -> int:
        """About how long it takes for a place in the line to come free."""
        return min(max(1, math.ceil(self._last_seconds)), LONGEST_ADVISED_WAIT)

    def _work(self) -> None:
        """Do the oldest job, and with it those waiting now that can share its batches."""
        with self._lock:
            alike = deque(job for job in self._waiting if job.kind == self._waiting[0].kind)
        if not alike:
            return
        driver, given = Driver(alike[0].plan, self._pool), alike[0].given
        begun: deque[Job] = deque()
        cases = self._opened(alike, begun)
        try:
            for case in _scored(driver, cases) if given else driver.process(cases):
                self._finish(begun.popleft(), case)
                self._last_seconds = case.seconds
        except Exception as error:
            for job in begun:
                job.case = None
                job.outcome.set_exception(error)

    def _opened(self, jobs: deque[Job], begun: deque[Job]) -> Iterator[Case]:
        """The driver draws on this only until its batch is full, so the other jobs can still be dropped."""
        while jobs:
            job = jobs.popleft()
            if not (self._take(job) and job.outcome.set_running_or_notify_cancel()):
                continue
            try:
                case = job.case = job.open()
            except Exception as error:
                job.outcome.set_exception(error)
                continue
            if not job.dropped:  # Its client may have gone while the images were decoded.
                begun.append(job)
                yield case

    def _take(self, job: Job) -> bool:
        with self._lock:
            if found := job in self._waiting:
                self._waiting.remove(job)
            return found

    def _finish(self, job: Job, case: Case) -> None:
        job.case = None
        try:
            result = _result_of(case)
            self._observe(result)
            job.outcome.set_result(job.reply(case, result))
        except Exception as error:
            job.outcome.set_exception(error)


def _lower_priority() -> None:
    """Let /health go before the threads that encode views for a hosted model, one for each call.

    A local model starts no such crowd, and at a low priority any other busy process would starve it.
    """
    if sys.platform == "linux":  # Elsewhere it would apply to the whole process.
        os.nice(10)


def _scored(driver: Driver, cases: Iterator[Case]) -> Iterator[Case]:
    for case in cases:
        driver.score(case, methods_for_given(driver.plan))
        yield case


def _result_of(case: Case) -> Assessment:
    if case.error is not None:
        # A call that failed is a server error. A refusal or an empty reply is the model's own, and is not.
        failed = case.answer is not None and case.answer.status == "failed"
        raise ModelError(str(case.error)) if failed else case.error
    assert case.result is not None
    return case.result

"""Score after replying, from a queue that drops what it has no room for."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from vse.records.errors import VseError
from vse.records.results import Assessment
from vse.server.metrics import Metrics
from vse.server.reports import Report
from vse.system.tasks import SECONDS_BETWEEN_CHECKS, Cancelled, cancelled_when

MAX_QUEUED_BYTES = 512 * 2**20
# Replies tend to go out together, and their clients to ask again at once. Scoring lets that pass first.
SECONDS_BEFORE_SCORING = 0.2
SECONDS_TO_FINISH = 30
SECONDS_BETWEEN_WARNINGS = 60
DROPPED = "The queue of --shadow was full."

logger = logging.getLogger(__name__)


class ShadowQueue:
    def __init__(self, places: int, threads: int, metrics: Metrics, unchecked: Callable[[str], Assessment]) -> None:
        """`unchecked` makes a result from the reason why there is no score."""
        self._places, self._metrics, self._unchecked = places, metrics, unchecked
        self._threads = ThreadPoolExecutor(threads, "vse-shadow")
        self._lock, self._is_closed = threading.Lock(), False
        self._queued = self._bytes = self._dropped = 0
        self._next_warning = 0.0
        metrics.shadow_waiting.set_function(lambda: self._queued)

    def submit(self, score: Callable[[], Assessment], size: int, report: Report) -> None:
        """Never waits. `size` is the memory that `score` holds until its turn. The report gets the result."""
        report.stop_the_clock()
        with self._lock:
            if self._is_closed or self._queued >= self._places or self._bytes + size > MAX_QUEUED_BYTES:
                self._count_a_drop()
                report.finish(self._unchecked(DROPPED))
                return
            self._queued, self._bytes = self._queued + 1, self._bytes + size
        self._threads.submit(self._score, score, size, report, time.monotonic() + SECONDS_BEFORE_SCORING)

    async def finish(self) -> None:
        """Give what is queued a while to be scored, and then give it up."""
        deadline = time.monotonic() + SECONDS_TO_FINISH
        if self._queued:
            logger.info("Scoring what is in the queue (%d). Another Ctrl-C leaves at once.", self._queued)
        while self._queued and time.monotonic() < deadline:
            await asyncio.sleep(SECONDS_BETWEEN_CHECKS)
        if self._queued:
            logger.warning("Warning: after %d s, %d in the queue are left unscored.", SECONDS_TO_FINISH, self._queued)
        self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _score(self, score: Callable[[], Assessment], size: int, report: Report, not_before: float) -> None:
        try:
            time.sleep(max(0, not_before - time.monotonic()))
            with suppress(Cancelled), cancelled_when(lambda: self._is_closed):
                report.finish(score())
        except VseError as error:
            if not self._is_closed:
                logger.warning("Warning: a reply goes unchecked. %s", error)
            report.finish(self._unchecked(str(error)))
        finally:
            with self._lock:
                self._queued, self._bytes = self._queued - 1, self._bytes - size

    def _count_a_drop(self) -> None:
        self._dropped += 1
        self._metrics.shadow_dropped.inc()
        if time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + SECONDS_BETWEEN_WARNINGS
            advice = "Lower --sample-rate, or raise --concurrency."
            logger.warning("Warning: the queue is full (%d dropped so far). %s", self._dropped, advice)

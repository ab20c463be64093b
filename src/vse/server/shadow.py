"""Score after replying, from a queue that drops what it has no room for."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from vse.server.metrics import Metrics
from vse.system.tasks import SECONDS_BETWEEN_CHECKS, Cancelled, cancelled_when

MAX_QUEUED_BYTES = 512 * 2**20
SECONDS_TO_FINISH = 30
SECONDS_BETWEEN_WARNINGS = 60
DROPPED = "The queue of --shadow was full."

logger = logging.getLogger(__name__)


class ShadowQueue:
    def __init__(self, places: int, threads: ThreadPoolExecutor, metrics: Metrics) -> None:
        self._places, self._threads, self._metrics = places, threads, metrics
        self._lock, self._is_closed = threading.Lock(), False
        self._queued = self._bytes = self._dropped = 0
        self._next_warning = 0.0
        metrics.shadow_waiting.set_function(lambda: self._queued)

    def submit(self, work: Callable[[], object], size: int) -> bool:
        """Never waits. `size` is the memory that the work holds until its turn. False if it is dropped."""
        with self._lock:
            if self._is_closed or self._queued >= self._places or self._bytes + size > MAX_QUEUED_BYTES:
                self._count_a_drop()
                return False
            self._queued, self._bytes = self._queued + 1, self._bytes + size
        self._threads.submit(self._do, work, size)
        return True

    async def finish(self) -> None:
        """Give what is queued a while to be scored, and then give it up."""
        deadline = time.monotonic() + SECONDS_TO_FINISH
        if self._queued:
            logger.info("Scoring the %d replies in the queue. Another Ctrl-C leaves at once.", self._queued)
        while self._queued and time.monotonic() < deadline:
            await asyncio.sleep(SECONDS_BETWEEN_CHECKS)
        if self._queued:
            logger.warning("Warning: %d replies were not scored within %d s.", self._queued, SECONDS_TO_FINISH)
        self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _do(self, work: Callable[[], object], size: int) -> None:
        try:
            with suppress(Cancelled), cancelled_when(lambda: self._is_closed):
                work()
        except Exception:
            logger.exception("Scoring a reply failed.")
        finally:
            with self._lock:
                self._queued, self._bytes = self._queued - 1, self._bytes - size

    def _count_a_drop(self) -> None:
        self._dropped += 1
        self._metrics.shadow_dropped.inc()
        if time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + SECONDS_BETWEEN_WARNINGS
            advice = "Lower --sample-rate, or raise --concurrency."
            logger.warning("Warning: the queue is full, and has dropped %d replies so far. %s", self._dropped, advice)

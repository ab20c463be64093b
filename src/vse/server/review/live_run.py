"""A run that another process may be adding to."""

import logging
import os
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from vse.records.errors import VseError
from vse.store.contents import RunContents
from vse.store.folder import RunFolder

View = TypeVar("View")
WATCHED = ("run.json", "items.jsonl", "records*.jsonl", "audit-*.json")
LEAST_SECONDS_BETWEEN = 0.5
REST_FOR_EACH_SECOND = 9
"""So that reading a large run again and again takes at most a tenth of the time."""

logger = logging.getLogger(__name__)


class LiveRun(Generic[View]):
    """Holds what `prepare` makes of the run, and makes it anew in the background when the run's files change."""

    def __init__(self, folder: str | os.PathLike[str], prepare: Callable[[RunContents], View]) -> None:
        self._folder, self._prepare = RunFolder(folder), prepare
        self._stamp = self._stamp_now()
        self.current = prepare(RunContents(folder))
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="vse-review-watcher", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        rest = LEAST_SECONDS_BETWEEN
        while not self._closed.wait(rest):
            started = time.monotonic()
            try:
                if (stamp := self._stamp_now()) != self._stamp:
                    self._stamp = stamp
                    self.current = self._prepare(RunContents(self._folder.path))
            except (VseError, OSError) as error:
                logger.warning("Warning: the run has changed and cannot be read again. %s", error)
            rest = max(LEAST_SECONDS_BETWEEN, REST_FOR_EACH_SECOND * (time.monotonic() - started))

    def _stamp_now(self) -> list[tuple[str, int, int]]:
        files = sorted(path for pattern in WATCHED for path in self._folder.path.glob(pattern))
        return [(path.name, (found := path.stat()).st_size, found.st_mtime_ns) for path in files]

"""Add what was scored to the recording. A request is answered whether or not that works."""

import logging
from collections.abc import Callable, Sequence

from vse.records.errors import VseError
from vse.runs.recording import Entry, Recording, RecordingFull
from vse.server.metrics import Metrics

MAX_DISTINCT_WARNINGS = 100

logger = logging.getLogger(__name__)


class Warnings:
    """For what may go wrong with every request, and that no caller hears of. Each is logged once."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def give(self, message: str) -> None:
        if message not in self._given and len(self._given) < MAX_DISTINCT_WARNINGS:
            self._given.add(message)
            logger.warning("Warning: %s", message)


class Keeper:
    def __init__(self, recording: Recording, metrics: Metrics) -> None:
        self._recording, self._metrics, self._warnings = recording, metrics, Warnings()

    def keep(self, make_entry: Callable[[], Entry], images: Sequence[bytes]) -> None:
        try:
            self._recording.add(make_entry(), images)
        except (VseError, OSError) as error:
            self._metrics.recorded.labels("full" if isinstance(error, RecordingFull) else "failed").inc()
            self._warnings.give(f"Requests go unrecorded. {error}")
        else:
            self._metrics.recorded.labels("kept").inc()

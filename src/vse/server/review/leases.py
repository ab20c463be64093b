"""Who is working on which item, among all the servers that review one run.

Each server lists its leases in a file of its own, beside a lock that it holds for as long as it lives. The system
frees the lock of a server that is killed, and its leases end with it.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from vse.system.files import writing

FOLDER = ".review"
LEASE_SECONDS = 180
"""A page renews its lease well within this, even as a tab in the background."""


class Leases:
    """Not for several threads at once."""

    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder / FOLDER
        self._file = self._folder / f"{os.urandom(8).hex()}.json"
        self._own: dict[str, tuple[str, float]] = {}
        """By session, its item and when that lease ends."""
        self._turn = FileLock(self._folder / "turn.lock")
        self._alive = FileLock(self._file.with_suffix(".lock"), thread_local=False)
        with writing(self._folder):
            self._folder.mkdir(exist_ok=True)
            with self._turn:
                self._alive.acquire()
                self._write()

    @contextmanager
    def choosing(self, session: str) -> Iterator[set[str]]:
        """Yield the items that others hold. Nobody else takes one until the block ends."""
        with writing(self._folder), self._turn:
            others = [lease for holder, lease in self._own.items() if holder != session]
            yield {item for item, end in (*others, *self._of_other_servers()) if end > time.time()}

    def hold(self, session: str, item_id: str | None) -> None:
        """Give a session this item in place of the one that it had. None gives it nothing."""
        now = time.time()
        self._own = {holder: lease for holder, lease in self._own.items() if holder != session and lease[1] > now}
        if item_id is not None:
            self._own[session] = item_id, now + LEASE_SECONDS
        with writing(self._folder), self._turn:
            self._write()

    def close(self) -> None:
        with suppress(OSError), self._turn:
            self._alive.release()
            _remove(self._file)

    def _write(self) -> None:
        self._file.write_text(json.dumps(list(self._own.values())), encoding="utf-8")

    def _of_other_servers(self) -> Iterator[tuple[str, float]]:
        for file in set(self._folder.glob("*.json")) - {self._file}:
            try:
                with FileLock(file.with_suffix(".lock"), blocking=False):
                    pass
            except (Timeout, PermissionError):
                yield from json.loads(file.read_text(encoding="utf-8") or "[]")
            else:
                _remove(file)


def _remove(file: Path) -> None:
    for path in (file, file.with_suffix(".lock")):
        with suppress(OSError):
            path.unlink()

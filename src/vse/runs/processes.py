"""Share a run that needs no model between this process and more on the same machine.

Workers are started as programs of their own: forking is unsafe beside threads, and `multiprocessing` would run the
user's script again. Whatever a worker cannot do, this process does, so models are loaded here alone.
"""

import logging
import os
import queue
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import IO, cast

from vse.pipeline.driver import Driver
from vse.pipeline.plan import Plan, Stage
from vse.records.evidence import ANSWER, OTHERS
from vse.runs.worker import Finished, Task, work
from vse.runs.worker_process import HANDED_BACK, Assignment
from vse.sources.base.estimators import ESTIMATORS
from vse.sources.base.probes import probe_named
from vse.system.cores import usable_cores, usable_memory_bytes

LOG = logging.getLogger(__name__)
BYTES_FOR_A_PROCESS = 2**30  # OCR of a large scan comes near it.
SECONDS_WORTH_A_PROCESS = 1.0  # About what it takes to start one.
GROUPS_READY_FOR_EACH = 50
TASKS_HELD = 2  # The next one is there when a worker finishes the last.
_START = "import sys; sys.path.append(sys.argv[1]); from vse.runs.worker_process import serve; serve()"


def why_one_process(plan: Plan) -> str | None:
    """What keeps a run from being shared between processes, if anything does."""
    probes = [probe_named(name) for name in plan.whole.probes]
    if plan.asks_vision_model or any(wave.role in plan.models for wave in plan.waves if _always_asks(wave.probes)):
        return "a model"
    entries = [*probes, *(method.entry for method in plan.methods)]
    entries += [ESTIMATORS.resolve(name).entry for name in plan.settings.sources]
    modules = [type(plan.answer_format).__module__, *(entry.function.__module__ for entry in entries)]
    return None if all(module.startswith("vse.") for module in modules) else "a plug-in"


def _always_asks(probes: Iterable[str]) -> bool:
    return any(name not in (ANSWER, OTHERS) and probe_named(name).only_if is None for name in probes)


def in_processes(
    driver: Driver, stage: Stage, groups: Iterable[list[Task]], *, workers: int | None = None
) -> Iterator[Finished]:
    """`workers` counts this process too. Without it, more are started as the work proves long enough."""
    most = workers or int(max(1, min(usable_cores(), usable_memory_bytes() / BYTES_FOR_A_PROCESS)))
    team, unread, unfinished = _Team(Assignment.of(driver.plan, stage)), iter(groups), 0
    seconds: deque[float] = deque([0], maxlen=2)  # Of the last two groups, since the first also pays for loading.
    try:
        while True:
            for group in islice(unread, most * GROUPS_READY_FOR_EACH - team.waiting.qsize()):
                unfinished += len(group)
                team.waiting.put(group)
            if not unfinished:
                return
            ready = team.waiting.qsize()
            team.grow_to(min(most, ready, workers or int(ready * min(seconds) / SECONDS_WORTH_A_PROCESS)))
            started, due = perf_counter(), team.next_for_this_process()
            if isinstance(due, bytes):
                unfinished -= 1
                yield Finished.model_validate_json(due)
            else:
                unfinished -= len(due)
                yield from work(driver, stage, due)
                seconds.append(perf_counter() - started)
    finally:
        team.end()


class _Team:
    """The other processes, each with a thread here that feeds it."""

    def __init__(self, assignment: Assignment) -> None:
        self.waiting: queue.SimpleQueue[list[Task]] = queue.SimpleQueue()
        self._returned: queue.SimpleQueue[bytes | list[Task]] = queue.SimpleQueue()
        self._assignment, self._has_ended = assignment, False
        self._processes: list[subprocess.Popen[bytes]] = []

    def grow_to(self, size: int) -> None:
        """`size` counts this process too."""
        for _ in range(size - 1 - len(self._processes)):
            command = [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2])]
            environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            process = subprocess.Popen(command, 2**20, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
            self._processes.append(process)
            threading.Thread(target=self._feed, args=(process,), name="vse-worker", daemon=True).start()

    def next_for_this_process(self) -> bytes | list[Task]:
        """A worker's record to store, or else tasks to do."""
        for source in (self._returned, self.waiting):
            with suppress(queue.Empty):
                return source.get_nowait()
        return self._returned.get()

    def end(self) -> None:
        self._has_ended = True
        for process in self._processes:
            process.kill()
            self.waiting.put([])  # Wakes its thread.
        for process in self._processes:
            process.wait()

    def _feed(self, process: subprocess.Popen[bytes]) -> None:
        to_worker, from_worker = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        held: deque[Task] = deque()
        try:
            with suppress(OSError, EOFError), process:
                _send(to_worker, [self._assignment])
                _receive(from_worker)  # It gets no task until it has started.
                while not self._has_ended:
                    with suppress(queue.Empty):
                        while len(held) < TASKS_HELD and not self._has_ended:
                            held += (group := self.waiting.get(block=not held))
                            _send(to_worker, group)
                    line, task = _receive(from_worker), held.popleft()
                    self._returned.put([task] if line == HANDED_BACK else line)
        finally:
            if not self._has_ended:
                LOG.warning("A worker process has stopped, perhaps for lack of memory. The others do its items.")
                self._returned.put(list(held))


def _send(pipe: IO[bytes], records: Iterable[Task | Assignment]) -> None:
    pipe.writelines(record.model_dump_json().encode() + b"\n" for record in records)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    if not (line := pipe.readline()).endswith(b"\n"):
        raise EOFError
    return line

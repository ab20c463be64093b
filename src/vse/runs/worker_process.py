"""A worker of `processes`. It reads its assignment and then tasks, a line each, and writes a line for each."""

import os
import queue
import signal
import sys
import threading
from typing import NoReturn

from vse.config.settings import Settings
from vse.models.pool import ModelPool
from vse.pipeline.driver import Driver
from vse.pipeline.plan import Plan, Stage, make_plan
from vse.records.errors import VseError
from vse.records.evidence import Record
from vse.runs.worker import Task, work

HANDED_BACK = READY = b"\n"


class Assignment(Record):
    settings: Settings
    stage: Stage

    @classmethod
    def of(cls, plan: Plan, stage: Stage) -> "Assignment":
        return cls(settings=plan.settings, stage=stage)


class _NeedsModel(BaseException):
    """It is no `Exception`, so that nothing takes it for a source that failed."""


class _PoolWithoutModels(ModelPool):
    """A picture with no text calls for a model after all, and a copy in each process would fill the memory."""

    def model(self, *_: object) -> NoReturn:
        raise _NeedsModel

    def distance_model(self, *_: object) -> NoReturn:
        raise _NeedsModel


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what an interruption ends.
    replies, sys.stdout = sys.stdout.buffer, sys.stderr  # Libraries print.
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(lines,), daemon=True).start()
    assignment = Assignment.model_validate_json(lines.get())
    driver, reply = Driver(make_plan(assignment.settings, {}), _PoolWithoutModels()), READY
    while True:
        try:
            replies.write(reply)
            replies.flush()
        except OSError:
            os._exit(0)
        reply = _reply_to(Task.model_validate_json(lines.get()), driver, assignment.stage)


def _reply_to(task: Task, driver: Driver, stage: Stage) -> bytes:
    try:
        (finished,) = work(driver, stage, [task])
    except (_NeedsModel, VseError):  # The parent meets the same error, and reports it.
        return HANDED_BACK
    return finished.model_dump_json().encode() + b"\n"


def _listen(lines: queue.SimpleQueue[bytes]) -> None:
    """Reads at once, so that the parent never waits to write, and so that this process ends when the parent does."""
    with open(sys.stdin.fileno(), "rb", closefd=False) as requests:
        for line in requests:
            lines.put(line)
    os._exit(0)

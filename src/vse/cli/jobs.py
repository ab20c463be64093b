"""Carry out a long job: its progress, its summary and its exit status."""

import json
import time
from collections.abc import Sequence

from rich import progress
from rich.console import Console

from vse.cli.messages import say, warn
from vse.runs.launch import Job

SOME_FAILED, INTERRUPTED = 3, 130
SHOWN_PROBLEMS = 5
SECONDS_BETWEEN_LOG_LINES = 60


def carry_out(job: Job, as_json: bool) -> int:
    try:
        with ProgressBar(job.data.notes) as bar:
            summary = job.run(bar)
    except KeyboardInterrupt:
        return interrupted()
    failed, usage = len(summary.errors), summary.usage
    for message in summary.warnings:
        warn(message)
    warn_of_some([f"{key}: {error}" for key, error in summary.errors.items()], "failed items")
    if as_json:
        counts = {"items": summary.items, "complete": summary.complete, "failed": failed}
        print(json.dumps({**counts, "worked_on": summary.worked_on, "usage": usage.model_dump()}))
    else:
        print(
            f"{summary.complete} of {summary.items} items complete, {failed} failed"
            f"{' (--retry-failed tries them again)' * bool(failed)}. This time: {summary.worked_on} items, "
            f"{usage.requests:,} requests, {usage.prompt_tokens:,} tokens in, {usage.completion_tokens:,} out."
        )
    return SOME_FAILED if failed else 0


def interrupted() -> int:
    say("Interrupted. The finished items are kept, and the same command resumes.")
    return INTERRUPTED


def warn_of_some(problems: list[str], kind: str) -> None:
    for problem in problems[:SHOWN_PROBLEMS]:
        warn(problem)
    if len(problems) > SHOWN_PROBLEMS:
        warn(f"There are {len(problems) - SHOWN_PROBLEMS:,} more {kind}.")


class ProgressBar:
    """A bar in a terminal; a line now and then in a log."""

    def __init__(self, notes: Sequence[str] = ()) -> None:
        """The notes are said once the first item is done, so that a job which cannot start ends in one line."""
        self._notes = list(notes)
        self._bar = progress.Progress(
            "{task.description}",
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            "left",
            console=Console(stderr=True),
            speed_estimate_period=1800,  # An item can take a minute, so the default 30 s would see none.
        )
        self._logged = time.monotonic()

    def __enter__(self) -> "ProgressBar":
        if self._bar.console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.console.is_terminal:
            self._bar.stop()

    def start(self, stage: int, stages: int, total: int, done: int) -> None:
        self._bar.add_task(f"Pass {stage} of {stages}" if stages > 1 else "Items", total=total, completed=done)

    def advance(self) -> None:
        while self._notes:
            say(self._notes.pop(0))
        task = self._bar.tasks[-1]
        self._bar.advance(task.id)
        if not self._bar.console.is_terminal and time.monotonic() - self._logged > SECONDS_BETWEEN_LOG_LINES:
            self._logged = time.monotonic()
            left = f", about {task.time_remaining / 60:.0f} min left" if task.time_remaining else ""
            say(f"{task.description}: {task.completed:.0f} of {task.total:.0f}{left}")

"""`vse run`"""

import json
import time
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import progress
from rich.console import Console

from vse.cli.messages import say, warn
from vse.cli.options import ALL_SETTINGS, Encoding, Json, Plugins, PolicyFile, Preset, load_plugins, with_settings
from vse.errors import InputError
from vse.runs.launch import Job, prepare_run

SOME_FAILED, INTERRUPTED = 3, 130
SHOWN_PROBLEMS = 5
SECONDS_BETWEEN_LOG_LINES = 60


def _data(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Data")


def _cluster(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Several machines")


@with_settings(ALL_SETTINGS)
def run(
    data: Annotated[
        str,
        typer.Argument(help="A table, a folder of images, or aokvqa, okvqa, mmvet, vilp or vlms-are-biased."),
    ],
    out: Annotated[Path | None, typer.Option(help="The run folder, new or to resume.")] = None,
    limit: Annotated[int | None, typer.Option(help="Only the first so many items.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the data and count the model calls.")] = False,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Try the failed items again.")] = False,
    low_memory: Annotated[bool, typer.Option("--low-memory", help="Hold one model at a time, in passes.")] = False,
    as_json: Json = False,
    policy: PolicyFile = None,
    preset: Preset = None,
    plugins: Plugins = None,
    encoding: Encoding = None,
    question: Annotated[str | None, _data("One question for every image.")] = None,
    images: Annotated[Path | None, _data("The folder that image paths start from. By default, the table's.")] = None,
    id_column: Annotated[str | None, _data("The column of ids, if not 'id'.")] = None,
    image_column: Annotated[str | None, _data("The column of images, if not 'image'.")] = None,
    question_column: Annotated[str | None, _data("The column of questions, if not 'question'.")] = None,
    reference_column: Annotated[str | None, _data("The column of true answers.")] = None,
    choices_column: Annotated[str | None, _data("The column that holds each row's own choices.")] = None,
    source: Annotated[str | None, _data("For a benchmark: its download on disk, or another hub id.")] = None,
    split: Annotated[str | None, _data("For a benchmark on the hub: another split than the paper's.")] = None,
    shard: Annotated[str | None, _cluster("I/N: do part I of N, counted from 0.")] = None,
    ray: Annotated[bool, _cluster("Work on Ray, started on this machine unless an address is given.", "--ray")] = False,
    ray_address: Annotated[str | None, _cluster("The address of a running Ray cluster, or 'auto'.")] = None,
    workers: Annotated[int | None, _cluster("Ray actors, one model each. By default, as many as fit.")] = None,
    gpus_per_worker: Annotated[float | None, _cluster("By default 1 if the cluster has GPUs.")] = None,
    **settings: Any,
) -> int:
    if out is None and not dry_run:
        raise InputError("Give a folder for the run with --out.")
    load_plugins(plugins)
    job = prepare_run(
        data,
        out,
        limit=limit,
        shard=shard,
        retry_failed=retry_failed,
        low_memory=low_memory,
        ray=ray,
        ray_address=ray_address,
        workers=workers,
        gpus_per_worker=gpus_per_worker,
        policy=policy,
        preset=preset,
        encoding=encoding,
        question=question,
        images=images,
        id_column=id_column,
        image_column=image_column,
        question_column=question_column,
        reference_column=reference_column,
        choices_column=choices_column,
        source=source,
        split=split,
        **settings,
    )
    _warn_of_some(job.data.flaws, "rows that will fail")
    if not dry_run:
        return carry_out(job, as_json)
    calls = job.runner.calls_needed(job.data)
    if as_json:
        print(json.dumps({"items": calls["items"], "model_calls": calls["vision"], "helper_calls": calls["helper"]}))
    else:
        helper = f" and at most {calls['helper']} calls to the helper model" if calls["helper"] else ""
        print(f"{calls['items']} items to do: {calls['vision']} model calls{helper}.")
    return 0


def carry_out(job: Job, as_json: bool) -> int:
    try:
        with _ProgressBar() as bar:
            summary = job.run(bar)
    except KeyboardInterrupt:
        say("Interrupted. The finished items are kept, and the same command resumes.")
        return INTERRUPTED
    failed, usage = len(summary.errors), summary.usage
    for message in summary.warnings:
        warn(message)
    _warn_of_some([f"{key}: {error}" for key, error in summary.errors.items()], "failed items")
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


def _warn_of_some(problems: list[str], kind: str) -> None:
    for problem in problems[:SHOWN_PROBLEMS]:
        warn(problem)
    if len(problems) > SHOWN_PROBLEMS:
        warn(f"There are {len(problems) - SHOWN_PROBLEMS:,} more {kind}.")


class _ProgressBar:
    """A bar in a terminal; a line now and then in a log."""

    def __init__(self) -> None:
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

    def __enter__(self) -> "_ProgressBar":
        if self._bar.console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.console.is_terminal:
            self._bar.stop()

    def start(self, stage: int, stages: int, total: int, done: int) -> None:
        self._bar.add_task(f"Pass {stage} of {stages}" if stages > 1 else "Items", total=total, completed=done)

    def advance(self) -> None:
        task = self._bar.tasks[-1]
        self._bar.advance(task.id)
        if not self._bar.console.is_terminal and time.monotonic() - self._logged > SECONDS_BETWEEN_LOG_LINES:
            self._logged = time.monotonic()
            left = f", about {task.time_remaining / 60:.0f} min left" if task.time_remaining else ""
            say(f"{task.description}: {task.completed:.0f} of {task.total:.0f}{left}")

"""`vse eval`"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from vse.cli.jobs import SOME_FAILED
from vse.cli.messages import printable, warn
from vse.cli.options import JUDGE_SETTINGS, Cutoff, Grading, Json, Labels, ScoreColumns, with_settings
from vse.cli.terminal import show_table
from vse.evaluation.changes import compare_runs
from vse.records.errors import InputError
from vse.runs.run import load_run
from vse.views.changes import tables_of_changes
from vse.views.tables import Table, as_latex, as_markdown, tables_of

GOT_WORSE = 4


@with_settings(JUDGE_SETTINGS)
def evaluate(
    runs: Annotated[list[Path], typer.Argument(help="Run folders. Several make one table.")],
    against: Annotated[
        Path | None,
        typer.Option(help="An earlier run on the same items. Lists what changed, and exits with 4 if it got worse."),
    ] = None,
    by: Annotated[str | None, typer.Option(help="One of your columns, to break the comparison down by.")] = None,
    baseline: Annotated[
        str | None,
        typer.Option(help="The method that differences are taken from. By default vse, or else the run's own."),
    ] = None,
    form: Annotated[
        Literal["terminal", "json", "markdown", "latex"], typer.Option("--format", help="How to print the table.")
    ] = "terminal",
    as_json: Json = False,
    grading: Grading = None,
    cutoff: Cutoff = None,
    labels: Labels = None,
    score_column: ScoreColumns = None,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the bootstrap.")] = 0,
    **judge: Any,
) -> int:
    form = "json" if as_json else form
    if against is not None:
        if len(runs) > 1 or by or baseline or score_column:
            raise InputError("--against compares one run with one, and takes no --by, --baseline or --score-column.")
        return _compare(runs[0], against, form, grading=grading, cutoff=cutoff, labels=labels, **judge)
    evaluations = [
        load_run(run).evaluate(
            by=by,
            baseline=baseline,
            seed=seed,
            score_column=score_column,
            grading=grading,
            cutoff=cutoff,
            labels=labels,
            **judge,
        )
        for run in runs
    ]
    for evaluation in evaluations:
        for message in evaluation.warnings:
            warn(f"{evaluation.run}: {message}")
    if form == "json":
        dumped = [evaluation.model_dump() for evaluation in evaluations]
        print(json.dumps(dumped[0] if len(dumped) == 1 else {"runs": dumped}, allow_nan=False))
    else:
        _show(tables_of(evaluations), form)
    return 0


def _compare(new: Path, old: Path, form: str, **grading: Any) -> int:
    found = compare_runs(new, old, **grading)
    for message in found.warnings:
        warn(message)
    if form == "json":
        print(found.model_dump_json())
    else:
        _show(tables_of_changes(found), form)
    return GOT_WORSE if found.worse else SOME_FAILED if found.newly_failed else 0


def _show(tables: Iterable[Table], form: str) -> None:
    for number, table in enumerate(tables):
        print(end="\n" * bool(number))
        if form == "terminal":
            show_table(table)
        else:
            print(printable(as_markdown(table) if form == "markdown" else as_latex(table)))

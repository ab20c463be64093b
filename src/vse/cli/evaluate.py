"""`vse eval`"""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from vse.cli.messages import printable, warn
from vse.cli.options import JUDGE_SETTINGS, Cutoff, Grading, Json, Labels, ScoreColumns, with_settings
from vse.cli.terminal import show_table
from vse.runs.run import load_run
from vse.views.tables import as_latex, as_markdown, tables_of


@with_settings(JUDGE_SETTINGS)
def evaluate(
    runs: Annotated[list[Path], typer.Argument(help="Run folders. Several make one table.")],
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
) -> None:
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
    if as_json or form == "json":
        dumped = [evaluation.model_dump() for evaluation in evaluations]
        print(json.dumps(dumped[0] if len(dumped) == 1 else {"runs": dumped}, allow_nan=False))
        return
    for number, table in enumerate(tables_of(evaluations)):
        print(end="\n" * bool(number))
        if form == "terminal":
            show_table(table)
        else:
            print(printable(as_markdown(table) if form == "markdown" else as_latex(table)))

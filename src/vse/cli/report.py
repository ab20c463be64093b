"""`vse report`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from vse.cli.messages import say, warn
from vse.cli.options import JUDGE_SETTINGS, Cutoff, Force, Grading, Labels, with_settings
from vse.io.exports import check_not_own
from vse.records.errors import InputError
from vse.store.folder import RunFolder
from vse.system.own_outputs import replacing_own
from vse.views.report.page import build_report


@with_settings(JUDGE_SETTINGS)
def report(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    limit: Annotated[
        int,
        typer.Option(min=1, help="Of a run with more items, show half this many by doubt and half at random."),
    ] = 1000,
    force: Force = False,
    grading: Grading = None,
    cutoff: Cutoff = None,
    labels: Labels = None,
    **judge: Any,
) -> None:
    check_not_own(RunFolder(run), out)
    if labels is not None and out.resolve() == labels.resolve():
        raise InputError(f"{out} holds the labels; write the report elsewhere.")
    if out.is_dir():
        raise InputError(f"{out} is a folder; --out takes a file, such as report.html.")
    built = build_report(run, limit, grading=grading, cutoff=cutoff, labels=labels, **judge)
    with replacing_own(out, "report", lambda: force) as file:
        file.write(built.html.encode(errors="replace"))
    for message in built.warnings:
        warn(message)
    say(f"Wrote {out}, which shows {built.shown:,} of {built.items:,} items.")

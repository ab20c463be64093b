"""`vse export`"""

import sys
from pathlib import Path
from typing import Annotated, Any, cast, get_args

import typer

from vse.cli.messages import warn
from vse.cli.options import JUDGE_SETTINGS, Cutoff, Grading, Labels, PolicyFile, with_settings
from vse.core.errors import InputError
from vse.core.files import replacing
from vse.runs.contents import RunContents
from vse.runs.export import Format, write_rows
from vse.runs.folder import RunFolder
from vse.runs.rows import claim_rows, field_rows, item_rows


@with_settings(JUDGE_SETTINGS)
def export(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    out: Annotated[Path | None, typer.Option(help="A file to write, in place of standard output.")] = None,
    form: Annotated[
        Format | None, typer.Option("--format", help="By default the ending of --out, or else jsonl.")
    ] = None,
    by_field: Annotated[bool, typer.Option("--fields", help="With a schema: a row for each field.")] = False,
    by_claim: Annotated[bool, typer.Option("--claims", help="For long text: a row for each claim.")] = False,
    sample: Annotated[int | None, typer.Option(help="Only so many answers, drawn at random, to label.")] = None,
    policy: PolicyFile = None,
    grading: Grading = None,
    cutoff: Cutoff = None,
    labels: Labels = None,
    **judge: Any,
) -> None:
    ending = out.suffix.lower().removeprefix(".") if out else ""
    form = form or cast(Format, ending if ending in get_args(Format) else "jsonl")
    if out is None and form == "parquet" and sys.stdout.isatty():
        raise InputError("Parquet is not for reading in a terminal; give a file with --out.")
    if out is not None:
        RunFolder(run).check_not_own(out)
    opened = RunContents(run, policy)
    rows = item_rows(opened, sample, {"grading": grading, "cutoff": cutoff, "labels": labels, **judge})
    if by_field:
        if opened.answer_format.part_name != "field":
            raise InputError("--fields needs a run that was made with --schema.")
        rows = field_rows(rows)
    if by_claim:
        if opened.answer_format.part_name != "claim":
            raise InputError("--claims needs a run that was made with --claims.")
        rows = claim_rows(rows)
    for message in opened.warnings:
        warn(message)
    if out is None:
        write_rows(rows, opened.methods, sys.stdout.buffer, form)
    else:
        with replacing(out) as file:
            write_rows(rows, opened.methods, file, form)

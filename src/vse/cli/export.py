"""`vse export`"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal, cast, get_args

import typer

from vse.cli.jobs import SOME_FAILED
from vse.cli.messages import say, warn
from vse.cli.options import JUDGE_SETTINGS, Cutoff, Force, Grading, Labels, PolicyFile, with_settings
from vse.evaluation.corrected import corrected_rows
from vse.evaluation.importing import answers_of
from vse.evaluation.kept_labels import KeptLabels
from vse.evaluation.rows import graded_rows, rows_of_parts
from vse.evaluation.run_grades import grades_of
from vse.io.corrected_export import write_corrected
from vse.io.exports import Format, check_not_own, write_rows
from vse.io.label_studio_export import as_project
from vse.records.errors import InputError
from vse.records.results import Row
from vse.store.contents import RunContents
from vse.store.folder import RunFolder
from vse.system.files import private_cache_folder, writing
from vse.system.own_outputs import is_replaceable, replacing_own

AnyFormat = Literal[Format, "label-studio"]
EXPORT = "export"


@with_settings(JUDGE_SETTINGS)
def export(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    out: Annotated[Path | None, typer.Option(help="A file to write, in place of standard output.")] = None,
    form: Annotated[
        AnyFormat | None,
        typer.Option("--format", help="By default the ending of --out, or else jsonl. For Excel, use xlsx."),
    ] = None,
    by_field: Annotated[bool, typer.Option("--fields", help="With a schema: a row for each field.")] = False,
    by_claim: Annotated[bool, typer.Option("--claims", help="For long text: a row for each claim.")] = False,
    corrected: Annotated[
        bool, typer.Option("--corrected", help="The answers with people's corrections, and who checked each value.")
    ] = False,
    sample: Annotated[int | None, typer.Option(help="Only so many answers, drawn at random, to label.")] = None,
    policy: PolicyFile = None,
    force: Force = False,
    grading: Grading = None,
    cutoff: Cutoff = None,
    labels: Labels = None,
    **judge: Any,
) -> int:
    if out is None and form in ("parquet", "xlsx") and sys.stdout.isatty():
        kind = "Parquet" if form == "parquet" else "A workbook"
        raise InputError(f"{kind} is not for reading in a terminal; give a file with --out.")
    if out is not None:
        check_not_own(RunFolder(run), out)
        if corrected and labels is not None and labels.resolve() == out.resolve():
            raise InputError(f"{out} holds your labels; write the corrected data elsewhere.")
    opened = RunContents(run, policy)
    if opened.unlisted and not opened.items:
        raise InputError(opened.warnings[0])
    part_kind = opened.answer_format.part_kind
    for is_wanted, part, option in ((by_field, "field", "--schema"), (by_claim, "claim", "--claims")):
        if is_wanted and part_kind != part:
            raise InputError(f"--{part}s needs a run that was made with {option}.")
    if corrected and (sample is not None or form == "label-studio"):
        raise InputError("--corrected gives all of the data, so it goes with neither --sample nor Label Studio.")
    grades = grades_of(opened, grading=grading, cutoff=cutoff, labels=labels, **judge)
    rows = graded_rows(opened, sample, grades)
    for message in (*opened.warnings, *(grades.warnings if labels else ())):
        warn(message)
    if form == "label-studio":
        _write_project(opened, rows, out, force=force)
    elif corrected:
        form = form or _format_named_by(out)
        with _writing_to(out, opened, force=force) as (file, _):
            write_corrected(corrected_rows(opened), file, form, part_kind, by_part=by_field or by_claim)
    else:
        rows = rows_of_parts(rows, part_kind) if part_kind and (by_field or by_claim) else rows
        with _writing_to(out, opened, force=force, is_sample=sample is not None) as (file, kept):
            fields = () if by_field else opened.paths
            write_rows(kept.filled_in(rows), opened.methods, file, form or _format_named_by(out), fields)
    return SOME_FAILED if opened.unlisted else 0


def _format_named_by(out: Path | None) -> Format:
    ending = out.suffix.lower().removeprefix(".") if out else ""
    if ending not in ("", "ndjson", *get_args(Format)):
        warn(f"The ending .{ending} names no format, so {out} is written as JSON Lines. See --format.")
    return cast(Format, ending if ending in get_args(Format) else "jsonl")


@contextmanager
def _writing_to(
    out: Path | None, run: RunContents, *, force: bool, is_sample: bool = False
) -> Iterator[tuple[BinaryIO, KeptLabels]]:
    """The file to write to, and the labels that people have put into the one that it replaces."""
    is_edited = out is not None and not is_replaceable(out, EXPORT)
    kept = KeptLabels(out if is_edited else None, answers_of(run) if is_edited else {}, is_sample=is_sample)
    if out is None:
        with writing(Path("the output")):
            yield sys.stdout.buffer, kept
            sys.stdout.buffer.flush()
        return

    def may_replace() -> bool:
        if (force or kept.holds_every_edit) and (note := kept.set_aside()):
            warn(note)
        return force or kept.holds_every_edit

    with replacing_own(out, EXPORT, may_replace, is_only_ours=lambda: not kept.carried) as file:
        yield file, kept


def _write_project(run: RunContents, rows: Iterator[Row], out: Path | None, *, force: bool) -> None:
    project = as_project(run, rows, out.with_name(f"{out.stem}-pages") if out else private_cache_folder("pages"))
    with _writing_to(out, run, force=force) as (file, _):
        write_rows(project.tasks, [], file, "json")
    if out is None:
        say(f"The labelling config:\n{project.config}")
    else:
        config = out.with_name(f"{out.stem}.xml" if out.suffix != ".xml" else f"{out.stem}-config.xml")
        with replacing_own(config, "labelling config", lambda: force) as file:
            file.write(project.config.encode())
        say(f"Wrote {len(project.tasks):,} tasks to {out}, and their labelling config to {config}.")
    if project.storage:
        say(f"For the images, add {project.storage} as the project's local storage,")
        say(f"and set LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT to {project.storage.parent}.")

"""`vse import`"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from vse.cli.messages import say, warn
from vse.evaluation import importing
from vse.store.contents import RunContents


def import_labels(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    files: Annotated[
        list[Path], typer.Argument(help="Tables of labels, exports of Label Studio, or earlier runs of these items.")
    ],
    reviewer: Annotated[
        str | None, typer.Option(help="The name on labels that have none. By default your user name.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the labels that came from these files.")] = False,
) -> None:
    opened = RunContents(run)
    if undo:
        for path in files:
            say(f"Took back {len(importing.undo_import(opened, path)):,} labels from {path}.")
        return
    # All are read first, so that a bad file leaves the run as it was.
    for path, read in [(path, importing.read_label_file(opened, path, reviewer)) for path in files]:
        for message in read.warnings:
            warn(message)
        new = importing.import_labels(opened, read.labels)
        marks = ", ".join(f"{count:,} {mark}" for mark, count in Counter(label.mark for label in new).most_common())
        known = f" The run already had {len(read.labels) - len(new):,}." if len(new) < len(read.labels) else ""
        say(f"Imported {len(new):,} labels from {path}{f': {marks}' if marks else ''}.{known}")

"""Run a study from a user's options."""

import inspect
import os
from pathlib import Path
from typing import Any

from vse.config.settings import option_name
from vse.models.function_names import name_of
from vse.records.errors import InputError
from vse.runs.runner import Progress
from vse.studies.findings import write_figures, write_tables
from vse.studies.formats import FORMAT_VERSION, Analysis
from vse.studies.paper import STUDIES
from vse.studies.sources import open_source
from vse.studies.workspace import Workspace
from vse.views.tables import FEW

GRADING_OPTIONS = ("grading", "cutoff", "labels")


def analyze(study: str, data: str | os.PathLike[str], out: str | os.PathLike[str], **options: Any) -> Analysis:
    """Run one of the paper's studies into the folder `out`, or resume doing so, and return what it found.

    Args:
        study: visual-entropy, purity, wording, locality, regions, ablation or sweep.
        data: What `run` takes, or a run folder, whose settings and evidence are then used.
        out: The folder for tables, figures and evidence. Studies that share one share their evidence.
        **options: The options of `vse analyze`, with underscores. `model` and `embedder` may be functions.
    """
    return carry_out(study, data, out, options)


def carry_out(
    study: str,
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    options: dict[str, Any],
    progress: Progress | None = None,
) -> Analysis:
    if study not in STUDIES:
        raise InputError(f"Unknown study {study!r}. Choose from: {', '.join(STUDIES)}.")
    options, folder = dict(options), Path(out).expanduser()
    own = _take_own_options(study, options)
    grading = {name: options.pop(name, None) for name in GRADING_OPTIONS}
    retry_failed, limit = options.pop("retry_failed", False), options.pop("limit", None)
    source = open_source(data, limit, options)
    _check_folder(folder)
    workspace = Workspace(source, folder, grading, progress, retry_failed=retry_failed)
    findings = STUDIES[study](workspace, **own)
    warnings = list(dict.fromkeys(workspace.warnings))
    if rough := sum(row["ci_low"] is None for row in findings.table):
        warnings.append(
            f"Too few items for {rough} of {len(findings.table)} statistics: an interval takes {FEW} images, and "
            f"for an AUROC {FEW} right and {FEW} wrong answers."
        )
    analysis = Analysis(
        format_version=FORMAT_VERSION,
        study=study,
        finding=findings.sentence,
        warnings=warnings,
        data=source.data.name,
        settings=workspace.settings.stored(),
        options={name: _as_json(value) for name, value in (own | grading).items() if value is not None},
        table=findings.table,
        items=findings.items,
        failed=workspace.failed,
        figures=write_figures(study, findings, folder),
    )
    write_tables(analysis, folder)
    return analysis


def _take_own_options(study: str, options: dict[str, Any]) -> dict[str, Any]:
    """A study's options are the keyword parameters of its function."""
    takes = {name: list(inspect.signature(function).parameters)[1:] for name, function in STUDIES.items()}
    for option in options:
        if (owners := [name for name in takes if option in takes[name]]) and study not in owners:
            raise InputError(f"{option_name(option)} goes with {' and '.join(owners)}, not with {study}.")
    return {name: options.pop(name) for name in takes[study] if name in options}


def _check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --out takes a folder.")
    if any(not path.name.startswith(".") for path in folder.glob("*")) and not (folder / "run").is_dir():
        raise InputError(f"{folder} holds other files and is not the folder of a study; choose a new folder.")


def _as_json(value: Any) -> Any:
    if callable(value):
        return name_of(value)
    return value if isinstance(value, int | float) else str(value)

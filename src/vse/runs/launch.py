"""Start or resume a run from a user's options."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

from vse.answers.selection import (
    JSON_WITH_NO_SCHEMA,
    format_options_in,
    format_shown_by,
    read_files_named,
    read_settings,
)
from vse.config.groups import AUTO, ScoringSettings
from vse.config.keywords import DataKeywords, RunKeywords
from vse.config.settings import option_name
from vse.io.load import DataSet, load_data
from vse.io.tables import SHEET_READERS, SheetChoice
from vse.models.served_name import served_name
from vse.pipeline.plan import Plan, Stage, plan_for_stored_evidence, plan_from_options
from vse.records.errors import InputError
from vse.runs.run import Run
from vse.runs.runner import Executor, Progress, Runner, Summary, in_this_process
from vse.sources.defaults import method_meant
from vse.store.contents import RunContents
from vse.store.folder import RunFolder, Shard
from vse.store.formats import Manifest

NOWHERE = f"{os.devnull}/run"  # For a dry run with no folder: it cannot exist.
LOG = logging.getLogger(__name__)
DATA_OPTIONS = tuple(DataKeywords.__annotations__)


@dataclass(frozen=True)
class Job:
    data: DataSet
    runner: Runner
    stages: list[Stage]
    executor: Executor

    def run(self, progress: Progress | None = None) -> Summary:
        summary = self.runner.run(self.data, self.stages, self.executor, progress)
        if self.runner.policy is not None:
            summary.warnings += RunContents(self.runner.folder.path).policy_warnings
        return summary


def prepare_run(
    data: str | os.PathLike[str],
    out: str | os.PathLike[str] | None,
    *,
    limit: int | None = None,
    shard: str | None = None,
    retry_failed: bool = False,
    low_memory: bool = False,
    ray: bool = False,
    ray_address: str | None = None,
    workers: int | None = None,
    gpus_per_worker: float | None = None,
    answer_column: str | None = None,
    **options: Any,
) -> Job:
    """Check the options and the whole table. Loads no model and writes nothing to the run."""
    if (limit is not None and limit < 1) or (workers is not None and workers < 1):
        raise InputError("--limit and --workers must be at least 1.")
    executor: Executor = in_this_process
    if ray or ray_address:
        from vse.runs.cluster import on_ray

        executor = partial(on_ray, address=ray_address, workers=workers, gpus=gpus_per_worker)
    elif workers is not None or gpus_per_worker is not None:
        raise InputError("--workers and --gpus-per-worker go with --ray.")
    reading = {name: options.pop(name) for name in DATA_OPTIONS if name in options}
    part = Shard.parse(shard)
    options = read_files_named(options)
    # A bad setting should not wait for a large table to be read.
    wanted = plan_from_options(options, answers_given=bool(answer_column)).settings
    if reading.get("choices_column") and wanted.format_options:
        raise InputError(f"Give only one of --choices-column and {option_name(*wanted.format_options)}.")
    folder = RunFolder(out or NOWHERE)
    stored = folder.manifest() if folder.exists() and folder.manifest().models else None
    reading["sheet"] = _sheet_to_read(reading.get("sheet"), stored, os.fspath(data))
    loaded = load_data(data, answer_column=answer_column, **reading)
    options |= _unnamed_model(options, stored)
    if answer_column and not wanted.format_options and not options.get("policy"):
        options |= _format_of_answers(loaded, stored)
    plan = plan_from_options(loaded.settings | options, answers_given=bool(answer_column))
    if plan.has_picked_method and "method" not in options:
        plan = _with_stored_method(plan, stored)
    runner = Runner(folder, plan, part, retry_failed=retry_failed)
    notes = [] if folder.exists() else loaded.notes
    stages = plan.stages_by_role() if low_memory else [plan.whole]
    return Job(replace(loaded, items=loaded.items[:limit], notes=notes), runner, stages, executor)


def _sheet_to_read(named: str | None, stored: Manifest | None, data: str) -> SheetChoice:
    """A run keeps its sheet, whichever was active when the workbook was last saved."""
    if named or stored is None or not data.lower().endswith(tuple(SHEET_READERS)):
        return SheetChoice(named)
    return SheetChoice(stored.sheet)


def _unnamed_model(options: Mapping[str, Any], stored: Manifest | None) -> dict[str, Any]:
    """The name of a server's model, where the user gave none: the one that the server reports, or else the run's."""
    if not options.get("base_url") or options.get("model") or options.get("policy"):
        return {}
    name = served_name(options) or (stored and stored.settings["model"])
    return {"model": name} if name else {}


def _with_stored_method(plan: Plan, stored: Manifest | None) -> Plan:
    """A run keeps its method, unless new evidence such as a witness calls for another."""
    if stored is None:
        return plan
    before = read_settings({"method": AUTO}, base=stored.settings)
    if method_meant(before) != plan.settings.method or stored.settings["method"] == plan.settings.method:
        return plan
    return plan.varied(method=stored.settings["method"])


def _format_of_answers(data: DataSet, stored: Manifest | None) -> dict[str, Any]:
    """The format option for a column of given answers: JSON is checked field by field. A run keeps its own."""
    if stored is not None:
        return JSON_WITH_NO_SCHEMA if format_options_in(stored.settings) == JSON_WITH_NO_SCHEMA else {}
    return format_shown_by([item.answer for item in data.items if item.answer and not item.choices])


def prepare_rescoring(path: str | os.PathLike[str], options: Mapping[str, Any]) -> Job:
    """Score a run's stored evidence again. The options are laid over the run's own settings."""
    folder = RunFolder(path)
    manifest = folder.manifest()
    for name in format_options_in(options):
        raise InputError(f"A run keeps the answer format that it was made with; leave out {option_name(name)}.")
    wanted = read_settings(options, base=manifest.settings | {"methods": []})
    # A preset names sampling settings too, and those stay as the evidence was gathered.
    fixed = {name: value for name, value in manifest.settings.items() if name not in ScoringSettings.model_fields}
    settings = read_settings({}, base=wanted.flat() | fixed)
    data = DataSet(manifest.data, list(folder.items()), manifest.grading)
    runner = Runner(folder, plan_for_stored_evidence(settings), Shard())
    return Job(data, runner, [Stage((), scores=True)], in_this_process)


def run(data: str | os.PathLike[str], out: str | os.PathLike[str], **options: Unpack[RunKeywords]) -> Run:
    """Assess every item of a data set into the folder `out`, or resume doing so, and return the run.

    Args:
        data: A table, a folder of images (with `question=`), or a benchmark's name.
        out: The run folder.
        **options: The options of `vse run`, with underscores. `model` may be a function.
    """
    job = prepare_run(data, out, **options)
    for note in (*job.data.passed_over, *job.data.notes):
        LOG.warning(note)
    job.run()
    return Run(out)

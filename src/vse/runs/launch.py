"""Start or resume a run from a user's options."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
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
from vse.config.groups import AUTO, MAX_WITNESSES, VISION, ScoringSettings
from vse.config.keywords import DataKeywords, RunKeywords
from vse.config.settings import option_name
from vse.io.load import DataSet, load_data
from vse.io.tables import SHEET_READERS, SheetChoice
from vse.models.served_name import served_name
from vse.pipeline.given import batch_of
from vse.pipeline.plan import Plan, Plans, Stage, plan_for_stored_evidence, plan_from_options
from vse.records.errors import InputError
from vse.runs.processes import in_processes, why_one_process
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
    witness_column: str | Sequence[str] | None = None,
    **options: Any,
) -> Job:
    """Check the options and the whole table. Loads no model and writes nothing to the run."""
    if (limit is not None and limit < 1) or (workers is not None and workers < 1):
        raise InputError("--limit and --workers must be at least 1.")
    if gpus_per_worker is not None and not (ray or ray_address):
        raise InputError("--gpus-per-worker goes with --ray.")
    reading = {name: options.pop(name) for name in DATA_OPTIONS if name in options}
    part = Shard.parse(shard)
    options = read_files_named(options)
    others = list(dict.fromkeys([witness_column] if isinstance(witness_column, str) else witness_column or ()))
    if len(others) > MAX_WITNESSES:
        raise InputError(f"The limit is {MAX_WITNESSES} witness columns.")
    plan_for = partial(plan_from_options, answers_given=bool(answer_column), others=others)
    wanted = Plans(options).settings  # A bad setting should not wait for a large table to be read.
    if reading.get("choices_column") and wanted.format_options:
        raise InputError(f"Give only one of --choices-column and {option_name(*wanted.format_options)}.")
    folder = RunFolder(out or NOWHERE)
    stored = folder.manifest() if folder.exists() and folder.has_records() else None
    reading["sheet"] = _sheet_to_read(reading.get("sheet"), stored, os.fspath(data))
    loaded = load_data(data, answer_column=answer_column, witness_columns=others, **reading)
    options |= _unnamed_model(options, stored)
    if answer_column and not wanted.format_options and not options.get("policy"):
        options |= _format_of_answers(loaded, stored)
    if stored and answer_column and stored.settings.get("is_model_named", True) and VISION in stored.models:
        plan_for = partial(plan_for, is_model_named=True)  # A run goes on with the checker that it has.
    plan = plan_for(loaded.settings | options)
    if plan.has_picked_method and "method" not in options and (method := _stored_method(plan, stored)):
        plan = plan_for(loaded.settings | options | {"method": method})
    if answer_column and plan.policy is None:
        plan = _with_batch(plan, loaded)
    runner = Runner(folder, plan, part, retry_failed=retry_failed)
    notes = [] if folder.exists() else loaded.notes
    stages = plan.stages_by_role() if low_memory else [plan.whole]
    executor: Executor
    if ray or ray_address:
        from vse.runs.cluster import on_ray

        executor = partial(on_ray, address=ray_address, workers=workers, gpus=gpus_per_worker)
    else:
        executor = _on_this_machine(plan, workers or (1 if low_memory else None))
    return Job(replace(loaded, items=loaded.items[:limit], notes=notes), runner, stages, executor)


def _on_this_machine(plan: Plan, workers: int | None) -> Executor:
    obstacle = why_one_process(plan)
    if obstacle and workers not in (None, 1):
        raise InputError(f"In a run with {obstacle}, --workers goes with --ray.")
    return in_this_process if obstacle or workers == 1 else partial(in_processes, workers=workers)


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


def _stored_method(plan: Plan, stored: Manifest | None) -> str | None:
    """A run keeps its method, unless new evidence such as a witness calls for another."""
    if stored is None or stored.settings["method"] == plan.settings.method:
        return None
    before = read_settings({"method": AUTO}, base=stored.settings)
    return str(stored.settings["method"]) if method_meant(before) == plan.settings.method else None


def _with_batch(plan: Plan, data: DataSet) -> Plan:
    """The whole table makes the profile, so that no limit or shard changes a score."""
    if not plan.answer_format.is_read_from_pages:
        return plan
    if plan.settings.rules and plan.settings.format_options == JSON_WITH_NO_SCHEMA:
        # With no schema, only the answers can show that a rule's field is misspelt.
        keys = {key for item in data.items for key in re.findall(r'"(\w+)"\s*:', item.answer or "")}
        read_settings({"rules": plan.settings.rules, "schema": {"properties": dict.fromkeys(keys, True)}})
    batch = batch_of(([item.answer, *item.others.values()] for item in data.items), plan.answer_format)
    return replace(plan, settings=plan.settings.model_copy(update={"batch": batch}))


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

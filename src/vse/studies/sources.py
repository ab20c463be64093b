"""What a study starts from: a data set, or a run whose settings and evidence it takes over."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from vse.answers.selection import read_files_named, read_settings
from vse.config.settings import option_name
from vse.io.load import DataSet, load_data
from vse.media.views import REGION_NOISES
from vse.models.roles import take_functions
from vse.pipeline.plan import Plan, make_plan, plan_from_options
from vse.records.errors import InputError
from vse.runs.launch import DATA_OPTIONS
from vse.store import resuming
from vse.store.folder import RunFolder, Shard
from vse.store.formats import ItemRecord, RecordHead
from vse.store.lines import as_line
from vse.system.files import writing

OWN_METHODS: dict[str, Any] = {"method": "vse", "methods": []}


@dataclass(frozen=True)
class Source:
    data: DataSet
    plan: Plan
    run: RunFolder | None


def open_source(data: str | os.PathLike[str], limit: int | None, options: Mapping[str, Any]) -> Source:
    """Check the options and the data. Loads no model and writes nothing."""
    if limit is not None and limit < 1:
        raise InputError("--limit must be at least 1.")
    if needless := options.keys() & {*OWN_METHODS, "policy"}:
        raise InputError(f"A study chooses its own methods and takes no decisions; leave out {min(needless)}.")
    reading = {name: option for name, option in options.items() if name in DATA_OPTIONS and option is not None}
    given = read_files_named({name: option for name, option in options.items() if name not in DATA_OPTIONS})
    plan_from_options(given)  # A bad setting should not wait for a large table to be read.
    run = RunFolder(data)
    if run.exists():
        if reading:
            raise InputError(f"{run.path} is a run, which has its items; leave out {option_name(next(iter(reading)))}.")
        manifest = run.manifest()
        named, functions = take_functions(given)
        plan = make_plan(read_settings(named, base=manifest.settings | OWN_METHODS), functions)
        loaded = DataSet(manifest.data, list(run.items()), manifest.grading)
    else:
        loaded = load_data(data, **reading)
        plan = plan_from_options(loaded.settings | given | OWN_METHODS)
    if plan.settings.adaptive or plan.answer_format.part_kind:
        raise InputError("The studies compare whole answers on a fixed number of views: no --adaptive, no --schema.")
    return Source(replace(loaded, items=loaded.items[:limit]), plan, run if run.exists() else None)


def prepare_folder(folder: RunFolder, source: Source) -> None:
    """Copy the source's evidence about the items that the folder has none of. The source is only read."""
    settings = source.plan.settings
    if source.run is not None:
        manifest = source.run.manifest()
        resuming.check_settings(manifest, settings.model_copy(update=_unused_regions(source.run, settings.regions)))
        with folder.claim(Shard()) as path, writing(path), path.open("ab") as file:
            if folder.exists():
                manifest = folder.manifest()
                resuming.check_settings(manifest, settings.model_copy(update=_unused_regions(folder, settings.regions)))
                for role, cards in source.run.manifest().models.items():
                    for card in cards:
                        resuming.add_models(manifest, {role: card})
            folder.write_manifest(manifest)
            theirs, ours = source.run.index(RecordHead), folder.index(RecordHead)
            unscored: dict[str, Any] = {"result": None, "methods": [], "calls": {}}
            for item in source.data.items:
                if item.id in theirs and item.id not in ours:
                    file.write(as_line(theirs[item.id].read(ItemRecord).model_copy(update=unscored)))
    if folder.exists() and _unused_regions(folder, settings.regions):
        with folder.locked():
            manifest = folder.manifest()
            manifest.settings["regions"] = settings.regions
            folder.write_manifest(manifest)


def _unused_regions(folder: RunFolder, regions: str) -> dict[str, Any]:
    """The folder's own `regions`, if it differs and no view has used it yet, so that it is free to change."""
    stored = read_settings({}, base=folder.manifest().settings)
    if stored.regions == regions or stored.perturbation in REGION_NOISES:
        return {}
    probes = {name for location in folder.index(RecordHead).values() for name in location.summary.probes}
    return {} if any(kind in name for name in probes for kind in REGION_NOISES) else {"regions": stored.regions}

"""Bring a run folder up to date with a data set and a list of methods."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Protocol

from vse.answers.selection import own_format
from vse.config.groups import VISION
from vse.io.cells import as_text
from vse.io.load import DataSet
from vse.models.pool import ModelPool
from vse.pipeline.driver import Driver
from vse.pipeline.plan import Plan, Stage
from vse.pipeline.warnings import TEXT_TOO_SMALL
from vse.policy import scope
from vse.records.errors import InputError, ModelError
from vse.records.evidence import OTHERS, Item, ModelCard, Usage
from vse.records.rule_versions import RULES_VERSION
from vse.runs.forecast import Forecast, forecast
from vse.runs.worker import Finished, Task, work
from vse.sources.base.estimators import probes_of
from vse.sources.base.probes import probe_named
from vse.store import resuming
from vse.store.folder import RecordLocation, RunFolder, Shard
from vse.store.formats import FORMAT_VERSION, ItemRecord, Manifest, RecordHead
from vse.store.lines import append_line

LOG = logging.getLogger(__name__)
MAX_FAILURES_IN_A_ROW = 20
ITEMS_TO_JUDGE_VARIATION = 5

Executor = Callable[[Driver, Stage, Iterable[list[Task]]], Iterator[Finished]]
"""Takes tasks in groups that share an image, and yields their records in any order."""


class Progress(Protocol):
    def start(self, stage: int, stages: int, total: int, done: int) -> None: ...
    def advance(self) -> None: ...


@dataclass
class Summary:
    items: int
    """In this command's part of the data."""
    complete: int = 0
    worked_on: int = 0
    errors: dict[str, str] = field(default_factory=dict)
    """By id, those of earlier commands included."""
    usage: Usage = field(default_factory=Usage)
    """Of this command alone."""
    warnings: list[str] = field(default_factory=list)


def in_this_process(driver: Driver, stage: Stage, groups: Iterable[list[Task]]) -> Iterator[Finished]:
    return work(driver, stage, (task for group in groups for task in group))


class Runner:
    def __init__(
        self, folder: RunFolder, plan: Plan, shard: Shard, *, retry_failed: bool = False, pool: ModelPool | None = None
    ) -> None:
        self.folder, self._shard, self._retry_failed = folder, shard, retry_failed
        self.policy, self.settings, self.has_picked_method = plan.policy, plan.settings, plan.has_picked_method
        # The policy goes into the manifest, and is applied when the run is read.
        self._driver = Driver(replace(plan, policy=None), pool)
        self._scored_with = resuming.scoring_digest(plan.settings.stored())
        self._needed = {name for name in probes_of(plan.methods[0]) if not probe_named(name).optional}
        self._index: dict[str, RecordLocation[RecordHead]] = {}
        self._noted_cards: dict[str, ModelCard] = {}
        self._varied: list[bool] = []
        self._has_warned_of_detail = False

    def work_needed(self, data: DataSet) -> Forecast:
        """Writes nothing."""
        self._check(data.items)
        stage, due = self._driver.plan.whole, []
        for item in chain.from_iterable(self._to_do(self._my_groups(data.items), stage, retry=self._retry_failed)):
            known = self._summary_of(item)
            due.append((item, [name for name in stage.probes if not known or known.error or name not in known.probes]))
        return forecast(self._driver.plan, due)

    def run(
        self,
        data: DataSet,
        stages: Sequence[Stage],
        executor: Executor = in_this_process,
        progress: Progress | None = None,
    ) -> Summary:
        self.folder.check_usable()
        with self.folder.claim(self._shard) as records_path:
            self._check(data.items)
            warnings = self._check_evidence(data.items) if not self._driver.plan.waves else []
            self._register(data)
            groups = self._my_groups(data.items)
            summary = Summary(sum(map(len, groups)), warnings=warnings)
            touched: set[str] = set()
            self._score_under_present_rules(data.items, records_path, summary)
            for number, stage in enumerate(stages, 1):
                to_do = self._to_do(groups, stage, retry=self._retry_failed and number == 1)
                if progress is not None:
                    progress.start(number, len(stages), summary.items, summary.items - sum(map(len, to_do)))
                finished = executor(self._driver, stage, map(self._tasks, to_do)) if to_do else ()
                for record in self._store(finished, records_path, summary):
                    touched.add(record.id)
                    if progress is not None:
                        progress.advance()
                if number < len(stages):
                    self._driver.pool.unload()
        summary.worked_on = len(touched)
        known = [each for group in groups for item in group if (each := self._summary_of(item))]
        summary.errors = {entry.id: entry.error for entry in known if entry.error}
        summary.complete = sum(bool(entry.methods) and entry.error is None for entry in known)
        # Another model's backing means something even if it is the same each time.
        is_asked_again = not self.settings.has_second_opinion
        if is_asked_again and len(self._varied) >= ITEMS_TO_JUDGE_VARIATION and not any(self._varied):
            summary.warnings.append(
                f"The samples never varied on any of {len(self._varied)} items. The model may be ignoring the "
                "temperature (for a server, check --server), in which case a score of 0 means nothing."
            )
        return summary

    def _score_under_present_rules(self, items: Sequence[Item], path: Path, summary: Summary) -> None:
        """Also the items that --limit or a shorter table leaves out, so that the run never mixes two versions."""
        plan, listed = self._driver.plan, {item.id for item in items}

        def is_outdated(item: Item) -> bool:
            known = self._summary_of(item)
            if known is None or known.error or not known.methods:
                return False
            # The others are scored once they have it.
            has_evidence = resuming.has_evidence(known, plan.whole.probes, plan.methods)
            return has_evidence and resuming.has_older_rules(known, plan.settings.for_item(own_format(item)))

        left_out = (
            [item for item in self.folder.items() if item.id not in listed] if self._index.keys() - listed else []
        )
        groups = [*self._my_groups(items), *self._my_groups(left_out)]
        tasks = (self._tasks([item]) for group in groups for item in group if is_outdated(item))
        finished = in_this_process(self._driver, Stage((), scores=True), tasks)
        if count := sum(1 for _ in self._store(finished, path, summary)):
            summary.warnings.append(f"The rules of scoring have changed, so {count:,} items were scored again.")
        self._varied.clear()

    def _check(self, items: Sequence[Item]) -> None:
        self.folder.check_usable()
        if self.policy is not None:
            scope.check_items(self.policy, items)
        if not self.folder.exists():
            return
        manifest = self.folder.manifest()
        self._index = self.folder.index(RecordHead)
        # A run that never got a record, say for a misspelt model, may start again with other settings.
        if self._index or manifest.models:
            resuming.check_settings(manifest, self.settings)
        answered = {key for key, location in self._index.items() if location.summary.probes}
        resuming.check_ids(answered, items)
        wanted = set(self._driver.plan.whole.probes)
        for item in items:
            resuming.check_pages(item, answered)
            if (known := self._summary_of(item)) is not None and known.probes:
                needs_evidence = not wanted.issubset(known.probes) if known.error is None else self._retry_failed
                resuming.check_item(item, known, needs_evidence=needs_evidence)
                if needs_evidence:
                    resuming.check_pages_seen(item, self._index[item.id].read(ItemRecord))

    def _check_evidence(self, items: Sequence[Item]) -> list[str]:
        """For a command that only scores: refuse a method that no item has evidence for, and warn if some lack it."""
        scored = [known for item in items if (known := self._summary_of(item)) and known.methods and not known.error]
        lacking, method = sum(map(self._lacks_evidence, scored)), self.settings.method
        if lacking and lacking == len(scored):
            raise InputError(f"The run has no evidence for {method}. Gather it with vse run --method {method}.")
        advice = "The vse run command that asked for it gathers it, if given no --limit."
        return [f"{lacking:,} items lack the evidence for {method}, and keep their scores. {advice}"] if lacking else []

    def _register(self, data: DataSet) -> None:
        settings = self.settings.stored()
        with self.folder.locked():
            manifest = Manifest(format_version=FORMAT_VERSION, data=data.name, grading=data.grading, settings=settings)
            if self.folder.exists() and ((stored := self.folder.manifest()).models or self._index):
                resuming.check_settings(stored, self.settings)
                manifest = stored.model_copy(update={"settings": settings})
            if VISION not in manifest.models and not self._driver.plan.asks_vision_model:
                manifest.settings["model"] = None
            if self.policy is not None:
                for role, cards in manifest.models.items():
                    scope.check_model(self.policy, role, cards[-1])
                manifest.policy = self.policy
            if (versions := resuming.library_versions()) not in manifest.libraries:
                manifest.libraries.append(versions)
            manifest.rules_version = RULES_VERSION
            if data.table is not None:
                manifest.table, manifest.sheet = as_text(str(data.table)), data.sheet
            self.folder.write_manifest(manifest)
            self.folder.write_items(data.items, self._index)

    def _my_groups(self, items: Sequence[Item]) -> list[list[Item]]:
        groups: dict[tuple[object, ...], list[Item]] = {}
        for item in items:
            groups.setdefault((*item.images, item.page), []).append(item)
        return list(groups.values())[self._shard.index :: self._shard.count]

    def _to_do(self, groups: list[list[Item]], stage: Stage, *, retry: bool) -> list[list[Item]]:
        def is_due(item: Item) -> bool:
            known = self._summary_of(item)
            if retry and known is not None and known.error is not None:
                return True
            if known is not None and OTHERS in stage.probes and known.others_digest != resuming.others_digest(item):
                return True
            if not stage.probes and self._lacks_evidence(known):
                return False
            return not resuming.is_done(known, stage, self._driver.plan.methods, self._scored_with)

        return [due for group in groups if (due := list(filter(is_due, group)))]

    def _lacks_evidence(self, record: RecordHead | None) -> bool:
        """Whether an item has a score, and not the evidence for the reported method, so that scoring would void it."""
        return (
            record is not None
            and bool(record.methods)
            and not record.error
            and not self._needed.issubset(record.probes)
        )

    def _summary_of(self, item: Item) -> RecordHead | None:
        located = self._index.get(item.id)
        return located.summary if located else None

    def _tasks(self, group: list[Item]) -> list[Task]:
        return [
            Task(item=item, previous=self._index[item.id].read(ItemRecord) if item.id in self._index else None)
            for item in group
        ]

    def _store(self, finished: Iterable[Finished], path: Path, summary: Summary) -> Iterator[ItemRecord]:
        failures_in_a_row = 0
        for each in finished:
            record = each.record
            if record.id in self._index and self._index[record.id].summary.revision >= record.revision:
                continue  # A duplicate: Ray redid a dead worker's block, part of which had arrived.
            self._note_models(each.cards)
            self._index[record.id] = RecordLocation(
                RecordHead.model_validate(dict(record)), path, append_line(path, record)
            )
            summary.usage = Usage.total([summary.usage, each.usage])
            if record.result is not None and len(record.result.samples) > 1 and not record.result.probabilities:
                self._varied.append(len(set(record.result.samples)) > 1)
            self._warn_of_lost_detail(record)
            yield record
            if each.usage.requests:
                failures_in_a_row = failures_in_a_row + 1 if record.error else 0
            if failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                raise ModelError(
                    f"Stopped after {failures_in_a_row} items failed in a row; when that is mended, go on with "
                    f"--retry-failed. The last one: {record.error}"
                )

    def _warn_of_lost_detail(self, record: ItemRecord) -> None:
        """At once, since the whole run would have to be made again."""
        for notice in record.result.warnings if record.result else ():
            if notice.code == TEXT_TOO_SMALL and not self._has_warned_of_detail:
                LOG.warning("Warning: %s That needs a new --out.", notice.message)
                self._has_warned_of_detail = True

    def _note_models(self, cards: Mapping[str, ModelCard]) -> None:
        if any(self._noted_cards.get(role) != card for role, card in cards.items()):
            with self.folder.locked():
                manifest = self.folder.manifest()
                # Another shard may have started the run with other settings since we checked.
                resuming.check_settings(manifest, self.settings)
                if self.policy is not None:
                    for role, card in cards.items():
                        scope.check_model(self.policy, role, card)
                resuming.add_models(manifest, cards)
                self.folder.write_manifest(manifest)
            self._noted_cards |= cards

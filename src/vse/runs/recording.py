"""Keep what a server scores as a run, which other commands can read while it grows."""

import logging
import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from vse.config.changes import changes_between
from vse.config.settings import Settings
from vse.media.images import open_header
from vse.media.pdf.client import HEADER_BYTES, is_pdf
from vse.models.pool import ModelPool
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.plan import Plan, Stage
from vse.policy.policy import Policy
from vse.records.digests import digest_bytes, digest_of
from vse.records.errors import InputError, VseError
from vse.records.evidence import OTHERS, Item, ModelCard, Record
from vse.records.rule_versions import RULES_VERSION
from vse.runs.chat_context import ChatContext
from vse.runs.worker import Task, work
from vse.store import resuming
from vse.store.folder import RunFolder, Shard
from vse.store.formats import FORMAT_VERSION, ItemRecord, Manifest, RecordHead, StoredItem
from vse.store.lines import append_line, as_line, drop_torn_line
from vse.system.files import PRIVATE_FOLDER, replacing, writing

LOG = logging.getLogger(__name__)
RECORDED_DATA = "recorded traffic"
MAX_RUNS = 16
MIB = 2**20
ROOM_FOR_A_MANIFEST = 4096  # Besides its settings and its policy.
# A run may hold items that differ in these.
FREE_SETTINGS = ("seed", "methods", "revision")


class RecordingFull(VseError):
    """The recording is at one of its limits."""


@dataclass(frozen=True)
class Original:
    """What a recording keeps of a request, besides its evidence."""

    settings: Settings
    """The server's, in the request's answer format. They choose the run."""
    images: Sequence[bytes]
    context: ChatContext = field(default_factory=ChatContext)
    columns: Mapping[str, JsonValue] = field(default_factory=dict)


class Entry(Record):
    """All that is stored of a scored request but its images. It may be made in another process."""

    item: StoredItem
    """Its images are named without their folder."""
    record: ItemRecord
    settings: dict[str, Any]
    """As they are stored, with the request's context in the instruction."""
    cards: dict[str, ModelCard]


def entry_of(case: Case, plan: Plan, pool: ModelPool, original: Original) -> Entry:
    item = _item_of(case, list(map(_file_name, original.images)), original.columns)
    record = _record_of(item, case, Driver(replace(plan, policy=None), pool), original.images)
    instruction = original.context.added_to(ChatContext.split_from(original.settings.instruction)[0])
    settings = original.settings.stored() | {"instruction": instruction}
    return Entry(item=item, record=record, settings=settings, cards=dict(pool.cards))


class _GrowingRun:
    """One run folder, of which this process is the one writer. It has no settings until it has an item."""

    def __init__(self, path: Path, claims: ExitStack) -> None:
        self.folder = RunFolder(path)
        try:
            self.folder.check_usable()
        except InputError:
            raise InputError(f"{path} is no run; --record takes a new folder, or an earlier recording.") from None
        if self.folder.exists() and self.folder.manifest().data != RECORDED_DATA:
            raise InputError(f"{path} is a run that was not recorded by a server. Give --record a new folder.")
        with writing(path):
            path.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        self._records = claims.enter_context(self.folder.claim(Shard()))
        self._items = path / "items.jsonl"
        self._drop_unfinished_items()
        self._manifest = self.folder.manifest() if self.folder.has_records() else None

    def differences(self, settings: Mapping[str, Any]) -> list[str]:
        """Why items with these settings do not belong here."""
        if self._manifest is None:
            return []
        return changes_between(_binding(self._manifest.settings), _binding(settings))

    def manifest_with(self, entry: Entry, policy: Policy | None) -> Manifest | None:
        """The manifest once the run has this item too. None if that is the present one."""
        manifest = (self._manifest or _new_manifest(entry.settings)).model_copy(deep=True)
        instruction, context = ChatContext.split_from(entry.settings["instruction"])
        context = context.widened_by(ChatContext.split_from(str(manifest.settings["instruction"]))[1])
        manifest.settings["instruction"] = context.added_to(instruction)
        manifest.policy, manifest.rules_version = policy or manifest.policy, RULES_VERSION
        resuming.add_models(manifest, entry.cards)
        return None if manifest == self._manifest else manifest

    def write_manifest(self, manifest: Manifest) -> None:
        if (versions := resuming.library_versions()) not in manifest.libraries:
            manifest.libraries.append(versions)
        with self.folder.locked():
            self.folder.write_manifest(manifest)

    def append(self, manifest: Manifest | None, item: StoredItem, record: ItemRecord) -> None:
        """The record goes last, so that a reader or a crash never finds one without its item."""
        if manifest is not None:
            self.write_manifest(manifest)
            self._manifest = manifest
        try:
            append_line(self._items, item)
            append_line(self._records, record)
        except VseError:  # A full disk may have taken half of a line.
            drop_torn_line(self._items)
            drop_torn_line(self._records)
            raise

    def _drop_unfinished_items(self) -> None:
        if self._items.exists():
            drop_torn_line(self._items)
            items, recorded = self.folder.items(), self.folder.index(RecordHead)
            if any(item.id not in recorded for item in items):
                with self.folder.locked():
                    self.folder.write_items([item for item in items if item.id in recorded], ())


class Recording(ExitStack):
    """Any number of threads may add to it. It deletes nothing: at its limit on disk it takes no more.

    A run has one set of settings. Items with others, such as another schema, go into runs inside it.
    """

    def __init__(self, path: Path, limit_mib: int, plan: Plan) -> None:
        super().__init__()
        self.path, self._limit_mib, self._lock = path.expanduser().absolute(), limit_mib, threading.Lock()
        self._policy, self._is_full = plan.policy, False
        with ExitStack() as claims:
            self._runs = [first := _GrowingRun(self.path, claims)]
            while RunFolder(self._next_path()).exists():
                self._runs.append(_GrowingRun(self._next_path(), claims))
            if not first.folder.has_records():  # So that it can be opened before any request has come.
                first.write_manifest(_new_manifest(plan.settings.stored()))
            self.enter_context(claims.pop_all())
        self._bytes_used = sum(file.stat().st_size for file in self.path.rglob("*") if file.is_file())

    def add(self, entry: Entry, images: Sequence[bytes]) -> None:
        """Returns once the entry is on the disk. Raises `RecordingFull`."""
        paths = [self.path / "images" / name for name in entry.item.images]
        item, record = entry.item.model_copy(update={"images": list(map(str, paths))}), entry.record
        with self._lock:
            self._check_room(0)
            run = self._run_for(entry.settings)
            manifest = run.manifest_with(entry, self._policy)
            new = {path: content for path, content in zip(paths, images, strict=True) if not path.exists()}
            size = sum(map(len, (as_line(item), as_line(record), *new.values())))
            size += len(manifest.model_dump_json(indent=2).encode()) + ROOM_FOR_A_MANIFEST if manifest else 0
            self._check_room(size)
            self._bytes_used += size
            for path, content in new.items():
                with replacing(path) as file:
                    file.write(content)
            run.append(manifest, item, record)

    def _check_room(self, size: int) -> None:
        """Once full, it stays so. Taking only the items that still fit would skew the sample."""
        self._is_full |= self._bytes_used + size > self._limit_mib * MIB
        if self._is_full:
            raise RecordingFull(f"{self.path} is at its limit of {self._limit_mib:,} MiB; see --max-record.")

    def _run_for(self, settings: Mapping[str, Any]) -> _GrowingRun:
        for run in self._runs:
            if not run.differences(settings):
                return run
        if len(self._runs) >= MAX_RUNS:
            raise RecordingFull(f"{self.path} holds {MAX_RUNS} kinds of request, which is the limit.")
        LOG.info("Another kind of request goes to %s: %s.", self._next_path(), self._runs[0].differences(settings)[0])
        self._runs.append(_GrowingRun(self._next_path(), self))
        return self._runs[-1]

    def _next_path(self) -> Path:
        return self.path / f"kind-{len(self._runs) + 1}"


def _new_manifest(settings: dict[str, Any]) -> Manifest:
    return Manifest(format_version=FORMAT_VERSION, data=RECORDED_DATA, grading="match", settings=settings)


def _binding(settings: Mapping[str, Any]) -> dict[str, Any]:
    bound = {name: value for name, value in (Settings().stored() | dict(settings)).items() if name not in FREE_SETTINGS}
    return bound | {"instruction": ChatContext.split_from(bound["instruction"])[0]}


def _file_name(content: bytes) -> str:
    """The same picture is stored once."""
    kind = "pdf" if is_pdf(content[:HEADER_BYTES]) else str(open_header(content).format).lower()
    return f"{digest_bytes(content)}.{'jpeg' if kind == 'mpo' else kind}"


def _item_of(case: Case, names: list[str], columns: Mapping[str, JsonValue]) -> StoredItem:
    now = datetime.now(UTC)
    return StoredItem(
        format_version=FORMAT_VERSION,
        id=f"{now:%Y%m%dT%H%M%S}-{os.urandom(4).hex()}",
        question=case.question,
        images=names,
        extra={"time": now.isoformat(timespec="seconds"), **columns},
        answer=case.given_answer,
        others=dict(case.others) if OTHERS in case.evidence else {},
    )


def _record_of(item: Item, case: Case, driver: Driver, images: Sequence[bytes]) -> ItemRecord:
    """Score the evidence as `vse score` would. That asks no model, and leaves out a policy's decision."""
    gathered = ItemRecord(
        format_version=FORMAT_VERSION,
        id=item.id,
        revision=0,
        question_digest=resuming.question_digest(item),
        image_digest=digest_of(list(map(digest_bytes, images))),
        image_stamp=None,
        others_digest=resuming.others_digest(item),
        rules_version=RULES_VERSION,
        seconds=case.seconds,
        evidence=case.evidence,
        comparisons=case.comparisons,
    )
    (finished,) = work(driver, Stage((), scores=True), [Task(item=item, previous=gathered)])
    return finished.record

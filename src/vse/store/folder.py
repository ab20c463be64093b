"""The run folder: what is in it, and who may write to it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock, Timeout

from vse.media.addresses import as_stored
from vse.records.errors import InputError
from vse.records.evidence import Item
from vse.records.labels import LABELS_FILE
from vse.store.formats import FORMAT_VERSION, Manifest, RecordHead, StoredItem
from vse.store.lines import Line, drop_torn_line, parse, read_lines
from vse.system.files import replacing, writing

Head = TypeVar("Head", bound=RecordHead)
OWN_FILES = ("run.json", "items.jsonl", "records*.jsonl", "verdicts.jsonl", LABELS_FILE, "audit-[0-9]*.json")


@dataclass(frozen=True)
class Shard:
    index: int = 0
    count: int = 1

    @classmethod
    def parse(cls, written: str | None) -> "Shard":
        index, _, count = (written or "0/1").replace(" ", "").partition("/")
        if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
            raise InputError(f"--shard takes I/N with I from 0 to N - 1, such as 0/4, not {written!r}.")
        return cls(int(index), int(count))

    @property
    def file_name(self) -> str:
        return "records.jsonl" if self.count == 1 else f"records-{self.index}-of-{self.count}.jsonl"


@dataclass(frozen=True, slots=True)
class RecordLocation(Generic[Head]):
    """An item's latest record in brief, and where the whole of it is."""

    summary: Head
    path: Path
    offset: int

    def read(self, kind: type[Line]) -> Line:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            record = parse(file.readline(), kind, self.path)
        if record is None:
            raise InputError(f"{self.path}: the record of {self.summary.id!r} is damaged; delete its line.")
        return record


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._manifest_path = self.path / "run.json"
        self._items_path = self.path / "items.jsonl"
        self.damaged_lines = 0

    def exists(self) -> bool:
        return self._manifest_path.is_file()

    def has_records(self) -> bool:
        return any(path.stat().st_size for path in self.path.glob("records*.jsonl"))

    def manifest(self) -> Manifest:
        if not self.exists():
            raise InputError(f"{self.path} is not a run folder: it has no run.json.")
        manifest = parse(self._manifest_path.read_bytes(), Manifest, self._manifest_path)
        if manifest is None:
            raise InputError(f"{self._manifest_path} is damaged, or is not a run of this program.")
        return manifest

    def items(self) -> list[StoredItem]:
        lines = [item for _, item in read_lines(self._items_path, StoredItem)] if self._items_path.exists() else []
        self.damaged_lines += sum(item is None for item in lines)
        return [item for item in lines if item is not None]

    def index(self, kind: type[Head]) -> dict[str, RecordLocation[Head]]:
        latest: dict[str, RecordLocation[Head]] = {}
        for path in sorted(self.path.glob("records*.jsonl")):
            for offset, summary in read_lines(path, kind):
                if summary is None:
                    self.damaged_lines += 1
                elif summary.id not in latest or summary.revision > latest[summary.id].summary.revision:
                    latest[summary.id] = RecordLocation(summary, path, offset)
        return latest

    def check_usable(self) -> None:
        """A new run must not take over a folder of the user's, whose items.jsonl it would replace."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; --out takes a folder.")
        # Listed before run.json is looked for: another shard may be making the run this moment.
        if any(not path.name.startswith(".") for path in self.path.glob("*")) and not self.exists():
            raise InputError(f"{self.path} holds other files and is not a run folder; choose a new folder.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held while the files that all shards share are read and replaced."""
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path / ".run.lock"):
                yield

    @contextmanager
    def claim(self, shard: Shard) -> Iterator[Path]:
        """Become the one writer of a shard's records, and yield their path. The system frees a dead process's claim."""
        lock = FileLock(self.path / f".{shard.file_name}.lock", blocking=False)
        with self.locked():
            # Shards of another count overlap ours.
            rivals = [
                FileLock(path, blocking=False)
                for path in self.path.glob(".records*.lock")
                if not path.name.endswith(f"-of-{shard.count}.jsonl.lock")
            ]
            try:
                for rival in rivals:
                    with rival:
                        pass
                lock.acquire()
            except Timeout:
                raise InputError(
                    f"Another process is writing these items to {self.path}; wait for it to end."
                ) from None
        try:
            path = self.path / shard.file_name
            if path.exists():
                drop_torn_line(path)
            yield path
        finally:
            lock.release()

    def write_manifest(self, manifest: Manifest) -> None:
        manifest.format_version = FORMAT_VERSION
        content = manifest.model_dump_json(indent=2).encode() + b"\n"
        if not self.exists() or self._manifest_path.read_bytes() != content:
            with replacing(self._manifest_path) as file:
                file.write(content)

    def write_items(self, items: Sequence[Item], worked_on: Iterable[str]) -> None:
        """Store the table as it now is. Earlier items that it no longer has stay, if any work was done on them."""
        lines = [_item_line(item) for item in items]
        if self._items_path.exists():
            if self._items_path.read_bytes() == b"".join(lines):
                return
            gone = set(worked_on) - {item.id for item in items}
            lines += [_item_line(item) for item in self.items() if item.id in gone]
        with replacing(self._items_path) as file:
            file.writelines(lines)


def _item_line(item: Item) -> bytes:
    changed = {"images": list(map(as_stored, item.images)), "format_version": FORMAT_VERSION}
    return StoredItem.model_validate(dict(item) | changed).model_dump_json().encode() + b"\n"

"""The labels of a run: a file that only grows, which several processes may read and add to at once."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import JsonValue

from vse.records.errors import InputError
from vse.records.labels import LABELS_FILE, Label, Mark
from vse.store.formats import FORMAT_VERSION, LabelLine
from vse.store.labellable import Labellable
from vse.store.lines import append_lines, drop_torn_line, parse
from vse.system.files import writing


class LabelStore:
    """Holds what the file had at the last `refresh`, or at this object's last change to it."""

    def __init__(self, run_folder: str | os.PathLike[str]) -> None:
        self.path = Path(run_folder).expanduser() / LABELS_FILE
        self.damaged_lines = 0
        self.drawn: dict[str, set[int]] = {}
        """By the id of an audit, the members that it drew and did not have to ask a person about."""
        self._by_id: dict[str, Label] = {}
        self._by_item: dict[str, dict[str, Label]] = {}
        self._offset = 0
        self._changes: list[str] = []
        self._threads, self._processes = threading.RLock(), FileLock(self.path.with_name(".labels.lock"))
        self.refresh()

    def __len__(self) -> int:
        return len(self._by_id)

    def __iter__(self) -> Iterator[Label]:
        """Every label that was not undone, oldest first, also those that a later one has replaced."""
        with self._threads:
            return iter(list(self._by_id.values()))

    @property
    def items(self) -> list[str]:
        """The ids of the items that have a label."""
        with self._threads:
            return list(self._by_item)

    @property
    def version(self) -> int:
        """Grows with every label that is added or undone."""
        return len(self._changes)

    def changed_since(self, version: int) -> set[str]:
        """The ids of the items whose labels have changed since the store had this `version`."""
        return set(self._changes[version:])

    def refresh(self) -> None:
        """Read what has been added since."""
        with self._threads, suppress(FileNotFoundError), self.path.open("rb", buffering=2**20) as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):  # It is being written, or a kill has cut it off.
                    break
                if (parsed := parse(line, LabelLine, self.path)) is not None:
                    self._changes += self._take(parsed)
                elif not line.isspace():
                    self.damaged_lines += 1
                self._offset += len(line)

    def history(self, answer: Labellable) -> list[Label]:
        """The labels of the values that an item has now, oldest first."""
        with self._threads:
            labels = list(self._by_item.get(answer.id, {}).values())
        return list(filter(answer.is_subject_of, labels))

    def of(self, answer: Labellable, *, audit: str | None = None) -> dict[str, Label]:
        """By name, the label that stands, among all or among those that one audit asked for."""
        return answer.standing(label for label in self.history(answer) if audit in (None, label.audit))

    def add(
        self,
        answer: Labellable,
        unit: str,
        mark: Mark,
        correction: JsonValue = None,
        *,
        by: str | None = None,
        audit: str | None = None,
        at_random: bool = False,
    ) -> Label:
        """Store a label, and return it once it is on the disk. Raises `InputError` for a value that is not allowed."""
        with self.locked():
            taken = [label.unit for label in self._by_item.get(answer.id, {}).values()]
            label = answer.new_label(unit, mark, correction, by=by, taken=taken, audit=audit, at_random=at_random)
            self.extend([label])
        return label

    def extend(self, labels: Sequence[Label]) -> None:
        if labels:
            self._append(LabelLine(format_version=FORMAT_VERSION, label=label) for label in labels)

    def note_drawn(self, audit: str, ranks: list[int]) -> None:
        if ranks:
            self._append([LabelLine(format_version=FORMAT_VERSION, drawn={audit: ranks})])

    def undo(self, *label_ids: str) -> list[Label]:
        """Take labels back, so that what stood before them stands again. Returns those labels."""
        with self.locked():
            if not label_ids or not all(label_id in self._by_id for label_id in label_ids):
                raise InputError("There is no such label to undo.")
            labels = [self._by_id[label_id] for label_id in label_ids]
            self._append([LabelLine(format_version=FORMAT_VERSION, undone=list(label_ids))])
        return labels

    @contextmanager
    def locked(self) -> Iterator[None]:
        """While this is held, the store is up to date and nobody else adds to it."""
        with self._threads, writing(self.path), self._processes:
            self.refresh()
            yield

    def _append(self, lines: Iterable[LabelLine]) -> None:
        with self.locked():
            drop_torn_line(self.path)
            append_lines(self.path, lines)
            self.refresh()

    def _take(self, line: LabelLine) -> Iterator[str]:
        if label := line.label:
            self._by_id[label.id] = self._by_item.setdefault(label.item, {})[label.id] = label
            yield label.item
        for audit, ranks in line.drawn.items():
            self.drawn.setdefault(audit, set()).update(ranks)
        for label_id in line.undone:
            if label := self._by_id.pop(label_id, None):
                del self._by_item[label.item][label_id]
                if not self._by_item[label.item]:
                    del self._by_item[label.item]
                yield label.item

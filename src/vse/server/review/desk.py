"""The review itself: hand each person a unit that nobody else has, and store what they say of it."""

import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from cachetools import LRUCache
from pydantic import JsonValue

from vse.records.errors import InputError, VseError, one_line
from vse.records.labels import Label, Mark
from vse.server.review import documents
from vse.server.review.documents import Json
from vse.server.review.leases import Leases
from vse.server.review.live_run import LiveRun
from vse.server.review.pages import Pages
from vse.server.review.queues import AtRandom, ByNeed, Drawn, Queue, Task, UnitId
from vse.store.contents import RunContents
from vse.store.folder import RunFolder
from vse.store.labellable import user_name
from vse.store.labels import LabelStore
from vse.views.places import picture_index, places_of
from vse.views.units import value_text

if TYPE_CHECKING:
    from vse.evaluation.audit import Audit

MOST_SESSIONS = 256
MOST_STEPS_TO_UNDO = 1000


@dataclass(frozen=True)
class Step:
    """Something that a reviewer did, with what it takes to undo it."""

    item_id: str
    unit: str
    added: Label | None = None
    cleared: Label | None = None
    skipped: tuple[str, ...] = ()


@dataclass
class Session:
    """One open page."""

    id: str
    item_id: str | None = None
    is_by_hand: bool = False
    """Whether the reviewer chose the item, and so stays in it though nothing there waits."""
    skipped: set[UnitId] = field(default_factory=set)
    steps: deque[Step] = field(default_factory=lambda: deque(maxlen=MOST_STEPS_TO_UNDO))


@dataclass(frozen=True)
class Turn:
    """What to show a reviewer next."""

    task: Task | None
    focus: str | None = None
    said: str | None = None


class Desk:
    def __init__(
        self, folder: str | os.PathLike[str], audit: "Audit | None", reviewer: str | None, *, at_random: bool = False
    ) -> None:
        run_folder = RunFolder(folder)
        run_folder.manifest()  # Nothing is made in a folder that is no run.
        self.name, self.reviewer, self._audit = run_folder.path.resolve().name, reviewer or user_name(), audit
        self._labels = LabelStore(run_folder.path)
        self._leases = Leases(run_folder.path)
        self._at_random, order = at_random, AtRandom if at_random else ByNeed
        self._live = LiveRun[Queue](folder, lambda run: Drawn(run, audit) if audit else order(run, self._labels))
        self._pages, self._drawing = Pages(), ThreadPoolExecutor(1, "vse-review-pages")
        self._sessions: LRUCache[str, Session] = LRUCache(MOST_SESSIONS)
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._live.close()
        self._drawing.shutdown(cancel_futures=True)
        self._leases.close()

    @property
    def warnings(self) -> list[str]:
        run = self._run
        unmarkable = len(run.items) - sum(bool(result.units) for result in run.results.values())
        return [*run.warnings, *([f"{unmarkable:,} items failed or have nothing to mark."] if unmarkable else [])]

    @contextmanager
    def session(self, session_id: str) -> Iterator[Session]:
        """One session acts at a time."""
        with self._lock:
            yield self._sessions.setdefault(session_id, Session(session_id))

    def go_on(self, session: Session, *, after: str | None = None, said: str | None = None) -> Turn:
        """The next unit. In the same item, that is the first one which waits below the unit `after`."""
        queue, in_hand = self._live.current, session.item_id
        if in_hand in queue.run.results and session.is_by_hand and after is not None:
            marked = self._standing(in_hand)
            if below := [name for name in _below(queue.run, in_hand, after) if name not in marked]:
                return Turn(Task(in_hand, []), below[0], said)
        with self._leases.choosing(session.id) as held:
            task = queue.next_task(in_hand, held, session.skipped)
            self._hand(session, task.item_id if task else None)
        if task is None:
            return Turn(None, said=said)
        if task.item_id != in_hand:
            if following := queue.next_task(None, held | {task.item_id}, session.skipped):
                self._drawing.submit(self._draw_ahead, queue.run, following)
            return Turn(task, task.units[0], said)
        waiting = set(task.units)
        waiting_below = (name for name in _below(queue.run, task.item_id, after) if name in waiting)
        return Turn(task, next(waiting_below, task.units[0]), said)

    def mark(self, session: Session, where: UnitId, key: str, mark: Mark, correction: JsonValue, by: str) -> Turn:
        """Store a mark. `key` is that of the answer which the page shows."""
        (item_id, unit), run = where, self._run
        if item_id not in run.results or run.answer_key(item_id) != key.partition(".")[0]:
            return self.go_on(session, said="That answer has changed since it was shown, so nothing was saved.")
        if mark == "skipped" and self._audit is None:
            return self._skip(session, item_id, [unit])
        audit_id = self._audit.id if self._audit else None
        was_drawn = any(label.at_random for label in self._standing(item_id).values())
        at_random = was_drawn or (self._at_random and not session.is_by_hand)
        label = self._labels.add(
            run.labellable(item_id), unit, mark, correction, by=by or self.reviewer, audit=audit_id, at_random=at_random
        )
        session.steps.append(Step(item_id, unit, added=label))
        session.item_id = item_id  # A server that was started again does not know.
        return self.go_on(session, after=unit, said=f"Saved: {_in_words(label)}")

    def leave_item(self, session: Session) -> Turn:
        """Skip all that still waits in the item in hand."""
        if self._audit is not None:
            raise InputError("An audit needs a mark on every unit that it draws.")
        session.is_by_hand = False
        task = self._live.current.next_task(session.item_id, (), session.skipped)
        if task is None or task.item_id != session.item_id:
            return self.go_on(session)
        return self._skip(session, task.item_id, task.units)

    def bring_back_skipped(self, session: Session) -> Turn:
        session.skipped.clear()
        session.item_id = None
        return self.go_on(session)

    def clear(self, session: Session, where: UnitId) -> Turn:
        """Take back the mark that stands on a unit, whoever gave it."""
        item_id, unit = where
        if (label := self._standing(self._known(item_id)).get(unit)) is None:
            raise InputError("It has no mark to clear.")
        self._labels.undo(label.id)
        session.steps.append(Step(item_id, unit, cleared=label))
        return self._return_to(session, where, f"Cleared: {_in_words(label)}")

    def undo(self, session: Session) -> Turn:
        if not session.steps:
            raise InputError("There is nothing to undo. To change an earlier mark, open its item.")
        step = session.steps.pop()
        session.skipped -= {(step.item_id, name) for name in step.skipped}
        if step.added:
            self._labels.undo(step.added.id)
        if step.cleared:
            self._labels.extend([step.cleared])
        what = _in_words(step.added) if step.added else f"the {'clearing' if step.cleared else 'skip'} of {step.unit}"
        return self._return_to(session, (step.item_id, step.unit), f"Undone: {what}")

    def open_item(self, session: Session, item_id: str) -> Turn:
        if self._audit is not None:
            raise InputError("An audit chooses the items itself.")
        turn = self._return_to(session, (self._known(item_id), ""), None)
        session.is_by_hand = session.item_id == item_id
        return turn

    def renew(self, session: Session, item_id: str | None) -> bool:
        """Keep the lease of a page that is still open, or end it. False if someone else has the item by now."""
        with self._leases.choosing(session.id) as held:
            self._leases.hold(session.id, None if item_id in held else item_id)
        return item_id not in held

    def shown(self, session: Session, turn: Turn, known_key: str | None) -> Json:
        """All that the page shows of a turn. The item itself is left out if the page has it already."""
        queue, task = self._live.current, turn.task
        with self._lock:
            shown: Json = {
                "run": self.name,
                "reviewer": self.reviewer,
                "is_blind": self._audit is not None,
                "is_finished": task is None and queue.is_finished(),
                "progress": queue.progress(),
                "skipped": len(session.skipped),
                "said": turn.said,
                "focus": turn.focus,
            }
        if task is None or task.item_id not in queue.run.results:
            return shown | {"item": None}
        shown |= {"item": task.item_id, "waiting": task.units, "notice": task.notice}
        shown["marks"] = documents.marks(self._standing(task.item_id))
        if self._audit is not None or documents.key_of(queue.run, task.item_id) != known_key:
            drawn = None if self._audit is None else {*task.units, turn.focus or ""}
            shown["document"] = documents.document(queue.run, task.item_id, self._pages, only_drawn=drawn)
        return shown

    def page(self, item_id: str, index: int) -> bytes:
        return self._pages.jpeg(self._run.by_id[self._known(item_id)], index)

    @property
    def _run(self) -> RunContents:
        return self._live.current.run

    def _known(self, item_id: str) -> str:
        if item_id not in self._run.results or not self._run.results[item_id].units:
            raise InputError(f"The run has no item {one_line(item_id, 60)!r} with something to mark.")
        return item_id

    def _standing(self, item_id: str) -> dict[str, Label]:
        """An audit shows only its own marks. Any other may have been a suggestion."""
        labels = self._labels.of(self._run.labellable(item_id))
        return {name: label for name, label in labels.items() if not self._audit or label.audit == self._audit.id}

    def _hand(self, session: Session, item_id: str | None) -> None:
        session.is_by_hand &= session.item_id == item_id
        session.item_id = item_id
        self._leases.hold(session.id, item_id)

    def _skip(self, session: Session, item_id: str, units: list[str]) -> Turn:
        """Only for this page: someone else may know better."""
        session.skipped |= {(item_id, name) for name in units}
        session.steps.append(Step(item_id, units[0], skipped=tuple(units)))
        what = units[0] if len(units) == 1 else f"{len(units):,} units of {item_id}"
        return self.go_on(session, after=units[0], said=f"Skipped {what}")

    def _return_to(self, session: Session, where: UnitId, said: str | None) -> Turn:
        item_id, unit = where
        with self._leases.choosing(session.id) as held:
            if item_id not in held:
                self._hand(session, item_id)
        if item_id in held:
            return self.go_on(session, said=". ".join(filter(None, (said, f"Someone else has {item_id} open"))))
        task = self._live.current.next_task(item_id, held, session.skipped)
        task = task if task and task.item_id == item_id else Task(item_id, [])
        return Turn(task, unit or next(iter(task.units), None), said)

    def _draw_ahead(self, run: RunContents, task: Task) -> None:
        with suppress(VseError, OSError):  # The page says so when the item's turn comes.
            item, units = run.by_id[task.item_id], documents.full_result(run, task.item_id).units
            places = (place for unit in units if unit.name == task.units[0] for place in places_of(unit))
            page = next((place.page for place in places), 1)
            self._pages.jpeg(item, picture_index(page, len(self._pages.heads(item))))


def _below(run: RunContents, item_id: str, unit: str | None) -> list[str]:
    """The units that follow one, or a row. A row that was just added is none of them, so all follow it."""
    names = [each.name for each in run.results[item_id].units]
    own = [at for at, name in enumerate(names) if unit and (name == unit or name.startswith((f"{unit}.", f"{unit}[")))]
    return names[own[-1] + 1 :] if own else names


def _in_words(label: Label) -> str:
    name = "the answer" if label.unit == "$" else label.unit
    if label.mark in ("corrected", "added"):
        return f"{name} → {one_line(value_text(label.correction), 120)}"
    return f"{name} is {label.mark}"

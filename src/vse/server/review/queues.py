"""Which unit comes next: the one that most deserves a look, or the one that an audit has drawn."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Protocol

from vse.answers.base.units import WHOLE, UnitName
from vse.policy.policy import abstains, score_under, unsupported_units
from vse.records.labels import Label
from vse.records.units import UNCHECKED_SCORE, WHOLE_ANSWER, UnitSummary
from vse.store.contents import RunContents, random_order
from vse.store.labels import LabelStore

if TYPE_CHECKING:
    from vse.evaluation.audit import Audit

UnitId = tuple[str, str]
"""An item's id and a unit's name."""
MOST_DRAWS_AHEAD = 2**16


@dataclass(frozen=True)
class Task:
    """The units of one item that a reviewer is asked about, the first of them first."""

    item_id: str
    units: list[str]
    notice: str = ""


class Queue(Protocol):
    run: RunContents

    def next_task(self, in_hand: str | None, held: Container[str], skipped: Container[UnitId]) -> Task | None:
        """For a reviewer who has the item `in_hand`, while others have those in `held`."""

    def progress(self) -> str: ...

    def is_finished(self) -> bool: ...


class Need(IntEnum):
    DOUBTED = 0
    UNCHECKED = 1
    NONE = 2


NOTICES = {
    Need.DOUBTED: "",
    Need.UNCHECKED: "Nothing doubted is left for you. These are {}.",
    Need.NONE: "Nothing that needs a look is left for you, so you can stop here.",
}


class ByNeed:
    """The doubted units, then the unchecked, then the rest. Of each kind, an item is finished before the next.

    Where a policy or an audit has decided, the first two kinds are all that it does not accept, and only that.
    """

    def __init__(self, run: RunContents, labels: LabelStore) -> None:
        self.run, self._labels = run, labels
        self._audited = run.audited
        self._second_kind = "not accepted" if run.is_decided else "unchecked"
        self._needs: dict[str, dict[str, Need]] = {}
        ranked: list[tuple[Need, bool, float, int, str, str]] = []
        for item_id, result in run.results.items():
            self._needs[item_id] = needs = dict(self._needs_of(item_id))
            ranked += [
                (needs[unit.name], not unit.is_critical, -_score(unit), len(ranked) + place, item_id, unit.name)
                for place, unit in enumerate(result.units)
            ]
        self._order = self._ordered([(item_id, name) for *_, item_id, name in sorted(ranked)])
        self._open = dict(self._needs)
        self._counts = Counter(need for needs in self._open.values() for need in needs.values())
        self._seen_version = labels.version
        self._update(labels.items)

    def next_task(self, in_hand: str | None, held: Container[str], skipped: Container[UnitId]) -> Task | None:
        self._catch_up()
        free = (
            (item_id, name)
            for item_id, name in self._order
            if name in self._open[item_id] and item_id not in held and (item_id, name) not in skipped
        )
        if (first := next(free, None)) is None:
            return None
        need = self._open[first[0]][first[1]]
        notice = NOTICES[need].format(self._second_kind)

        def waiting_in(item_id: str) -> list[str]:
            needs = self._open.get(item_id, {})
            return [name for name in needs if needs[name] == need and (item_id, name) not in skipped]

        if in_hand is not None and in_hand not in held and (names := waiting_in(in_hand)):
            return Task(in_hand, names, notice)
        return Task(first[0], list(dict.fromkeys([first[1], *waiting_in(first[0])])), notice)

    def progress(self) -> str:
        self._catch_up()
        doubted, unchecked, rest = (self._counts[need] for need in Need)
        marked = len(self._order) - self._counts.total()
        return f"Left: {doubted:,} doubted, {unchecked:,} {self._second_kind}, {rest:,} other. Marked: {marked:,}."

    def is_finished(self) -> bool:
        return False  # The run may grow, and a mark may be undone.

    def _ordered(self, by_need: list[UnitId]) -> list[UnitId]:
        return by_need

    def _is_done(self, label: Label) -> bool:
        return label.mark != "skipped"

    def _needs_of(self, item_id: str) -> Iterator[tuple[str, Need]]:
        accepted = self._accepted_in(item_id)
        for unit in self.run.results[item_id].units:
            is_left = unit.verdict == "unchecked" and unit.has_value if accepted is None else unit.name not in accepted
            if unit.verdict == "doubted" and (is_left or accepted is None):
                yield unit.name, Need.DOUBTED
            else:
                yield unit.name, Need.UNCHECKED if is_left else Need.NONE

    def _accepted_in(self, item_id: str) -> set[str] | None:
        """The units that an audit covers or else a policy accepts. None if neither has decided."""
        result, policy, coverage = self.run.results[item_id], self.run.policy, self._audited.get(item_id)
        if coverage is not None:
            return {unit.name for unit in result.units if coverage.accepts(unit.name)}
        if policy is None:
            return None
        unsupported = unsupported_units(result)

        def accepts(name: UnitName, scores: Mapping[str, float | None]) -> bool:
            return name not in unsupported and not abstains(policy, score_under(policy, scores, name))

        if policy.scope.fields is None:
            return {unit.name for unit in result.units} if accepts(WHOLE, result.scores) else set()
        return {unit.name for unit in result.units if accepts(unit.name, unit.scores)}

    def _catch_up(self) -> None:
        self._labels.refresh()
        seen, self._seen_version = self._seen_version, self._labels.version
        self._update(list(self._labels.changed_since(seen)))

    def _update(self, item_ids: list[str]) -> None:
        for item_id in filter(self._needs.__contains__, item_ids):
            labels = self._labels.of(self.run.labellable(item_id))
            done = {name for name, label in labels.items() if self._is_done(label)}
            is_settled = WHOLE_ANSWER in done and labels[WHOLE_ANSWER].mark != "wrong"
            still_open = {name: need for name, need in self._needs[item_id].items() if not (is_settled or name in done)}
            self._counts.subtract(self._open[item_id].values())
            self._counts.update(still_open.values())
            self._open[item_id] = still_open


class AtRandom(ByNeed):
    """Every unit of each item, in the run's random order, so that the marks are a sample wherever one stops."""

    def progress(self) -> str:
        self._catch_up()
        return f"In random order. Marked: {len(self._order) - self._counts.total():,} of {len(self._order):,}."

    def _ordered(self, by_need: list[UnitId]) -> list[UnitId]:
        return [(item_id, name) for item_id in random_order(self._needs) for name in self._needs[item_id]]

    def _is_done(self, label: Label) -> bool:
        """A mark that was given out of turn is asked for again, since leaving its unit out would skew the sample."""
        return label.at_random and super()._is_done(label)

    def _needs_of(self, item_id: str) -> Iterator[tuple[str, Need]]:
        return ((unit.name, Need.DOUBTED) for unit in self.run.results[item_id].units)


def _score(unit: UnitSummary) -> float:
    return UNCHECKED_SCORE if unit.uncertainty is None else unit.uncertainty


class Drawn:
    """An audit's draws, in its own order."""

    def __init__(self, run: RunContents, audit: "Audit") -> None:
        self.run, self._audit = run, audit

    def next_task(self, in_hand: str | None, held: Container[str], skipped: Container[UnitId]) -> Task | None:
        count = 256 if self._audit.by == "item" else 16
        while True:
            draws = self._audit.wanted(count)
            free = [(item_id, name) for item_id, name in draws if item_id not in held]
            if free or len(draws) < count or count >= MOST_DRAWS_AHEAD:
                break
            count *= 4
        if not free:
            return None
        if self._audit.by != "item":
            return Task(free[0][0], [free[0][1]])
        chosen = in_hand if any(item_id == in_hand for item_id, _ in free) else free[0][0]
        return Task(str(chosen), [name for item_id, name in free if item_id == chosen])

    def progress(self) -> str:
        return self._audit.progress()

    def is_finished(self) -> bool:
        return not self._audit.wanted(1)

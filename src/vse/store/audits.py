"""The audits of a run: what each froze, and what its labels certify. Nothing else is stored, so nothing goes stale."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vse.records.certificates import PolicyVerdict
from vse.records.errors import InputError
from vse.records.labels import Label
from vse.records.units import WHOLE_ANSWER
from vse.stats.ladder import Ladder
from vse.store.formats import AuditPlan
from vse.store.labellable import Labellable
from vse.store.labels import LabelStore
from vse.store.lines import as_line, parse
from vse.system.files import replacing


def plans_in(folder: Path) -> list[AuditPlan]:
    """Oldest first."""
    plans = []
    for path in folder.glob("audit-*.json"):
        if re.fullmatch(r"audit-\d+", path.stem):
            if (plan := parse(path.read_bytes(), AuditPlan, path)) is None:
                raise InputError(f"{path} is damaged. Put it back from a copy, or delete it to give that audit up.")
            plans.append(plan)
    return sorted(plans, key=lambda plan: plan.number)


def write_plan(folder: Path, plan: AuditPlan) -> None:
    with replacing(folder / f"audit-{plan.number}.json") as file:
        file.write(as_line(plan))


@dataclass(frozen=True)
class Coverage:
    """What an audit has made of one item."""

    is_accepted: bool
    units: frozenset[str]
    """Those that its promise covers."""
    by_item: bool

    def accepts(self, unit: str) -> bool:
        return self.is_accepted if self.by_item else unit in self.units


class AuditState:
    """An audit as its labels now stand. A member is a unit or an item, known by its rank in the plan."""

    def __init__(self, plan: AuditPlan, labels: LabelStore, labellable: Callable[[str], Labellable]) -> None:
        self.plan, self._labels, self._labellable = plan, labels, labellable
        self.ladder = self.new_ladder(plan.max_error)
        self.unanswered: set[int] = set()
        """Drawn, and without a label. They count as wrong until they have one."""
        self.outcomes: dict[int, bool] = {}
        """Whether each member with a label is wrong, drawn or not."""
        self.asked: set[int] = set()
        """Those whose labels were given to this audit."""
        self._version = 0
        self.update()

    @cached_property
    def ranks(self) -> dict[str, dict[str, int]]:
        """By item and unit."""
        ranks: dict[str, dict[str, int]] = {}
        for rank, (item, unit) in enumerate(self.plan.members):
            ranks.setdefault(item, {})[unit] = rank
        return ranks

    def new_ladder(self, max_error: float) -> Ladder:
        return Ladder(self.plan.order, self.plan.rungs, max_error)

    def update(self) -> None:
        """Take in the labels that have changed."""
        changed, self._version = self._labels.changed_since(self._version), self._labels.version
        for item in changed & self.ranks.keys():
            self._read_labels_of(item)
        drawn = self._labels.drawn.get(self.plan.id, set())
        self.unanswered = drawn - self.outcomes.keys()
        known = {rank: self.outcomes.get(rank, True) for rank in drawn | self.asked}
        if not self.ladder.is_wrong.items() <= known.items():
            self.ladder = self.new_ladder(self.plan.max_error)
        self.ladder.is_wrong.update(known)

    def lacking(self, rank: int) -> list[str]:
        """The units of a member that have no label yet."""
        item, unit = self.plan.members[rank]
        if self.plan.by == "unit":
            return [unit]
        answer = self._labellable(item)
        labelled = self.counted(answer)
        return [name for name in answer.deciding_units if name not in labelled]

    def is_wrong(self, answer: Labellable, unit: str, labels: Mapping[str, Label]) -> bool | None:
        """What these labels of an item say about one of its members. None if they do not settle it."""
        whole = labels.get(WHOLE_ANSWER)
        if self.plan.by == "unit":
            label = labels.get(unit) or (whole if whole and whole.is_right else None)
            return None if label is None else not label.is_right
        if any(not label.is_right and answer.decides(name) for name, label in labels.items()):
            return True
        return False if whole or all(name in labels for name in answer.deciding_units) else None

    def accepted(self) -> Iterable[int]:
        """The members of the certified rung, less those that are known to be wrong or were skipped."""
        ranks = range(self.ladder.certified)
        return (rank for rank in ranks if not self.outcomes.get(rank) and rank not in self.unanswered)

    def policy_verdict(self) -> PolicyVerdict | None:
        """For an audit of what a policy accepts."""
        if self.plan.policy_error is None:
            return None
        ladder = self.new_ladder(self.plan.policy_error)
        ladder.is_wrong.update(self.ladder.is_wrong)
        if ladder.certified:
            return "kept"
        # A unit with no label is no proof against the policy.
        ladder = self.new_ladder(self.plan.policy_error)
        ladder.is_wrong.update(self.ladder.is_wrong | dict.fromkeys(self.unanswered, False))
        return "broken" if ladder.is_refuted(1 - self.plan.confidence) else "undecided"

    def coverage(self) -> dict[str, Coverage]:
        """By item. Empty while the audit has nothing to say, so that a policy's decisions stay."""
        if not self.ladder.certified and (not self.ladder.is_wrong or self.policy_verdict() in ("undecided", "kept")):
            return {}
        accepted: dict[str, set[str]] = {item: set() for item in self.plan.answers}
        for item, unit in map(self.plan.members.__getitem__, self.accepted()):
            accepted[item].update([unit] if self.plan.by == "unit" else self._labellable(item).deciding_units)
        return {item: self._coverage_of(item, units) for item, units in accepted.items()}

    def _coverage_of(self, item: str, units: set[str]) -> Coverage:
        by_item = self.plan.by == "item"
        is_accepted = bool(units) and (
            by_item or all(unit.name in units for unit in self._labellable(item).result.units)
        )
        return Coverage(is_accepted, frozenset(units), by_item)

    def _read_labels_of(self, item: str) -> None:
        answer = self._labellable(item)
        labels = self.counted(answer)
        asked = self._labels.of(answer, audit=self.plan.id)
        for unit, rank in self.ranks[item].items():
            self.outcomes.pop(rank, None)
            self.asked.discard(rank)
            if (is_wrong := self.is_wrong(answer, unit, labels)) is not None:
                self.outcomes[rank] = is_wrong
                if asked and (self.plan.by == "item" or unit in asked):
                    self.asked.add(rank)

    def counted(self, answer: Labellable) -> dict[str, Label]:
        """What the audit was told was not right stays so, whatever is said later. A skip elsewhere is no label."""
        standing = {name: label for name, label in self._labels.of(answer).items() if label.is_right is not None}
        own = self._labels.of(answer, audit=self.plan.id)
        return standing | {name: label for name, label in own.items() if not label.is_right}

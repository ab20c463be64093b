"""An audit in progress: it says which labels it needs, takes those that it can look up, and gives a certificate."""

import math
import os
import threading
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from vse.evaluation.audit_plans import AuditRequest, plan_for
from vse.evaluation.importing import read_label_file
from vse.records.certificates import Certificate, Ending, UnitToSee
from vse.records.digests import digest_of
from vse.records.labels import Label
from vse.records.units import WHOLE_ANSWER
from vse.stats.ladder import Patience
from vse.store.audits import AuditState
from vse.store.contents import KEY_LENGTH, RunContents
from vse.store.labels import LabelStore

SHOWN_AS_WANTED = 20
ERRORS_AT_THE_LIMIT = 20
"""With no budget, an audit reads at most as many labels as would hold so many errors at `max_error`."""


class Audit:
    def __init__(self, run: RunContents, request: AuditRequest) -> None:
        self._run, self._plan = run, plan_for(run, request)
        run.read_audits_again()
        self.id, self.by = self._plan.id, self._plan.by
        self._labels = LabelStore(run.folder.path)
        self._state = AuditState(self._plan, self._labels, run.labellable)
        budget = request.max_labels
        self._max_labels = max(budget or math.ceil(ERRORS_AT_THE_LIMIT / self._plan.max_error), self._used)
        self._patience: Patience = "budget" if budget else "thrifty"
        self._notes: list[str] = []
        self._lock = threading.RLock()

    def wanted(self, count: int) -> list[tuple[str, str]]:
        """The next units to label, by item and name. The first is needed, and the others are likely to be."""
        with self._lock:
            self._draw({}, may_lack=False)
            drawn = [*sorted(self._state.unanswered, key=self._plan.order.index), *self._draws(count)]
            unlabelled = (rank for rank in drawn if rank not in self._state.outcomes)
            units = ((self._plan.members[rank][0], unit) for rank in unlabelled for unit in self._state.lacking(rank))
            return list(islice(units, count))

    def progress(self) -> str:
        """Says nothing of scores, or of what the labels were."""
        with self._lock:
            what = "labels" if self.by == "unit" else "documents"
            return f"{self._used - len(self._state.unanswered):,} {what} so far, of at most {self._max_labels:,}."

    def look_up(self, path: str | os.PathLike[str], by: str | None = None) -> None:
        """Go on to the end with the labels in a file. Only those that are drawn are stored."""
        file = read_label_file(self._run, Path(path), by)
        with self._lock:
            self._notes = file.warnings
            self._draw(file.by_item(), may_lack=True)

    def certificate(self) -> Certificate:
        with self._lock:
            wanted = self.wanted(SHOWN_AS_WANTED)
            plan, state, ladder = self._plan, self._state, self._state.ladder
            accepted = set(state.accepted())
            thresholds = dict(zip((size for size, _ in plan.rungs), plan.thresholds, strict=True))
            return Certificate(
                **plan.model_dump(include={"max_error", "confidence", "by", "method", "number", "risk", "seed"}),
                started=plan.started,
                certified=bool(accepted),
                accepted=len(accepted),
                accepted_doubted=sum(map(self._is_doubted, accepted - state.outcomes.keys())),
                total=len(plan.members) + len(plan.failed),
                labels_used=self._used,
                labels_reused=len(ladder.is_wrong.keys() - state.asked - state.unanswered),
                labels_wrong=sum(ladder.is_wrong.values()),
                counted=self._run.answer_format.plural if plan.by == "unit" else "items",
                threshold=thresholds.get(ladder.certified),
                max_labels=self._max_labels,
                ending=self._ending(),
                policy=state.policy_verdict(),
                batch=digest_of(plan.answers)[:KEY_LENGTH],
                wanted=[self._to_see(item, unit) for item, unit in wanted],
                left=[*(UnitToSee(id=item, unit=WHOLE_ANSWER) for item in plan.failed), *self._left(accepted)],
                warnings=list(self._warnings()),
            )

    @property
    def _used(self) -> int:
        return len(self._state.ladder.is_wrong)

    def _draws(self, count: int) -> list[int]:
        ladder, is_of_policy = self._state.ladder, self._plan.policy_error is not None
        # The test of a policy does not give up, since a broken promise is as much worth knowing as a kept one.
        if is_of_policy and ladder.is_refuted(1 - self._plan.confidence):
            return []
        return ladder.draws(count, self._max_labels - self._used, "endless" if is_of_policy else self._patience)

    def _draw(self, offered: Mapping[str, Mapping[str, Label]], *, may_lack: bool) -> None:
        """Draw for as long as the run or `offered` has the label, or with `may_lack` to the end."""
        state = self._state
        with self._labels.locked():
            state.update()
            self._labels.extend([label for rank in state.unanswered for label in self._look_up(rank, offered)[1]])
            state.update()
            drawn, found = [], []
            while ranks := self._draws(1):
                is_wrong, labels = self._look_up(ranks[0], offered)
                if is_wrong is None and not may_lack:
                    break
                state.ladder.is_wrong[ranks[0]] = is_wrong is not False
                drawn += ranks
                found += labels
            self._labels.extend(found)
            self._labels.note_drawn(self.id, drawn)
            state.update()

    def _look_up(self, rank: int, offered: Mapping[str, Mapping[str, Label]]) -> tuple[bool | None, list[Label]]:
        """Whether a member is wrong, and the offered labels that are needed to say so."""
        item, unit = self._plan.members[rank]
        known = self._state.outcomes.get(rank)
        if known or not (own := offered.get(item)):
            return known, []
        answer = self._run.labellable(item)
        names = (
            [unit, *answer.place(unit).rows] if self.by == "unit" else [name for name in own if answer.decides(name)]
        )
        if self.by == "unit" and not own.keys() & names and WHOLE_ANSWER in own and own[WHOLE_ANSWER].is_right:
            names = [WHOLE_ANSWER]
        labels = {name: own[name].model_copy(update={"audit": self.id}) for name in names if name in own}
        is_wrong = self._state.is_wrong(answer, unit, self._state.counted(answer) | answer.standing(labels.values()))
        return is_wrong, [] if is_wrong == known else list(labels.values())

    def _ending(self) -> Ending:
        if self._draws(1) or self._state.unanswered:
            return "waiting"
        if self._plan.rungs and self._state.ladder.certified == self._plan.rungs[-1][0]:
            return "all"
        has_hope = self._state.ladder.draws(1, 3 * self._max_labels) and self._state.policy_verdict() != "broken"
        return "max-labels" if has_hope else "no-gain"

    def _left(self, accepted: set[int]) -> Iterator[UnitToSee]:
        labelled = set(self._labels.items)
        for rank, (item, unit) in reversed(list(enumerate(self._plan.members))):
            if rank not in accepted and not (item in labelled and self._is_settled(item, unit)):
                yield self._to_see(item, unit)

    def _is_doubted(self, rank: int) -> bool:
        item, unit = self._plan.members[rank]
        result = self._run.results[item]
        return result.parts.get(unit, result).verdict == "doubted"

    def _is_settled(self, item: str, unit: str) -> bool:
        """Whether a person has found it right, or has put it right."""
        answer = self._run.labellable(item)
        marks = {name: label.mark for name, label in self._labels.of(answer).items()}
        names = [unit] if self.by == "unit" else answer.deciding_units
        return all(marks.get(name, marks.get(WHOLE_ANSWER)) not in (None, "wrong", "skipped") for name in names)

    def _to_see(self, item: str, unit: str) -> UnitToSee:
        result = self._run.results[item]
        value = result.parts[unit].value if unit in result.parts else None if result.parts else result.answer
        return UnitToSee(id=item, unit=unit, value=value)

    def _warnings(self) -> Iterator[str]:
        yield from (*self._run.warnings, *self._notes)
        if count := len(self._state.unanswered):
            yield f"{count:,} draws have no label, and count as wrong until they get one."
        audited = {item for plan in self._run.audits for item in plan.answers}
        if count := len(self._run.results.keys() - audited):
            yield f"{count:,} items came after the audit began, and are not covered. --new-items audits them."
        if self._plan.risk < (1 - self._plan.confidence) / 2:
            yield "This audit shares its risk with an earlier one of the same batch, so it needs more labels."

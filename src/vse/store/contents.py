"""An index of a run folder as it was when it was opened, under the policy that applies to it."""

import copy
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np

from vse.answers.base.units import WHOLE, UnitName
from vse.answers.selection import format_of, own_format
from vse.config.groups import is_witness
from vse.policy import scope
from vse.policy.policy import Policy, PolicySource, abstains, as_policy, decide, score_under, unsupported_units
from vse.records.digests import digest_bytes, digest_of
from vse.records.errors import InputError, VseError
from vse.records.results import Assessment, ResultSummary
from vse.records.rule_versions import RULES_VERSION, changes_between_rules
from vse.stats.metrics import percentiles
from vse.store.audits import AuditState, Coverage, plans_in
from vse.store.folder import RunFolder
from vse.store.formats import AuditPlan, ItemRecord, RecordSummary, RecordWithResult, StoredItem
from vse.store.labellable import Labellable
from vse.store.labels import LabelStore
from vse.store.other_batch import OtherBatch
from vse.store.resuming import scoring_digest
from vse.store.score_columns import read_score_column

KEY_LENGTH = 16


class RunContents:
    """Holds a summary of each item. Whole records stay on the disk until they are asked for."""

    def __init__(self, path: str | os.PathLike[str], policy: PolicySource | None = None) -> None:
        self.folder = RunFolder(path)
        self.manifest = self.folder.manifest()
        self.answer_format = format_of(self.manifest.settings)
        self.index = self.folder.index(RecordSummary)
        listed = self.folder.items()
        records = {item.id: self.index[item.id].summary for item in listed if item.id in self.index}
        self.items = [item for item in listed if (record := records.get(item.id)) and (record.result or record.error)]
        """Those that are finished or have failed, in order."""
        self.results = {key: record.result for key, record in records.items() if record.result and not record.error}
        """By id, of the items that have an answer."""
        self.is_per_page = any(item.page for item in listed)
        self.unlisted = len(self.index.keys() - {item.id for item in listed})
        """How many items have a record, and are missing from items.jsonl."""
        self.pending = len(listed) - len(self.items)
        scored_with = scoring_digest(self.manifest.settings)
        self._outdated = sum(records[key].scored_with != scored_with for key in self.results)
        versions = Counter(records[key].rules_version for key in self.results)
        self.rules_version = max(versions, default=RULES_VERSION)
        self._with_older_rules = sum(
            count
            for each, count in versions.items()
            if changes_between_rules(each, self.rules_version, self.format_name)
        )
        self._score_columns: dict[str, dict[str, float | None]] = {}
        self._other_batch: OtherBatch | None = None
        self._audited: tuple[int, dict[str, Coverage]] | None = None
        self.policy: Policy | None = None
        self.policy_warnings: list[str] = []
        self._is_policy_named = policy is not None
        if source := policy or self.manifest.policy:
            try:
                self._apply(as_policy(source))
            except VseError as misfit:
                if policy:
                    raise
                self.policy_warnings = [f"The run's own policy is not applied. {misfit}"]

    @property
    def warnings(self) -> list[str]:
        unlisted = (
            f"of the run's {len(self.index)} items are missing from {self.folder.path / 'items.jsonl'}, and are left "
            "out. The vse run command that made the run puts them back, and asks no model about them"
        )
        counts = {
            unlisted: self.unlisted,
            "items have not been run yet, and are left out": self.pending,
            "lines of the run's files are damaged, and are left out": self.folder.damaged_lines
            + self.labels.damaged_lines,
            **self._on_other_scales(),
        }
        found = [f"{count} {what}." for what, count in counts.items() if count] + self.policy_warnings
        if self._plans and self.voids(last := self._plans[-1]):
            found.append(f"The answers have changed since audit {last.number}, so its certificate is void.")
        return found

    @cached_property
    def format_name(self) -> str:
        """That of the items' own format, where all have one."""
        if self.answer_format.validates_replies or not (self.items and all(map(own_format, self.items))):
            return self.answer_format.name
        return format_of(own_format(self.items[0])).name

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(name for result in self.results.values() for name in result.scores))

    @property
    def reported_method(self) -> str:
        """The method of most results. The run must have one."""
        return Counter(result.method for result in self.results.values()).most_common(1)[0][0]

    @property
    def model_name(self) -> str:
        """What tables and reports say gave the answers. A model that only checked them is not named."""
        settings = self.manifest.settings
        return "given answers" if settings.get("answers_given") else str(settings["model"])

    @property
    def paths(self) -> list[str]:
        """The names of the parts that have a place in the answer's data, and so can be columns of a table."""
        return list(dict.fromkeys(name for result in self.results.values() for name in result.paths))

    def with_score_columns(self, columns: str | Sequence[str] | None) -> "RunContents":
        """A copy in which the user's own scores stand beside ours, under the names of their columns."""
        if not columns:
            return self
        run = copy.copy(self)
        run._add_score_columns([columns] if isinstance(columns, str) else columns)
        return run

    def in_batch(self, batch: Any) -> "RunContents":
        """A copy with the scores that its items would have in a batch with this profile."""
        run = copy.copy(self)
        run._move_to_batch(batch)
        return run

    def _move_to_batch(self, batch: Any) -> None:
        if batch != self.manifest.settings.get("batch", {}):
            self._other_batch = OtherBatch(self.manifest.settings, batch)
            results = {key: self._result_of(key) for key in self.results}
            self.results = {
                key: ResultSummary.model_validate(result, from_attributes=True) for key, result in results.items()
            }

    def _result_of(self, item_id: str, record: RecordWithResult | ItemRecord | None = None) -> Assessment | None:
        if self._other_batch is None:
            result = (record or self.index[item_id].read(RecordWithResult)).result
        else:
            result = self._other_batch.result_of(self.by_id[item_id], self.index[item_id].read(ItemRecord))
        if result is not None:
            self._put_in_own_scores(item_id, result)
        return result

    @cached_property
    def by_id(self) -> dict[str, StoredItem]:
        return {item.id: item for item in self.items}

    @cached_property
    def labels(self) -> LabelStore:
        return LabelStore(self.folder.path)

    def labellable(self, item_id: str) -> Labellable:
        """An answered item, for reading and adding its labels."""
        image_digest = self.index[item_id].summary.image_digest
        return Labellable(self.manifest.settings, self.by_id[item_id], image_digest, self.results[item_id])

    @cached_property
    def _plans(self) -> list[AuditPlan]:
        return plans_in(self.folder.path)

    @cached_property
    def audits(self) -> list[AuditPlan]:
        """Those whose answers the run still has, oldest first."""
        return [plan for plan in self._plans if not self.voids(plan)]

    def voids(self, plan: AuditPlan) -> bool:
        return any(item not in self.results or self.answer_key(item) != key for item, key in plan.answers.items())

    @property
    def audited(self) -> dict[str, Coverage]:
        """By item, what the latest audit that certified anything says, or else the latest of all."""
        if self._audited is None or self._audited[0] != self.labels.version:
            states = [AuditState(plan, self.labels, self.labellable) for plan in self.audits]
            states.sort(key=lambda state: bool(state.ladder.certified))
            coverage = {item: found for state in states for item, found in state.coverage().items()}
            self._audited = (self.labels.version, coverage)
        return self._audited[1]

    def read_audits_again(self) -> None:
        self.labels.refresh()
        self._audited = None
        for name in ("_plans", "audits"):
            vars(self).pop(name, None)

    @property
    def is_decided(self) -> bool:
        """Whether a policy or an audit says what to abstain on."""
        return self.policy is not None or bool(self.audited)

    @property
    def score_columns(self) -> list[str]:
        return list(self._score_columns)

    def image_of(self, item_id: str) -> str:
        """The same for items about one image, whose errors are not independent."""
        return self.index[item_id].summary.image_digest or item_id

    def answer_key(self, item_id: str) -> str:
        """Follows what was judged, wherever the run or its pictures lie."""
        head = self.index[item_id].summary
        return digest_of(item_id, head.question_digest, head.image_digest, self.results[item_id].answer)[:KEY_LENGTH]

    def scores_by_unit(self, item_id: str, *, in_parts: bool) -> dict[UnitName, dict[str, float | None]]:
        """Of the whole answer, or of each part that the answer itself has."""
        result = self.results[item_id]
        if not in_parts:
            return {WHOLE: result.scores}
        if not result.paths:  # The stored ones, which a later release might not find again.
            return {name: part.scores for name, part in result.parts.items()}
        names = [] if result.answer is None else self.answer_format.units_in(result.answer)
        return {name: result.parts[name].scores for name in names if name in result.parts}

    def decided(self, record: RecordWithResult | ItemRecord) -> Assessment | None:
        """The result with the policy's decisions, and over them the audits', unless the policy was named."""
        result = record.result if self.policy is None else self._result_of(record.id, record)
        if result is not None and self.policy is not None:
            decide(self.policy, result, failed=record.error is not None)
        if result is not None and self.audited and not self._is_policy_named:
            coverage = self.audited.get(record.id)
            if coverage is not None or self.policy is None:
                for unit in result.units:
                    unit.abstain = not (coverage and coverage.accepts(unit.name))
                result.abstain = not (coverage and coverage.is_accepted)
                result.note_decisions()
        return result

    def percentiles(self) -> dict[str, float]:
        """By id, the rank of each uncertainty among those of the same method."""
        by_method: dict[str, dict[str, float]] = {}
        for key, result in self.results.items():
            if result.uncertainty is not None:
                by_method.setdefault(result.method, {})[key] = result.uncertainty
        return {
            key: round(rank, 6)
            for scores in by_method.values()
            for key, rank in zip(scores, percentiles(np.array(list(scores.values()))).tolist(), strict=True)
        }

    def check_one_scale(self) -> None:
        for problem, count in self._on_other_scales().items():
            if count:
                raise InputError(f"The scores cannot be compared: {count} {problem}.")

    def _on_other_scales(self) -> dict[str, int]:
        """By what is the matter with them and what mends it, how many items have scores unlike the others."""
        rescoring = f"vse score {self.folder.path} mends that"
        outdated = f"items were scored with an earlier distance; {rescoring}"
        if any(map(is_witness, cast(dict[str, str], self.manifest.settings.get("roles", {})))):
            outdated = (
                "items were scored without the run's witnesses, or with an earlier distance; the last vse run "
                "command mends that, if given no --limit"
            )
        return {outdated: self._outdated, f"items were scored under older rules; {rescoring}": self._with_older_rules}

    def _add_score_columns(self, columns: Sequence[str]) -> None:
        for column in columns:
            if column in self.methods and column not in self._score_columns:
                raise InputError(f"The run has a method named {column!r} too; rename that column.")
        self._score_columns = self._score_columns | {name: read_score_column(self.items, name) for name in columns}
        self.results = {key: result.model_copy(deep=True) for key, result in self.results.items()}
        for key, result in self.results.items():
            self._put_in_own_scores(key, result)

    def _put_in_own_scores(self, item_id: str, result: Assessment | ResultSummary) -> None:
        """A column has one score for an item, which each of its parts takes too."""
        own = {name: scores.get(item_id) for name, scores in self._score_columns.items()}
        for scores in (result.scores, *(unit.scores for unit in result.units)):
            scores.update(own)

    def _apply(self, policy: Policy) -> None:
        self.check_one_scale()
        scope.check_settings(policy, self.manifest.settings)
        scope.check_items(policy, self.items)
        for role, cards in self.manifest.models.items():
            for card in cards:
                scope.check_model(policy, role, card)
        self._move_to_batch(policy.scope.settings.get("batch", {}))
        if policy.scope.score_columns and self.items:
            self._add_score_columns(policy.scope.score_columns)
        for name in policy.weights:
            if self.results and name not in self.methods:
                raise InputError(f"The policy needs the score {name}, which this run lacks; vse run --policy adds it.")
        abstentions = [
            unit in unsupported or abstains(policy, score_under(policy, scores, unit))
            for key, unsupported in zip(self.results, map(unsupported_units, self.results.values()), strict=True)
            for unit, scores in self.scores_by_unit(key, in_parts=policy.scope.fields is not None).items()
        ]
        drift = scope.drift(policy, sum(abstentions), len(abstentions))
        other_rules = scope.other_rules(policy, self.rules_version, self.format_name)
        self.policy, self.policy_warnings = policy, list(filter(None, (other_rules, drift)))


def random_order(ids: Iterable[str]) -> list[str]:
    """Any start of this list is a random sample, and a longer start holds every shorter one."""
    return sorted(ids, key=lambda item_id: digest_bytes(f"sample:{item_id}".encode()))

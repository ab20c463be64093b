"""Read a run: its items with their evidence, its table, and how its methods compare."""

import json
import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from vse.decision.policy import Policy, PolicySource, as_policy, decide, path_kind
from vse.errors import InputError, VseError
from vse.estimators.base import ESTIMATORS
from vse.evaluation.comparison import Evaluation, Grading, Outcome, compare
from vse.evaluation.grading import JUDGE, Grades, grade_as_suits, grade_by_labels, grade_by_rule
from vse.evaluation.metrics import percentiles
from vse.records import Assessment, Draws, Item
from vse.runs import policies
from vse.runs.bulk import without_collecting
from vse.runs.files import replacing
from vse.runs.folder import RunFolder
from vse.runs.formats import ItemRecord, RecordSummary, RecordWithResult, ResultSummary
from vse.runs.resuming import scoring_digest
from vse.runs.sample import random_order
from vse.runs.verdicts import grade_by_judge
from vse.settings import make_settings

MAX_GROUPS = 200
FIELD = "field"


class RunItem(Item):
    """An item of a run, with all that was gathered about it."""

    result: Assessment | None
    error: str | None
    percentile: float | None
    """From 0 to 1: the share of the run's items with a lower uncertainty, equal ones counted as half."""
    evidence: dict[str, Draws]
    """By the probe's name."""


class Run:
    """A run folder as it was when it was opened. Iterate over it for its finished and failed items, in order."""

    @without_collecting()
    def __init__(self, path: str | os.PathLike[str], policy: PolicySource | None = None) -> None:
        self._folder = RunFolder(path)
        self._manifest = self._folder.manifest()
        self._index = self._folder.index(RecordSummary)
        listed = self._folder.items()
        summaries = {item.id: self._index[item.id].summary for item in listed if item.id in self._index}
        self._items = [item for item in listed if (each := summaries.get(item.id)) and (each.result or each.error)]
        self._results = {key: each.result for key, each in summaries.items() if each.result and not each.error}
        self._pending = len(listed) - len(self._items)
        scored_with = scoring_digest(self._manifest.settings)
        self._outdated = sum(summaries[key].scored_with != scored_with for key in self._results)
        self._answered = {key: summaries[key] for key in self._results}
        self._policy: Policy | None = None
        self._policy_warnings: list[str] = []
        if source := policy or self._manifest.policy:
            try:
                self._apply(as_policy(source))
            except VseError as misfit:
                if policy:
                    raise
                self._policy_warnings = [f"The run's own policy is not applied. {misfit}"]

    def _apply(self, policy: Policy) -> None:
        self._check_one_distance()
        policies.check_fit(policy, self._manifest, self._items, self._answered.values())
        self._policy, self._policy_warnings = policy, policies.drift_in(policy, self._answered.values())

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._manifest.settings)

    @property
    def warnings(self) -> list[str]:
        counts = {
            "items have not been run yet, and are left out": self._pending,
            "lines of the run's files are damaged, and are left out": self._folder.damaged_lines,
            f"items were scored with an earlier distance; vse score {self._folder.path} mends that": self._outdated,
        }
        return [f"{count} {what}." for what, count in counts.items() if count] + self._policy_warnings

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[RunItem]:
        ranks = self._percentiles()
        for item in self._items:
            record = self._index[item.id].read(ItemRecord)
            yield RunItem(
                **item.model_dump(exclude={"format_version"}),
                result=self._decided(record.result, record.error),
                error=record.error,
                percentile=ranks.get(item.id),
                evidence=record.evidence,
            )

    def rows(self, *, sample: int | None = None, **grading: Any) -> Iterator[dict[str, Any]]:
        """The rows of `vse export`, ready for `pandas.DataFrame`.

        Args:
            sample: Only so many answered items, drawn at random to be labelled. A larger sample holds the smaller.
            **grading: The grading options of `evaluate`.
        """
        items = self._items
        if sample is not None:
            if sample < 1:
                raise InputError("--sample must be at least 1.")
            by_id = {item.id: item for item in items}
            items = [by_id[key] for key in random_order(self._results)[:sample]]
        grades, ranks = self._grade(**grading), self._percentiles()
        return (self._row(item, grades, ranks) for item in items)

    def calibrate(
        self,
        max_error: float,
        *,
        out: str | os.PathLike[str] | None = None,
        confidence: float = 0.9,
        method: str | None = None,
        **grading: Any,
    ) -> Policy:
        """Fit a policy, as `vse calibrate` does.

        Args:
            max_error: The most that may be wrong, as a share of the accepted answers.
            out: A file to write the policy to.
            confidence: The probability with which the guarantee holds.
            method: The score to use. By default the run's own, or a combination where labels are many.
            **grading: The grading options of `evaluate`.

        Raises:
            InputError: There are no labels, or they are not a random sample.
            VseError: No threshold is valid. The message says what would do.
        """
        for name, share in (("--max-error", max_error), ("--confidence", confidence)):
            if not 0 < share < 1:
                raise InputError(f"{name} is a share above 0 and below 1, such as 0.1 for 10%; not {share:g}.")
        if out is not None:
            self._folder.check_not_own(Path(out))
        self._check_one_distance()
        methods = policies.candidates(method, self._answered.values())
        from vse.runs.calibration import fit_policy  # SciPy and scikit-learn take a second to import.

        grades = self._grade(**grading)
        policy = fit_policy(self._manifest, self._items, self._answered, grades, methods, max_error, confidence)
        if out is not None:
            with replacing(Path(out).expanduser()) as file:
                file.write(policy.model_dump_json(indent=1).encode() + b"\n")
        return policy

    def evaluate(self, *, by: str | None = None, baseline: str = "vse", seed: int = 0, **grading: Any) -> Evaluation:
        """Compare the methods, as `vse eval` does.

        Args:
            by: One of the user's columns, to break the comparison down by.
            baseline: The method that the others' differences are taken from.
            seed: Fixes the bootstrap.
            **grading: `grading`, `cutoff`, `labels`, and for a judge `helper_model` and `helper_base_url`.
        """
        self._check_one_distance()
        grades = self._grade(**grading)
        graded = [item for item in self._items if item.id in grades.scores]
        if not graded:
            raise InputError(f"No item of {self._folder.path} could be graded: it needs references, or --labels.")
        if baseline not in self.methods:
            baseline = ESTIMATORS.resolve(baseline).name
        outcomes = {item.id: self._outcomes(item, grades) for item in graded}
        groups: dict[str, list[Outcome]] = {}
        if grades.fields and by in (None, FIELD):
            for outcome in chain.from_iterable(outcomes.values()):
                groups.setdefault(path_kind(outcome.field or ""), []).append(outcome)
            by, groups = (FIELD, groups) if len(groups) <= MAX_GROUPS else (None, {})
        elif by:
            for value, members in _grouped(graded, by).items():
                groups[value] = [outcome for item in members for outcome in outcomes[item.id]]
        return Evaluation(
            **dict(compare(list(chain.from_iterable(outcomes.values())), baseline, seed)),
            run=str(self._folder.path),
            model=str(self._manifest.settings["model"]),
            data=self._manifest.data,
            grading=Grading(rule=grades.rule, description=grades.description, cutoff=grades.cutoff),
            ungraded=len(self._results) - len(graded),
            failed=len(self._items) - len(self._results),
            pending=self._pending,
            by=by,
            groups={value: compare(members, baseline, seed) for value, members in groups.items()},
            unit="fields" if grades.fields else "answers",
            warnings=[*self.warnings, *grades.warnings],
        )

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(name for result in self._results.values() for name in result.scores))

    def _check_one_distance(self) -> None:
        if self._outdated:
            raise InputError(
                f"{self._outdated} items were scored with an earlier distance, so the scores cannot be compared; "
                f"vse score {self._folder.path} mends that."
            )

    def _decided(self, result: Assessment | None, error: str | None) -> Assessment | None:
        if self._policy is not None and result is not None:
            decide(self._policy, result, failed=error is not None)
        return result

    def _percentiles(self) -> dict[str, float]:
        by_method: dict[str, dict[str, ResultSummary]] = {}
        for key, result in self._results.items():
            if result.uncertainty is not None:
                by_method.setdefault(result.method, {})[key] = result
        return {
            key: round(rank, 6)
            for results in by_method.values()
            for key, rank in zip(
                results, percentiles(np.array([each.uncertainty for each in results.values()])).tolist(), strict=True
            )
        }

    def _grade(
        self,
        grading: str | None = None,
        cutoff: float | None = None,
        labels: str | os.PathLike[str] | None = None,
        **judge: Any,
    ) -> Grades:
        if cutoff is not None and not 0 < cutoff <= 1:
            raise InputError("--cutoff must be above 0 and at most 1.")
        if labels is not None and grading is not None:
            raise InputError("Give --labels or --grading, not both.")
        settings = make_settings(judge, base={"helper_model": self._manifest.settings["helper_model"]})
        answered = [(item, self._results[item.id].answer or "") for item in self._items if item.id in self._results]
        if labels is not None:
            has_fields = self.settings.get("schema") is not None
            return grade_by_labels(Path(labels), answered, cutoff, has_fields=has_fields)
        if grading == JUDGE:
            return grade_by_judge(self._folder, answered, settings)
        if grading is not None:
            return grade_by_rule(grading, answered, cutoff)
        stored = self.settings
        return grade_as_suits(
            self._manifest.grading, answered, cutoff, stored.get("choices") or (), stored.get("schema")
        )

    def _row(self, item: Item, grades: Grades, ranks: dict[str, float]) -> dict[str, Any]:
        record = self._index[item.id].read(RecordWithResult)
        result = self._decided(record.result, record.error)
        unanswered = dict.fromkeys(Assessment.model_fields) | {"abstain": True if self._policy else None}
        row: dict[str, Any] = {
            "id": item.id,
            "image": _one_or_many(item.images),
            "question": item.question,
            **(result.model_dump() if result else unanswered),
            "percentile": ranks.get(item.id),
            "reference": _one_or_many(item.references),
            "correct": grades.is_correct(item.id),
            "error": record.error,
            "extra": item.extra,
        }
        for name, field in (row["fields"] or {}).items():
            grade = grades.fields.get(item.id, {}).get(name)
            field.update(reference=grade and grade.reference, correct=grade and grade.correct)
        return row

    def _outcomes(self, item: Item, grades: Grades) -> list[Outcome]:
        """One for the item, or one for each graded field. A field that the model never wrote has no scores."""
        summary, result = self._index[item.id].summary, self._results[item.id]
        image = summary.image_digest or item.id
        if not grades.fields:
            return [
                Outcome(image, bool(grades.is_correct(item.id)), grades.scores[item.id], result.scores, summary.calls)
            ]
        scores = {name: each.scores for name, each in (result.fields or {}).items()}
        return [
            Outcome(image, grade.correct, float(grade.correct), scores.get(name, {}), summary.calls, name)
            for name, grade in grades.fields[item.id].items()
        ]


def load_run(path: str | os.PathLike[str], *, policy: PolicySource | None = None) -> Run:
    """Open a run folder, finished or not. A policy, by default the one it was run under, decides on its answers."""
    return Run(path, policy)


def _one_or_many(values: list[str]) -> str | list[str] | None:
    return values[0] if len(values) == 1 else values or None


def _grouped(items: Sequence[Item], column: str) -> dict[str, list[Item]]:
    columns = list(dict.fromkeys(name for item in items for name in item.extra))
    name = next((name for name in columns if name.casefold() == column.casefold()), None)
    if name is None:
        raise InputError(f"The run has no column {column!r}. It has: {', '.join(columns) or 'none'}.")
    groups: dict[str, list[Item]] = {}
    for item in items:
        value = item.extra.get(name)
        groups.setdefault(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), []).append(item)
    if len(groups) > MAX_GROUPS:
        raise InputError(f"The column {column!r} has {len(groups):,} values; the limit for --by is {MAX_GROUPS}.")
    return dict(sorted(groups.items()))

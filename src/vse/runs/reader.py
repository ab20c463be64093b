"""Read a run: its items with their evidence, its table, and how its methods compare."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from vse.errors import InputError
from vse.estimators.base import ESTIMATORS
from vse.evaluation.comparison import Evaluation, Grading, Outcome, compare
from vse.evaluation.grading import JUDGE, Grades, grade_as_suits, grade_by_labels, grade_by_rule
from vse.evaluation.metrics import percentiles
from vse.records import Assessment, Draws, Item
from vse.runs.bulk import without_collecting
from vse.runs.folder import RunFolder
from vse.runs.formats import ItemRecord, RecordSummary, RecordWithResult, ResultSummary
from vse.runs.resuming import scoring_digest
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
    def __init__(self, path: str | os.PathLike[str]) -> None:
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
        return [f"{count} {what}." for what, count in counts.items() if count]

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[RunItem]:
        ranks = self._percentiles()
        for item in self._items:
            record = self._index[item.id].read(ItemRecord)
            yield RunItem(
                **item.model_dump(exclude={"format_version"}),
                result=record.result,
                error=record.error,
                percentile=ranks.get(item.id),
                evidence=record.evidence,
            )

    def rows(self, **grading: Any) -> Iterator[dict[str, Any]]:
        """The rows of `vse export`, ready for `pandas.DataFrame`. Takes the grading options of `evaluate`."""
        grades, ranks = self._grade(**grading), self._percentiles()
        return (self._row(item, grades, ranks) for item in self._items)

    def evaluate(self, *, by: str | None = None, baseline: str = "vse", seed: int = 0, **grading: Any) -> Evaluation:
        """Compare the methods, as `vse eval` does.

        Args:
            by: One of the user's columns, to break the comparison down by.
            baseline: The method that the others' differences are taken from.
            seed: Fixes the bootstrap.
            **grading: `grading`, `cutoff`, `labels`, and for a judge `helper_model` and `helper_base_url`.
        """
        if self._outdated:
            raise InputError(f"Scores made with different distances cannot be compared: {self.warnings[-1]}")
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
                groups.setdefault(re.sub(r"\[\d+\]", "[]", outcome.field or ""), []).append(outcome)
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
        row = {
            "id": item.id,
            "image": _one_or_many(item.images),
            "question": item.question,
            **(record.result.model_dump() if record.result else dict.fromkeys(Assessment.model_fields)),
            "percentile": ranks.get(item.id),
            "reference": _one_or_many(item.references),
            "correct": grades.is_correct(item.id),
            "error": record.error,
            "extra": item.extra,
        }
        for name, result in (row["fields"] or {}).items():
            grade = grades.fields.get(item.id, {}).get(name)
            result.update(reference=grade and grade.reference, correct=grade and grade.correct)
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


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a run folder, finished or not."""
    return Run(path)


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

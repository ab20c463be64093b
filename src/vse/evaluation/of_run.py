"""Compare a run's methods on its graded units."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from vse.answers.base.units import kind_of_part
from vse.evaluation.comparison import Comparison, Evaluation, Grading, Outcome, compare
from vse.evaluation.grades import Grades
from vse.evaluation.run_grades import grades_of
from vse.records.errors import InputError
from vse.records.evidence import Item
from vse.sources.base.estimators import ESTIMATORS
from vse.store.contents import RunContents
from vse.store.score_columns import column_named

MAX_GROUPS = 200


def evaluate_run(
    run: RunContents, by: str | None, baseline: str | None, seed: int, grading: Mapping[str, Any]
) -> Evaluation:
    run.check_one_scale()
    grades = grades_of(run, **grading)
    graded = [item for item in run.items if item.id in grades.scores]
    if not graded:
        raise InputError(
            f"No item of {run.folder.path} could be graded: it needs references, or labels from vse review or --labels."
        )
    if baseline is None:
        baseline = "vse" if "vse" in run.methods else run.reported_method
    elif baseline not in run.methods:
        baseline = ESTIMATORS.resolve(baseline).name
    outcomes = {item.id: _outcomes(run, item.id, grades) for item in graded}
    groups: dict[str, list[Outcome]] = {}
    part = run.answer_format.part_kind
    if grades.parts and by in (None, part):
        for outcome in chain.from_iterable(outcomes.values()):
            groups.setdefault(kind_of_part(outcome.unit or ""), []).append(outcome)
        by, groups = (part, groups) if len(groups) <= MAX_GROUPS else (None, {})
    elif by:
        for value, members in _grouped(graded, by).items():
            groups[value] = [outcome for item in members for outcome in outcomes[item.id]]
    comparison = compare(list(chain.from_iterable(outcomes.values())), baseline, seed)
    return Evaluation(
        **dict(comparison),
        run=str(run.folder.path),
        model=run.model_name,
        data=run.manifest.data,
        grading=Grading(rule=grades.rule, description=grades.description, cutoff=grades.cutoff),
        ungraded=_ungraded_parts(run, grades) if grades.parts else len(run.results) - len(graded),
        failed=len(run.items) - len(run.results),
        pending=run.pending,
        by=by,
        groups={value: compare(members, baseline, seed) for value, members in groups.items()},
        unit=run.answer_format.plural if grades.parts else "answers",
        warnings=[*run.warnings, *grades.warnings, *_reversed_columns(run, comparison)],
    )


def _ungraded_parts(run: RunContents, grades: Grades) -> int:
    """In the same unit as those that are graded."""
    return sum(len(result.parts.keys() - grades.parts.get(key, {}).keys()) for key, result in run.results.items())


def _reversed_columns(run: RunContents, comparison: Comparison) -> Iterator[str]:
    for name in run.score_columns:
        if (interval := comparison.methods[name].ci) and interval[1] < 0.5:
            yield (
                f"The column {name!r} is higher for right answers, as a confidence is. Scores here are higher for less "
                "trustworthy, so turned around its AUROC would be 1 minus the one shown."
            )


def _outcomes(run: RunContents, item_id: str, grades: Grades) -> list[Outcome]:
    image, result, calls = run.image_of(item_id), run.results[item_id], run.index[item_id].summary.calls
    return [
        Outcome(image, bool(grades.is_correct(item_id, unit)), grade, result.ranking_scores(unit), calls, unit)
        for unit, grade in grades.by_unit(item_id).items()
    ]


def _grouped(items: Sequence[Item], column: str) -> dict[str, list[Item]]:
    name = column_named(items, column)
    groups: dict[str, list[Item]] = {}
    for item in items:
        value = item.extra.get(name)
        groups.setdefault(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), []).append(item)
    if len(groups) > MAX_GROUPS:
        raise InputError(f"The column {column!r} has {len(groups):,} values; the limit for --by is {MAX_GROUPS}.")
    return dict(sorted(groups.items()))

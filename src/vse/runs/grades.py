"""Grade a run's answers in the way that the user's options ask."""

import os
from pathlib import Path
from typing import Any

from vse.answers.selection import format_options_in, read_settings
from vse.core.errors import InputError
from vse.grading.by_format import grade_by_format
from vse.grading.grades import JUDGE, Grades
from vse.grading.judged import Answered
from vse.grading.labels import grade_by_labels
from vse.grading.rules import grade_by_rule
from vse.runs.contents import RunContents
from vse.runs.judge_grades import grade_by_judge


def grades_of(
    run: RunContents,
    /,
    grading: str | None = None,
    cutoff: float | None = None,
    labels: str | os.PathLike[str] | None = None,
    **judge: Any,
) -> Grades:
    if cutoff is not None and not 0 < cutoff <= 1:
        raise InputError("--cutoff must be above 0 and at most 1.")
    if labels is not None and grading is not None:
        raise InputError("Give --labels or --grading, not both.")
    judge_settings = read_settings(judge, base={"helper_model": run.manifest.settings["helper_model"]})
    answered = [(item, run.results[item.id].answer or "") for item in run.items if item.id in run.results]
    if labels is not None:
        is_table_of_run = str(Path(labels).resolve()) == run.manifest.table
        return grade_by_labels(Path(labels), answers_of(run), cutoff, is_table_of_run=is_table_of_run)
    if grading == JUDGE:
        return grade_by_judge(run.folder, answered, judge_settings)
    if grading is not None:
        return grade_by_rule(grading, answered, cutoff)
    return grade_by_format(run.manifest.grading, answered, cutoff, format_options_in(run.manifest.settings))


def answers_of(run: RunContents) -> dict[str, Answered]:
    """By id, what there is to label."""
    answers = {}
    for item in run.items:
        if (result := run.results.get(item.id)) is not None:
            values = {name: part.value for name, part in result.parts.items()}
            own = [name for name in run.scores_by_unit(item.id, in_parts=bool(values)) if name]
            answers[item.id] = Answered(item, result.answer or "", run.answer_key(item.id), values, own)
    return answers

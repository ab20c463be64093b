"""Grade a run's answers as the user's options ask: by references, by labels or by a judge."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vse.answers.base.units import UnitGrade
from vse.answers.selection import format_options_in, read_settings
from vse.config.groups import HELPER, MachineSettings
from vse.config.settings import Settings
from vse.evaluation.grades import JUDGE, LABELS, REFERENCES, Grades, grade_by_format, grade_by_rule
from vse.evaluation.importing import answers_of, import_labels, read_label_file
from vse.evaluation.labels import grades_from
from vse.evaluation.run_labels import with_run_labels
from vse.models.contract import Message, Model, Request
from vse.models.pool import ModelPool
from vse.models.replies import YES_OR_NO, tokens_for_one_word, yes_or_no
from vse.models.roles import specs_by_role
from vse.records.digests import digest_of
from vse.records.errors import InputError, VseError
from vse.records.evidence import Item
from vse.records.results import ResultSummary
from vse.store.contents import RunContents
from vse.store.folder import RunFolder
from vse.store.formats import FORMAT_VERSION, JudgeGrade
from vse.store.lines import append_line, drop_torn_line, read_lines


def judge_prompt(item: Item, answer: str) -> str:
    truths = (
        re.sub(r"\s*<(AND|OR)>\s*", lambda tag: f" {tag[1].lower()} ", reference) for reference in item.references
    )
    return (
        f"Question: {item.question}\nCorrect answer: {' or '.join(dict.fromkeys(truths))}\n"
        f"Proposed answer: {answer}\nDoes the proposed answer agree with the correct answer?"
    )


def ask_judge(model: Model, prompts: Sequence[str], settings: MachineSettings) -> list[bool | None]:
    """Whether each answer is right. A reply that failed or is neither yes nor no is None, never "wrong"."""
    limit = tokens_for_one_word(settings)
    requests = [
        Request((Message("system", (YES_OR_NO,)), Message("user", (prompt,))), None, 1, 0, limit) for prompt in prompts
    ]
    return [yes_or_no(reply.samples[0].text) for reply in model.reply(requests)]


GRADES_AT_ONCE = 16
_ROW = re.compile(r"(?P<table>.*)\[\d+\]")


def grade_by_judge(folder: RunFolder, answered: Sequence[tuple[Item, str]], settings: Settings) -> Grades:
    path = folder.path / "verdicts.jsonl"
    known = {each.key: each.correct for _, each in read_lines(path, JudgeGrade) if each} if path.exists() else {}
    prompts = {item.id: judge_prompt(item, answer) for item, answer in answered if item.references}
    keys = {prompt: digest_of(settings.helper_model, prompt) for prompt in prompts.values()}
    due = [prompt for prompt, key in keys.items() if key not in known]
    pool, judge = ModelPool(), specs_by_role(settings, settings.temperature, {})[HELPER]
    for start in range(0, len(due), GRADES_AT_ONCE):
        batch = due[start : start + GRADES_AT_ONCE]
        marks = ask_judge(pool.model(HELPER, judge), batch, settings)
        with folder.locked():
            drop_torn_line(path)
            for prompt, correct in zip(batch, marks, strict=True):
                if correct is not None:
                    known[keys[prompt]] = correct
                    append_line(path, JudgeGrade(format_version=FORMAT_VERSION, key=keys[prompt], correct=correct))
    scores = {item_id: float(known[keys[prompt]]) for item_id, prompt in prompts.items() if keys[prompt] in known}
    return Grades(JUDGE, f"model-labelled by {settings.helper_model}", 1, scores)


def grades_of(
    run: RunContents,
    /,
    grading: str | None = None,
    cutoff: float | None = None,
    labels: str | os.PathLike[str] | None = None,
    *,
    random_only: bool = False,
    **judge: Any,
) -> Grades:
    """By the one way that is named, or else by the run's labels and, where it has none, its references."""
    if cutoff is not None and not 0 < cutoff <= 1:
        raise InputError("--cutoff must be above 0 and at most 1.")
    if labels is not None and grading is not None:
        raise InputError("Give --labels or --grading, not both.")
    judge_settings = read_settings(judge, base={"helper_model": run.manifest.settings["helper_model"]})
    answered = [(item, run.results[item.id].answer or "") for item in run.items if item.id in run.results]
    if labels is not None:
        return _grade_by_file(run, Path(labels), cutoff)
    if grading == JUDGE:
        return grade_by_judge(run.folder, answered, judge_settings)
    if grading is not None and grading != REFERENCES:
        return grade_by_rule(grading, answered, cutoff)
    grades = grade_by_format(run.manifest.grading, answered, cutoff, format_options_in(run.manifest.settings))
    parts = {key: _with_missing_rows(own, run.results[key]) for key, own in grades.parts.items()}
    grades = replace(grades, parts=parts)
    return grades if grading == REFERENCES else with_run_labels(run, grades, cutoff, random_only=random_only)


def _grade_by_file(run: RunContents, path: Path, cutoff: float | None) -> Grades:
    """The file's labels are kept in the run too, so that later commands need no --labels."""
    file = read_label_file(run, path)
    try:
        import_labels(run, file.labels)
    except VseError as problem:
        if file.table is None:
            raise
        file.table.warnings.append(f"The labels are not kept in the run. {str(problem).partition('. ')[0]}.")
    if file.table is None:
        return with_run_labels(run, Grades(LABELS, "", 1, {}, tuple(file.warnings)), cutoff)
    return grades_from(file.table, path, answers_of(run), cutoff)


def _with_missing_rows(grades: Mapping[str, UnitGrade], result: ResultSummary) -> dict[str, UnitGrade]:
    """A true row that has no units is one error, named as a source would. One that only a source sees is none."""
    kept, lacking = dict(grades), defaultdict[str, set[str]](set)
    rows = {found[0] for name in result.parts if (found := _ROW.match(name))}
    for name, grade in grades.items():
        if (found := _ROW.match(name)) and found[0] not in rows and not grade.correct:
            lacking[found["table"]].add(found[0])
            del kept[name]
    for table, missing in lacking.items():
        kept |= {f"{table}[+{number}]": UnitGrade(False) for number in range(1, len(missing) + 1)}
    tables = {found["table"] for name in grades if (found := _ROW.match(name))}
    return {
        name: UnitGrade(True) for name in result.parts if name.rpartition("[+")[0] in tables and "[+" in name
    } | kept

"""Bring labels into a run: from a table, a workbook, an export of Label Studio, or another run."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vse.evaluation.judged import Answered
from vse.evaluation.labels import Labels, grades_from, labels_in_table
from vse.records.errors import InputError, one_line
from vse.records.labels import LABELS_FILE, Label, Mark
from vse.records.units import WHOLE_ANSWER
from vse.store.contents import RunContents
from vse.store.labellable import user_name
from vse.store.labels import LabelStore


@dataclass
class LabelFile:
    """The labels of a file that are about this run's answers. None is stored yet."""

    labels: list[Label]
    warnings: list[str] = field(default_factory=list)
    table: Labels | None = None
    """As they were read, unless they come from a run."""

    def by_item(self) -> dict[str, dict[str, Label]]:
        found: dict[str, dict[str, Label]] = {}
        for label in self.labels:
            found.setdefault(label.item, {})[label.unit] = label
        return found


def answers_of(run: RunContents) -> dict[str, Answered]:
    """By id, what there is to label."""
    answers = {}
    for item in run.items:
        if (result := run.results.get(item.id)) is not None:
            values = {name: part.value for name, part in result.parts.items()}
            own = [name for name in run.scores_by_unit(item.id, in_parts=bool(values)) if name]
            answers[item.id] = Answered(item, result.answer or "", run.answer_key(item.id), values, own)
    return answers


def read_label_file(run: RunContents, path: Path, by: str | None = None) -> LabelFile:
    """`by` is the author of the labels that name none. Raises `InputError` for a file that cannot be used."""
    path = path.expanduser()
    if path.is_dir() or (path.name == LABELS_FILE and (path.parent / "run.json").is_file()):
        return _of_another_run(run, path if path.is_dir() else path.parent)
    answers = answers_of(run)
    table = labels_in_table(path, answers, is_table_of_run=str(path.resolve()) == run.manifest.table)
    refused: list[str] = []
    labels = list(_as_labels(run, table, path.name, by or user_name(), refused))
    if refused:
        table.warnings.append(f"{len(refused)} corrections cannot be used, and only mark a value wrong. {refused[0]}")
    return LabelFile(labels, list(grades_from(table, path, answers, None).warnings), table)


def import_labels(run: RunContents, labels: list[Label]) -> list[Label]:
    """Store those that say something new, and return them. A file that is given again overrules no later mark."""
    store, new = run.labels, []
    with store.locked():
        for item, offered in LabelFile(labels).by_item().items():
            answer = run.labellable(item)
            history = store.history(answer)
            standing, ids = answer.standing(history), {label.id for label in history}
            imported = {(label.unit, label.file): label for label in history}
            new += [
                label
                for name, label in offered.items()
                if label.id not in ids
                and not _adds_nothing(label, standing.get(name))
                and not (label.file and _adds_nothing(label, imported.get((name, label.file))))
            ]
        store.extend(new)
    return new


def undo_import(run: RunContents, path: Path) -> list[Label]:
    """Take back the labels that came from a file of this name, or from this run."""
    others = {label.id for label in LabelStore(path)} if path.is_dir() else set()
    if not (ids := [label.id for label in run.labels if label.file == path.name or label.id in others]):
        raise InputError(f"The run has no labels from {path.name}.")
    return run.labels.undo(*ids)


def _adds_nothing(label: Label, known: Label | None) -> bool:
    if known is None or label.mark == "skipped":
        return known is not None
    if label.mark == "wrong":  # As an export shows a value that was corrected.
        return known.is_right is False and known.grade == label.grade
    return (label.mark, label.correction, label.grade) == (known.mark, known.correction, known.grade)


def _as_labels(run: RunContents, table: Labels, file: str, by: str, refused: list[str]) -> Iterator[Label]:
    answer = None
    for key in sorted([*table.values, *table.skipped - table.values.keys()], key=lambda key: key[0]):
        item, name = key[0], key[1] or WHOLE_ANSWER
        answer = answer if answer is not None and answer.id == item else run.labellable(item)
        value, author = table.values.get(key), table.authors.get(key, by)
        origin: dict[str, Any] = {"file": file, "grade": None if value in (None, 0, 1) else value}
        if value is not None and value < 0.5 and key in table.corrections:
            place, typed = table.corrections[key]
            try:
                if (label := answer.new_label(name, "corrected", typed, by=author, **origin)).mark != "right":
                    yield label
                    continue
            except InputError as problem:
                refused.append(f"{place}: {one_line(problem, 200)}")
        try:
            mark: Mark = "skipped" if value is None else "right" if value >= 0.5 else "wrong"
            yield answer.new_label(name, mark, by=author, **origin)
        except InputError:
            continue  # A claim that the answer does not make can be counted as an error, but has no value to label.


def _of_another_run(run: RunContents, folder: Path) -> LabelFile:
    if not (folder / LABELS_FILE).is_file():
        raise InputError(f"{folder} is a folder, and no run with labels.")
    store = LabelStore(folder)
    # An audit's draws are those of its own run.
    labels = [
        label.model_copy(update={"audit": None})
        for item in store.items
        if item in run.results
        for label in {label.id: label for label in store.of(run.labellable(item)).values()}.values()
    ]
    if not labels:
        raise InputError(f"No label in {folder} is about a value that this run has.")
    left_out = len({label.key for label in store} - {label.key for label in labels})
    about_others = f"{left_out} labels of {folder} are about values that this run does not have, and are left out."
    return LabelFile(labels, [about_others] if left_out else [])

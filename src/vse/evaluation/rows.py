"""A run as rows: one for each item, or one for each part of each answer."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from vse.evaluation.grades import Grades
from vse.evaluation.labels import CORRECTION
from vse.evaluation.run_grades import grades_of
from vse.io.exports import for_users
from vse.records.errors import InputError
from vse.records.evidence import Item
from vse.records.results import ROW_KEYS, PartKind, Row, part_rows
from vse.store.contents import RunContents, random_order
from vse.store.formats import RecordWithResult


def item_rows(run: RunContents, sample: int | None, grading: Mapping[str, Any]) -> Iterator[Row]:
    return map(for_users, graded_rows(run, sample, grades_of(run, **grading)))


def graded_rows(run: RunContents, sample: int | None, grades: Grades) -> Iterator[Row]:
    """A row for each item, read from the disk when its turn comes. Bad options are refused at once."""
    items = run.items
    if sample is not None:
        if sample < 1:
            raise InputError("--sample must be at least 1.")
        by_id = {item.id: item for item in items}
        items = [by_id[key] for key in random_order(run.results)[:sample]]
    ranks, unanswered = run.percentiles(), _unanswered(run)
    to_fill_in = {} if sample is None else {CORRECTION: None}
    return (_row(run, item, grades, ranks.get(item.id), unanswered, to_fill_in) for item in items)


def rows_of_parts(rows: Iterable[Row], kind: PartKind) -> Iterator[Row]:
    """A row for each part of each item. An item that has none keeps one row, for its error."""
    for row in rows:
        where = {key: row[key] for key in ("id", "image", "page", "question") if key in row}
        last = {key: row[key] for key in (CORRECTION, "error", "extra") if key in row}
        yield from (where | part | last for part in part_rows(row, kind))


def _unanswered(run: RunContents) -> Row:
    """The result of an item that has none, so that every row has the same keys."""
    return dict.fromkeys(ROW_KEYS) | {"verdict": "unchecked", "abstain": True if run.is_decided else None}


def _row(
    run: RunContents, item: Item, grades: Grades, percentile: float | None, unanswered: Row, to_fill_in: Row
) -> Row:
    record = run.index[item.id].read(RecordWithResult)
    result = run.decided(record)
    of_parts = grades.parts.get(item.id, {})
    labels = [
        {"reference": grade and grade.reference, "correct": grade and grade.correct}
        for grade in (of_parts.get(unit.name) for unit in (result.units if result else ()))
    ]
    return {
        "id": item.id,
        "image": _one_or_many(item.images),
        **({"page": item.page} if run.is_per_page else {}),
        "question": item.question,
        **unanswered,
        **(result.as_row(labels) if result else {}),
        "percentile": percentile,
        "reference": _one_or_many(item.references),
        "correct": grades.is_correct(item.id),
        **to_fill_in,
        "error": record.error,
        "extra": item.extra,
    }


def _one_or_many(values: list[str]) -> str | list[str] | None:
    return values[0] if len(values) == 1 else values or None

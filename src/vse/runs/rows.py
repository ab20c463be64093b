"""A run as rows: one for each item, or one for each part of each answer."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from vse.core.errors import InputError
from vse.core.records import Assessment, ClaimResult, FieldResult, Item, claim_name
from vse.grading.grades import Grades
from vse.runs.contents import RunContents
from vse.runs.formats import RecordWithResult
from vse.runs.grades import grades_of
from vse.runs.sample import random_order

Row = dict[str, Any]


def item_rows(run: RunContents, sample: int | None, grading: Mapping[str, Any]) -> Iterator[Row]:
    return graded_rows(run, sample, grades_of(run, **grading))


def graded_rows(run: RunContents, sample: int | None, grades: Grades) -> Iterator[Row]:
    """Bad options are refused at once. Each row is read from the disk only when its turn comes."""
    items = run.items
    if sample is not None:
        if sample < 1:
            raise InputError("--sample must be at least 1.")
        by_id = {item.id: item for item in items}
        items = [by_id[key] for key in random_order(run.results)[:sample]]
    ranks, unanswered = run.percentiles(), _unanswered(run)
    return (_row(run, item, grades, ranks.get(item.id), unanswered) for item in items)


def field_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """A row for each field of each item. An item that failed keeps one row, for its error."""
    for row in rows:
        blank = dict.fromkeys(("value", *FieldResult.model_fields, "reference", "correct")) | {
            "abstain": row["abstain"]
        }
        for name, result in (row["fields"] or {None: {}}).items():
            yield _where(row) | {"field": name} | blank | result | {"error": row["error"], "extra": row["extra"]}


def claim_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """A row for each claim of each item, with the words that make it. An item that has none keeps one row."""
    for row in rows:
        blank = dict.fromkeys(("words", *ClaimResult.model_fields, "correct")) | {"abstain": row["abstain"]}
        for name, claim in (parts_in(row) or {None: {}}).items():
            shown = {key: value for key, value in claim.items() if key in blank}
            if claim:
                answer, (first, last) = row["answer"], claim["sentence"]
                shown |= {"words": answer[claim["start"] : claim["end"]], "sentence": answer[first:last]}
            yield _where(row) | {"claim": name} | blank | shown | {"error": row["error"], "extra": row["extra"]}


def _where(row: Row) -> Row:
    return {key: row[key] for key in ("id", "image", "page", "question") if key in row}


def parts_in(row: Row) -> dict[Any, Row]:
    """The fields or the claims of an item's row, by name."""
    return row["fields"] or {
        claim_name(each["kind"], place): each for place, each in enumerate(row.get("claims") or ())
    }


def _unanswered(run: RunContents) -> Row:
    """The result of an item that has none, so that every row has the same keys."""
    return dict.fromkeys(Assessment.model_fields) | {"abstain": True if run.policy else None}


def _row(run: RunContents, item: Item, grades: Grades, percentile: float | None, unanswered: Row) -> Row:
    record = run.index[item.id].read(RecordWithResult)
    result = run.decided(record)
    row: Row = {
        "id": item.id,
        "image": _one_or_many(item.images),
        **({"page": item.page} if run.is_per_page else {}),
        "question": item.question,
        **unanswered,
        **(result.model_dump(mode="json") if result else {}),
        "percentile": percentile,
        "reference": _one_or_many(item.references),
        "correct": grades.is_correct(item.id),
        "error": record.error,
        "extra": item.extra,
    }
    for name, part in parts_in(row).items():
        grade = grades.parts.get(item.id, {}).get(name)
        part.update(reference=grade and grade.reference, correct=grade and grade.correct)
    return row


def _one_or_many(values: list[str]) -> str | list[str] | None:
    return values[0] if len(values) == 1 else values or None

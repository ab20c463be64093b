"""What a reviewer's marks are kept under in the browser."""

from collections.abc import Mapping

from vse.grading.grades import LABELS, Grades


def mark_key(answer_key: str, part: str | None = None) -> str:
    return answer_key if part is None else f"{answer_key}:{part}"


def marks_in_labels(grades: Grades, keys: Mapping[str, str]) -> list[tuple[str, bool | None]]:
    """The labels that the report was made with, so that the reviewer goes on from them."""
    labelled = grades.scores if grades.rule == LABELS else {}
    return [
        (mark_key(keys[item_id], unit), grades.is_correct(item_id, unit))
        for item_id in labelled
        for unit in grades.by_unit(item_id)
    ]

"""What a reviewer's marks are kept under in the browser."""

from collections.abc import Mapping

from vse.core.hashing import digest_of
from vse.grading.grades import LABELS, Grades
from vse.runs.contents import RunContents

KEY_LENGTH = 16


def answer_keys(run: RunContents) -> dict[str, str]:
    """By id, for every answer of the run. A key follows what was judged, wherever the run or its pictures lie."""
    heads = {item_id: run.index[item_id].summary for item_id in run.results}
    return {
        item_id: digest_of(item_id, head.question_digest, head.image_digest, run.results[item_id].answer)[:KEY_LENGTH]
        for item_id, head in heads.items()
    }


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

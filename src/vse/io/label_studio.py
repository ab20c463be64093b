"""Read the tasks that Label Studio exports."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from vse.media.documents import SUFFIXES

OUR_ID, OUR_ANSWER, VERDICT = "vse_id", "answer", "verdict"
"""Keys of the tasks that `vse export` writes, and the names of their controls."""
FIRST_ANSWER = "vse_answer"
"""Ours again, since a flat export writes the annotator's over `answer`."""
LOCAL_FILES = "/data/local-files/?d="
_OWN_PATH = re.compile(r"/data/(?:local-files/?\?d=(?P<local>[^&]*)|(?P<upload>upload/.*))")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def is_task(cells: Mapping[str, Any]) -> bool:
    return isinstance(cells.get("data"), dict) and not cells.keys().isdisjoint(("annotations", "predictions"))


def task_as_row(task: Mapping[str, Any]) -> dict[str, Any]:
    """Its data as columns, with what its annotators said as the references."""
    cells = {"id": task["id"]} if "id" in task else {}
    cells |= task["data"]
    files = [key for key, value in cells.items() if isinstance(value, str) and value.lower().endswith(SUFFIXES)]
    if "image" not in cells and len(files) == 1:
        cells["image"] = cells.pop(files[0])
    ours = None
    if OUR_ID in cells:  # Our answer is no truth.
        ours = cells.pop(OUR_ANSWER, None)
        cells.pop(FIRST_ANSWER, None)
    said = [
        value
        for answers in annotations_of(task)
        for control, values in answers.items()
        for value in values
        if control != VERDICT and not _is_rejected(value, ours, answers.get(VERDICT, [""]))
    ]
    return cells | {"reference": said} if said else cells


def flat_annotation_as_row(cells: Mapping[str, Any]) -> dict[str, Any]:
    """A row of a flat export of our tasks, whose `answer` is the reference unless it is ours and marked wrong."""
    theirs = cells.get(OUR_ANSWER)
    is_rejected = _is_rejected(theirs, cells.get(FIRST_ANSWER, theirs), [cells.get(VERDICT)])
    return {**cells, OUR_ANSWER: None} if is_rejected else dict(cells)


def _is_rejected(value: object, ours: object, verdicts: list[Any]) -> bool:
    """Whether an annotator marked our answer wrong and left it standing."""
    return str(value).strip() == str(ours).strip() and any(str(verdict).lower() == "wrong" for verdict in verdicts)


def annotations_of(task: Mapping[str, Any]) -> Iterator[dict[str, list[Any]]]:
    """For each annotation that was not skipped, the values of each control."""
    for annotation in _objects(task.get("annotations")):
        if not annotation.get("was_cancelled"):
            answers: dict[str, list[Any]] = {}
            for result in _objects(annotation.get("result")):
                answers.setdefault(str(result.get("from_name")), []).extend(_values(result.get("value")))
            yield answers


def annotators_of(task: Mapping[str, Any]) -> list[str]:
    """An export names each by an object with an address, or only by a number."""
    found = (entry.get("completed_by") for entry in _objects(task.get("annotations")) if not entry.get("was_cancelled"))
    names = (who.get("email") or who.get("id") if isinstance(who, dict) else who for who in found)
    return list(dict.fromkeys(name if isinstance(name, str) else f"annotator {name}" for name in names if name))


def last_text_in(cell: Any) -> Any:
    """A flat export wraps the texts of a box that has several."""
    with suppress(ValueError, RecursionError):
        cell = json.loads(cell) if isinstance(cell, str) and cell.startswith('{"text":') else cell
    if isinstance(cell, dict) and cell.keys() == {"text"} and isinstance(cell["text"], list) and cell["text"]:
        return cell["text"][-1]
    return cell


def label_studio_file(written: str, folder: Path) -> str | None:
    """For one of its own paths: the longest end of it that is a file in the folder. None for any other path."""
    if (found := _OWN_PATH.fullmatch(written)) is None or os.path.isfile(written):  # noqa: PTH113
        return None
    steps = [step for step in unquote(found["local"] or found["upload"] or "").split("/") if step] or [""]
    names = dict.fromkeys([steps[-1], _UPLOAD_PREFIX.sub("", steps[-1])])
    ends = [str(folder.joinpath(*steps[start:-1], name)) for name in names for start in range(len(steps))]
    return next(filter(os.path.isfile, ends), ends[0])


def _objects(listed: object) -> list[dict[str, Any]]:
    return [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []


def _values(value: object) -> list[Any]:
    if not isinstance(value, dict):
        return []
    said: Any = next((value[key] for key in ("choices", "text", "taxonomy", "number", "datetime") if key in value), [])
    # A taxonomy gives the whole path to a choice, whose last step is the choice.
    return [
        each[-1] if isinstance(each, list) and each else each for each in (said if isinstance(said, list) else [said])
    ]

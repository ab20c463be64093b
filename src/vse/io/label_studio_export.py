"""A run as tasks for Label Studio: one for each answer, field or claim, with ours as the prediction."""

import json
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vse.io.label_studio import FIRST_ANSWER, LOCAL_FILES, OUR_ANSWER, OUR_ID, VERDICT
from vse.io.workbook_export import in_sentences
from vse.media.addresses import is_address
from vse.media.documents import Page, open_pages
from vse.records.digests import digest_of
from vse.records.errors import InputError
from vse.records.results import Row
from vse.store.contents import RunContents
from vse.system.files import PRIVATE, replacing

SHOWN_BY_BROWSERS = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp")
CONFIG = """<View>
  <Image name="image" {image} zoomControl="true" maxHeight="70vh"/>
  <Text name="asked" value="$asked"/>
  <Header value="Correct the answer if it is wrong" size="4"/>
  {answer}
  <Header value="Was the first answer right? If you do not say, one that you left as it was counts as right." size="5"/>
  <Choices name="{verdict}" toName="image" choice="single-radio" showInline="true">
    <Choice value="Right"/>
    <Choice value="Wrong"/>
  </Choices>
</View>
"""
TEXT_CONTROL = f'<TextArea name="{OUR_ANSWER}" toName="image" editable="true" maxSubmissions="1"/>'
CHOICE_CONTROL = f'<Choices name="{OUR_ANSWER}" toName="image" choice="single-radio" value="$options"/>'


@dataclass(frozen=True)
class Project:
    tasks: list[dict[str, Any]]
    config: str
    storage: Path | None
    """The folder that Label Studio must serve. None if all images are addresses.

    It refuses a storage that is its document root, so the root is this folder's parent.
    """


def as_project(run: RunContents, rows: Iterable[Row], copies: Path) -> Project:
    """Pages, images that a browser cannot show, and images from folders far apart go to the folder `copies`."""
    copies /= "images"
    choices = {item.id: run.manifest.settings.get("choices") or item.choices for item in run.items}
    units = [(row, _shown_images(row, copies)) for row in rows if row["error"] is None]
    root = _common_folder(images for _, images in units)
    if root is not None and _holds_too_much(root, units):
        units = [(row, [_copied(path, copies) for path in images]) for row, images in units]
        root = str(copies.absolute())
    has_choices, has_pages = all(choices.values()), any(len(images) > 1 for _, images in units)
    tasks = []
    for row, images in units:
        addresses = [
            image
            if is_address(image)
            else LOCAL_FILES + quote(Path(image).relative_to(Path(root or "").parent).as_posix())
            for image in images
        ]
        shared = {"image": addresses if has_pages else addresses[0], OUR_ID: row["id"], "question": row["question"]}
        if has_choices:
            shared["options"] = [{"value": choice} for choice in choices[row["id"]]]  # type: ignore[union-attr]
        tasks += [_task(shared | own, row["method"], has_choices) for own in _units_of(row)]
    tasks.sort(key=lambda task: -_doubt(task))
    _put_in_scores(tasks)
    image, answer = (
        'valueList="$image"' if has_pages else 'value="$image"',
        CHOICE_CONTROL if has_choices else TEXT_CONTROL,
    )
    return Project(tasks, CONFIG.format(image=image, answer=answer, verdict=VERDICT), Path(root) if root else None)


def _common_folder(image_lists: Iterable[list[str]]) -> str | None:
    folders = {Path(path).parent for images in image_lists for path in images if not is_address(path)}
    return os.path.commonpath(folders) if folders else None


def _holds_too_much(root: str, units: Sequence[tuple[Row, list[str]]]) -> bool:
    """Label Studio serves all that is in a storage to every annotator, so that must be a folder of the images."""
    if Path.home().is_relative_to(root) or len(Path(root).parts) <= 2:
        return True
    branches = {Path(path).relative_to(root).parts[0] for _, images in units for path in images if not is_address(path)}
    has_own_images = any((Path(root) / name).is_file() for name in branches)
    return not has_own_images and any(entry.name not in branches for entry in Path(root).glob("*"))


def _copied(path: str, copies: Path) -> str:
    """A file's copy in the folder, under its own name and open to the same people."""
    source = Path(path)
    if is_address(path) or source.is_relative_to(copies.absolute()):
        return path
    copy = copies.absolute() / digest_of(source.parent.as_posix())[:12] / source.name
    if source.is_file():
        with replacing(copy, durable=False, mode=_mode_of(path)) as file:
            file.write(source.read_bytes())
    return str(copy)


def _mode_of(path: str) -> int:
    return PRIVATE if is_address(path) else stat.S_IMODE(Path(path).stat().st_mode)


def _units_of(row: Row) -> Iterator[Row]:
    if (kind := row["part_kind"]) is None:
        yield {"asked": row["question"], OUR_ANSWER: row["answer"], **_scores_of(row)}
        return
    for unit in row["units"]:
        answer = unit["value"] if isinstance(unit["value"], str) else json.dumps(unit["value"], ensure_ascii=False)
        yield {
            kind: unit["name"],
            "asked": f"{row['question']} ({unit['name']})",
            OUR_ANSWER: answer,
            **_scores_of(unit),
        }


def _scores_of(unit: Row) -> Row:
    """Our verdict has another key, since `verdict` is the annotator's."""
    decision = {key: unit[key] for key in ("p_wrong", "abstain") if unit[key] is not None}
    why = {"vse_verdict": unit["verdict"], "reasons": in_sentences(unit["reasons"])}
    return {"uncertainty": unit["uncertainty"], **why, **decision}


def _task(data: Row, method: str, has_choices: bool) -> dict[str, Any]:
    kind, key = ("choices", "choices") if has_choices else ("textarea", "text")
    result = {"from_name": OUR_ANSWER, "to_name": "image", "type": kind, "value": {key: [data[OUR_ANSWER]]}}
    data = {**data, FIRST_ANSWER: data[OUR_ANSWER]}
    return {"data": data, "predictions": [{"model_version": method, "result": [result]}]}


def _doubt(task: dict[str, Any]) -> float:
    return float("inf") if task["data"]["uncertainty"] is None else float(task["data"]["uncertainty"])


def _put_in_scores(tasks: Sequence[dict[str, Any]]) -> None:
    """Label Studio's score is a confidence from 0 to 1. An uncertainty on another scale is stretched to that."""
    known = [task for task in tasks if task["data"]["uncertainty"] is not None]
    low, high = min([0, *map(_doubt, known)]), max([1, *map(_doubt, known)])
    for task in known:
        task["predictions"][0]["score"] = round((high - _doubt(task)) / (high - low), 6)


def _shown_images(row: Row, copies: Path) -> list[str]:
    shown = []
    for path in [row["image"]] if isinstance(row["image"], str) else row["image"]:
        if path.lower().endswith(SHOWN_BY_BROWSERS):
            shown.append(path)
            continue
        try:
            pages = open_pages([Page(path, row["page"]) if row.get("page") else path])
        except InputError:
            shown.append(path)  # The task can still be labelled from its text, or skipped.
            continue
        for page in pages:
            shown.append(str(copies.absolute() / f"{digest_of(path, page.page)}.jpg"))
            with replacing(Path(shown[-1]), durable=False, mode=_mode_of(path)) as file:
                page.pixels.save(file, "JPEG", quality=90)
    return shown

"""Data sets that hold their own labels or captions, as rows: folders by class, COCO's captions and the hub's files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from vse.io.cells import Cells, as_text
from vse.io.documents import folder_items
from vse.io.tables import Row
from vse.records.errors import InputError, one_line
from vse.system.user_text import column_key

CLASS_QUESTION, CAPTION_QUESTION = "What does this image show?", "Describe this image."
FOLDER_COLUMNS = ("label", "class", "folder")
_CLASS_COLUMN = re.compile(r"(?:^|_)(?:labels?|class|category|folder)$")
_CAPTION_COLUMN = re.compile(r"(?:^|_)(?:captions?|sentences?|descriptions?|alt_text)$|^text$")
_WORDNET_ID = re.compile(r"n\d{8}")
_IMAGE_COLUMNS = ("image", "img", "file_name", "filename", "image_path", "image_url")


def class_folder_rows(folder: Path, column: str, split: str | None) -> tuple[list[Row], list[str]]:
    """A row for each image, whose class is the name of the folder that it lies in. With notes on the other files."""
    if column_key(column) not in FOLDER_COLUMNS:
        raise InputError(
            "A folder of images has no columns. If its subfolders are named by class, give --answer-column label."
        )
    if split and not (folder / split).is_dir():
        raise InputError(f"{folder} has no subfolder {split!r} for --split.")
    placed, notes = folder_items(folder / (split or ""), CLASS_QUESTION)
    rows = [
        Row(place, {"id": item.id, "image": item.images[0], column: item.id.split("/")[-2]})
        for place, item in placed
        if "/" in item.id
    ]
    if len({row.cells[column] for row in rows}) < 2:
        raise InputError(f"{folder} needs a subfolder of images for each of two classes or more, or else a table.")
    loose = len(placed) - len(rows)
    return rows, notes + [f"Passed over {loose:,} images that lie in no class's folder."] * bool(loose)


def is_coco(row: Row) -> bool:
    """Whether a JSON file's only row is a whole file of COCO's annotations."""
    return all(isinstance(row.cells.get(key), list) for key in ("images", "annotations"))


def coco_rows(whole: Row, file: Path, images: Path | None) -> Iterator[Row]:
    """A row for each caption."""
    listed = (image for image in whole.cells["images"] if isinstance(image, dict))
    names = {as_text(image.get("id")): as_text(image.get("file_name")) for image in listed}
    folder = images or _coco_image_folder(file, names.values())
    for number, note in enumerate(whole.cells["annotations"], 1):
        place = f"{file.name}, annotation {number}"
        if not (isinstance(note, dict) and "caption" in note):
            raise InputError(f"{place} has no caption. Of COCO's files, only those with captions can be checked.")
        name = names.get(as_text(note.get("image_id")))
        image = name if not name or "://" in name else str(folder.resolve() / name)
        yield Row(place, {**note, "id": note.get("id", number), "image": image})


def _coco_image_folder(file: Path, names: Iterable[str]) -> Path:
    """COCO keeps annotations/captions_val2017.json beside val2017/."""
    split, some = file.stem.rpartition("_")[2], [name for name, _ in zip(names, range(20), strict=False) if name]
    places = (
        base / inner for base in (file.parent, file.parent / "..") for inner in ("", split, "images", f"images/{split}")
    )
    return next((place for place in places if any((place / name).is_file() for name in some)), file.parent)


def image_column_in(row: Row) -> str | None:
    """The usual names come first, then any column that holds the hub's images."""
    embedded = (name for name, cell in row.cells.items() if isinstance(cell, dict) and cell.keys() == {"bytes", "path"})
    return next(chain(filter(Cells(row).has, _IMAGE_COLUMNS), embedded), None)


def is_caption_column(column: str) -> bool:
    return _CAPTION_COLUMN.search(_in_snake_case(column)) is not None


def is_class_column(column: str) -> bool:
    return _CLASS_COLUMN.search(_in_snake_case(column)) is not None


def _in_snake_case(column: str) -> str:
    return re.sub(r"[\W_]+", "_", column.strip().lower())


def one_caption_each(rows: Iterable[Row], column: str, id_column: str | None) -> Iterator[Row]:
    """A row that lists several captions becomes a row for each, whose id ends in -1, -2 and so on."""
    for number, row in enumerate(rows, 1):
        cells = Cells(row)
        if not isinstance(captions := cells.peek(column), list):
            yield row
            continue
        id_name = id_column or "id"
        key = as_text(cells.peek(id_name)) or number
        others = {
            name: cell for name, cell in row.cells.items() if column_key(name) not in map(column_key, (column, id_name))
        }
        for count, caption in enumerate(captions, 1):
            yield Row(f"{row.place}, caption {count}", {**others, id_name: f"{key}-{count}", column: caption})


def usual_question(column: str) -> str:
    return CAPTION_QUESTION if is_caption_column(column) else CLASS_QUESTION


def format_for(column: str, values: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """The format's option, with notes. Captions are checked by claim, and a label against its column's others."""
    if is_caption_column(column):
        return {"claims": True}, []
    classes = sorted(set(filter(None, values)))
    if any(name.startswith("[") for name in classes):
        raise InputError(
            f"The column {column!r} lists several labels for an image. Only one class each can be checked."
        )
    if len(classes) < 2:
        raise InputError(f"The column {column!r} needs two classes or more, not {one_line(classes, 60)}.")
    if all(map(_WORDNET_ID.fullmatch, classes)):
        raise InputError(f"A model cannot tell what a class such as {classes[0]} means; name the classes in words.")
    advice = "The classes are numbers. Unless the images show those numbers, name the classes in words."
    return {"choices": classes}, [advice] if all(map(str.isdecimal, classes)) else []

"""Where in an image region noise goes: the user's mask, or the objects that the question and answer name."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from vse.media.images import SUFFIXES, Picture, open_picture
from vse.media.views import Region
from vse.records.errors import InputError, needing_extra, one_line
from vse.records.evidence import Sample, Status

MAX_NAMES = 32
MAX_SHAPE_ERROR = 0.02
# Common in questions about images, and never an object in one.
NOT_OBJECTS = re.compile(r"colou?r|type|kind|likely|does|doing|used|seen|shown|called|image|picture|photo|yes|\d+|.")
# scikit-learn counts these as stop words.
OBJECTS = frozenset({"fire", "bill", "mill"})


class NoRegion(InputError):
    """One item has no region. Its probe keeps `sample` in place of replies, and the other items go on."""

    def __init__(self, problem: str, status: Status = "invalid") -> None:
        super().__init__(f"No region: {problem}.")
        self.sample = Sample(status=status, problem=problem)


def find_region(picture: Picture, question: str, answer: str, regions: str, detector: Callable[[str], Any]) -> Region:
    """`regions` names a mask, a folder of masks, or a model, which `detector` loads."""
    source = Path(regions).expanduser()
    if source.suffix.lower() in SUFFIXES or source.is_file():
        region = _read_mask(source, picture)
    elif source.is_dir() and not (source / "config.json").exists():
        region = _own_mask(source, picture)
    else:
        name = str(source) if source.is_dir() else regions
        region = _detect(detector(name), picture, named_objects(question, answer))
    if region.share in (0, 1):
        raise NoRegion(f"the region covers {'all' if region.share else 'none'} of the image")
    return region


def named_objects(question: str, answer: str) -> tuple[str, ...]:
    """Every word that could name an object. The detector finds nothing for most of those that do not."""
    with needing_extra("analysis"):
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    words = re.findall(r"\w+", f"{answer} {question}".lower())
    stop_words = ENGLISH_STOP_WORDS - OBJECTS
    kept = (word for word in words if word not in stop_words and not NOT_OBJECTS.fullmatch(word))
    return tuple(dict.fromkeys(kept))[:MAX_NAMES]


def _own_mask(folder: Path, picture: Picture) -> Region:
    """A missing or bad mask is a failure, so that --retry-failed takes it up once it is mended."""
    stem = Path(picture.name).stem
    endings = (each for suffix in (".png", *SUFFIXES) for each in (suffix, suffix.upper()))
    path = next((each for ending in endings if (each := folder / f"{stem}{ending}").is_file()), None)
    if path is None:
        problem = f"there is no mask {stem}.png in {folder}" if stem else "a folder of masks needs images with a path"
        raise NoRegion(problem, "failed")
    return _read_mask(path, picture)


def _read_mask(path: Path, picture: Picture) -> Region:
    try:
        mask = open_picture(path).pixels
    except InputError as error:
        raise NoRegion(str(error).rstrip("."), "failed") from None
    width, height = picture.size
    if abs(mask.width * height / (mask.height * width) - 1) > MAX_SHAPE_ERROR:
        shapes = f"is {mask.width} x {mask.height} and its image {width} x {height}"
        raise NoRegion(f"the mask {path} {shapes}; give them the same shape", "failed")
    levels = np.asarray(mask).max(axis=2)
    # Masks are saved as 0 and 1, as 0 and 255, or with a colour for each object. Only JPEG smears the black.
    floor = levels.max() // 2 if path.suffix.lower() in (".jpg", ".jpeg", ".jfif") else 0
    return Region.of(Image.fromarray(levels > floor))


def _detect(detector: Any, picture: Picture, names: tuple[str, ...]) -> Region:
    found = detector.found_in(picture, names) if names else []
    if not found:
        raise NoRegion(f"the detector found no named object ({one_line(', '.join(names) or 'none is named', 100)})")
    stencil = Image.new("1", picture.size)
    for _, box in found:
        ImageDraw.Draw(stencil).rectangle(box, fill=1)
    return Region.of(stencil, tuple(sorted({name for name, _ in found})))

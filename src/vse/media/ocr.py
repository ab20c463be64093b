"""Read the text in a picture, whichever way up it is, with the two models that come with RapidOCR."""

import math
import os
import re
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vse.media.geometry import around, turned
from vse.media.views import shrink_to
from vse.records.arrays import Floats
from vse.records.errors import import_extra
from vse.records.evidence import PrintedLine
from vse.system.cores import usable_cores

MAX_SIDE = 3200  # Enough for a long receipt, or for small print on A4.
MAX_PIXELS_TO_DETECT_IN, LEAST_SIDE = 2_200_000, 640
STRIP_HEIGHT, MAX_STRIP_WIDTH, PIXELS_A_STEP = 48, 4000, 8
MAX_LINES = 3000
MARGIN = 4  # In pixels: as far as interpolation looks beyond a line.
MAX_PIXELS_TO_KEEP_MEMORY_FOR = 1_000_000
LEAST_CONFIDENCE, SURELY_UPRIGHT = 0.5, 0.93
LINES_TO_TELL_UP_FROM_DOWN = 4
CELL, EDGE_CONTRAST, EDGES_OF_A_LETTER, MAX_REGIONS = 16, 30, 12, 8
_OTHER_SCRIPTS = re.compile("[\\u0370-\\u1cff\\u1f00-\\u1fff\\u3130-\\u318f\\ua000-\\ud7ff\\ufb1d-\\ufefc]")

Pixels = NDArray[np.uint8]
Region = tuple[int, int, int, int]


@dataclass(frozen=True)
class Recognised:
    text: str
    chances: Floats
    """Of each character."""
    places: Floats
    """The middle of each, as a share of the strip's width."""

    @property
    def confidence(self) -> float:
        return float(self.chances.mean()) if self.text.strip() else 0


class Ocr:
    def lines_of(self, pixels: Image.Image, page: int, regions: list[Region] | None = None) -> list[PrintedLine]:
        """In the whole picture, or only in some regions of it."""
        if regions is None and max(pixels.size) > MAX_SIDE:
            pixels = pixels.resize(shrink_to(pixels.size, MAX_SIDE), Image.Resampling.BICUBIC, reducing_gap=2)
        image = np.asarray(pixels)
        lines: list[PrintedLine] = []
        for left, top, right, bottom in [(0, 0, *pixels.size)] if regions is None else regions:
            for corners, angle, read in self._read(image[top:bottom, left:right], is_whole=regions is None):
                lines.append(_as_line(corners + np.array([left, top]), angle, read, page, pixels.size))
        return lines

    def line_at(self, pixels: Image.Image, corners: Floats) -> Recognised:
        """Like `recognise`, with no copy of the whole picture."""
        start = (corners.min(axis=0) - MARGIN).astype(int).clip(0, np.array(pixels.size) - 1)
        end = (corners.max(axis=0) + MARGIN).astype(int).clip(start + 1, pixels.size)
        return self.recognise(np.asarray(pixels.crop((*start, *end))), corners - start)

    def recognise(self, image: Pixels, corners: Floats) -> Recognised:
        """One line, whose corners go clockwise from the top left of its first letter."""
        import cv2

        length, height = math.dist(corners[0], corners[1]), max(1.0, math.dist(corners[0], corners[3]))
        width = int(np.clip(STRIP_HEIGHT * length / height, PIXELS_A_STEP, MAX_STRIP_WIDTH))
        size = (max(1, round(length)), round(height))
        onto = np.array([[0, 0], [size[0], 0], size, [0, size[1]]], np.float32)
        straightening = cv2.getPerspectiveTransform(corners.astype(np.float32), onto)
        cut = cv2.warpPerspective(image, straightening, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        strip = cv2.resize(cut, (width, STRIP_HEIGHT), interpolation=cv2.INTER_AREA if height > 96 else 1)
        padded = np.pad(_as_input(strip), [(0, 0)] * 3 + [(0, max(2 * PIXELS_A_STEP, 2 * STRIP_HEIGHT - width))])
        (steps,) = _run(self._recogniser, padded)
        best = steps.argmax(axis=1)
        chances = steps[np.arange(len(best)), best]
        # Each character fills one step or several in a row, and 0 stands for none.
        starts = np.flatnonzero(np.diff(best, prepend=-1))
        is_character = best[starts] > 0
        text = "".join(self._alphabet[code] for code in best[starts][is_character])
        places = (starts[is_character] + 0.5) * padded.shape[3] / len(best) / width
        return Recognised(text, np.maximum.reduceat(chances, starts)[is_character], places.clip(0, 1))

    def _read(self, image: Pixels, *, is_whole: bool) -> list[tuple[Floats, float, Recognised]]:
        """The corners of each line, the direction in which it runs and its text."""
        found = self._detect(image, LEAST_SIDE if is_whole else 0)
        if not len(found):
            return []
        turns, read = self._quarter_turns(image, found)
        if turns:  # Lines are found better on an upright page.
            height, width = image.shape[:2]
            upright = np.ascontiguousarray(np.rot90(image, turns))
            again = self._detect(upright, LEAST_SIDE if is_whole else 0) - np.array(upright.shape[1::-1]) / 2
            found, read = turned(again + np.array([width, height]) / 2, 90 * turns, (width, height)), {}
        along, across = found[:, 1] - found[:, 0], found[:, 3] - found[:, 0]
        lengths, heights = np.hypot(*along.T), np.hypot(*across.T)
        slopes = (np.degrees(np.arctan2(along[:, 1], along[:, 0])) - 90 * turns + 180) % 360 - 180
        is_long = lengths > 4 * heights
        angle = round(90 * turns + (float(np.median(slopes[is_long])) if is_long.any() else 0), 1) % 360
        lines = []
        for number, corners in enumerate(found):
            ways = [(corners, angle)]
            if heights[number] > 2.5 * max(lengths[number], float(np.median(heights))):  # It runs up or down.
                ways = [(np.roll(corners, -turn, axis=0), (angle + 90 * turn) % 360) for turn in (1, 3)]
                read.pop(number, None)
            tried = [(own, way, read.get(number) or self.recognise(image, own)) for own, way in ways]
            lines.append(max(tried, key=lambda line: line[2].confidence))
        return [line for line in lines if line[2].confidence >= LEAST_CONFIDENCE]

    def _quarter_turns(self, image: Pixels, found: Floats) -> tuple[int, dict[int, Recognised]]:
        """How far the page is turned clockwise, and the lines that were read to find that out."""
        sides = np.hypot(*(found[:, [1, 3]] - found[:, :1]).T)
        is_sideways = sides[1, sides[1] > 2 * sides[0]].sum() > sides[0, sides[0] > 2 * sides[1]].sum()
        longest = np.argsort(-sides[int(is_sideways)])[:LINES_TO_TELL_UP_FROM_DOWN].tolist()
        tried: dict[int, dict[int, Recognised]] = {}
        for turns in (1, 3) if is_sideways else (0, 2):
            tried[turns] = {line: self.recognise(image, np.roll(found[line], -turns, axis=0)) for line in longest}
            if not is_sideways and np.mean([read.confidence for read in tried[turns].values()]) > SURELY_UPRIGHT:
                break
        # A page in a script that cannot be read does badly both ways, and is then taken as it is.
        merits = {turns: sum((read.chances**4).sum() for read in tried[turns].values()) for turns in tried}
        best = max(merits, key=lambda turns: merits[turns] * (1.3 if turns == 0 else 1))
        return best, tried[best]

    def _detect(self, image: Pixels, least_side: int) -> Floats:
        """The corners of each line, clockwise from the top left."""
        import cv2
        from rapidocr.ch_ppocr_det.utils import DBPostProcess

        height, width = image.shape[:2]
        scale = min(math.sqrt(MAX_PIXELS_TO_DETECT_IN / (width * height)), MAX_SIDE / max(width, height))
        scale = min(scale, max(1, least_side / max(width, height)))
        size = [max(32, 32 * round(side * scale / 32)) for side in (width, height)]
        resized = cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
        chances = _run(self._detector, _as_input(resized))
        outlining = DBPostProcess(box_thresh=0.5, max_candidates=MAX_LINES, unclip_ratio=1.6, use_dilation=True)
        return np.asarray(outlining(chances, (height, width))[0], float).reshape(-1, 4, 2)

    @cached_property
    def _detector(self) -> Any:
        return _session("_det_")

    @cached_property
    def _recogniser(self) -> Any:
        return _session("_rec_")

    @cached_property
    def _alphabet(self) -> list[str]:
        known = self._recogniser.get_modelmeta().custom_metadata_map["character"].split("\n")
        return ["", *(entry[:1] for entry in known if entry), " "]


def can_read(text: str) -> bool:
    """Whether the model knows the text's scripts: Latin, Chinese and Japanese."""
    return not _OTHER_SCRIPTS.search(text)


def busy_regions(pixels: Image.Image) -> list[Region]:
    """Where a picture has edges that run both ways, as letters have and rules do not."""
    import cv2

    grey = np.asarray(pixels.convert("L"))
    columns, rows = max(1, pixels.width // CELL), max(1, pixels.height // CELL)
    is_busy = np.ones((rows, columns), bool)
    for first, second in ((grey[:, 2:], grey[:, :-2]), (grey[2:], grey[:-2])):
        edges = (cv2.absdiff(first, second) > EDGE_CONTRAST).astype(np.float32)
        is_busy &= cv2.resize(edges, (columns, rows), interpolation=cv2.INTER_AREA) * CELL**2 > EDGES_OF_A_LETTER
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(is_busy.astype(np.uint8), np.ones((3, 5))))
    # Where two rules cross, up to four cells are busy.
    kept = boxes[1:][np.bincount(labels[is_busy], minlength=count)[1:] > 4, :4]
    found = np.column_stack([kept[:, :2], kept[:, :2] + kept[:, 2:]]) * np.tile(pixels.size, 2) // ((columns, rows) * 2)
    starts, ends = found[:, None, :2], found[None, :, 2:]
    overlaps = (starts < ends).all(axis=2)
    if len(found) > MAX_REGIONS or (overlaps & overlaps.T).sum() > len(found):
        found = around(found.reshape(1, -1, 2))
    return [(left, top, right, bottom) for left, top, right, bottom in found.tolist()]


def _session(part_of_name: str) -> Any:
    runtime = import_extra("onnxruntime", "ocr")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.log_severity_level, options.enable_mem_pattern = 4, False  # No two inputs have the same shape.
    options.intra_op_num_threads = 1 if os.environ.get("OMP_NUM_THREADS") == "1" else usable_cores()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    models = (resources.files("rapidocr") / "models").iterdir()
    model = max(str(path) for path in models if part_of_name in path.name and path.name.endswith(".onnx"))
    return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _run(session: Any, batch: NDArray[np.float32]) -> Any:
    """The working memory is kept for the next call, which saves a tenth of the time, unless there is much of it."""
    options = import_extra("onnxruntime", "ocr").RunOptions()
    if math.prod(batch.shape[2:]) > MAX_PIXELS_TO_KEEP_MEMORY_FOR:
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    return session.run(None, {"x": batch}, options)[0]


def _as_input(image: Any) -> NDArray[np.float32]:
    """The models take blue, green and red, from -1 to 1."""
    return np.ascontiguousarray(image[None, ..., ::-1].transpose(0, 3, 1, 2), np.float32) / np.float32(127.5) - 1


def _as_line(corners: Floats, angle: float, read: Recognised, page: int, size: tuple[int, int]) -> PrintedLine:
    straight = turned(corners, -angle, size) / size
    left, right = straight[[0, 3], 0].mean(), straight[[1, 2], 0].mean()
    top, bottom = straight[:2, 1].mean(), straight[2:, 1].mean()
    is_letter = np.array([not character.isspace() for character in read.text])
    is_kept = is_letter | (np.roll(is_letter, 1) & (is_letter[::-1].cumsum()[::-1] > 0) & (is_letter.cumsum() > 0))
    changes = np.flatnonzero(np.diff(is_letter, prepend=False, append=False))
    half = float(np.median(np.diff(read.places))) / 2 if len(read.text) > 1 else 0.4
    shares = np.column_stack([read.places[changes[::2]] - half, read.places[changes[1::2] - 1] + half]).clip(0, 1)
    sureness = (-3 * np.log10(np.maximum(1 - read.chances[is_kept], 1e-4))).astype(int).clip(0, 9)
    return PrintedLine(
        page=page,
        box=tuple(np.round([left, top, right, bottom], 4).tolist()),
        text=" ".join(read.text.split()),
        angle=angle,
        words=np.round(left + shares.ravel() * (right - left), 4).tolist(),
        sureness="".join(map(str, sureness)),
    )

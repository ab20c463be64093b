"""The characters of a PDF's page that a person can see.

The page is drawn with its text and without it. A character is visible where the two differ, which rules out at once
what is covered, clipped, in the colour of its background, transparent or in a hidden layer.
"""

import ctypes
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import raw

from vse.records.arrays import Floats

MAX_CHARACTERS = 100_000
MAX_NESTING = 15
PIXELS_PER_POINT, MAX_PIXELS = 1.25, 4_000_000
LEAST_CONTRAST = 12
LEAST_POINTS_HIGH = 1.5
MAX_OVERLAPPING = 400
SEGMENTS_OF_A_FRAME = 16
"""A path with more may be letters that were turned into outlines."""
LAST_LATIN = 0x24F

Handle = int
Flags = NDArray[np.bool_]
_POINTER, _INT = ctypes.c_void_p, ctypes.c_int


def _with_plain_handles(function: Any, returns: Any, *takes: Any) -> Any:
    """A function of PDFium with numbers for its pointers, which is several times as fast to call."""
    return ctypes.CFUNCTYPE(returns, *takes)(ctypes.cast(function, _POINTER).value)  # type: ignore[arg-type]


_code_at = _with_plain_handles(raw.FPDFText_GetUnicode, ctypes.c_uint, _POINTER, _INT)
_box_at = _with_plain_handles(raw.FPDFText_GetLooseCharBox, _INT, _POINTER, _INT, _POINTER)
_matrix_at = _with_plain_handles(raw.FPDFText_GetMatrix, _INT, _POINTER, _INT, _POINTER)
_object_at = _with_plain_handles(raw.FPDFText_GetTextObject, ctypes.c_size_t, _POINTER, _INT)
_in_page = _with_plain_handles(raw.FPDFPage_GetObject, _POINTER, _POINTER, _INT)
_in_form = _with_plain_handles(raw.FPDFFormObj_GetObject, _POINTER, _POINTER, ctypes.c_ulong)
_type_of = _with_plain_handles(raw.FPDFPageObj_GetType, _INT, _POINTER)
_segments_of = _with_plain_handles(raw.FPDFPath_CountSegments, _INT, _POINTER)
_set_active = _with_plain_handles(raw.FPDFPageObj_SetIsActive, _INT, _POINTER, _INT)
_font_handle = _with_plain_handles(raw.FPDFTextObj_GetFont, _POINTER, _POINTER)
_mode_of = _with_plain_handles(raw.FPDFTextObj_GetTextRenderMode, _INT, _POINTER)


def _typed(handle: Handle) -> Any:
    return ctypes.cast(handle, raw.FPDF_PAGEOBJECT)


def _bounds(handle: Handle) -> list[float]:
    """Left, bottom, right and top, in the page's own coordinates."""
    edges = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(_typed(handle), *edges)
    return [edge.value for edge in edges]


def font_of(text: Handle) -> str:
    name = ctypes.create_string_buffer(256)
    raw.FPDFFont_GetBaseFontName(raw.FPDFTextObj_GetFont(_typed(text)), name, len(name))
    return name.value.decode("latin-1")


class PageObjects:
    """What a page is made of, in the order in which it is painted."""

    def __init__(self, page: Any) -> None:
        handle = ctypes.cast(page.raw, _POINTER).value
        self.kinds = dict(self._within(map(_in_page, repeat(handle), range(raw.FPDFPage_CountObjects(page))), 0))
        self.texts = [found for found, kind in self.kinds.items() if kind == raw.FPDF_PAGEOBJ_TEXT]
        pictures = [_bounds(found) for found, kind in self.kinds.items() if kind == raw.FPDF_PAGEOBJ_IMAGE]
        area = sum((right - left) * (top - bottom) for left, bottom, right, top in pictures)
        self.picture_share = min(1, area / max(1, math.prod(page.get_size())))
        paths = (found for found, kind in self.kinds.items() if kind == raw.FPDF_PAGEOBJ_PATH)
        self.has_drawings = bool(pictures) or any(_segments_of(path) > SEGMENTS_OF_A_FRAME for path in paths)

    def _within(self, handles: Iterable[Handle], depth: int) -> Iterator[tuple[Handle, int]]:
        for handle in handles:
            yield handle, (kind := _type_of(handle))
            if kind == raw.FPDF_PAGEOBJ_FORM and depth < MAX_NESTING:
                count = raw.FPDFFormObj_CountObjects(_typed(handle))
                yield from self._within(map(_in_form, repeat(handle), range(count)), depth + 1)

    def show(self, texts: Iterable[Handle], is_shown: bool) -> None:
        for text in texts:
            _set_active(text, is_shown)

    def covers_over(self, text: Handle) -> Floats:
        """The bounds of the pictures and the opaque filled shapes that are painted after a text."""
        later = list(self.kinds.items())[list(self.kinds).index(text) + 1 :] if text in self.kinds else []
        solid = (found for found, kind in later if kind == raw.FPDF_PAGEOBJ_IMAGE or _is_filled_shape(found, kind))
        return np.array(list(map(_bounds, solid))).reshape(-1, 4)


@dataclass(frozen=True)
class Characters:
    """In the file's order. A space stands for each that is not visible."""

    codes: NDArray[np.uint32]
    boxes: Floats
    """Left, top, right and bottom, in points on the page as it is shown."""
    angles: Floats
    """The direction of writing, in degrees clockwise."""
    fonts: NDArray[np.intp]
    font_names: list[str]


def visible_characters(page: Any, objects: PageObjects) -> Characters:
    """It leaves the page's text switched off."""
    text = page.get_textpage()
    handle, places = ctypes.cast(text.raw, _POINTER).value, range(min(text.count_chars(), MAX_CHARACTERS))
    codes = np.fromiter(map(_code_at, repeat(handle), places), np.uint32)
    owners = np.fromiter(map(_object_at, repeat(handle), places), np.uint64)
    own_boxes = np.zeros((len(places), 4), np.float32)
    start, size = own_boxes.ctypes.data, own_boxes.strides[0] or 1
    list(map(_box_at, repeat(handle), places, range(start, start + size * len(places), size)))
    boxes = _as_shown(page, own_boxes)

    handles, firsts, owner_numbers = np.unique(owners, return_index=True, return_inverse=True)
    matrices = np.zeros((len(handles), 6), np.float32)
    for number, first in enumerate(firsts.tolist()):
        _matrix_at(handle, first, matrices.ctypes.data + number * matrices.strides[0])
    angles = np.rint(page.get_rotation() - np.degrees(np.arctan2(matrices[:, 1], matrices[:, 0]))) % 360
    font_handles = [_font_handle(owner) or 0 for owner in handles.tolist()]
    _, examples, fonts = np.unique(font_handles, return_index=True, return_inverse=True)
    is_painted = np.array([_mode_of(owner) not in (-1, 3, 7) for owner in handles.tolist()], bool)

    is_space = np.isin(codes, (9, 10, 13, 32, 0xA0, 0x3000))
    sizes, middles = boxes[:, 2:] - boxes[:, :2], (boxes[:, 2:] + boxes[:, :2]) / 2
    is_on_page = ((middles > 0) & (middles < page.get_size())).all(axis=1) & (sizes.max(axis=1) > LEAST_POINTS_HIGH)
    may_show = is_painted[owner_numbers] & is_on_page & ~is_space
    if may_show.any():
        may_show = _Sight(page, objects, boxes, own_boxes).of(may_show, codes, owners)
    names = [font_of(int(handles[example])) for example in examples]
    return Characters(np.where(may_show, codes, 32), boxes, angles[owner_numbers], fonts[owner_numbers], names)


def _as_shown(page: Any, boxes: NDArray[np.float32]) -> Floats:
    left, bottom, right, top = page.get_bbox()
    across, down = boxes[:, ::2].astype(float) - left, top - boxes[:, 1::2].astype(float)
    width, height = right - left, top - bottom
    for _ in range(page.get_rotation() // 90):
        across, down, width, height = height - down, across, height, width
    edges = [np.minimum(*across.T), np.minimum(*down.T), np.maximum(*across.T), np.maximum(*down.T)]
    return np.asarray(np.nan_to_num(np.column_stack(edges)))


class _Sight:
    def __init__(self, page: Any, objects: PageObjects, boxes: Floats, own_boxes: NDArray[np.float32]) -> None:
        self._page, self._objects, self._own_boxes = page, objects, own_boxes
        self._scale = min(PIXELS_PER_POINT, math.sqrt(MAX_PIXELS / max(1, math.prod(page.get_size()))))
        self._size = [math.ceil(side * self._scale) for side in page.get_size()]
        self._boxes = boxes * self._scale
        self._whole = self._draw(0, 0, *self._size)
        objects.show(objects.texts, False)
        self._bare = self._draw(0, 0, *self._size)

    def of(self, candidates: Flags, codes: NDArray[np.uint32], owners: NDArray[np.uint64]) -> Flags:
        is_seen = np.zeros(len(codes), bool)
        is_seen[candidates] = self._has_ink(np.flatnonzero(candidates), self._whole, 0, 0)
        # Where texts lie on each other, the ink may be the other's, so each is drawn alone.
        for owner in _overlapping(self._boxes[is_seen], owners[is_seen])[:MAX_OVERLAPPING]:
            own = np.flatnonzero(is_seen & (owners == owner))
            left, top = np.maximum(self._boxes[own, :2].min(axis=0), 0).astype(int).tolist()
            right, bottom = np.minimum(self._boxes[own, 2:].max(axis=0) + 1, self._size).astype(int).tolist()
            self._objects.show([owner], True)
            is_seen[own] = self._has_ink(own, self._draw(left, top, right, bottom), left, top)
            self._objects.show([owner], False)
        for owner in np.unique(owners[candidates & ~is_seen]).tolist():
            own = np.flatnonzero(candidates & ~is_seen & (owners == owner))
            if self._cannot_be_drawn(owner, codes[own]):
                is_seen[own] = self._would_show(owner, own)
        return is_seen

    def _draw(self, left: int, top: int, right: int, bottom: int) -> NDArray[np.uint8]:
        grey = np.full((max(1, bottom - top), max(1, right - left)), 255, np.uint8)
        bitmap = raw.FPDFBitmap_CreateEx(*grey.shape[::-1], raw.FPDFBitmap_Gray, grey.ctypes.data, grey.shape[1])
        raw.FPDF_RenderPageBitmap(bitmap, self._page, -left, -top, *self._size, 0, raw.FPDF_ANNOT)
        raw.FPDFBitmap_Destroy(bitmap)
        return grey

    def _has_ink(self, places: NDArray[np.intp], drawn: NDArray[np.uint8], left: int, top: int) -> Flags:
        """`drawn` is a part of the page that starts at `left` and `top`. A few points settle most characters."""
        height, width = drawn.shape
        bare, boxes = self._bare[top : top + height, left : left + width], self._boxes[places] - (left, top, left, top)
        steps = np.array([0.3, 0.43, 0.57, 0.7])
        columns = (boxes[:, :1] + steps * (boxes[:, 2:3] - boxes[:, :1])).astype(int).clip(0, width - 1)[:, None]
        rows = (boxes[:, 1:2] + steps * (boxes[:, 3:] - boxes[:, 1:2])).astype(int).clip(0, height - 1)[..., None]
        has_ink = (abs(drawn[rows, columns].astype(np.int16) - bare[rows, columns]) > LEAST_CONTRAST).any(axis=(1, 2))
        margins = 0.12 * (boxes[:, 2:] - boxes[:, :2])
        inner = np.column_stack([boxes[:, :2] + margins, boxes[:, 2:] - margins + 1]).astype(int).clip(0)
        for number, (start, upper, end, lower) in zip(np.flatnonzero(~has_ink), inner[~has_ink].tolist(), strict=True):
            difference = drawn[upper:lower, start:end].astype(np.int16) - bare[upper:lower, start:end]
            has_ink[number] = abs(difference).max(initial=0) > LEAST_CONTRAST
        return np.asarray(has_ink)

    def _cannot_be_drawn(self, text: Handle, codes: NDArray[np.uint32]) -> bool:
        """Whether this machine may lack the shapes of these characters, which the file does not bring."""
        font = raw.FPDFTextObj_GetFont(_typed(text))
        if raw.FPDFFont_GetIsEmbedded(font):
            return False
        outline = raw.FPDFFont_GetGlyphPath(font, int(codes.max()), 1)
        return bool(codes.max() > LAST_LATIN or not outline or raw.FPDFGlyphPath_CountGlyphSegments(outline) <= 0)

    def _would_show(self, text: Handle, places: NDArray[np.intp]) -> Flags:
        """By the text's colour and by what is painted over it, since there is no ink to go by."""
        red, green, blue, alpha = _fill_colour(text)
        columns, rows = ((self._boxes[places, :2] + self._boxes[places, 2:]) / 2).astype(int).T
        behind = self._bare[rows.clip(0, self._size[1] - 1), columns.clip(0, self._size[0] - 1)]
        stands_out = abs(0.3 * red + 0.59 * green + 0.11 * blue - behind.astype(float)) * alpha / 255 > LEAST_CONTRAST
        middles = (self._own_boxes[places, None, :2] + self._own_boxes[places, None, 2:]) / 2
        covers = self._objects.covers_over(text)
        is_covered = np.any(np.all((covers[:, :2] < middles) & (middles < covers[:, 2:]), axis=2), axis=1)
        return np.asarray(stands_out & ~is_covered & (not _is_in_a_layer(text)))


def _overlapping(boxes: Floats, owners: NDArray[np.uint64]) -> list[Handle]:
    """The texts that share some of their area with another."""
    starts = np.flatnonzero(np.diff(owners.astype(np.int64), prepend=0))
    if len(starts) < 2:
        return []
    lows, highs = np.minimum.reduceat(boxes[:, :2], starts), np.maximum.reduceat(boxes[:, 2:], starts)
    margins = 0.2 * np.minimum(*(highs - lows).T)[:, None]
    order = np.argsort((lows + margins)[:, 1])
    lows, highs, texts = (lows + margins)[order], (highs - margins)[order], owners[starts][order]
    is_shared = np.zeros(len(order), bool)
    for step in range(1, len(order)):
        if not (is_level := lows[step:, 1] < highs[:-step, 1]).any():
            break
        meets = is_level & (lows[step:, 0] < highs[:-step, 0]) & (lows[:-step, 0] < highs[step:, 0])
        is_shared[step:] |= meets
        is_shared[:-step] |= meets
    return list(dict.fromkeys(texts[is_shared].tolist()))


def _fill_colour(handle: Handle) -> list[int]:
    parts = [ctypes.c_uint() for _ in range(4)]
    raw.FPDFPageObj_GetFillColor(_typed(handle), *parts)
    return [part.value for part in parts]


def _is_filled_shape(handle: Handle, kind: int) -> bool:
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    is_path = kind == raw.FPDF_PAGEOBJ_PATH and raw.FPDFPath_GetDrawMode(_typed(handle), fill, stroke)
    return bool(is_path and fill.value and _segments_of(handle) <= 6 and _fill_colour(handle)[3] == 255)


def _is_in_a_layer(text: Handle) -> bool:
    """PDFium does not tell whether the layer is shown."""
    for place in range(raw.FPDFPageObj_CountMarks(_typed(text))):
        name, mark = (ctypes.c_ushort * 8)(), raw.FPDFPageObj_GetMark(_typed(text), place)
        raw.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), ctypes.c_ulong())
        if list(name[:3]) == [ord("O"), ord("C"), 0]:
            return True
    return False

"""How tall the letters on a page are, judged from its pixels alone, so that a page can be told from a photograph."""

import numpy as np
from PIL import Image, ImageFilter

WORKING_SIDE = 1700
INK_CONTRAST, BACKGROUND_RADIUS = 30, 12
STRIP_WIDTH = 16
LEAST_MARKS = 30
LEAST_SHARE_IN_LINES = 0.15


def letter_height(pixels: Image.Image) -> float | None:
    """The median, in pixels. None unless many dark marks stand side by side at one height, as letters do."""
    factor = -(-max(pixels.size) // WORKING_SIDE)
    grey = pixels.convert("L").reduce(factor)
    ink = np.asarray(grey) < np.asarray(grey.filter(ImageFilter.BoxBlur(BACKGROUND_RADIUS)), np.int16) - INK_CONTRAST
    # A mark is a run of rows with ink in one upright strip, which is about as wide as a letter or two.
    inked = np.logical_or.reduceat(ink, np.arange(0, grey.width, STRIP_WIDTH), axis=1).T
    edges = np.diff(inked.astype(np.int8), prepend=0, append=0)
    (strip, top), (_, bottom) = np.nonzero(edges == 1), np.nonzero(edges == -1)
    is_tall = bottom - top >= 5
    strip, height, bottom = strip[is_tall], (bottom - top)[is_tall], bottom[is_tall]
    heights = np.zeros((len(inked) + 2, grey.height + 3))
    heights[strip, bottom] = height
    in_line = np.ones(len(height), bool)
    for beside in (strip + 1, strip + 2):
        in_line &= np.any([abs(heights[beside, bottom + shift] - height) <= 0.4 * height for shift in (-1, 0, 1)], 0)
    if in_line.sum() < LEAST_MARKS or in_line.mean() < LEAST_SHARE_IN_LINES:
        return None
    return factor * float(np.median(height[in_line]))

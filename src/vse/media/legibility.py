"""How tall the letters on a page are, judged from its pixels alone, so that a page can be told from a photograph."""

import numpy as np
from PIL import Image, ImageFilter

WORKING_SIDE = 1700
INK_CONTRAST, BACKGROUND_RADIUS = 30, 12
LEAST_LETTERS = 50
LEAST_SHARE_IN_LINES = 0.4


def letter_height(pixels: Image.Image) -> float | None:
    """The median, in pixels. None unless many dark marks stand side by side at one height, as letters do."""
    from scipy import ndimage, spatial

    factor = -(-max(pixels.size) // WORKING_SIDE)
    grey = pixels.convert("L").reduce(factor)
    background = np.asarray(grey.filter(ImageFilter.BoxBlur(BACKGROUND_RADIUS)), dtype=np.int16)
    marks, count = ndimage.label(np.asarray(grey) < background - INK_CONTRAST, np.ones((3, 3)))
    if count < LEAST_LETTERS:
        return None
    boxes = np.array([(rows.start, rows.stop, each.start, each.stop) for rows, each in ndimage.find_objects(marks)])
    top, bottom, left, right = boxes[(boxes[:, 1] - boxes[:, 0]) >= 5].T
    height = bottom - top
    if len(height) < LEAST_LETTERS:
        return None
    # The mark that starts nearest to where each one ends.
    _, beside = spatial.KDTree(np.column_stack([left, 4 * bottom])).query(np.column_stack([right + 1, 4 * bottom]))
    in_line = (
        (left[beside] > left)
        & (left[beside] - right < height)
        & (abs(bottom[beside] - bottom) <= 0.15 * height)
        & (abs(height[beside] - height) <= 0.4 * height)
    )
    if in_line.sum() < LEAST_LETTERS or in_line.mean() < LEAST_SHARE_IN_LINES:
        return None
    return factor * float(np.median(height[in_line]))

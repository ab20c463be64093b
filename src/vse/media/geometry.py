"""Turn boxes about the middle of their page."""

import math

import numpy as np

from vse.records.arrays import Floats


def turned(points: Floats, angle: float, size: tuple[float, float]) -> Floats:
    """Clockwise by so many degrees. The last axis holds x and y, in the units of `size`."""
    cosine, sine, middle = math.cos(math.radians(angle)), math.sin(math.radians(angle)), np.array(size) / 2
    return np.asarray((points - middle) @ np.array([[cosine, sine], [-sine, cosine]]) + middle)


def around(corners: Floats) -> Floats:
    """The box around each set of points."""
    return np.concatenate([corners.min(axis=-2), corners.max(axis=-2)], axis=-1)


def corners_of(boxes: Floats) -> Floats:
    return boxes[..., [[0, 1], [2, 1], [2, 3], [0, 3]]]


def upright(boxes: Floats, angle: float, size: tuple[float, float]) -> Floats:
    """The boxes once the page is turned so that text at this angle runs from left to right."""
    return around(turned(corners_of(boxes), -angle, size)) if angle else boxes

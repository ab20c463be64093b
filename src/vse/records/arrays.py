"""The array type that scores, distances and statistics share, and vectors as stored text."""

import base64

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def pack_vector(values: ArrayLike) -> str:
    """Little-endian float32 in base64. Written out as numbers, a vector would take four times the room."""
    return base64.b64encode(np.asarray(values, dtype="<f4").tobytes()).decode()


def unpack_vector(text: str) -> Floats:
    return np.frombuffer(base64.b64decode(text), dtype="<f4").astype(float)

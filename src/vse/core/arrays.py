"""The array type that scores, distances and statistics share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

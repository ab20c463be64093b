"""What every figure shares."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib import style

# Okabe and Ito's. Each goes with a marker or a dash of its own, so that colour is never the only sign.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000000", "#e69f00", "#56b4e9")
BLUE, VERMILION, GREEN, PINK, BLACK = COLOURS[:5]
STYLE = {
    "text.parse_math": False,  # A $ in an answer is a dollar sign.
    "svg.fonttype": "none",  # The browser has fonts for more scripts than Matplotlib.
    "svg.hashsalt": "vse",  # The same run gives the same file.
    "font.size": 11,
    "axes.titlesize": 11,
    "figure.titlesize": 12,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@contextmanager
def house_style() -> Iterator[None]:
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield

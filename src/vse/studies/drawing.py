"""What the studies' figures share."""

import io
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vse.records.errors import one_line
from vse.studies.estimates import Estimate
from vse.views.plotting import COLOURS, house_style

FORMS = ("png", "svg")
WIDTH = 8.4  # Inches. At the width of a README, type is then about the size of the text around it.
MARKERS = "os^Dv*P"
GREY = "0.45"


def rendered(draw: Callable[[Figure], None]) -> dict[str, bytes]:
    with house_style():
        figure = Figure(figsize=(WIDTH, 4), dpi=120, layout="constrained")
        draw(figure)
        files = {form: io.BytesIO() for form in FORMS}
        for form, file in files.items():
            figure.savefig(file, format=form, metadata={"Date": None})
    return {form: file.getvalue() for form, file in files.items()}


def dots(axes: Axes, labels: Sequence[str], series: Mapping[str, Sequence[Estimate]], *, joined: bool = False) -> None:
    """Estimates with their intervals, each series a little to the side of the last."""
    for rank, (name, estimates) in enumerate(series.items()):
        places = np.arange(len(labels)) + (rank - (len(series) - 1) / 2) * min(0.16, 0.5 / len(series))
        colour, marker = COLOURS[rank % len(COLOURS)], MARKERS[rank % len(MARKERS)]
        values = np.array([estimate.value for estimate in estimates], dtype=float)
        axes.plot(places, values, color=colour, marker=marker, linestyle="-" if joined else "", label=name)
        lows, highs = np.array([estimate.ci or (np.nan, np.nan) for estimate in estimates]).T
        axes.vlines(places, lows, highs, color=colour, linewidth=1.2)
    axes.set_xticks(range(len(labels)), labels)
    axes.set_xlim(-0.5, len(labels) - 0.5)
    axes.grid(axis="y", color="0.92")


def auroc_dots(
    axes: Axes, labels: Sequence[str], series: Mapping[str, Sequence[Estimate]], *, joined: bool = False
) -> None:
    dots(axes, labels, series, joined=joined)
    axes.axhline(0.5, color=GREY, linewidth=0.8, linestyle="--", label="chance")
    axes.set_ylabel("AUROC for wrong answers")
    if all(estimate.value is None for estimates in series.values() for estimate in estimates):
        axes.set_ylim(0, 1)
        axes.set_title("No AUROC: it takes both right and wrong answers")


def finish(figure: Figure, title: str, estimates: Sequence[Estimate] = ()) -> None:
    """One legend under all panels, and a title that says what the lines on the estimates are."""
    if estimates:
        title += "; 95 % intervals" if any(estimate.ci for estimate in estimates) else "; too few for intervals"
    figure.suptitle(title)
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    if handles := {label: handle for pair in pairs for handle, label in pair}:
        figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=min(len(handles), 5))


def as_label(text: str, limit: int) -> str:
    """A user's or a model's text. A control character would make the SVG unreadable."""
    return one_line("".join(character if character.isprintable() else " " for character in text).strip() or "?", limit)


def counted(count: int, noun: str = "item") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

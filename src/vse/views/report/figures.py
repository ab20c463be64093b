"""Draw the curves and the scores of right and wrong answers, as SVG."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vse.evaluation.comparison import Evaluation
from vse.media.previews import data_url
from vse.records.errors import one_line
from vse.stats.curves import Curve, risk_coverage, roc
from vse.views.plotting import BLACK, BLUE, GREEN, PINK, VERMILION, house_style
from vse.views.report.graded import GradedScores

BINS = 20
LINES = (
    (BLACK, "-"),
    (BLUE, "--"),
    (VERMILION, "-."),
    (GREEN, ":"),
    (PINK, (0, (6, 1.5, 1, 1.5, 1, 1.5))),
)


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    source: str


def plots(graded: GradedScores, evaluation: Evaluation, reported: str) -> list[Plot]:
    """Those that the answers allow: there is no ROC curve if all are right, and nothing to draw with no scores."""
    ranked = sorted(evaluation.methods, key=lambda name: (name != reported, -(evaluation.methods[name].auroc or 0)))
    rocs = {name: curve for name in ranked if (curve := roc(*graded.of(name)))}
    risks = {name: curve for name in ranked if (curve := risk_coverage(*graded.of(name)))}
    unit, drawn = evaluation.unit, []
    if rocs:
        caption = f"Flag the {unit} that score over a threshold. Nearer the top left is better."
        drawn.append(Plot("ROC", caption + _crowd_note(rocs), _svg(lambda axes: _draw_roc(axes, rocs, unit))))
    if risks:
        caption = f"Accept {unit} from the surest on. Lower is better."
        source = _svg(lambda axes: _draw_risks(axes, risks, 1 - evaluation.accuracy, unit))
        drawn.append(Plot("Risk and coverage", caption + _crowd_note(risks), source))
    if reported in risks:
        caption = "The less the two overlap, the better the score tells them apart."
        source = _svg(lambda axes: _draw_scores(axes, graded, reported, unit))
        drawn.append(Plot(f"Scores of right and wrong {unit}", caption, source))
    return drawn


def _crowd_note(curves: Mapping[str, Curve]) -> str:
    rest = len(curves) - len(LINES)
    return f" Named: the reported method, and the best others by AUROC. In grey: {rest} more." if rest > 0 else ""


def _svg(draw: Callable[[Axes], None]) -> str:
    with house_style():
        figure = Figure(figsize=(4.6, 5), layout="constrained")
        draw(figure.add_subplot())
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9.5, handlelength=3)
        encoded = io.BytesIO()
        figure.savefig(encoded, format="svg", metadata={"Date": None, "Creator": None})
    return data_url("image/svg+xml", encoded.getvalue())


def _draw_roc(axes: Axes, curves: Mapping[str, Curve], unit: str) -> None:
    _draw_curves(axes, curves, chance=(0, 1))
    axes.set(xlabel=f"Right {unit} flagged (false positives)", ylabel=f"Wrong {unit} flagged (true positives)")


def _draw_risks(axes: Axes, curves: Mapping[str, Curve], error_rate: float, unit: str) -> None:
    _draw_curves(axes, curves, chance=(error_rate, error_rate))
    axes.set(xlabel=f"{unit.title()} accepted (coverage)", ylabel="Wrong among those accepted (risk)")
    axes.set_ylim(bottom=0)


def _draw_curves(axes: Axes, curves: Mapping[str, Curve], chance: tuple[float, float]) -> None:
    for rank, (name, curve) in enumerate(curves.items()):
        if rank < len(LINES):
            colour, dashes = LINES[rank]
            axes.plot(*curve, color=colour, linestyle=dashes, label=_label(name), zorder=2 + len(LINES) - rank)
        else:
            axes.plot(*curve, color="0.82", linewidth=0.7, zorder=1)
    axes.plot((0, 1), chance, color="0.45", linewidth=0.8, dashes=(10, 5), label="chance")
    axes.set_xlim(-0.01, 1.01)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_scores(axes: Axes, graded: GradedScores, method: str, unit: str) -> None:
    scores, wrong = graded.of(method)
    scored = ~np.isnan(scores)
    edges = np.histogram_bin_edges(scores[scored], BINS)
    right_counts, wrong_counts = (np.histogram(scores[scored & kind], edges)[0] for kind in (~wrong, wrong))
    axes.stairs(right_counts, edges, fill=True, color=BLUE, alpha=0.5, label=f"right ({right_counts.sum():,})")
    axes.stairs(wrong_counts, edges, edgecolor=VERMILION, hatch="///", label=f"wrong ({wrong_counts.sum():,})")
    axes.set(xlabel=f"Uncertainty ({_label(method)})", ylabel=unit.title())
    axes.locator_params(axis="y", integer=True)


def _label(method: str) -> str:
    """Matplotlib leaves a label that starts with an underscore out of the legend."""
    label = one_line(method, 24)
    return f" {label}" if label.startswith("_") else label

"""Rebuild the plot and the table of docs/results/cost.md from the stored evidence and the stored timings."""

import json
from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from benchmarks import speed
from benchmarks.detection import cascade
from benchmarks.detection.comparison import DOCS, WITH_EVERY_METHOD, figure_with, scored, write_tables
from benchmarks.detection.evidence import SUBSETS, tuning_photographs
from benchmarks.detection.held_out import match
from benchmarks.speed.method_costs import WITH_WITNESS
from vse.models.pool import ModelPool
from vse.stats.metrics import interval
from vse.views.plotting import BLUE, VERMILION, house_style
from vse.views.tables import Table

OURS = (WITH_WITNESS, "cross-check", "cascade", "vse-plus")
# Where each name goes beside its point, in points. The other methods lie too close together to name.
LABELS = {
    WITH_WITNESS: (8, 0),
    "cross-check": (8, 4),
    "cascade": (-8, 6),
    "vse-plus": (8, 2),
    "avg-entropy": (4, 20),
    "verbalized": (8, 0),
    "vse": (8, -4),
    "se": (8, -4),
    "consistency": (8, 0),
    "selfcheck-prompt": (8, -4),
    "vl-uncertainty": (-8, 0),
}


def aurocs(methods: list[str]) -> dict[str, Any]:
    """Of each method, and then on each resample of the images."""
    seen, pool = tuning_photographs(), ModelPool()
    alone = {name: [each for each in scored(name) if each.image not in seen] for name in WITH_EVERY_METHOD}
    with_witness, with_views = (
        {
            name: [outcome for outcome, _ in cascade.outcomes_of(cascade.ROUTES[route], name, SUBSETS[name], pool)]
            for name in WITH_EVERY_METHOD
        }
        for route in ("witness", "views")
    )
    elsewhere = {
        WITH_WITNESS: ("cascade", with_witness),
        "cross-check": ("cross-check", with_witness),
        "cascade": ("cascade", with_views),
    }
    return {name: match(*elsewhere.get(name, (name, alone)), ours="avg-entropy").auroc for name in methods}


def plot(costs: Mapping[str, Any], quality: Mapping[str, Any]) -> None:
    with house_style():
        figure = Figure(figsize=(9, 5.5), layout="constrained")
        axes = figure.subplots()
        for is_ours, colour, marker, label in ((True, VERMILION, "D", "Ours"), (False, BLUE, "o", "Published methods")):
            names = [name for name in costs if (name in OURS) == is_ours]
            points = [costs[name]["ratio"] for name in names], [quality[name][0] for name in names]
            axes.plot(*points, marker, color=colour, label=label)
        for name, offset in LABELS.items():
            point, side = (costs[name]["ratio"], quality[name][0]), "left" if offset[0] > 0 else "right"
            axes.plot([point[0]] * 2, interval(quality[name]), color="0.8", zorder=1)
            axes.annotate(name.replace(", ", ",\n"), point, offset, textcoords="offset points", ha=side, va="center")
        ticks = [1, 1.5, 2, 3, 4, 6, 8]
        axes.set(xscale="log", xlabel="Times as long as the answer alone", ylabel="AUROC; grey: 95 % interval")
        axes.minorticks_off()
        axes.set_xticks(ticks, map(str, ticks))
        axes.legend(loc="lower right")
        figure.savefig(DOCS / "images" / "auroc-against-cost.png", dpi=110)


def main() -> None:
    costs = json.loads((speed.RESULTS / "method_costs.json").read_text())["A-OKVQA"]
    quality = aurocs(list(costs))
    plot(costs, quality)
    rows = [
        [
            name,
            "{:.2f} [{:.2f}, {:.2f}]".format(cost["ratio"], *cost["ci"]),
            str(cost["questions"]),
            figure_with(quality[name][0], interval(quality[name])),
        ]
        for name, cost in sorted(costs.items(), key=lambda each: each[1]["ratio"])
    ]
    header = ["Method", "Times as long as the answer", "Questions timed", "AUROC"]
    write_tables("cost.md", {"every method": [Table("Every method, from the cheapest", header, rows, [])]})


if __name__ == "__main__":
    main()

"""`--adaptive` replayed on the recorded views, over many orders of them. Its constants come from the first 100 rows."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.common import ROOT, save
from benchmarks.detection import RESULTS
from benchmarks.detection.recorded import ROWS, WRONG, chosen_distance, comparer_for
from vse.meaning.clusters import dispersion
from vse.meaning.comparer import Comparer
from vse.sources.samples.adaptive import next_views
from vse.stats.metrics import bootstrap, interval

VIEWS, ORDERS = 10, 50
FIXED = [(samples, views) for samples in (1, 2) for views in (2, 3, 4, 5, 6, 8, 10)]
PAPER = "10 x 1"


def replay(row: dict[str, Any], comparer: Comparer, random: np.random.Generator) -> dict[str, list[tuple[float, int]]]:
    """For each way of drawing, the score and the number of views under each order."""
    recorded = [[sample["text"] for sample in view] for view in row["pixel_noise"]]

    @cache
    def score(texts: tuple[str, ...]) -> float:
        return round(dispersion(comparer.clusters(texts), comparer.distances(texts)), 10)

    outcomes: dict[str, list[tuple[float, int]]] = {}
    for _ in range(ORDERS):
        views = [random.permutation(recorded[number]).tolist() for number in random.permutation(VIEWS)]
        drawn = 0
        while more := next_views(views[:drawn], VIEWS):
            drawn = more.stop
        ways = {f"{count} x {samples}": (samples, count) for samples, count in FIXED} | {"adaptive": (2, drawn)}
        for name, (samples, count) in ways.items():
            texts = sorted(text for view in views[:count] for text in view[:samples])
            outcomes.setdefault(name, []).append((score(tuple(texts)), count))
    return outcomes


def summarise(replays: list[dict[str, list[tuple[float, int]]]], wrong: np.ndarray) -> dict[str, Any]:
    tables = {name: np.array([each[name] for each in replays]) for name in replays[0]}
    questions = np.arange(len(wrong))
    aurocs = {
        name: np.mean([bootstrap(order, wrong, questions, 500)["auroc"] for order in table[..., 0].T], axis=0)
        for name, table in tables.items()
    }
    summary = {
        name: {"views": round(table[..., 1].mean(), 2), "auroc": round(aurocs[name][0], 4)}
        for name, table in tables.items()
    }
    for name in (PAPER, "10 x 2"):
        gap = aurocs["adaptive"] - aurocs[name]
        summary[f"adaptive minus {name}"] = {"auroc": round(gap[0], 4), "ci": np.round(interval(gap), 4).tolist()}
    return summary


def plot(summary: dict[str, Any], distance: str) -> None:
    axes = Figure(figsize=(6.4, 3.6), layout="constrained").subplots()
    for samples, look, label in ((1, "s--", "one sample a view"), (2, "o-", "two samples a view")):
        points = [summary[f"{views} x {samples}"] for each, views in FIXED if each == samples]
        colour = "#0072b2" if samples == 2 else "#555555"
        axes.plot([each["views"] for each in points], [each["auroc"] for each in points], look, c=colour, label=label)
    axes.plot(summary["adaptive"]["views"], summary["adaptive"]["auroc"], "*", ms=15, c="#d55e00", label="--adaptive")
    axes.axhline(summary[PAPER]["auroc"] - 0.01, c="black", ls=":", lw=1, label="0.01 below the paper's ten views")
    axes.set(xlabel="Views used", ylabel=f"AUROC, {distance} distance")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    axes.figure.savefig(ROOT / "docs" / "images" / "adaptive.png", dpi=120)


def main() -> None:
    distance = chosen_distance(__doc__)
    random, replays = np.random.default_rng(0), []
    for row in ROWS:
        with comparer_for(row, distance) as comparer:
            comparer.distances([sample["text"] for view in row["pixel_noise"] for sample in view])  # In one batch.
            replays.append(replay(row, comparer, random))
    halves = {"tuning rows": slice(100), "other rows": slice(100, None), "all rows": slice(None)}
    results = {name: summarise(replays[rows], WRONG[rows]) for name, rows in halves.items()}
    save(RESULTS, f"adaptive_{distance}", {"orders": ORDERS, **results})
    plot(results["other rows"], distance)


if __name__ == "__main__":
    main()

"""Sections 3.3 and 10: when both are perturbed, whether meanings follow the paraphrase or the view."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from vse.records.evidence import ANSWER
from vse.sources.base.probes import PROBES
from vse.studies.drawing import GREY, WIDTH, as_label, counted, finish
from vse.studies.estimates import column, mean
from vse.studies.findings import Findings
from vse.studies.formats import Row
from vse.studies.paper.options import check_size
from vse.studies.workspace import Workspace
from vse.views.plotting import VERMILION
from vse.views.tables import FEW

NO_ANSWER = -1
MAPPED_ITEMS, MAPPED_MEANINGS = 3, 4


def study(workspace: Workspace, *, size: int = 8) -> Findings:
    probe = PROBES.resolve(f"grid:size={check_size(size)}").name
    seen = workspace.gather([ANSWER, probe])
    items: list[Row] = []
    images = []
    for each in workspace.each(seen):
        draws = each.record.evidence[probe]
        valid = [place for place, sample in enumerate(draws.samples) if sample.valid]
        if len(draws.samples) < 4 or not draws.is_usable:
            continue
        texts = [draws.samples[place].text for place in valid]
        with workspace.comparer(each) as comparer:
            clusters = comparer.clusters(texts)
        grid = np.full((math.isqrt(len(draws.samples)),) * 2, NO_ANSWER)
        for label, cluster in enumerate(clusters):
            grid.flat[[valid[member] for member in cluster.members]] = label
        items.append(
            {
                "id": each.item.id,
                "text_purity": purity(grid),
                "image_purity": purity(grid.T),
                "distinct_paraphrases": len(draws.prompts),
                "meanings": [texts[cluster.prototype] for cluster in clusters],
                "grid": grid.tolist(),
            }
        )
        images.append(each.image)
    workspace.note_left_out(len(seen) - len(items), "have too few usable paraphrases or samples")
    by_text, by_image = column(items, "text_purity"), column(items, "image_purity")
    text, image, gap = (mean(each, images) for each in (by_text, by_image, by_text - by_image))
    table = [
        text.row("text purity"),
        image.row("image purity"),
        gap.row("text minus image purity"),
        mean(by_text > by_image, images).row("share of items with higher text purity"),
        mean(by_text < by_image, images).row("share of items with higher image purity"),
    ]
    if not items:
        return Findings("No item has a grid of answers to measure.", table, items, {"": None, "occupancy": None})
    sentence = (
        f"On {counted(len(items))}, text purity is {text.value:.2f} and image purity {image.value:.2f}, a difference "
        f"of {gap:+.3f}."
    )
    return Findings(sentence, table, items, {"": partial(_draw, items), "occupancy": partial(_draw_occupancy, items)})


def purity(grid: NDArray[np.int_]) -> float:
    """The share of a meaning's samples that come from its commonest row, weighted by the meanings' sizes."""
    answered = grid != NO_ANSWER
    return float(sum((grid == label).sum(axis=1).max() for label in np.unique(grid[answered])) / answered.sum())


def _draw(items: Sequence[Row], figure: Figure) -> None:
    from scipy.stats import gaussian_kde

    figure.set_size_inches(6.4, 5.6)
    axes = figure.add_subplot(aspect="equal", xlim=(0, 1.02), ylim=(0, 1.02))
    points = np.array([column(items, "image_purity"), column(items, "text_purity")])
    # Points on one line have no density in the plane.
    if len(items) >= FEW and np.linalg.eigvalsh(np.cov(points))[0] > 1e-9:
        x, y = np.mgrid[0:1.02:120j, 0:1.02:120j]
        density = gaussian_kde(points)(np.array([x.ravel(), y.ravel()])).reshape(x.shape)
        filled = axes.contourf(x, y, density, np.linspace(0.05, 1, 8) * density.max(), cmap="Blues")
        figure.colorbar(filled, label="Density of items", format="%.1f", shrink=0.8)
    axes.scatter(points[0], points[1], s=18, color=VERMILION, alpha=0.8, label="an item")
    axes.axline((0, 0), slope=1, color=GREY, linestyle="--", label="equal purity")
    axes.text(0.03, 0.95, "meanings follow the paraphrase")
    axes.text(0.99, 0.03, "meanings follow the view", horizontalalignment="right")
    axes.set(xlabel="Image purity", ylabel="Text purity")
    finish(figure, f"Text and image purity: {counted(len(items))}")


def _draw_occupancy(items: Sequence[Row], figure: Figure) -> None:
    """Shows the first items with several meanings. Picking the clearest cases would overstate the effect."""
    shown = sorted(items, key=lambda row: len(row["meanings"]) == 1)[:MAPPED_ITEMS]
    figure.set_size_inches(WIDTH, 0.4 + 2.7 * len(shown))
    for part, row in zip(figure.subfigures(len(shown), squeeze=False).flat, shown, strict=True):
        grid = np.array(row["grid"])
        purities = f"text purity {row['text_purity']:.2f}, image purity {row['image_purity']:.2f}"
        part.suptitle(f"{as_label(row['id'], 30)}: {purities}", fontsize=11)
        panels = part.subplots(1, MAPPED_MEANINGS, subplot_kw={"aspect": "equal", "xticks": [], "yticks": []})
        for axes in panels[len(row["meanings"]) :]:
            axes.set_axis_off()
        for label, (axes, meaning) in enumerate(zip(panels, row["meanings"], strict=False)):
            axes.pcolormesh(np.where(grid == label, 1, 0.1)[::-1], cmap="Blues", vmin=0, vmax=1.2, edgecolors="white")
            axes.set(title=textwrap.fill(as_label(meaning, 36), 18), xlabel="View", ylabel="Paraphrase")
    figure.suptitle("Where the heaviest meanings occur (dark cells)")

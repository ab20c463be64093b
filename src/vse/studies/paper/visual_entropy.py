"""Sections 3.2 and 7.3: among wrong answers, whether confident visual tokens keep semantic entropy low."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from vse.media.documents import open_pages, sources_of
from vse.media.views import render, shrink_to
from vse.records.errors import InputError
from vse.records.evidence import ANSWER
from vse.sources.base.subject import Subject
from vse.studies.drawing import WIDTH, as_label, counted, dots, finish
from vse.studies.estimates import Estimate, column, correlation, mean, p_of_rise
from vse.studies.findings import Findings
from vse.studies.formats import Row
from vse.studies.workspace import StudiedItem, Workspace, scores_of

PERCENTS = (10, 20, 30)
GROUPS = ("most confident", "least confident")
COLUMNS = {"se_clean": "se", "se_perturbed": "se:views=perturbed"}
MAPS_FOR_EACH_END = 3


def study(workspace: Workspace) -> Findings:
    workspace.require_hidden_states("visual-entropy")
    wrong = workspace.gather([ANSWER, "clean", "perturbed"], [seen for seen in workspace.graded() if seen.wrong])
    found: list[tuple[StudiedItem, Row, Any]] = []
    for each in workspace.each(wrong):
        with workspace.comparer(each) as comparer:
            scores = scores_of(each, comparer, list(COLUMNS.values()))
        if None not in scores.values() and (lens := workspace.measured(each, ("lens",), partial(_lens, workspace))):
            row = {"id": each.item.id, "visual_entropy": lens["mean"]}
            found.append((each, row | {name: scores[method] for name, method in COLUMNS.items()}, lens["grid"]))
    workspace.note_left_out(len(wrong) - len(found), "lack valid samples or an image")
    found.sort(key=lambda match: match[1]["visual_entropy"])
    items, images = [row for _, row, _ in found], [each.image for each, _, _ in found]
    table, estimates = statistics(items, images)
    link = correlation(column(items, "visual_entropy"), column(items, "se_clean"), images, of_ranks=True)
    table.append(link.row("rank correlation of visual entropy and se_clean", group="all", percent=100))

    sentence = f"With {counted(len(items), 'wrong answer')} there are too few to take the most confident 20 %."
    if (rise := estimates["rise", GROUPS[0], 20]).value is not None:
        p = next(row["p"] for row in table if (row["measure"], row["group"], row["percent"]) == ("rise", GROUPS[0], 20))
        sentence = (
            f"Among {counted(len(items), 'wrong answer')}, perturbing changes the SE of the visually most confident "
            f"20 % by {rise:+.2f}{'' if p is None else f', with p = {p:.2g} for a rise'}."
        )
    ends = found if len(found) <= 2 * MAPS_FOR_EACH_END else found[:MAPS_FOR_EACH_END] + found[-MAPS_FOR_EACH_END:]
    mapped = [end for end in ends if end[2]]
    figures: Any = {
        "": partial(_draw, items, estimates) if items else None,
        "maps": partial(_draw_maps, mapped) if mapped else None,
    }
    return Findings(sentence, table, items, figures)


def statistics(items: Sequence[Row], images: Sequence[str]) -> tuple[list[Row], dict[tuple[str, str, int], Estimate]]:
    """Of items in rising order of visual entropy: the table, and its estimates by measure, group and percent."""
    parts = {("all", 100): slice(None)}
    for percent in PERCENTS:
        size = len(items) * percent // 100
        parts |= {(GROUPS[0], percent): slice(size), (GROUPS[1], percent): slice(len(items) - size, None)}
    table, estimates = [], {}
    for (group, percent), part in parts.items():
        values = {name: column(items[part], name) for name in COLUMNS}
        values["rise"] = values["se_perturbed"] - values["se_clean"]
        for name, value in values.items():
            estimates[name, group, percent] = mean(value, images[part])
            table.append(estimates[name, group, percent].row(name, group=group, percent=percent))
        table[-1]["p"] = p_of_rise(values["rise"])
    return table, estimates


def _lens(workspace: Workspace, subject: Subject) -> dict[str, Any]:
    entropies, grid = workspace.hidden_states(workspace.settings).lens(subject.request())
    return {"mean": fmean(entropies), "grid": grid and np.round(grid, 3).tolist()}


def _draw(items: Sequence[Row], estimates: Mapping[tuple[str, str, int], Estimate], figure: Figure) -> None:
    *panels, scatter = figure.subplots(1, 3, sharey=True)
    for axes, name, title in zip(panels, COLUMNS, ("Clean image", "Perturbed views"), strict=True):
        series = {f"visually {group}": [estimates[name, group, percent] for percent in PERCENTS] for group in GROUPS}
        dots(axes, [f"{percent} %" for percent in PERCENTS], series)
        axes.set(title=title, xlabel="Size of the group")
    panels[0].set_ylabel("Semantic entropy (nats)")
    scatter.scatter(column(items, "visual_entropy"), column(items, "se_clean"), s=16, color="0.25", alpha=0.6)
    scatter.set(title="Each answer, clean image", xlabel="Visual entropy (nats)")
    grouped = [estimate for (_, group, _), estimate in estimates.items() if group in GROUPS]
    finish(figure, f"Visual confidence and semantic entropy: {counted(len(items), 'wrong answer')}", grouped)


def _draw_maps(mapped: Sequence[tuple[StudiedItem, Row, Any]], figure: Figure) -> None:
    rows = -(-len(mapped) // MAPS_FOR_EACH_END)
    figure.set_size_inches(WIDTH, 0.5 + 2.5 * rows)
    levels = np.concatenate([np.ravel(grid) for _, _, grid in mapped])
    for place, (seen, row, grid) in enumerate(mapped, 1):
        axes = figure.add_subplot(rows, min(len(mapped), MAPS_FOR_EACH_END), place, xticks=[], yticks=[])
        size = (1, 1)
        with suppress(InputError):  # The image has gone since it was measured; its map still stands.
            picture = open_pages(sources_of(seen.item))[0]
            size = shrink_to(picture.pixels.size, 384)
            axes.imshow(render(picture, size, None).convert("L"), cmap="gray", extent=(0, size[0], size[1], 0))
        heat = axes.imshow(grid, alpha=0.55, vmin=levels.min(), vmax=levels.max(), extent=(0, size[0], size[1], 0))
        axes.set(title=as_label(row["id"], 22), xlabel=f"mean {row['visual_entropy']:.2f}")
    figure.colorbar(heat, ax=figure.axes, label="Entropy of the token (nats)")
    figure.suptitle("Visual tokens of the most and least confident wrong answers")

"""Section 3.4: how much of the distance between samples is only wording."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from vse.meaning.clusters import Cluster
from vse.records.arrays import Floats
from vse.records.evidence import ANSWER
from vse.studies.drawing import counted, finish
from vse.studies.estimates import column, mean, ratio
from vse.studies.findings import Findings
from vse.studies.formats import Row
from vse.studies.workspace import Workspace
from vse.views.plotting import BLUE, VERMILION


def study(workspace: Workspace) -> Findings:
    seen = workspace.gather([ANSWER, "perturbed"])
    items: list[Row] = []
    images = []
    for each in workspace.each(seen):
        draws = each.record.evidence["perturbed"]
        texts = [sample.text for sample in draws.valid_samples]
        if len(texts) < 2 or not draws.is_usable:
            continue
        with workspace.comparer(each) as comparer:
            clusters = comparer.clusters(texts)
            within, between = split_distance(comparer.distances(texts), clusters)
        items.append({"id": each.item.id, "meanings": len(clusters), "within": within, "between": between})
        images.append(each.image)
    workspace.note_left_out(len(seen) - len(items), "have too few valid samples")
    within_all, between_all = column(items, "within"), column(items, "between")
    share = ratio(within_all, within_all + between_all, images)
    inflated = np.where(column(items, "meanings") == 1, within_all > 0, np.nan)
    table = [
        mean(within_all, images).row("distance within meanings"),
        mean(between_all, images).row("distance between meanings"),
        share.row("share within meanings"),
        mean(within_all > 0, images).row("share of items with distance within meanings"),
        mean(inflated, images).row("share of one-meaning items with distance above 0"),
    ]
    sentence = f"On {counted(len(items))}, wording within meanings makes up {share:.1%} of the pairwise distance."
    if share.value is None:
        sentence = f"{'No two samples differ' if items else 'No item has samples'}, so there is no distance to split."
    return Findings(sentence, table, items, {"": partial(_draw, items) if items else None})


def split_distance(distances: Floats, clusters: Sequence[Cluster]) -> tuple[float, float]:
    """The parts of the mean pairwise distance that pairs within a meaning, and between meanings, contribute."""
    together = np.zeros(distances.shape, dtype=bool)
    for cluster in clusters:
        together[np.ix_(cluster.members, cluster.members)] = True
    pairs = len(distances) * (len(distances) - 1)
    return float(distances[together].sum() / pairs), float(distances[~together].sum() / pairs)


def _draw(items: Sequence[Row], figure: Figure) -> None:
    ordered = sorted(items, key=lambda row: row["within"] + row["between"])
    within, between, edges = column(ordered, "within"), column(ordered, "between"), np.arange(len(items) + 1)
    axes = figure.add_subplot()
    axes.stairs(within + between, edges, baseline=within, fill=True, color=BLUE, alpha=0.35, label="between meanings")
    axes.stairs(within, edges, fill=True, color=VERMILION, label="within meanings (wording)")
    axes.set(xlabel="Items, by rising distance", ylabel="Mean distance between samples", xlim=(0, len(items)))
    axes.set_ylim(0, 1)
    axes.locator_params(axis="x", integer=True)
    finish(figure, f"The two parts of the pairwise distance: {counted(len(items))}")

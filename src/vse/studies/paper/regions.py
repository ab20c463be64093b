"""Section 8: whether the doubt comes from noise on the objects that the question and answer name."""

from contextlib import suppress
from typing import Any

from matplotlib.figure import Figure

from vse.media.views import NOISE_INSIDE, NOISE_OUTSIDE
from vse.records.evidence import ANSWER
from vse.sources.base.regions import NoRegion
from vse.sources.base.subject import Subject
from vse.sources.samples.varied import probe_for
from vse.studies.drawing import GREY, auroc_dots, counted, finish
from vse.studies.estimates import auroc, column, correlation, mean
from vse.studies.findings import Findings
from vse.studies.formats import Row
from vse.studies.workspace import Workspace, scores_of
from vse.views.plotting import BLUE, VERMILION

PLACES = {"inside": NOISE_INSIDE, "outside": NOISE_OUTSIDE, "whole": "noise"}


def study(workspace: Workspace) -> Findings:
    settings = workspace.settings
    probes = {name: probe_for(settings, kind, settings.sigma, settings.temperature) for name, kind in PLACES.items()}
    tried = workspace.gather([ANSWER, probes["inside"]], workspace.graded())
    located = [each for each in tried if each.record.evidence[probes["inside"]].views]
    workspace.note_left_out(len(tried) - len(located), "have no region, or one that is the whole image,")
    seen = workspace.gather([ANSWER, *probes.values()], located)
    items: list[Row] = []
    for each in workspace.each(seen):
        about = workspace.measured(each, ("region", settings.regions), _about) or {"area": None, "objects": None}
        row = {"id": each.item.id, "wrong": each.wrong, **about}
        with workspace.comparer(each) as comparer:
            for name, probe in probes.items():
                row[name] = scores_of(each, comparer, ["vse"], each.record.evidence[probe])["vse"]
        items.append(row)
    wrong, images = column(items, "wrong"), [each.image for each in seen]
    scores = {name: column(items, name) for name in PLACES}
    aurocs = {name: auroc(score, wrong, images) for name, score in scores.items()}
    gap = auroc(scores["inside"], wrong, images, minus=scores["outside"])
    links = {name: correlation(scores[name], scores["whole"], images) for name in ("inside", "outside")}
    table = [
        *(each.row("auroc", noise=name) for name, each in aurocs.items()),
        gap.row("auroc, inside minus outside"),
        *(link.row("correlation with whole", noise=name) for name, link in links.items()),
        mean(column(items, "area"), images).row("share of the image inside"),
    ]

    def draw(figure: Figure) -> None:
        ranking, scatter = figure.subplots(1, 2)
        auroc_dots(ranking, ["inside", "outside", "whole image"], {"_": list(aurocs.values())})
        ranking.set_xlabel("Where the noise is")
        for is_wrong, colour, marker in ((False, BLUE, "o"), (True, VERMILION, "x")):
            x, y = (scores[name][wrong == is_wrong] for name in ("inside", "whole"))
            scatter.scatter(
                x, y, color=colour, marker=marker, alpha=0.7, label=f"{'wrong' if is_wrong else 'right'} answer"
            )
        scatter.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        scatter.set(
            xlabel="VSE, noise inside", ylabel="VSE, noise on the whole image", xlim=(-0.03, 1), ylim=(-0.03, 1)
        )
        finish(figure, f"Noise on and off the named objects: {counted(len(items))}", list(aurocs.values()))

    sentence = (
        f"On {counted(len(items))} with regions from {settings.regions}, the AUROC with noise inside minus that with "
        f"noise outside is {gap:+.3f}, and the correlation of inside with the whole image is {links['inside']:.2f}."
    )
    if not items:
        sentence = f"No graded item has a region from {settings.regions}."
    return Findings(sentence, table, items, {"": draw if items else None})


def _about(subject: Subject) -> dict[str, Any]:
    with suppress(NoRegion):  # The mask has gone since its views were drawn.
        if region := subject.view(0, NOISE_INSIDE).region:
            return {"area": region.share, "objects": list(region.names)}
    return {}

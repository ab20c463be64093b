"""Section 11: AUROC against temperature and the number of views, sigma, the perturbation and the distance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from vse.media.views import FEATURE_NOISE
from vse.records.evidence import ANSWER, Draws
from vse.studies.drawing import auroc_dots, counted, finish
from vse.studies.estimates import Estimate, auroc, column
from vse.studies.findings import Findings
from vse.studies.formats import Row
from vse.studies.paper.sweep_points import PARTS, Point, planned, usual_point
from vse.studies.workspace import Workspace, scores_of

METHODS = {"vse": "vse", "snne": "snne:views=perturbed"}
Values = str | Sequence[Any]
Aurocs = Mapping[tuple[Point, str], Estimate]


def study(
    workspace: Workspace,
    *,
    vary: Values = PARTS,
    temperatures: Values = "0.2,0.4,0.6,0.8,1",
    view_counts: Values = "5,10,15,20",
    sigmas: Values = "20,50,100,200,500",
    perturbations: Values = "noise,blur,affine,colour,mask,feature-noise",
    distances: Values = "nli,cosine,bertscore,exact",
) -> Findings:
    settings, usual = workspace.settings, usual_point(workspace.settings)
    parts = planned(settings, vary, temperatures, view_counts, sigmas, perturbations, distances)
    if not workspace.has_hidden_states and any(
        each.perturbation == FEATURE_NOISE for each in parts.get("perturbation", ())
    ):
        parts["perturbation"] = [part for part in parts["perturbation"] if part.perturbation != FEATURE_NOISE]
        if not parts["perturbation"]:
            workspace.require_hidden_states(FEATURE_NOISE)
        workspace.warnings.append("feature-noise is left out: it needs the inside of a local model.")
    points = list(dict.fromkeys([usual, *(member for group in parts.values() for member in group)]))
    seen = workspace.gather(
        [ANSWER, *(name for point in points for name in point.probes(settings))], workspace.graded()
    )

    items: list[Row] = [{"id": each.item.id, "wrong": each.wrong} for each in seen]
    for distance in dict.fromkeys(point.distance for point in points):  # Outermost, so that each model loads once.
        for each, row in zip(workspace.each(seen), items, strict=True):
            with workspace.comparer(each, distance) as comparer:
                for point in (point for point in points if point.distance == distance):
                    samples = [one for name in point.probes(settings) for one in each.record.evidence[name].samples]
                    scores = scores_of(each, comparer, list(METHODS.values()), Draws(samples=samples[: point.views]))
                    row |= {f"{name} {point}": scores[method] for name, method in METHODS.items()}
    wrong, images = column(items, "wrong"), [each.image for each in seen]

    def of(point: Point, name: str, minus: str | None = None) -> Estimate:
        return auroc(column(items, f"{name} {point}"), wrong, images, column(items, minus) if minus else None)

    aurocs = {(point, name): of(point, name) for point in points for name in METHODS}
    changes = {point: of(point, "vse", f"vse {usual}") for point in points[1:]}
    table = []
    for point in points:
        table += [aurocs[point, name].row("auroc", method=name, **asdict(point)) for name in METHODS]
        table.append(of(point, "vse", f"snne {point}").row("auroc, vse minus snne", **asdict(point)))
        if point != usual:
            table.append(changes[point].row("auroc minus that of the usual settings", method="vse", **asdict(point)))
    figures: dict[str, Callable[[Figure], None] | None] = {
        part: partial(_draw, part, parts[part], aurocs, len(items)) if part in parts else None for part in PARTS
    }
    return Findings(_sentence(aurocs[usual, "vse"], list(changes.values()), len(items)), table, items, figures)


def _sentence(usual: Estimate, changes: Sequence[Estimate], items: int) -> str:
    if usual.value is None:
        return f"There is no AUROC on {counted(items)}: it takes both right and wrong answers with scores."
    start = f"On {counted(items)} VSE has an AUROC of {usual:.3f} with the usual settings"
    if not any(change.ci for change in changes):
        return f"{start}, which cannot be told from that of any other."
    signs = [change.sign for change in changes]
    return (
        f"{start}, and of {counted(len(changes), 'other')}, {signs.count(1)} did better and {signs.count(-1)} worse "
        "by more than a paired 95 % interval."
    )


def _draw(part: str, points: Sequence[Point], aurocs: Aurocs, items: int, figure: Figure) -> None:
    if part == "views":
        _draw_views(points, aurocs, figure)
    else:
        axes = figure.add_subplot()
        labels = {
            "sigma": [f"{point.strength:g}" for point in points],
            "perturbation": [point.perturbation_label for point in points],
            "distance": [point.distance for point in points],
        }
        series = {name.upper(): [aurocs[point, name] for point in points] for name in METHODS}
        auroc_dots(axes, labels[part], series, joined=part == "sigma")
        axes.set_xlabel("Sigma of the noise, on pixel values of 0 to 255" if part == "sigma" else part.title())
    subject = "temperature and number of views" if part == "views" else part
    finish(figure, f"AUROC by {subject}: {counted(items)}", [aurocs[point, "vse"] for point in points])


def _draw_views(points: Sequence[Point], aurocs: Aurocs, figure: Figure) -> None:
    temperatures, counts = sorted({point.temperature for point in points}), sorted({point.views for point in points})
    at = {(point.temperature, point.views): point for point in points}
    if len(temperatures) == 1:
        axes = figure.add_subplot(xlabel=f"Number of views, at temperature {temperatures[0]:g}")
        series = {name.upper(): [aurocs[at[temperatures[0], count], name] for count in counts] for name in METHODS}
        auroc_dots(axes, list(map(str, counts)), series, joined=True)
        return
    for axes, name in zip(figure.subplots(1, 2, sharey=True), METHODS, strict=True):
        series = {
            f"{count} views": [aurocs[at[temperature, count], name] for temperature in temperatures] for count in counts
        }
        auroc_dots(axes, [f"{temperature:g}" for temperature in temperatures], series, joined=True)
        axes.set_xlabel(f"Temperature ({name.upper()})")
        axes.label_outer()

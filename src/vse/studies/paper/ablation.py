"""Section 5.3: what the perturbation adds, and what the prototypes add."""

from matplotlib.figure import Figure

from vse.records.evidence import ANSWER
from vse.studies.drawing import auroc_dots, counted, finish
from vse.studies.estimates import Estimate, auroc, column
from vse.studies.findings import Findings
from vse.studies.formats import Row
from vse.studies.workspace import Workspace, scores_of

AGGREGATIONS = {"se": "SE", "snne": "SNNE", "vse": "Prototypes"}
VIEWS = {"clean": "clean image", "perturbed": "perturbed views"}


def study(workspace: Workspace) -> Findings:
    seen = workspace.gather([ANSWER, *VIEWS], workspace.graded())
    methods = [f"{name}:views={views}" for name in AGGREGATIONS for views in VIEWS]
    items: list[Row] = []
    for each in workspace.each(seen):
        with workspace.comparer(each) as comparer:
            items.append({"id": each.item.id, "wrong": each.wrong, **scores_of(each, comparer, methods)})
    wrong, images = column(items, "wrong"), [each.image for each in seen]

    def of(name: str, views: str, minus: str | None = None) -> Estimate:
        return auroc(column(items, f"{name}:views={views}"), wrong, images, column(items, minus) if minus else None)

    aurocs = {views: [of(name, views) for name in AGGREGATIONS] for views in VIEWS}
    gains = {name: of(name, "perturbed", f"{name}:views=clean") for name in AGGREGATIONS}
    leads = {name: of("vse", "perturbed", f"{name}:views=perturbed") for name in ("se", "snne")}
    table = [
        *(
            estimate.row("auroc", method=name, views=views)
            for views in VIEWS
            for name, estimate in zip(AGGREGATIONS, aurocs[views], strict=True)
        ),
        *(gain.row("auroc, perturbed minus clean", method=name) for name, gain in gains.items()),
        *(lead.row("auroc, prototypes minus this", method=name, views="perturbed") for name, lead in leads.items()),
    ]

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        auroc_dots(axes, list(AGGREGATIONS.values()), {VIEWS[views]: each for views, each in aurocs.items()})
        axes.set_xlabel("How the samples are aggregated")
        finish(figure, f"With and without perturbation: {counted(len(items))}", aurocs["perturbed"])

    sentence = (
        f"On {counted(len(items))}, perturbing the image changes the AUROC of prototypes by {gains['vse']:+.3f}, and "
        f"on perturbed views prototypes differ from SE by {leads['se']:+.3f}."
    )
    if gains["vse"].value is None:
        sentence = f"There is no AUROC on {counted(len(items))}: it takes both right and wrong answers with scores."
    return Findings(sentence, table, items, {"": draw})

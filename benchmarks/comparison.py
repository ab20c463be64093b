"""Compare the methods on the stored evidence: tables in Markdown, and a plot. No vision model is loaded."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from benchmarks.common import RESULTS, save
from benchmarks.evidence import SUBSETS, read_stored
from vse.estimators.base import probes_of
from vse.evaluation.comparison import Comparison, Outcome, compare
from vse.evaluation.grading import grade_by_rule
from vse.evaluation.metrics import bootstrap, interval
from vse.evaluation.tables import Table, as_markdown
from vse.plotting import BLUE, VERMILION, house_style
from vse.records import Item

HELD_OUT = ("aokvqa", "okvqa", "vqav2")
OURS, PAPERS = "vse-plus", "vse"
RESAMPLES = 2000
# The lowest and highest AUROC over the paper's models, from its tables 2 and 4.
PUBLISHED = {
    "aokvqa": {
        "vse": "0.72 to 0.80",
        "verbalized": "0.58 to 0.70",
        "avg-entropy": "0.53 to 0.64",
        "max-entropy": "0.53 to 0.64",
        "avg-prob": "0.51 to 0.63",
        "max-prob": "0.51 to 0.60",
        "selfcheck-nli": "0.58 to 0.62",
        "selfcheck-prompt": "0.61 to 0.73",
        "consistency": "0.60 to 0.73",
        "se": "0.62 to 0.78",
        "snne": "0.65 to 0.75",
        "kle": "0.54 to 0.77",
        "vl-uncertainty": "0.62 to 0.78",
    },
    "okvqa": {
        "vse": "0.72 to 0.80",
        "verbalized": "0.53 to 0.66",
        "avg-entropy": "0.58 to 0.73",
        "max-entropy": "0.57 to 0.72",
        "avg-prob": "0.57 to 0.71",
        "max-prob": "0.52 to 0.57",
        "selfcheck-nli": "0.58 to 0.71",
        "selfcheck-prompt": "0.66 to 0.77",
        "consistency": "0.68 to 0.74",
        "se": "0.69 to 0.79",
        "snne": "0.67 to 0.75",
        "kle": "0.67 to 0.74",
        "vl-uncertainty": "0.70 to 0.73",
    },
}


class Scored(NamedTuple):
    outcomes: list[Outcome]
    encodings: dict[str, float]
    """The mean passes of the image encoder behind each method's score."""


def photograph(item: Item) -> str:
    """The subsets name one COCO photograph differently, but all end its name with its number."""
    return Path(item.images[0]).stem.removeprefix("COCO_val2014_")


def scored(name: str) -> Scored:
    subset, stored = SUBSETS[name], read_stored(name)
    engine, outcomes, encodings = subset.engine(), [], {}
    for item in subset.items():
        if item.id not in stored or not stored[item.id].evidence["answer"].samples[0].valid:
            continue
        case = stored[item.id].as_case(item)
        methods = [method for method in engine.methods if stored[item.id].covers(probes_of(method))]
        engine.score(case, methods)
        grades = grade_by_rule(subset.grading, [(item, case.result.answer)], None)
        calls = {}
        for method in methods:
            draws = [case.evidence[probe] for probe in probes_of(method) if probe in case.evidence]
            calls[method.name] = sum(len(each.samples) for each in draws)
            encodings.setdefault(method.name, []).append(1 + sum(each.views for each in draws))
        is_right, grade = bool(grades.is_correct(item.id)), grades.scores[item.id]
        outcomes.append(Outcome(photograph(item), is_right, grade, case.result.scores, calls))
    return Scored(outcomes, {method: fmean(each) for method, each in encodings.items()})


def mean_aurocs(subsets: Sequence[Sequence[Outcome]]) -> dict[str, Any]:
    """For each method that scored every item: the mean over the subsets at index 0, then on paired resamples."""
    everything = [outcome for outcomes in subsets for outcome in outcomes]
    methods = [name for name in everything[0].scores if all(each.scores.get(name) is not None for each in everything)]

    def resampled(method: str, outcomes: Sequence[Outcome], seed: int) -> Any:
        scores, wrong = np.array([each.scores[method] for each in outcomes]), ~np.array([o.correct for o in outcomes])
        images = np.unique([each.image for each in outcomes], return_inverse=True)[1]
        return bootstrap(scores, wrong, images, RESAMPLES, seed)["auroc"]

    return {name: np.mean([resampled(name, each, seed) for seed, each in enumerate(subsets)], 0) for name in methods}


def figure_with(value: float | None, ci: tuple[float, float] | None, sign: str = "") -> str:
    return "" if value is None else f"{value:{sign}.3f}" + (f" [{ci[0]:{sign}.3f}, {ci[1]:{sign}.3f}]" if ci else "")


def headline_table(aurocs: Mapping[str, Any], sizes: Mapping[str, int]) -> Table:
    rows = []
    for name, values in aurocs.items():
        gap = aurocs[OURS] - values
        lead = "" if name == OURS else figure_with(gap[0], interval(gap), "+")
        rows.append([name, figure_with(values[0], interval(values)), lead])
    counts = ", ".join(f"{SUBSETS[name].title} ({size} questions)" for name, size in sizes.items())
    return Table(f"Held out: the mean over {counts}", ["Method", "AUROC", f"Lead of {OURS}"], rows, [])


def subset_table(name: str, comparison: Comparison) -> Table:
    published = PUBLISHED.get(name, {})
    rows = [
        [
            method,
            figure_with(report.auroc, report.ci),
            figure_with(report.difference.auroc, report.difference.ci, "+") if report.difference else "",
            str(comparison.n - report.missing),
            *[published.get(method, "")] * bool(published),
        ]
        for method, report in comparison.methods.items()
    ]
    header = ["Method", "AUROC", f"Against {PAPERS}", "Questions", *["The paper's models"] * bool(published)]
    counts = f"{comparison.n} of {len(SUBSETS[name].items())} questions, {comparison.accuracy:.0%} answered rightly"
    return Table(f"{SUBSETS[name].title}: {counts}", header, rows, [])


def plot(name: str, comparison: Comparison, encodings: Mapping[str, float]) -> None:
    reports = {method: report for method, report in comparison.methods.items() if report.ci}
    order = sorted(reports, key=lambda method: (encodings[method], reports[method].auroc))
    with house_style():
        figure = Figure(figsize=(8, 1.6 + 0.28 * len(order)), layout="constrained")
        quality, cost = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
        for method in order:
            colour, marker = (VERMILION, "D") if method == OURS else (BLUE, "o")
            quality.plot(reports[method].ci, [method] * 2, color=colour)
            quality.plot(reports[method].auroc, method, marker, color=colour)
            cost.bar_label(cost.barh(method, encodings[method], color=colour), fmt="%.0f", padding=3)
        quality.set_xlabel("AUROC, with its 95 % interval")
        cost.set_xlabel("Passes of the image encoder")
        figure.suptitle(f"AUROC against cost: {SUBSETS[name].title}, {comparison.n} questions")
        figure.savefig(RESULTS / f"comparison-{name}.png", dpi=110)


def main() -> None:
    found = {name: each for name in SUBSETS if (each := scored(name)).outcomes}
    comparisons = {name: compare(each.outcomes, PAPERS) for name, each in found.items()}
    tuning_images = set(map(photograph, SUBSETS["tuning"].items()))
    held_out = {
        name: [each for each in found[name].outcomes if each.image not in tuning_images]
        for name in HELD_OUT
        if name in found
    }
    aurocs = mean_aurocs(list(held_out.values())) if held_out else {}
    tables = [headline_table(aurocs, {name: len(each) for name, each in held_out.items()})] if aurocs else []
    for name, comparison in comparisons.items():
        tables.append(subset_table(name, comparison))
        plot(name, comparison, found[name].encodings)
    (RESULTS / "comparison.md").write_text("\n\n".join(map(as_markdown, tables)) + "\n", encoding="utf-8")
    save(
        "comparison",
        {
            "held out": {name: {"auroc": each[0], "ci": interval(each)} for name, each in aurocs.items()},
            "subsets": {name: each.model_dump() for name, each in comparisons.items()},
        },
    )


if __name__ == "__main__":
    main()

"""Rebuild the tables of docs/results/detection.md from the stored evidence. No vision model is loaded."""

import re
from collections.abc import Mapping, Sequence

from benchmarks.common import ROOT
from benchmarks.detection import RESULTS
from benchmarks.detection.evidence import SUBSETS, photograph, read_stored, tuning_photographs
from benchmarks.detection.held_out import OURS, match
from benchmarks.detection.hosted_form import HOSTED, hosted_score
from benchmarks.detection.published import PUBLISHED
from vse.evaluation.comparison import Comparison, Interval, Outcome, compare
from vse.evaluation.grades import grade_by_rule
from vse.sources.base.estimators import probes_of
from vse.stats.metrics import interval
from vse.views.tables import Table, as_markdown

DOCS = ROOT / "docs"
HELD_OUT, WITH_EVERY_METHOD = ("aokvqa", "okvqa", "vqav2"), ("aokvqa", "okvqa")
PAPERS = "vse"


def scored(name: str) -> list[Outcome]:
    subset, stored = SUBSETS[name], read_stored(name)
    driver, outcomes = subset.driver(), []
    for item in subset.items():
        if item.id not in stored or not stored[item.id].evidence["answer"].samples[0].valid:
            continue
        case = stored[item.id].as_case(item)
        methods = [method for method in driver.plan.methods if stored[item.id].covers(probes_of(method))]
        driver.score(case, methods)
        grades = grade_by_rule(subset.grading, [(item, case.result.answer)], None)
        is_right, grade = bool(grades.is_correct(item.id)), grades.scores[item.id]
        scores = {**case.result.scores, HOSTED: hosted_score(driver, case)}
        outcomes.append(Outcome(photograph(item), is_right, grade, scores, {}))
    return outcomes


def figure_with(value: float | None, ci: Interval | None, sign: str = "") -> str:
    """With three places in the interval too, since some end close to zero."""
    return "" if value is None else f"{value:{sign}.3f}" + (f" [{ci[0]:{sign}.3f}, {ci[1]:{sign}.3f}]" if ci else "")


def held_out_tables(subsets: Mapping[str, Sequence[Outcome]]) -> list[Table]:
    """Means over different subsets cannot be compared, so the methods that VQAv2 lacks get a table of their own."""
    names = {subset: {name for each in outcomes for name in each.scores} for subset, outcomes in subsets.items()}
    everywhere = set.intersection(*names.values())
    others = set.union(*names.values()) - everywhere | {OURS, PAPERS}
    return [
        held_out_table(subsets, everywhere),
        held_out_table({name: subsets[name] for name in WITH_EVERY_METHOD}, others),
    ]


def held_out_table(subsets: Mapping[str, Sequence[Outcome]], methods: set[str]) -> Table:
    matches = {name: found for name in sorted(methods) if (found := match(name, subsets))}
    rows = [
        [
            name,
            " + ".join(str(found.questions.get(subset, 0)) for subset in subsets),
            figure_with(found.auroc[0], interval(found.auroc)),
            "" if name == OURS else figure_with(found.lead[0], interval(found.lead), "+"),
        ]
        for name, found in sorted(matches.items(), key=lambda each: (-len(each[1].questions), -each[1].auroc[0]))
    ]
    title = "The mean over " + ", ".join(SUBSETS[name].title for name in subsets)
    return Table(title, ["Method", "Questions", "AUROC", f"Lead of {OURS}"], rows, [])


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
        for method, report in sorted(comparison.methods.items(), key=lambda each: -(each[1].auroc or 0))
    ]
    header = ["Method", "AUROC", f"Against {PAPERS}", "Questions", *["The paper's models"] * bool(published)]
    counts = f"{comparison.n} of {len(SUBSETS[name].items())} questions, {comparison.right} answered rightly"
    return Table(f"{SUBSETS[name].title}: {counts}", header, rows, [])


def write_tables(name: str, sections: Mapping[str, Sequence[Table]]) -> None:
    """Each section goes between the page's `<!-- name -->` and the next `<!-- end -->`."""
    page = DOCS / "results" / name

    def filled(place: re.Match[str]) -> str:
        return "\n\n".join([f"<!-- {place[1]} -->", *map(as_markdown, sections[place[1]]), "<!-- end -->"])

    text = re.sub(r"<!-- ([\w ]+) -->.*?<!-- end -->", filled, page.read_text(encoding="utf-8"), flags=re.DOTALL)
    page.write_text(text, encoding="utf-8")


def main() -> None:
    found = {name: each for name in SUBSETS if (each := scored(name))}
    comparisons = {name: compare(each, PAPERS) for name, each in found.items()}
    seen = tuning_photographs()
    held_out = {name: [each for each in found[name] if each.image not in seen] for name in HELD_OUT}
    by_subset = [subset_table(name, comparison) for name, comparison in comparisons.items()]
    write_tables("detection.md", {"held out": held_out_tables(held_out)})
    write_tables(str(RESULTS / "by_subset.md"), {"by subset": by_subset})


if __name__ == "__main__":
    main()

"""How well `auto` with a witness finds wrong answers, replayed from the stored evidence. No vision model is loaded."""

from collections.abc import Mapping, Sequence
from typing import Any

from benchmarks.common import save
from benchmarks.detection import RESULTS
from benchmarks.detection.evidence import Subset, photograph, read_stored
from benchmarks.detection.gather_witness import TEST_SETS, WITH_256M, cross_checking, held_out
from benchmarks.detection.held_out import match
from vse.evaluation.comparison import Outcome
from vse.evaluation.grades import grade_by_rule
from vse.models.pool import ModelPool
from vse.records.evidence import ANSWER, Draws, Sample
from vse.sources.base.estimators import probes_of
from vse.stats.metrics import interval

AUTO, WITHHELD = "cross-check", "cross-check, answer's probabilities withheld"


def outcomes_of(name: str, subset: Subset, pool: ModelPool) -> dict[str, Outcome]:
    """By id, for every question that the model answered."""
    driver, stored, outcomes = cross_checking(subset, pool, "avg-entropy,vse,vse-plus"), read_stored(name), {}
    for item in held_out(subset):
        case = stored[item.id].as_case(item)
        if not case.answer.valid:
            continue
        methods = [method for method in driver.plan.methods if stored[item.id].covers(probes_of(method))]
        scores = dict(driver.score(case, methods).scores)
        case.evidence[ANSWER] = Draws(samples=[Sample(text=case.answer.text)])
        scores[WITHHELD] = driver.score(case, methods[:1]).uncertainty
        grades = grade_by_rule(subset.grading, [(item, case.answer.text)], None)
        outcomes[item.id] = Outcome(
            photograph(item), bool(grades.is_correct(item.id)), grades.scores[item.id], scores, {}
        )
    return outcomes


def lead(ours: str, theirs: str, subsets: Mapping[str, Sequence[Outcome]]) -> dict[str, Any] | None:
    """Subsets count equally, and those that lack either score are left out."""
    if (found := match(theirs, subsets, ours)) is None:
        return None
    figures = {ours: found.auroc + found.lead, theirs: found.auroc, "lead": found.lead}
    return {"questions": found.questions} | {
        name: [round(float(each), 3) for each in (values[0], *interval(values))] for name, values in figures.items()
    }


def main() -> None:
    pool = ModelPool()
    by_id = {name: outcomes_of(name, subset, pool) for name, subset in (TEST_SETS | WITH_256M).items()}
    every = {name: list(outcomes.values()) for name, outcomes in by_id.items()}
    tests = {name: every[name] for name in TEST_SETS}
    pairs = [(AUTO, "avg-entropy"), (AUTO, "vse"), (AUTO, "vse-plus"), (WITHHELD, "vse"), (WITHHELD, "avg-entropy")]
    results: dict[str, Any] = {
        "scored": {
            name: [sum(each.scores[AUTO] is not None for each in every[name]), len(held_out(subset))]
            for name, subset in (TEST_SETS | WITH_256M).items()
        },
        "mean": [lead(*pair, tests) for pair in pairs],
        "by subset": {name: list(filter(None, (lead(*pair, {name: every[name]}) for pair in pairs))) for name in every},
    }
    save(RESULTS, "witness", results)


if __name__ == "__main__":
    main()

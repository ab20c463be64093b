"""How well `auto` with a witness finds wrong answers, replayed from the stored evidence. No vision model is loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import scale

from benchmarks.common import save
from benchmarks.detection import RESULTS
from benchmarks.detection.evidence import Subset, photograph, read_stored
from benchmarks.detection.gather_witness import STATES_FOLDER, TEST_SETS, WITH_256M, cross_checking, held_out
from benchmarks.detection.held_out import match
from vse.evaluation.comparison import Outcome
from vse.evaluation.grades import grade_by_rule
from vse.models.pool import ModelPool
from vse.records.arrays import unpack_vector
from vse.records.evidence import ANSWER, Draws, Sample
from vse.sources.base.estimators import probes_of
from vse.stats.metrics import interval

AUTO, WITHHELD = "cross-check", "cross-check, answer's probabilities withheld"
RIDGE_PENALTY, FOLDS = 10_000, 5  # The penalty was chosen on the tuning splits.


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


def with_hidden_state_probe(outcomes: Mapping[str, Outcome], layer: str) -> list[Outcome]:
    """As calibrate would fit it: ridge regression from the answer's state to what the score leaves unexplained."""
    known = {key: each for key, each in outcomes.items() if each.scores[AUTO] is not None}
    samples = [Draws.model_validate_json((STATES_FOLDER / f"{key}.json").read_text()).samples[0] for key in known]
    states = scale(np.array([unpack_vector(sample.hidden_states[layer]) for sample in samples]))
    scores = np.array([each.scores[AUTO] for each in known.values()])
    wrong = np.array([not each.correct for each in known.values()], dtype=float)
    joined = np.zeros(len(known))
    for fit, test in GroupKFold(FOLDS).split(states, groups=[each.image for each in known.values()]):
        explained = np.polyval(np.polyfit(scores[fit], wrong[fit], 1), scores)
        residual = Ridge(RIDGE_PENALTY).fit(states[fit], (wrong - explained)[fit])
        joined[test] = explained[test] + residual.predict(states[test])
    return [
        replace(each, scores={**each.scores, "probe": score})
        for each, score in zip(known.values(), joined, strict=True)
    ]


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
    if all((STATES_FOLDER / f"{key}.json").exists() for key in by_id["advqa"]):
        probed = {layer: {"advqa": with_hidden_state_probe(by_id["advqa"], layer)} for layer in ("last", "middle")}
        results["probe on hidden states"] = {layer: lead("probe", AUTO, each) for layer, each in probed.items()}
    save(RESULTS, "witness", results)


if __name__ == "__main__":
    main()

"""Whether `check` tells a right answer from another question's, and gives terse and wordy forms like scores.

The right answer is the commonest reference. The wrong one is that of the next question in alphabetical order, which
starts with like words, passing over any that a person also gave here.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.common import auroc_with_interval, mean_with_interval, save
from benchmarks.detection import RESULTS
from benchmarks.detection.evidence import SUBSETS, photograph
from vse.evaluation.matching import aokvqa
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.records.arrays import Floats
from vse.records.evidence import Item

WORDY_FORMS = {"lead-in": "The answer is {}.", "sentence": "I think that what we see here is {}, going by the picture."}
WORDY_QUESTIONS = 100


def right_and_wrong(items: list[Item]) -> dict[str, tuple[str, str]]:
    ordered = sorted(items, key=lambda item: item.question.lower())
    commonest = [Counter(item.references).most_common(1)[0][0] for item in ordered]
    pairs = {}
    for place, item in enumerate(ordered):
        later = commonest[place + 1 :] + commonest[:place]
        pairs[item.id] = commonest[place], next(each for each in later if aokvqa(each, item.references) == 0)
    return pairs


def scores_of(driver: Driver, item: Item, answers: Sequence[str]) -> list[float | None]:
    """The checker's own replies do not depend on the answer under test, so they are drawn once."""
    scores, shared, comparisons = [], {}, {}
    for answer in answers:
        case = Case(item.question, item.images, given_answer=answer, evidence=dict(shared), comparisons=comparisons)
        (case,) = driver.process([case])
        scores.append(case.result and case.result.uncertainty)
        shared = {name: draws for name, draws in case.evidence.items() if name.startswith("witness")}
    return scores


def auroc(right: Floats, wrong: Floats, items: Sequence[Item]) -> dict[str, Any]:
    images, is_wrong = [photograph(item) for item in items], np.repeat([False, True], len(items))
    found = auroc_with_interval(np.concatenate([right, wrong]), is_wrong, images * 2)
    return {"auroc": found["auroc"], "ci": found["ci"], "questions": len(items)}


def main() -> None:
    items, driver = SUBSETS["aokvqa"].items(), Driver(plan_from_options({}, answers_given=True))
    pairs, forms = right_and_wrong(items), {"terse": "{}", **WORDY_FORMS}
    scores: dict[str, list[list[float | None]]] = {name: [] for name in forms}
    for number, item in enumerate(items):
        names = list(forms) if number < WORDY_QUESTIONS else ["terse"]
        found = scores_of(driver, item, [forms[name].format(answer) for name in names for answer in pairs[item.id]])
        for place, name in enumerate(names):
            scores[name].append(found[2 * place : 2 * place + 2])
        print(number + 1, item.id, found, flush=True)
    terse, results = np.array(scores["terse"], dtype=float), {}
    for name, rows in scores.items():
        right, wrong = np.array(rows, dtype=float).T
        results[name] = auroc(right, wrong, items[: len(rows)]) | {"missing": int(np.isnan([right, wrong]).sum())}
        if name != "terse":
            gaps = np.abs(right - terse[: len(rows), 0])
            results[name]["gap from the terse right answer"] = mean_with_interval(gaps[~np.isnan(gaps)])
            results[name]["wordy right against terse wrong"] = auroc(right, terse[: len(rows), 1], items[: len(rows)])
    save(RESULTS, "given_answers", results)


if __name__ == "__main__":
    main()

"""Whether `check` tells a right answer from another question's, and gives terse and wordy forms like scores.

The right answer is the commonest reference. The wrong one is that of the next question in alphabetical order, which
starts with like words, passing over any that a person also gave here.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.common import auroc_with_interval, mean_with_interval, save, verdict_figures
from benchmarks.detection import RESULTS
from benchmarks.detection.checker_evidence import StoredReplies
from benchmarks.detection.evidence import SUBSETS, photograph
from vse.evaluation.matching import aokvqa
from vse.models.pool import ModelPool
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


def auroc(right: Floats, wrong: Floats, items: Sequence[Item]) -> dict[str, Any]:
    images, is_wrong = [photograph(item) for item in items], np.repeat([False, True], len(items))
    found = auroc_with_interval(np.concatenate([right, wrong]), is_wrong, images * 2)
    return {"auroc": found["auroc"], "ci": found["ci"], "questions": len(items)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    split = parser.parse_args().split
    items, checker = SUBSETS["aokvqa" if split == "test" else "tuning"].items(), StoredReplies(split, ModelPool())
    pairs, forms = right_and_wrong(items), {"terse": "{}", **WORDY_FORMS}
    scores: dict[str, list[list[float | None]]] = {name: [] for name in forms}
    for number, item in enumerate(items):
        names = list(forms) if number < WORDY_QUESTIONS and split == "test" else ["terse"]
        answers = [forms[name].format(answer) for name in names for answer in pairs[item.id]]
        found = [checker.checked(item.images[0], item.question, answer).uncertainty for answer in answers]
        for place, name in enumerate(names):
            scores[name].append(found[2 * place : 2 * place + 2])
        print(number + 1, item.id, found, flush=True)
    terse, results = np.array(scores["terse"], dtype=float), {}
    for name, rows in scores.items():
        if not rows:
            continue
        right, wrong = np.array(rows, dtype=float).T
        results[name] = auroc(right, wrong, items[: len(rows)]) | {"missing": int(np.isnan([right, wrong]).sum())}
        if name != "terse":
            gaps = np.abs(right - terse[: len(rows), 0])
            results[name]["gap from the terse right answer"] = mean_with_interval(gaps[~np.isnan(gaps)])
            results[name]["wordy right against terse wrong"] = auroc(right, terse[: len(rows), 1], items[: len(rows)])
    is_wrong, images = np.repeat([False, True], len(items)), [photograph(item) for item in items] * 2
    results["verdicts of the terse"] = verdict_figures(terse.T.ravel(), is_wrong, images)
    save(RESULTS, f"given_answers_{split}", results)


if __name__ == "__main__":
    main()

"""Choose when the cascade asks its witness, on the tuning questions. It gathers any replies that are missing.

Few labels tell one rule from the next, so each is judged by the AUROC to be expected if the full score is calibrated.
"""

from dataclasses import replace
from itertools import product

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import vse
from benchmarks.common import save
from benchmarks.detection import RESULTS
from benchmarks.detection.evidence import ADVQA, SUBSETS, Stored, Subset, read_stored, write_stored
from benchmarks.detection.gather_witness import WITNESS
from vse.evaluation.grades import grade_by_rule
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.sources import witness
from vse.sources.joining import OWN_DOUBT_WEIGHT

TUNING_SETS = {"tuning": SUBSETS["tuning"], "advqa-tuning": replace(ADVQA, split="tune")}
MOST_QUESTIONS = 225
LOWER_BOUNDS, UPPER_BOUNDS = (0, 0.2, 0.4, 0.7), (0.8, 0.9, 0.93, 0.97, 1)


@vse.probe("tried-spellings", calls=1, needs=["answer"], asks="witness", requires=["continuations"])
def tried_spellings(subject: vse.Subject) -> list[object]:
    return [replace(each, approximate=True) for each in witness.spellings(subject)]


@vse.probe("tried-reply", calls=1, needs=["answer"], asks="witness")
def tried_reply(subject: vse.Subject) -> list[object]:
    return [replace(subject.request(temperature=0), approximate=True)]


@vse.estimator("tried-witness", needs=["tried-spellings", "tried-reply", "distance"])
def tried_witness(evidence: vse.Evidence) -> float:
    return witness.doubt_shown_by(evidence, "tried-reply", "tried-spellings")


def doubts(name: str, subset: Subset, driver: Driver) -> np.ndarray:
    """Three rows: the answering model's doubt, the witness's, and whether the answer is wrong."""
    stored, rows = read_stored(name), []
    for item in sorted(subset.items(), key=lambda item: item.images)[:MOST_QUESTIONS]:
        before = stored.get(item.id) or Stored(id=item.id, evidence={}, comparisons={})
        (case,) = driver.process([before.as_case(item)])
        stored[item.id] = Stored(id=item.id, evidence=case.evidence, comparisons=case.comparisons)
        is_right = grade_by_rule(subset.grading, [(item, case.answer.text)], None).is_correct(item.id)
        rows.append([witness.doubt_in(case.answer), case.result.uncertainty, not is_right])
    write_stored(name, stored)
    return np.array(rows).T


def joined(own: np.ndarray, of_witness: np.ndarray) -> np.ndarray:
    return OWN_DOUBT_WEIGHT * own + (1 - OWN_DOUBT_WEIGHT) * of_witness


def expected_auroc(scores: np.ndarray, chances_wrong: np.ndarray) -> float:
    labels = np.repeat([1, 0], len(scores))
    return roc_auc_score(labels, np.tile(scores, 2), sample_weight=np.concatenate([chances_wrong, 1 - chances_wrong]))


def main() -> None:
    driver = Driver(plan_from_options({"witness": WITNESS, "method": "tried-witness"}))
    sets = [doubts(name, subset, driver) for name, subset in TUNING_SETS.items()]
    all_own, all_of_witness, all_wrong = np.concatenate(sets, axis=1)
    line = np.polyfit(all_own, all_of_witness, 1)
    calibration = LogisticRegression(C=1e4).fit(joined(all_own, all_of_witness)[:, None], all_wrong)
    rules = {}
    for low, high in product(LOWER_BOUNDS, UPPER_BOUNDS):
        shares, aurocs = [], []
        for own, of_witness, _ in sets:
            is_asked = (low < own) & (own <= high)
            scores = joined(own, np.where(is_asked, of_witness, np.polyval(line, own)))
            shares.append(round(is_asked.mean(), 2))
            aurocs.append(expected_auroc(scores, calibration.predict_proba(joined(own, of_witness)[:, None])[:, 1]))
        rules[f"{low} to {high}"] = {"asked": shares, "expected auroc": round(np.mean(aurocs), 4)}
    save(RESULTS, "cascade_rule", {"questions": len(all_own), "slope and start": line.round(2).tolist(), **rules})


if __name__ == "__main__":
    main()

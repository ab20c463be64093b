"""Choose when the cascade asks its witness, on the tuning questions. It gathers any replies that are missing.

Few labels tell one rule from the next, so each is judged by the AUROC to be expected if the full score is calibrated.
"""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.optimize import curve_fit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import vse
from benchmarks.common import save
from benchmarks.detection import RESULTS
from benchmarks.detection.cascade_spellings import Spellings
from benchmarks.detection.evidence import ADVQA, SUBSETS, Stored, Subset, read_stored, write_stored
from benchmarks.detection.gather_witness import WITNESS
from vse.evaluation.grades import grade_by_rule
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.records.evidence import ANSWER
from vse.sources import witness
from vse.sources.joining import OWN_DOUBT_WEIGHT

TUNING_SETS = {"tuning": SUBSETS["tuning"], "advqa-tuning": replace(ADVQA, split="tune")}
MOST_QUESTIONS = 225
LOWER_BOUNDS, UPPER_BOUNDS = (0.2, 0.3, 0.4, 0.5, 0.6), (0.9, 0.93, 0.97, 0.99, 1)
MOST_ASKED = (0.75, 0.5)
"""The shares of A-OKVQA's and of VQAv2's questions at which the cascade takes about 1.5 times the answer."""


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
    """Four rows: the model's own doubt, the witness's in full and by spellings alone, and whether it is wrong."""
    stored, spellings, rows = read_stored(name), Spellings(driver.pool), []
    items = sorted(subset.items(), key=lambda item: item.images)[:MOST_QUESTIONS]
    is_complete = all(item.id in stored and stored[item.id].covers(["tried-reply"]) for item in items)
    for item in items:
        before = stored.get(item.id) or Stored(id=item.id, evidence={}, comparisons={})
        (case,) = driver.process([before.as_case(item)])
        stored[item.id] = Stored(id=item.id, evidence=case.evidence, comparisons=case.comparisons)
        case.open_images()
        subject = case.subject(driver.plan.settings)
        asked = subject.request(
            continuations=[*dict.fromkeys([*subject.spellings(case.answer.text), case.answer.text])]
        )
        spelled = spellings.of(name, stored[item.id], replace(asked, approximate=True))
        chance = min(1, sum(np.exp(sum(sample.logprobs)) for sample in spelled if sample.valid))
        is_right = grade_by_rule(subset.grading, [(item, case.answer.text)], None).is_correct(item.id)
        rows.append([witness.doubt_in(case.answer), case.result.uncertainty, 1 - chance, not is_right])
    if not is_complete:
        write_stored(name, stored)
    return np.array(rows).T


def estimated(own: np.ndarray, backing_when_sure: float, power: float) -> np.ndarray:
    return 1 - backing_when_sure * (1 - own) ** power


def joined(own: np.ndarray, of_witness: np.ndarray) -> np.ndarray:
    return OWN_DOUBT_WEIGHT * own + (1 - OWN_DOUBT_WEIGHT) * of_witness


def expected_auroc(scores: np.ndarray, chances_wrong: np.ndarray) -> float:
    labels = np.repeat([1, 0], len(scores))
    return roc_auc_score(labels, np.tile(scores, 2), sample_weight=np.concatenate([chances_wrong, 1 - chances_wrong]))


def main() -> None:
    driver = Driver(plan_from_options({"witness": WITNESS, "method": "tried-witness"}))
    sets = [doubts(name, subset, driver) for name, subset in TUNING_SETS.items()]
    all_own, all_of_witness, all_by_spellings, all_wrong = np.concatenate(sets, axis=1)
    curve = curve_fit(estimated, all_own, all_by_spellings, (0.5, 0.5))[0].round(2)
    calibration = LogisticRegression(C=1e4).fit(joined(all_own, all_of_witness)[:, None], all_wrong)
    # Only how often it would be asked there is read, and no label.
    on_shared_images = np.array(
        [witness.doubt_in(row.evidence[ANSWER].samples[0]) for row in read_stored("vqav2").values()]
    )
    rules = {}
    for low, high in product(LOWER_BOUNDS, UPPER_BOUNDS):
        aurocs = []
        for own, of_witness, by_spellings, _ in sets:
            scores = joined(own, np.where((low < own) & (own <= high), by_spellings, estimated(own, *curve)))
            aurocs.append(expected_auroc(scores, calibration.predict_proba(joined(own, of_witness)[:, None])[:, 1]))
        shares = [round(((low < own) & (own <= high)).mean(), 2) for own in (sets[0][0], on_shared_images)]
        rules[f"{low} to {high}"] = {"asked": shares, "expected auroc": round(np.mean(aurocs), 4)}
    affordable = [name for name, rule in rules.items() if np.less_equal(rule["asked"], MOST_ASKED).all()]
    best = max(affordable, key=lambda name: rules[name]["expected auroc"])
    save(
        RESULTS, "cascade_rule", {"questions": len(all_own), "factor and power": curve.tolist(), "best": best, **rules}
    )


if __name__ == "__main__":
    main()

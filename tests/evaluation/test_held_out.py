import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.detection.held_out import match
from vse.evaluation.comparison import Outcome
from vse.stats.metrics import interval


def outcomes(seed, count):
    random = np.random.default_rng(seed)
    made = []
    for place, wrong in enumerate(random.random(count) < 0.5):
        score = wrong + random.normal()
        scores = {"vse-plus": score, "same": 2 * score, "vse": random.normal()}
        scores["patchy"] = score if seed and place % 2 else None
        made.append(Outcome(str(place // 2), not wrong, float(not wrong), scores, {}))
    return made


SUBSETS = {"small": outcomes(0, 40), "large": outcomes(1, 200)}


def mean_auroc(method):
    return np.mean(
        [roc_auc_score([not o.correct for o in each], [o.scores[method] for o in each]) for each in SUBSETS.values()]
    )


def test_subsets_count_equally_and_the_methods_are_paired():
    found = match("vse", SUBSETS)
    assert found.auroc[0] == pytest.approx(mean_auroc("vse"))
    assert found.lead[0] == pytest.approx(mean_auroc("vse-plus") - mean_auroc("vse"))
    assert interval(found.lead)[0] > 0
    assert interval(match("same", SUBSETS).lead) == (0, 0)


def test_a_method_with_gaps_is_met_on_the_questions_that_it_scored():
    found = match("patchy", SUBSETS)
    assert found.questions == {"large": 100}
    assert interval(found.lead) == (0, 0)
    assert match("absent", SUBSETS) is None

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.comparison import headline_table, mean_aurocs
from vse.evaluation.comparison import Outcome


def outcomes(seed, count):
    random = np.random.default_rng(seed)
    made = []
    for place, wrong in enumerate(random.random(count) < 0.5):
        score = wrong + random.normal()
        scores = {"vse-plus": score, "same": 2 * score, "vse": random.normal(), "patchy": score if place else None}
        made.append(Outcome(str(place // 2), not wrong, float(not wrong), scores, {}))
    return made


def test_the_headline_weighs_subsets_equally_and_pairs_the_methods():
    subsets = [outcomes(0, 40), outcomes(1, 200)]
    aurocs = mean_aurocs(subsets)
    assert list(aurocs) == ["vse-plus", "same", "vse"]
    for name, values in aurocs.items():
        truths = [roc_auc_score([not o.correct for o in each], [o.scores[name] for o in each]) for each in subsets]
        assert values[0] == pytest.approx(np.mean(truths))
    leads = {row[0]: row[2] for row in headline_table(aurocs, {"aokvqa": 40, "okvqa": 200}).rows}
    assert leads["same"] == "+0.000 [+0.000, +0.000]"
    assert "[+0." in leads["vse"]

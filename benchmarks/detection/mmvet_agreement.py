"""How often does our MM-Vet rule agree with the benchmark's GPT-4 judge, on 436 answers of LLaVA-1.5?"""

from collections import Counter
from statistics import fmean

import numpy as np

from benchmarks.common import SHARED, read_rows, save
from benchmarks.detection import RESULTS
from vse.evaluation.grades import RULES
from vse.stats.metrics import interval, resampled_mean


def main() -> None:
    rows, rule = read_rows(SHARED / "data" / "graded" / "mmvet_llava15_gpt4.jsonl"), RULES["mmvet"]
    graded = [(row, score) for row in rows if (score := rule.score(row["prediction"], [row["answer"]])) is not None]
    verdicts = [(score >= rule.cutoff, fmean(row["grades"]) >= rule.cutoff) for row, score in graded]
    questions = np.unique([row["id"] for row, _ in graded], return_inverse=True)[1]
    agreement = resampled_mean(np.array([ours == theirs for ours, theirs in verdicts], float), questions, 2000)
    counts = Counter(verdicts)
    results = {"answers": len(rows), "graded_by_rule": len(graded), "agreement": round(agreement[0], 3)}
    results |= {"ci": np.round(interval(agreement), 3).tolist(), "both_right": counts[True, True]}
    save(
        RESULTS,
        "mmvet_agreement",
        results | {"only_rule_right": counts[True, False], "only_judge_right": counts[False, True]},
    )


if __name__ == "__main__":
    main()

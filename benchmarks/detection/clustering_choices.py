"""Which distance, linkage and cut? Mistakes on the 48 pairs, and AUROC on 200 recorded A-OKVQA questions."""

import csv
from itertools import product

import numpy as np

from benchmarks.common import SHARED, read_rows, save
from benchmarks.detection import HERE, RESULTS
from vse.config.settings import Settings
from vse.evaluation.matching import match
from vse.meaning.clusters import dispersion
from vse.meaning.comparer import Comparer
from vse.models.pool import ModelPool
from vse.stats.metrics import bootstrap, interval

CUTS = {"nli": (0.3, 0.5, 0.7), "cosine": (0.1, 0.2, 0.3), "bertscore": (0.1, 0.2, 0.3), "exact": (0,)}


def main() -> None:
    recorded = read_rows(SHARED / "data" / "recorded" / "aokvqa_smolvlm500m.jsonl")
    wrong = np.array([not match(row["answer"], row["references"]) for row in recorded])
    with (HERE / "answer_pairs.tsv").open(encoding="utf-8") as file:
        pairs = list(csv.DictReader(file, delimiter="\t"))
    pool, caches, rows = ModelPool(), {}, []

    def group(settings: Settings, question: str, texts: list[str]) -> tuple[int, float]:
        key = (settings.distance, question, *texts)
        comparer = Comparer(question, settings, lambda: pool.distance_model(settings), caches.get(key))
        clusters = comparer.clusters(texts)
        caches[key] = comparer.cache()
        return len(clusters), round(dispersion(clusters, comparer.distances(texts)), 10)

    for distance, cuts in CUTS.items():
        for linkage, cut in product(("average", "complete") if distance == "nli" else ("average",), cuts):
            settings = Settings(distance=distance, linkage=linkage, cut=cut)
            scores = np.array([group(settings, row["question"], row["samples"])[1] for row in recorded])
            found = [
                (each["same"], group(settings, each["question"], [each["first"], each["second"]])[0]) for each in pairs
            ]
            auroc = bootstrap(scores, wrong, np.arange(len(wrong)), resamples=2000)["auroc"]
            rows.append(
                {
                    "distance": distance,
                    "linkage": linkage,
                    "cut": cut,
                    "wrongly_split": found.count(("1", 2)),
                    "wrongly_merged": found.count(("0", 1)),
                    "auroc": round(auroc[0], 3),
                    "ci": np.round(interval(auroc), 3).tolist(),
                }
            )
    save(RESULTS, "clustering_choices", {"questions": len(recorded), "wrong": int(wrong.sum()), "rows": rows})


if __name__ == "__main__":
    main()

"""How much vse audit certifies on real answers, and whether its promise holds.

Its settings were chosen on the `tune` cards, as they are and with some errors given lower scores, and on
the large models' even-numbered questions.
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax
from scipy.stats import binomtest

import vse
from benchmarks.common import SHARED, mean_with_interval, save
from benchmarks.documents.replay import is_wrong_on_a_card
from benchmarks.documents.sets import RING, documents
from benchmarks.reliability import RESULTS
from benchmarks.reliability.simulated_audits import WORLDS, Batch, Outcome, audit, deciles, simulate
from vse.records.units import UNCHECKED_SCORE

SEEDS, SEEDS_OF_A_MODEL, SIMULATIONS = 400, 20, 1000


def summary(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    broken = sum(outcome.is_broken for outcome in outcomes)
    bounds = binomtest(broken, len(outcomes)).proportion_ci()
    return {
        "certified": mean_with_interval([outcome.share for outcome in outcomes]),
        "nothing certified": round(float(np.mean([outcome.share == 0 for outcome in outcomes])), 3),
        "labels": round(float(np.mean([outcome.labels for outcome in outcomes]))),
        "broken": {"share": round(broken / len(outcomes), 3), "ci": np.round(bounds, 3).tolist()},
        "audits": len(outcomes),
    }


def best_share(batch: Batch, max_error: float) -> float:
    """That of the best threshold, were every label known."""
    order = np.argsort(batch.scores, kind="stable")
    sizes = np.append(np.flatnonzero(np.diff(batch.scores[order])) + 1, len(order))
    return float(max(sizes[np.cumsum(batch.wrong[order])[sizes - 1] <= max_error * sizes], default=0) / len(order))


def write_lines(path: Path, rows: list[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def on_cards(split: str, folder: Path) -> dict[str, Any]:
    """One run of the ring's answers and witnesses, audited as a user would, with the truth as a file of labels."""
    read = [(card, model) for card in documents("cards", split) for model in RING if model in card.row["extractions"]]
    truth = {f"{card.id} {model}": card.row["truth"] for card, model in read}
    rows = [
        {"id": key, "image": card.path, "said": said[model], "other": said.get(RING[model], "")}
        for key, (card, model) in zip(truth, read, strict=True)
        for said in [card.row["extractions"]]
    ]
    out = folder / split
    run = vse.run(write_lines(folder / f"{split}.jsonl", rows), out, answer_column="said", witness_column="other")
    units = {(item.id, unit.name): unit for item in run for unit in item.result.units}
    wrong = {key: is_wrong_on_a_card(key[1], unit.value, truth[key[0]].get(key[1])) for key, unit in units.items()}
    marks = [{"id": item, "field": name, "correct": not is_wrong} for (item, name), is_wrong in wrong.items()]
    labels = write_lines(folder / f"{split}-labels.jsonl", marks)

    def audited(max_error: float, max_labels: int, seed: int) -> Outcome:
        found = run.audit(max_error, labels=labels, max_labels=max_labels, seed=seed)
        accepted = [wrong[item.id, unit.name] for item in run for unit in item.result.units if not unit.abstain]
        return Outcome(found.accepted / found.total, sum(accepted) > max_error * len(accepted), found.labels_used)

    scores = [UNCHECKED_SCORE if unit.uncertainty is None else unit.uncertainty for unit in units.values()]
    batch = Batch(np.array(scores), np.array(list(wrong.values())))
    results: dict[str, Any] = {"fields": len(wrong), "wrong": sum(wrong.values())}
    outcomes = []
    for seed in range(SEEDS):
        for path in (*out.glob("audit-*.json"), *out.glob("labels.jsonl")):
            path.unlink()
        run = vse.load_run(out)
        outcomes.append(audited(0.05, 200, seed))
    results["vse audit, 0.05, 200 labels"] = summary(outcomes)
    # The other budgets leave out the run folder, which is quicker.
    for max_error, max_labels in ((0.05, 200), (0.05, 400), (0.02, 500), (0.02, 1000)):
        results[f"{max_error}, {max_labels} labels"] = compared([batch], max_error, max_labels, SEEDS)
    return results


def compared(batches: Sequence[Batch], max_error: float, max_labels: int, seeds: int) -> dict[str, Any]:
    draws = [(batch, number * seeds + seed) for number, batch in enumerate(batches) for seed in range(seeds)]
    return {
        "audit": summary([audit(batch, max_error, max_labels, seed) for batch, seed in draws]),
        "deciles from the lowest": summary(
            [audit(batch, max_error, max_labels, seed, deciles) for batch, seed in draws]
        ),
        "best threshold": round(float(np.mean([best_share(batch, max_error) for batch in batches])), 3),
    }


def on_large_models(questions: slice) -> dict[str, Any]:
    """Each model's doubt is one less the probability of its answer."""
    recorded = np.load(SHARED / "data" / "large_models" / "mmbench_option_logits.npz")
    probabilities, truth = softmax(recorded["logits"][:, questions].astype(float), axis=2), recorded["truth"][questions]
    batches = [Batch(1 - own.max(axis=1), own.argmax(axis=1) != truth) for own in probabilities]
    return {"questions": len(truth)} | {
        f"{max_error}, {max_labels} labels": compared(batches, max_error, max_labels, SEEDS_OF_A_MODEL)
        for max_error, max_labels in ((0.1, 100), (0.1, 200), (0.05, 400))
    }


def main(folder: Path) -> None:
    results = {
        "cards, test": on_cards("test", folder),
        "large models, odd questions": on_large_models(slice(1, None, 2)),
        "large models, all questions": on_large_models(slice(None)),
        "simulations": {world: summary(simulate(world, SIMULATIONS)) for world in WORLDS},
    }
    save(RESULTS, "audit", results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:  # Name a folder to keep the run of the cards for next time.
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).absolute())

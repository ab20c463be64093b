"""What the benchmark scripts share: where data and results live, and a record of the machine."""

import json
import os
import platform
from pathlib import Path
from typing import Any

import numpy as np

from vse.records.units import UNCHECKED_SCORE, verdict_for
from vse.stats.metrics import bootstrap, interval, resampled_mean

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("VSE_SHARED", ROOT.parent / "shared"))


def read_rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def save(folder: Path, name: str, results: dict[str, Any]) -> None:
    import torch

    machine = {"cpu": torch.cpu.get_capabilities().get("cpu_name"), "cores": os.cpu_count(), "os": platform.system()}
    text = json.dumps({"machine": machine, **results}, indent=1)
    (folder / f"{name}.json").write_text(text + "\n", encoding="utf-8")
    print(text)


def auroc_with_interval(scores: Any, wrong: Any, images: Any) -> dict[str, Any]:
    """Resampled by image."""
    numbers = np.unique(images, return_inverse=True)[1]
    values = bootstrap(np.array(scores, dtype=float), np.array(wrong, dtype=bool), numbers, 2000)["auroc"]
    counts = {"n": len(scores), "wrong": int(np.sum(wrong)), "images": int(numbers.max()) + 1}
    return {"auroc": round(float(values[0]), 3), "ci": np.round(interval(values), 3).tolist(), **counts}


def share(flags: Any, images: Any) -> dict[str, Any]:
    """With an interval from resampling the images."""
    means = resampled_mean(np.array(flags, float), np.unique(images, return_inverse=True)[1], 2000)
    return {"share": round(float(means[0]), 3), "ci": np.round(interval(means), 3).tolist(), "n": len(flags)}


def verdict_figures(scores: Any, wrong: Any, images: Any) -> dict[str, Any]:
    """The AUROC, and the share of each verdict among the right and the wrong. No score ranks with the unchecked."""
    ranked = [UNCHECKED_SCORE if score is None else score for score in scores]
    verdicts, wrong, images = np.array([verdict_for(score) for score in ranked]), np.array(wrong), np.array(images)
    return auroc_with_interval(ranked, wrong, images) | {
        f"{name}, {verdict}": share(verdicts[side] == verdict, images[side])
        for name, side in (("right", ~wrong), ("wrong", wrong))
        for verdict in ("backed", "unchecked", "doubted")
    }


def median_with_interval(values: Any) -> dict[str, Any]:
    return _with_interval("median", values)


def mean_with_interval(values: Any) -> dict[str, Any]:
    return _with_interval("mean", values)


def ratio(above: list[float], below: list[float]) -> dict[str, Any]:
    """Of total times, with an interval from resampling the rounds."""
    rounds = np.random.default_rng(0).integers(len(above), size=(2000, len(above)))
    resampled = np.array(above)[rounds].sum(axis=1) / np.array(below)[rounds].sum(axis=1)
    return {"ratio": round(sum(above) / sum(below), 2), "ci": np.percentile(resampled, [2.5, 97.5]).round(2).tolist()}


def _with_interval(name: str, values: Any) -> dict[str, Any]:
    statistic = getattr(np, name)
    resampled = statistic(np.random.default_rng(0).choice(values, size=(2000, len(values))), axis=1)
    return {name: round(float(statistic(values)), 3), "ci": np.percentile(resampled, [2.5, 97.5]).round(3).tolist()}

"""The 200 recorded A-OKVQA questions, with the NLI model's comparisons kept on disk between scripts."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from benchmarks.common import SHARED, read_rows
from vse.config.settings import Settings
from vse.evaluation.matching import match
from vse.meaning.comparer import Comparer
from vse.models.pool import ModelPool
from vse.records.evidence import Comparisons

ROWS = read_rows(SHARED / "data" / "recorded" / "aokvqa_smolvlm500m.jsonl")
WRONG = np.array([not match(row["answer"], row["references"]) for row in ROWS])
_POOL = ModelPool()


def chosen_distance(description: str | None) -> str:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--distance", choices=["exact", "nli"], default="exact", help="nli takes half an hour.")
    return parser.parse_args().distance


@contextmanager
def comparer_for(row: dict[str, Any], distance: str) -> Iterator[Comparer]:
    settings = Settings(distance=distance)
    path = user_cache_path("vse-benchmarks", ensure_exists=True) / f"{distance}-{row['id']}.json"
    cached = Comparisons.model_validate_json(path.read_bytes()) if path.exists() else None
    comparer = Comparer(row["question"], settings, lambda: _POOL.distance_model(settings), cached)
    yield comparer
    path.write_text(comparer.cache().model_dump_json(), encoding="utf-8")

"""The contract of a distance model, and which one each distance uses."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from vse.config.groups import ScoringSettings
from vse.records.arrays import Floats
from vse.system.tasks import holding

DEFAULT_MODELS = {
    "nli": "cross-encoder/nli-deberta-v3-small",
    "cosine": "sentence-transformers/all-MiniLM-L6-v2",
    "bertscore": "FacebookAI/roberta-base",
}
PAIRS_A_TURN = 256
DEFAULT_CUTS = {"nli": 0.5, "cosine": 0.2, "bertscore": 0.1, "exact": 0.0}


@dataclass(frozen=True)
class Relations:
    relations: Floats
    """A row for each pair: the probabilities of entailment, neutral and contradiction."""
    shortened: bool
    """Whether any text had to be cut to fit the model."""


class DistanceModel(Protocol):
    def compare(self, question: str, pairs: Sequence[tuple[str, str]]) -> Relations: ...


class SharedDistanceModel:
    """Lets threads take turns at a model, a few pairs at a time, so that one long question holds up no other."""

    def __init__(self, model: DistanceModel) -> None:
        self._model, self._turns = model, threading.Lock()

    def compare(self, question: str, pairs: Sequence[tuple[str, str]]) -> Relations:
        parts = []
        for start in range(0, len(pairs), PAIRS_A_TURN):
            with holding(self._turns):
                parts.append(self._model.compare(question, pairs[start : start + PAIRS_A_TURN]))
            if start + PAIRS_A_TURN < len(pairs):
                time.sleep(0.001)  # Let a waiting thread have the lock before this one takes it again.
        return Relations(np.concatenate([part.relations for part in parts]), any(part.shortened for part in parts))


def distance_model_key(settings: ScoringSettings) -> str:
    """Names all that a distance model's output depends on, besides the question and the answers."""
    parts = [settings.distance, distance_model_name(settings)]
    return "|".join([*parts, settings.nli_template] if settings.distance == "nli" else parts)


def distance_model_name(settings: ScoringSettings) -> str:
    return settings.distance_model or DEFAULT_MODELS.get(settings.distance, "")

"""The contract of a distance model, and which one each distance uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from vse.config.scoring import ScoringSettings
from vse.core.arrays import Floats

DEFAULT_MODELS = {
    "nli": "cross-encoder/nli-deberta-v3-small",
    "cosine": "sentence-transformers/all-MiniLM-L6-v2",
    "bertscore": "FacebookAI/roberta-base",
}
DEFAULT_CUTS = {"nli": 0.5, "cosine": 0.2, "bertscore": 0.1, "exact": 0.0}


@dataclass(frozen=True)
class Relations:
    relations: Floats
    """A row for each pair: the probabilities of entailment, neutral and contradiction."""
    shortened: bool
    """Whether any text had to be cut to fit the model."""


class DistanceModel(Protocol):
    def compare(self, question: str, pairs: Sequence[tuple[str, str]]) -> Relations: ...


def distance_model_key(settings: ScoringSettings) -> str:
    """Names all that a distance model's output depends on, besides the question and the answers."""
    parts = [settings.distance, distance_model_name(settings)]
    return "|".join([*parts, settings.nli_template] if settings.distance == "nli" else parts)


def distance_model_name(settings: ScoringSettings) -> str:
    return settings.distance_model or DEFAULT_MODELS.get(settings.distance, "")

"""The models in use, each loaded when it is first needed."""

import gc
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from vse.config.groups import MachineSettings, ScoringSettings
from vse.config.settings import Settings
from vse.meaning.contract import DistanceModel, SharedDistanceModel, distance_model_key, distance_model_name
from vse.meaning.embeddings import BertScoreModel, CosineModel
from vse.meaning.nli import NliModel
from vse.meaning.text_model import TextModel
from vse.models.backends import has_torch, load_model, local_module
from vse.models.contract import Model
from vse.models.specs import ModelSpec
from vse.records.evidence import ModelCard
from vse.system.tasks import holding

Loaded = TypeVar("Loaded")


class ModelPool:
    """Holds one model of each kind for each role, and one distance model. Asking for another replaces it.

    Any number of threads may use it, and its models, at once.
    """

    def __init__(self) -> None:
        self._held: dict[object, tuple[object, Any]] = {}
        self.cards: dict[str, ModelCard] = {}
        """Of the model that was last asked for in each role."""
        self.loading_seconds = 0.0
        self._lock = threading.RLock()

    def model(self, role: str, spec: ModelSpec) -> Model:
        model = self._get((role, spec.kind), spec, lambda: load_model(spec))
        model.spec = spec  # An equal spec may still have another batch size.
        self.cards[role] = model.card
        return model

    def tool(self, name: str, load: Callable[..., Loaded], *arguments: object) -> Loaded:
        """Anything else that is slow to load. If it has a `card`, runs record that under its name."""
        tool = self._get(name, (load, arguments), lambda: load(*arguments))
        if card := getattr(tool, "card", None):
            self.cards[name] = card
        return tool

    def distance_model(self, settings: Settings) -> DistanceModel:
        identity = (distance_model_key(settings), settings.device)
        return self._get("distance", identity, lambda: SharedDistanceModel(load_distance_model(settings, settings)))

    def unload(self) -> None:
        self._held.clear()
        gc.collect()

    def _get(self, slot: object, identity: object, load: Callable[[], Loaded]) -> Loaded:
        """Two slots that ask for the same model share it."""
        with holding(self._lock):
            model = next((model for held, model in self._held.values() if held == identity), None)
            if model is None:
                started = time.perf_counter()
                self._held.pop(slot, None)  # First, so that the two are never in memory together.
                model = load()
                self.loading_seconds += time.perf_counter() - started
            self._held[slot] = (identity, model)
        return cast(Loaded, model)


def load_distance_model(scoring: ScoringSettings, machine: MachineSettings) -> DistanceModel:
    name = distance_model_name(scoring)
    encoder: TextModel
    if has_torch():
        encoder = local_module("text_model", name).TorchTextModel(name, machine, classifier=scoring.distance == "nli")
    else:
        from vse.meaning.numpy_text_model import NumpyTextModel

        encoder = NumpyTextModel(name)
    if scoring.distance == "nli":
        return NliModel(encoder, scoring.nli_template)
    return CosineModel(encoder) if scoring.distance == "cosine" else BertScoreModel(encoder)

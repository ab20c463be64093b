"""The models in use, each loaded when it is first needed."""

import gc
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from vse.config.settings import Settings
from vse.core.records import ModelCard
from vse.core.stopping import holding
from vse.meaning.contract import DistanceModel, SharedDistanceModel, distance_model_key
from vse.meaning.loading import load_distance_model
from vse.models.backends import load_model
from vse.models.contract import Model
from vse.models.specs import ModelSpec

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

"""The back ends, by the kind of their spec. Each is imported only when a model of its kind is loaded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from vse.models.capabilities import Capabilities, Capability
from vse.models.contract import Model
from vse.models.function import FunctionModel, function_capabilities
from vse.models.hosted.profiles import expected_capabilities
from vse.models.page_reader import PageReader
from vse.models.specs import HostedSpec, Kind, LocalSpec, ModelSpec


@dataclass(frozen=True)
class Backend:
    capabilities: Callable[[Any], Capabilities]
    """The most that the model of a spec may be able to do, known without loading it."""
    load: Callable[[Any], Model]


def _load_local(spec: LocalSpec) -> Model:
    from vse.models.local.loading import load_local

    return load_local(spec)


def _connect(spec: HostedSpec) -> Model:
    from vse.models.hosted.model import HostedModel

    return HostedModel(spec)


BACKENDS: dict[Kind, Backend] = {
    "local": Backend(lambda _: frozenset(Capability), _load_local),
    "hosted": Backend(expected_capabilities, _connect),
    "function": Backend(function_capabilities, FunctionModel),
    "reader": Backend(lambda _: PageReader.capabilities, PageReader),
}


def capabilities_of(spec: ModelSpec) -> Capabilities:
    return BACKENDS[spec.kind].capabilities(spec)


def load_model(spec: ModelSpec) -> Model:
    return BACKENDS[spec.kind].load(spec)

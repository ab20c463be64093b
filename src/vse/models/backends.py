"""The back ends, by the kind of their spec. Each is imported only when a model of its kind is loaded."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module, util
from types import ModuleType
from typing import Any, cast

from vse.models.capabilities import Capabilities, Capability
from vse.models.contract import Model
from vse.models.function import FunctionModel, function_capabilities
from vse.models.hosted.profiles import expected_capabilities
from vse.models.specs import HostedSpec, Kind, LocalSpec, ModelSpec
from vse.records.errors import ModelError


@dataclass(frozen=True)
class Backend:
    capabilities: Callable[[Any], Capabilities]
    """The most that the model of a spec may be able to do, known without loading it."""
    load: Callable[[Any], Model]


def _load_local(spec: LocalSpec) -> Model:
    return cast(Model, local_module("loading", f"The model {spec.name!r}").load_local(spec))


def _connect(spec: HostedSpec) -> Model:
    from vse.models.hosted.model import HostedModel

    return HostedModel(spec)


BACKENDS: dict[Kind, Backend] = {
    "local": Backend(lambda _: frozenset(Capability), _load_local),
    "hosted": Backend(expected_capabilities, _connect),
    "function": Backend(function_capabilities, FunctionModel),
}


def capabilities_of(spec: ModelSpec) -> Capabilities:
    return BACKENDS[spec.kind].capabilities(spec)


def load_model(spec: ModelSpec) -> Model:
    return BACKENDS[spec.kind].load(spec)


def load_detector(name: str, device: str | None) -> Any:
    return local_module("detector", f"The detector {name!r}").Detector(name, device)


def has_torch() -> bool:
    return all(util.find_spec(package) is not None for package in ("torch", "transformers"))


def local_module(name: str, needed_by: str) -> ModuleType:
    """Import a module of `vse.local`, or say in one line what to install."""
    if not has_torch():
        raise ModelError(
            f"{needed_by} runs on this machine, which needs torch: install visual-semantic-entropy in place of "
            "visual-semantic-entropy-slim, or use a model on a server with --base-url."
        )
    return import_module(f"vse.local.{name}")

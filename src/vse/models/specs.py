"""The description of a model, for any role. Equal descriptions are one model, which is loaded once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeAlias

from pydantic import JsonValue

from vse.config.groups import Server

ModelFunction: TypeAlias = Callable[[Any, str, float], Any]
"""Takes a PIL image, or a list where there are several, then the prompt and the temperature.

It returns text, or a mapping with `text` and token statistics, and may be async.
"""
Kind: TypeAlias = Literal["local", "hosted", "function", "reader"]


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """A back end's subclass holds only the settings that it uses, so a new timeout cannot reload any weights."""

    kind: ClassVar[Kind]
    name: str
    sees_images: bool = True
    max_side: int | None = None


@dataclass(frozen=True, kw_only=True)
class LocalSpec(ModelSpec):
    kind = "local"
    revision: str | None = None
    device: str | None = None
    max_memory: tuple[tuple[str, str], ...] = ()
    """Pairs of a device and the most that it is to hold."""
    dtype: str | None = None
    plain_encoder: bool = False
    trust_remote_code: bool = False
    batch_size: int = field(default=16, compare=False)


@dataclass(frozen=True, kw_only=True)
class HostedSpec(ModelSpec):
    kind = "hosted"
    base_url: str = field(repr=False)
    key_variable: str
    server: Server | None
    extra_body: dict[str, JsonValue]
    concurrency: int | None
    timeout: float
    retries: int
    temperature: float
    """That of the samples, so that a server which refuses it stops the work at once."""


@dataclass(frozen=True, kw_only=True)
class FunctionSpec(ModelSpec):
    kind = "function"
    function: ModelFunction | None
    """None where only its name is known, from a stored run."""
    concurrency: int | None = None


DEFAULT_MAX_SIDE = 1024

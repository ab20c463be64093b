"""A model takes a list of requests and returns a list of replies. It does its own batching and caching."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from vse.media.images import Picture
from vse.media.views import Size, View
from vse.models.capabilities import Capabilities, Capability
from vse.models.replies import failed
from vse.records.digests import seed_of
from vse.records.evidence import ModelCard, Notice, Sample, Usage


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    parts: tuple[str | Picture, ...]

    @property
    def text(self) -> str:
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def pictures(self) -> tuple[Picture, ...]:
        return tuple(part for part in self.parts if isinstance(part, Picture))


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    view: View | None
    """Applied to every image in the messages. None leaves them clean."""
    samples: int
    temperature: float
    """0 is greedy."""
    max_tokens: int
    seed: int = 0
    choices: tuple[str, ...] = ()
    """The only replies allowed."""
    schema: str | None = None
    """A JSON Schema, as text, that replies must follow."""
    in_format: bool = False
    """Whether the replies will be checked against the answer format."""
    continuations: tuple[str, ...] = ()
    """Replies to score in place of sampling, one for each sample. Each counts as the whole reply, its end included."""
    hidden_states: bool = False
    """Whether each sample is to carry the model's states at its last token."""
    topics: tuple[str, ...] = ()
    """What it asks about, in the probe's own words. No model sees them."""
    approximate: bool = False
    """Whether a clean image may be encoded at the lower precision that views get, where that is faster."""

    @property
    def pictures(self) -> tuple[Picture, ...]:
        return tuple(picture for message in self.messages for picture in message.pictures)

    @property
    def sample_seeds(self) -> list[int]:
        return [seed_of(self.seed, number) for number in range(self.samples)]


@dataclass
class Reply:
    """Always as many samples as were asked for: a failure is a sample with a status, not an exception."""

    samples: list[Sample]
    image_sizes: list[Size] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    notices: list[Notice] = field(default_factory=list)


class Model(Protocol):
    spec: Any
    """The `ModelSpec` that it was loaded from."""
    card: ModelCard

    @property
    def capabilities(self) -> Capabilities:
        """What it can do, as far as is known yet."""
        ...

    @property
    def parallel_requests(self) -> int:
        """How many requests it takes to keep the model busy."""
        ...

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        """Raises `ModelError` only when no further request could succeed."""
        ...


def cannot_continue(request: Request) -> Reply:
    """The reply of a model that cannot score continuations to a request that has some."""
    return Reply([failed(f"the model {Capability.CONTINUATIONS.lack}")] * request.samples)

"""A model takes a list of requests and returns a list of replies. Batching and caching are its own affair."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from vse.hashing import seed_of
from vse.records import ModelCard, Notice, Sample, Usage
from vse.views.images import Picture
from vse.views.perturb import Size, View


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
    card: ModelCard
    parallel_requests: int
    """How many requests it takes to keep the model busy."""

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        """Raises `ModelError` only when no further request could succeed."""
        ...

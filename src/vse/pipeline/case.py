"""One item on its way through the pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from vse.errors import VseError
from vse.estimators.base import Method
from vse.models.contract import Message
from vse.records import Assessment, Comparisons, Draws
from vse.views.images import ImageSource, Picture

MAX_IMAGES = 32


@dataclass
class Case:
    question: str
    images: Sequence[ImageSource] = ()
    chat: tuple[Message, ...] = ()
    """A whole conversation, in place of `images`. It ends with the user's turn, whose text is `question`."""
    own_settings: Mapping[str, Any] = field(default_factory=dict)
    """What differs from the engine's settings for this item: its choices or its schema."""
    evidence: dict[str, Draws] = field(default_factory=dict)
    comparisons: dict[str, Comparisons] = field(default_factory=dict)
    """By the name of the judge."""
    more_methods: Sequence[Method] = ()
    """Scored as well, from the evidence that happens to be there."""
    seconds: float = 0
    result: Assessment | None = None
    error: VseError | None = None
    pictures: tuple[Picture, ...] = ()
    """The decoded images, held only while a model needs them."""

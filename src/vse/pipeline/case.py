"""One item on its way through the pipeline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from vse.answers.selection import with_keys_of
from vse.config.groups import VISION
from vse.config.settings import Settings
from vse.media.documents import Source, draw_all, open_pages
from vse.media.images import Picture
from vse.media.previews import Preview, preview_when_needed
from vse.models.contract import Message
from vse.models.pool import ModelPool
from vse.models.roles import sees_images
from vse.records.errors import InputError, VseError
from vse.records.evidence import ANSWER, Comparisons, Draws, Sample
from vse.records.limits import MAX_IMAGES, MAX_PAGES_TO_READ
from vse.records.results import Assessment
from vse.sources.base.estimators import Method
from vse.sources.base.subject import Subject


@dataclass
class Case:
    question: str
    images: Sequence[Source] = ()
    chat: tuple[Message, ...] = ()
    """A whole conversation, in place of `images`. It ends with the user's turn, whose text is `question`."""
    given_answer: Any = None
    """The answer under test as the user gave it, where the plan is one for given answers."""
    others: Mapping[str, Any] = field(default_factory=dict)
    """Other systems' answers, by name."""
    own_format: Mapping[str, Any] = field(default_factory=dict)
    """The format option that this item brings along, such as its choices."""
    evidence: dict[str, Draws] = field(default_factory=dict)
    comparisons: dict[str, Comparisons] = field(default_factory=dict)
    """By the distance model's key."""
    more_methods: Sequence[Method] = ()
    """Scored as well, from the evidence that happens to be there."""
    seconds: float = 0
    result: Assessment | None = None
    error: VseError | None = None
    pictures: tuple[Picture, ...] = ()
    """The decoded images, held only while a model needs them."""
    previews: list[Callable[[], Preview]] | None = None
    """If it is a list, it gets a function for a small copy of each picture."""

    @property
    def answer(self) -> Sample | None:
        """The answer under test, once there is one. It may be invalid."""
        return self.evidence[ANSWER].samples[0] if ANSWER in self.evidence else None

    def open_images(self, *, for_a_model: bool = True) -> None:
        """Pages that are only read are not drawn, and may be many more."""
        in_chat = [picture for turn in self.chat for picture in turn.pictures]
        if not 1 <= (count := len(self.images) + len(in_chat)) <= MAX_IMAGES:
            raise InputError(f"A question takes 1 to {MAX_IMAGES} images, not {count}.")
        self.pictures = open_pages(self.images, MAX_IMAGES if for_a_model else MAX_PAGES_TO_READ)
        if for_a_model:
            draw_all([*self.pictures, *in_chat])
        if self.previews is not None:
            self.previews = [preview_when_needed(picture) for picture in self.pictures[:MAX_IMAGES]]

    def subject(self, settings: Settings, role: str = VISION, pool: ModelPool | None = None) -> Subject:
        """The item as a probe of that role gets it."""
        chat = self.chat or (Message("user", (*self.pictures, self.question)),)
        own_settings = with_keys_of(self.answer, settings.for_item(self.own_format))
        return Subject(
            self.question, own_settings, chat if sees_images(role) else (), self.evidence, _pool=pool or ModelPool()
        )

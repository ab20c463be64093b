"""A request's conversation, with its images still encoded."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from vse.media.documents import open_pages, page_sizes
from vse.media.images import MAX_PIXELS, Picture
from vse.models.contract import Message
from vse.pipeline.case import Case
from vse.records.errors import InputError
from vse.records.limits import MAX_IMAGES, check_question

# A small file can hold a vast image. One file may have as many pixels as on the command line.
MAX_PIXELS_OF_SEVERAL_FILES = 64_000_000
MAX_REQUEST_CHARACTERS = 200_000


@dataclass(frozen=True)
class Turn:
    role: Literal["system", "user", "assistant"]
    parts: Sequence[str | bytes]

    @property
    def text(self) -> str:
        return "\n".join(part for part in self.parts if isinstance(part, str))

    def as_in_a_run(self) -> "Turn":
        """The images, and then the text."""
        return Turn(self.role, [*(part for part in self.parts if isinstance(part, bytes)), self.text])


class Conversation:
    """Refuses at once what can be refused without decoding."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.turns = turns
        parts = [part for turn in turns for part in turn.parts]
        images = [part for part in parts if isinstance(part, bytes)]
        if turns[-1].role != "user":
            raise InputError("The last message must be the user's.")
        if not 1 <= len(images) <= MAX_IMAGES:
            raise InputError(f"A request takes 1 to {MAX_IMAGES} images, not {len(images)}.")
        sizes = [size for image in images for size in page_sizes(image)]
        if len(sizes) > MAX_IMAGES:
            raise InputError(f"A request takes {MAX_IMAGES} pages in all, not {len(sizes):,}.")
        self.pixels, limit = sum(map(math.prod, sizes)), MAX_PIXELS if len(images) == 1 else MAX_PIXELS_OF_SEVERAL_FILES
        if self.pixels > limit:
            raise InputError(f"The images are over the limit of {limit:,} pixels in all.")
        if sum(len(part) for part in parts if isinstance(part, str)) > MAX_REQUEST_CHARACTERS:
            raise InputError(f"The messages are over the limit of {MAX_REQUEST_CHARACTERS:,} characters in all.")
        check_question(turns[-1].text)

    def open(self) -> Case:
        chat = tuple(Message(turn.role, tuple(_opened(turn.parts))) for turn in self.turns)
        return Case(chat[-1].text, chat=chat)


def _opened(parts: Sequence[str | bytes]) -> Iterator[str | Picture]:
    for part in parts:
        yield from [part] if isinstance(part, str) else open_pages([part])

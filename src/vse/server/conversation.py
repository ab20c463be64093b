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

    @property
    def images(self) -> list[bytes]:
        return [part for part in self.parts if isinstance(part, bytes)]


class Conversation:
    """Refuses at once what can be refused without decoding."""

    def __init__(self, turns: Sequence[Turn], question: str) -> None:
        if turns[-1].role != "user":
            raise InputError("The last message must be the user's.")
        self.turns, self.images = turns, [image for turn in turns for image in turn.images]
        self.pixels = pixels_in(self.images)
        check_characters(sum(len(part) for turn in turns for part in turn.parts if isinstance(part, str)))
        self._question = check_question(question)

    def open(self) -> Case:
        return Case(self._question, chat=tuple(Message(turn.role, tuple(_opened(turn.parts))) for turn in self.turns))


def pixels_in(images: Sequence[bytes]) -> int:
    """Of all their pages. Raises `InputError` if they are no images, too many or too large."""
    if not 1 <= len(images) <= MAX_IMAGES:
        raise InputError(f"A request takes 1 to {MAX_IMAGES} images, not {len(images)}.")
    sizes = [size for image in images for size in page_sizes(image)]
    if len(sizes) > MAX_IMAGES:
        raise InputError(f"A request takes {MAX_IMAGES} pages in all, not {len(sizes):,}.")
    pixels, limit = sum(map(math.prod, sizes)), MAX_PIXELS if len(images) == 1 else MAX_PIXELS_OF_SEVERAL_FILES
    if pixels > limit:
        raise InputError(f"The images are over the limit of {limit:,} pixels in all.")
    return pixels


def check_characters(count: int) -> None:
    if count > MAX_REQUEST_CHARACTERS:
        raise InputError(f"The messages are over the limit of {MAX_REQUEST_CHARACTERS:,} characters in all.")


def _opened(parts: Sequence[str | bytes]) -> Iterator[str | Picture]:
    for part in parts:
        yield from [part] if isinstance(part, str) else open_pages([part])

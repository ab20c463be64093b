"""A request's conversation, with its images still encoded."""

import io
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from PIL import Image

from vse.core.errors import InputError
from vse.core.limits import MAX_IMAGES, check_question
from vse.media.images import FORMATS, open_picture
from vse.models.contract import Message
from vse.pipeline.case import Case

# For all of a request's images together: a small file can hold a vast one.
MAX_REQUEST_PIXELS = 64_000_000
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
        if sum(map(_pixels_in, images)) > MAX_REQUEST_PIXELS:
            raise InputError(f"The images are over the limit of {MAX_REQUEST_PIXELS:,} pixels in all.")
        if sum(len(part) for part in parts if isinstance(part, str)) > MAX_REQUEST_CHARACTERS:
            raise InputError(f"The messages are over the limit of {MAX_REQUEST_CHARACTERS:,} characters in all.")
        check_question(turns[-1].text)

    def open(self) -> Case:
        chat = tuple(
            Message(turn.role, tuple(part if isinstance(part, str) else open_picture(part) for part in turn.parts))
            for turn in self.turns
        )
        return Case(chat[-1].text, chat=chat)


def _pixels_in(image: bytes) -> int:
    with suppress(Exception), Image.open(io.BytesIO(image), formats=FORMATS) as header:
        return header.width * header.height
    return math.prod(open_picture(image).pixels.size)  # Raises, and words the reason as every command does.

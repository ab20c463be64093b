"""Look over a request that is to be passed on: refuse what must not reach the model, and see if it can be scored.

The request may hold anything that the model's service takes, so nothing here relies on its shape.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from vse.media.documents import SUFFIXES
from vse.records.errors import InputError
from vse.records.limits import MAX_QUESTION_CHARACTERS
from vse.server.attachments import check_is_whole, decoded, is_remote
from vse.server.chat_request import MAX_MESSAGES
from vse.server.conversation import check_characters, pixels_in
from vse.server.errors import NOT_AN_OBJECT, FieldError

# The names under which OpenAI, vLLM, llama.cpp and transformers take a file or its address.
PICTURE_KEYS = ("image_url", "image", "input_image", "computer_screenshot", "images")
FILE_KEYS = ("file", "input_file", "file_data", "file_url")
VIDEO_KEYS = ("video_url", "video", "input_video")
SOUND_KEYS = ("audio_url", "audio", "input_audio")
MEDIA_KEYS = (*PICTURE_KEYS, *FILE_KEYS, *VIDEO_KEYS, *SOUND_KEYS)
ADDRESS_KEYS = (*MEDIA_KEYS, "url", "path")
BARE_KEYS = ("file_data", "images")
UNSEARCHED_KEYS = (*MEDIA_KEYS, "tool_calls", "arguments")  # A tool's arguments may have any names.

NO_IMAGE = "The request has no image."
NOT_FETCHED = "The request names an image or a file by its address or its id, and this server fetches none."
NOT_AN_IMAGE = "The request holds a file that is neither an image nor a PDF."


@dataclass(frozen=True)
class Attachment:
    kind: str
    """One of the keys above."""
    place: str
    address: str | None
    """None where the service already has the file."""
    may_be_bare: bool = False
    file_name: str = ""

    @property
    def is_embedded(self) -> bool:
        return self.address is not None and not is_remote(self.address)

    @property
    def should_be_an_image(self) -> bool:
        """Whether it says that it is an image or a PDF, so that it is broken if it is neither."""
        if self.kind not in FILE_KEYS:
            return self.kind in PICTURE_KEYS
        if (start := (self.address or "")[:30].lower()).startswith("data:"):
            return start.startswith(("data:image/", "data:application/pdf"))
        return PurePosixPath(self.file_name).suffix.lower() in ("", *SUFFIXES)


class Screened:
    """A request's body. `check` must pass before it is sent on."""

    def __init__(self, content: bytes) -> None:
        try:
            body = json.loads(content)
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise InputError(NOT_AN_OBJECT)
        self.body: dict[str, Any] = body
        self.attachments = list(_attachments_in(body))

    @property
    def has_images(self) -> bool:
        return any(attachment.kind not in SOUND_KEYS for attachment in self.attachments)

    @property
    def obstacle(self) -> str | None:
        """Why the reply will have no score, as far as the request's files show."""
        if not self.has_images:
            return NO_IMAGE
        if not all(attachment.is_embedded or attachment.kind in SOUND_KEYS for attachment in self.attachments):
            return NOT_FETCHED
        return None if all(attachment.should_be_an_image for attachment in self.attachments) else NOT_AN_IMAGE

    def check(self) -> None:
        """Raises `InputError` for a path, a broken image, or a request with images that is over a limit."""
        images = []
        for attachment in self.attachments:
            if attachment.address is not None and attachment.is_embedded:
                content = decoded(attachment.address, attachment.place, may_be_bare=attachment.may_be_bare)
                images += [content] if attachment.should_be_an_image else []
        if images:
            self._check_texts()
            pixels_in(images)
            for image in images:
                check_is_whole(image)

    def _check_texts(self) -> None:
        messages = self.body.get("messages", self.body.get("input"))
        if not isinstance(messages, list) or not messages:
            return
        if len(messages) > MAX_MESSAGES:
            raise FieldError("messages", f"a request with images takes {MAX_MESSAGES}, not {len(messages):,}")
        lengths = [_characters_in(message) for message in messages]
        check_characters(sum(lengths))
        if lengths[-1] > MAX_QUESTION_CHARACTERS:
            raise InputError(f"The question has {lengths[-1]:,} characters; the limit is {MAX_QUESTION_CHARACTERS:,}.")


def _characters_in(message: object) -> int:
    content = message.get("content") if isinstance(message, dict) else None
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return sum(len(text) for text in texts if isinstance(text, str))


def _attachments_in(body: dict[str, Any]) -> Iterator[Attachment]:
    waiting: list[tuple[str, Any]] = [(name, body[name]) for name in ("prompt", "input", "messages") if name in body]
    while waiting:
        place, value = waiting.pop()
        if isinstance(value, dict) and (kind := _kind_of(value)):
            yield from list(_addresses_in(value, kind, place)) or [Attachment(kind, place, None)]
        if isinstance(value, dict | list):
            steps = value.items() if isinstance(value, dict) else enumerate(value)
            inner = [
                (step, part) for step, part in steps if isinstance(part, dict | list) and step not in UNSEARCHED_KEYS
            ]
            waiting += [(f"{place}.{step}", part) for step, part in reversed(inner)]


def _kind_of(part: dict[str, Any]) -> str | None:
    """By its type or, since some servers need none, by its keys."""
    return next((key for key in MEDIA_KEYS if part.get("type") == key or part.get(key)), None)


def _addresses_in(part: dict[str, Any], kind: str, place: str) -> Iterator[Attachment]:
    waiting = [(place, part)]
    while waiting:
        start, holder = waiting.pop()
        for key in ADDRESS_KEYS:
            value = holder.get(key)
            for entry in value if isinstance(value, list) else [value]:
                if isinstance(entry, str):
                    name = str(holder.get("filename") or "")
                    yield Attachment(kind, f"{start}.{key}", entry, key in BARE_KEYS, name)
                elif isinstance(entry, dict):
                    waiting.append((f"{start}.{key}", entry))

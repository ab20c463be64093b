"""Server-sent events, kept as they were written unless their data is replaced."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

Json = dict[str, Any]
STREAM_TYPE = "text/event-stream"
_BLANK_LINE = re.compile(rb"\r?\n\r?\n|\r\r")


def object_in(content: bytes) -> Json | None:
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


@dataclass(frozen=True)
class Event:
    raw: bytes

    @cached_property
    def data(self) -> bytes:
        return b"\n".join(line[5:].strip() for line in self.raw.splitlines() if line.startswith(b"data:"))

    @cached_property
    def payload(self) -> Json | None:
        return object_in(self.data)

    def with_payload(self, payload: Json) -> bytes:
        kept = [line for line in self.raw.splitlines() if line and not line.startswith(b"data:")]
        return b"\n".join([*kept, b"data: " + json.dumps(payload).encode(), b"\n"])


class EventSplitter:
    """Turns the pieces in which a stream arrives into whole events."""

    def __init__(self) -> None:
        self._unfinished = bytearray()

    def feed(self, piece: bytes) -> list[Event]:
        searched = max(0, len(self._unfinished) - 3)  # A blank line may have begun in the last piece.
        self._unfinished += piece
        ends = [found.end() for found in _BLANK_LINE.finditer(self._unfinished, searched)]
        events = [Event(bytes(self._unfinished[start:end])) for start, end in zip([0, *ends], ends, strict=False)]
        del self._unfinished[: ends[-1] if ends else 0]
        return events

    def rest(self) -> list[Event]:
        """What is left when the stream has ended with no blank line."""
        return [Event(bytes(self._unfinished))] if self._unfinished else []


def events_in(content: bytes) -> list[Event]:
    splitter = EventSplitter()
    return [*splitter.feed(content), *splitter.rest()]

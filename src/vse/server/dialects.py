"""All that differs between OpenAI's two ways of asking, chat completions and responses, for a server in between."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from fastapi import Response
from pydantic import ValidationError

from vse.records.errors import InputError
from vse.server.chat_reply import chat_reply
from vse.server.chat_request import ChatRequest
from vse.server.events import Event, Json, events_in, object_in
from vse.server.model_reply import ModelReply, read_chat_reply, read_responses_reply
from vse.server.outcome import Outcome
from vse.server.responses_reply import responses_reply
from vse.server.responses_request import ResponsesRequest

RESULT_KEY = "uncertainty"


class Dialect(ABC):
    path: ClassVar[str]
    """Under the base URL."""

    @abstractmethod
    def as_chat(self, body: Json) -> ChatRequest:
        """Raises `ValidationError` or `InputError` for a request that cannot be scored."""

    @abstractmethod
    def write(self, outcome: Outcome) -> Response:
        """A reply of our own."""

    @abstractmethod
    def is_ending(self, event: Event) -> bool:
        """Whether the event says that the answer is over, or follows that."""

    @abstractmethod
    def is_opening(self, payload: Json) -> bool:
        """Whether clients would build their reply on this event, if it were the first."""

    @abstractmethod
    def with_result(self, payload: Json, result: Json) -> Json:
        """An opening or ending event's payload, with the result where clients keep it."""

    @abstractmethod
    def _read(self, payloads: Sequence[Json]) -> ModelReply: ...

    def read(self, content: bytes, *, is_stream: bool) -> ModelReply:
        """The reply in a body of any shape."""
        events = events_in(content) if is_stream else []
        found = [event.payload for event in events] if is_stream else [object_in(content)]
        payloads = [payload for payload in found if payload is not None]
        try:
            reply = self._read(payloads)
        except ValidationError:
            return ModelReply(problem="this server cannot read the reply", has_content=True)
        is_error = any(payload.get("error") or payload.get("type") == "error" for payload in payloads)
        if not (reply.has_content or reply.finish_reason or reply.refusal or is_error):
            reply.problem, reply.has_content = "this server finds no answer in the reply", True
        elif is_stream and not any(map(self.is_ending, events)):
            reply.problem = reply.problem or "the stream stopped before its end"
        return reply


class ChatCompletions(Dialect):
    path = "chat/completions"

    def as_chat(self, body: Json) -> ChatRequest:
        return ChatRequest.model_validate(_without_open_limits(body))

    def write(self, outcome: Outcome) -> Response:
        return chat_reply(outcome)

    def is_ending(self, event: Event) -> bool:
        payload = event.payload or {}
        choices = payload["choices"] if isinstance(payload.get("choices"), list) else []
        has_finished = any(isinstance(choice, dict) and choice.get("finish_reason") for choice in choices)
        return has_finished or bool(payload.get("usage") and not choices) or event.data == b"[DONE]"

    def is_opening(self, payload: Json) -> bool:
        return bool(payload.get("choices"))

    def with_result(self, payload: Json, result: Json) -> Json:
        return payload | {RESULT_KEY: result}

    def _read(self, payloads: Sequence[Json]) -> ModelReply:
        return read_chat_reply(payloads)


class Responses(Dialect):
    path = "responses"

    def as_chat(self, body: Json) -> ChatRequest:
        if any(body.get(name) for name in ("previous_response_id", "conversation", "prompt")):
            raise InputError("A part of the conversation is stored by the model's service, and this server lacks it.")
        return ResponsesRequest.model_validate(_without_open_limits(body)).as_chat()

    def write(self, outcome: Outcome) -> Response:
        return responses_reply(outcome)

    def is_ending(self, event: Event) -> bool:
        payload = event.payload or {}
        has_ended = payload.get("type") in ("response.completed", "response.incomplete", "response.failed")
        return has_ended and self.is_opening(payload)

    def is_opening(self, payload: Json) -> bool:
        return isinstance(payload.get("response"), dict)

    def with_result(self, payload: Json, result: Json) -> Json:
        return payload | {"response": payload["response"] | {RESULT_KEY: result}}

    def _read(self, payloads: Sequence[Json]) -> ModelReply:
        return read_responses_reply(payloads)


DIALECTS = {dialect.path: dialect for dialect in (ChatCompletions(), Responses())}


def _without_open_limits(body: Json) -> Json:
    """llama.cpp and Ollama take a token limit of -1 for none."""
    return {name: value for name, value in body.items() if not (name.endswith("_tokens") and value in (-1, 0))}


class ResultMarker:
    """Adds a result to a stream's first event, on which clients build their reply, and to its last ones."""

    def __init__(self, dialect: Dialect, result: Json, *, has_opened: bool = False) -> None:
        self._dialect, self._result, self._has_opened = dialect, result, has_opened

    def marked(self, events: Sequence[Event]) -> bytes:
        return b"".join(map(self._marked, events))

    def _marked(self, event: Event) -> bytes:
        if event.payload is None:
            return event.raw
        is_first = not self._has_opened and self._dialect.is_opening(event.payload)
        self._has_opened |= is_first
        if is_first or self._dialect.is_ending(event):
            return event.with_payload(self._dialect.with_result(event.payload, self._result))
        return event.raw

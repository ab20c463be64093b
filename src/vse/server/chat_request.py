"""Read a request for a chat completion."""

import binascii
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from vse.answers.json_fields.schema_parts import Schema
from vse.core.json_values import leaves
from vse.core.records import Notice
from vse.server.conversation import MAX_REQUEST_CHARACTERS, Conversation, Turn
from vse.server.errors import FieldError

MAX_MESSAGES = MAX_PARTS = 256
# The answer is always greedy, and how the samples are drawn is part of the method. Each has its harmless value.
IGNORED = {
    "temperature": 0,
    "top_p": 1,
    "top_k": None,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "reasoning_effort": None,
    "verbosity": None,
}
# These say nothing about the reply.
BOOKKEEPING = (
    "user",
    "metadata",
    "store",
    "service_tier",
    "safety_identifier",
    "prompt_cache_key",
    "prompt_cache_retention",
    "parallel_tool_calls",
)
# Any other field is refused, unless it is empty or asks for what happens anyway.
USUAL: dict[str, list[JsonValue]] = {"n": [1], "tool_choice": ["none", "auto"], "modalities": [["text"]]}

Text = Annotated[str, Field(max_length=MAX_REQUEST_CHARACTERS)]
TokenLimit = Annotated[int, Field(ge=1, le=65_536)]


class Body(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)


class ImageUrl(Body):
    url: str
    """A base64 data: URL. Other addresses are never fetched."""


class ContentPart(Body):
    type: Literal["text", "image_url"]
    text: Text | None = None
    image_url: ImageUrl | None = None


class ChatMessage(Body):
    role: Literal["system", "developer", "user", "assistant"]
    content: Text | Annotated[list[ContentPart], Field(min_length=1, max_length=MAX_PARTS)]


class NamedSchema(Body):
    definition: dict[str, JsonValue] = Field(alias="schema")


class ResponseFormat(Body):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None


class StreamOptions(Body):
    include_usage: bool | None = None


class ChatRequest(Body):
    model_config = ConfigDict(extra="allow")

    messages: Annotated[list[ChatMessage], Field(min_length=1, max_length=MAX_MESSAGES)]
    """They must hold an image, and end with the user's question."""
    model: str | None = None
    """Any name. The server's one model answers, and the reply names it."""
    max_completion_tokens: TokenLimit | None = None
    """The longest answer, and the longest sample."""
    max_tokens: TokenLimit | None = None
    """The older name of max_completion_tokens."""
    seed: Annotated[int, Field(ge=-(2**63), lt=2**63)] | None = None
    """Fixes the views and the samples."""
    response_format: ResponseFormat | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None

    def conversation(self, *, under_policy: bool) -> Conversation:
        turns = [_turn(each, f"messages.{number}") for number, each in enumerate(self.messages)]
        if not under_policy:
            return Conversation(turns)
        if len(turns) > 1:
            reason = "the server's policy was fitted with no system prompt and no earlier turns; send one user message"
            raise FieldError("messages", reason)
        return Conversation([turns[0].as_in_a_run()])

    def settings(self, own_schema: Schema | None) -> dict[str, Any]:
        """The only settings that a request can change."""
        schema = self._schema()
        if schema == own_schema:
            schema = None  # The server's copy stands, with the order of keys that a policy was fitted for.
        elif schema is not None:
            _refuse_patterns(schema)
        asked = {"max_tokens": self.max_completion_tokens or self.max_tokens, "seed": self.seed, "schema": schema}
        return {name: value for name, value in asked.items() if value is not None}

    def check_other_fields(self) -> list[Notice]:
        """Refuse a field that the reply could not honour, and warn of those that can safely be ignored."""
        others = {name: value for name, value in (self.model_extra or {}).items() if value is not None}
        for name, value in others.items():
            if value and name not in (*IGNORED, *BOOKKEEPING) and value not in USUAL.get(name, []):
                raise FieldError(name, "this server does not support it")
        ignored = [name for name, value in others.items() if value != IGNORED.get(name, value)]
        message = f"Ignored {', '.join(ignored)}: the answer is greedy, and the server sets how samples are drawn."
        return [Notice(code="field-ignored", message=message)] if ignored else []

    def _schema(self) -> dict[str, JsonValue] | None:
        if self.response_format is None or self.response_format.type == "text":
            return None
        if self.response_format.type == "json_object":
            return {"type": "object"}
        if self.response_format.json_schema is None:
            raise FieldError("response_format.json_schema", "Field required")
        return self.response_format.json_schema.definition


def _refuse_patterns(schema: Schema) -> None:
    """A match can take exponential time, and Python runs no other thread until it ends."""
    for path, value in leaves(schema):
        if "patternProperties" in path or (path[-1:] == ("pattern",) and isinstance(value, str)):
            reason = "a request may hold no regular expression; remove it, or give this schema to vse serve --schema"
            raise FieldError(".".join(["response_format.json_schema.schema", *map(str, path)]), reason)


def _turn(message: ChatMessage, place: str) -> Turn:
    role = "system" if message.role == "developer" else message.role
    if isinstance(message.content, str):
        return Turn(role, [message.content])
    return Turn(role, [_part(each, f"{place}.content.{number}") for number, each in enumerate(message.content)])


def _part(part: ContentPart, place: str) -> str | bytes:
    content = part.text if part.type == "text" else part.image_url
    if content is None:
        raise FieldError(f"{place}.{part.type}", "Field required")
    if isinstance(content, str):
        return content
    header = re.match(r"data:[^,]{0,200};base64,", content.url)
    if header is None:
        raise FieldError(f"{place}.image_url.url", "addresses and files are never read; send a base64 data: URL")
    try:
        return binascii.a2b_base64(content.url[header.end() :])
    except ValueError:
        raise FieldError(f"{place}.image_url.url", "the data is not valid base64") from None

"""Read a request for a chat completion."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, JsonValue

from vse.answers.json_fields.schema_parts import Schema
from vse.records.evidence import Notice
from vse.server.attachments import decoded
from vse.server.body import Body
from vse.server.conversation import MAX_REQUEST_CHARACTERS, Turn
from vse.server.errors import FieldError
from vse.server.tools import Function, Tool, ToolCall, ToolChoice, forced_function, may_choose

MAX_MESSAGES = MAX_PARTS = 256
MAX_SAMPLE_TOKENS = 65_536
# The answer is always greedy, and how the samples are drawn is part of the method. Each has its harmless value.
IGNORED = {
    "temperature": 0,
    "top_p": 1,
    "top_k": None,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "reasoning_effort": None,
    "reasoning": None,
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
    "prompt_cache_options",
    "prompt_cache_retention",
    "parallel_tool_calls",
)
# Any other field is refused, unless it is empty or asks for what happens anyway.
USUAL: dict[str, list[JsonValue]] = {"n": [1], "modalities": [["text"]]}

Text = Annotated[str, Field(max_length=MAX_REQUEST_CHARACTERS)]
TokenLimit = Annotated[int, Field(ge=1)]


class ImageUrl(Body):
    """An image."""

    url: str
    """A base64 data: URL. This server fetches no address, though a hosted model's service may."""


class File(Body):
    """A PDF, or any image."""

    file_data: str
    """Base64, bare or in a data: URL."""


class ContentPart(Body):
    """A piece of a message."""

    type: Literal["text", "image_url", "file"]
    """Which of the other fields it has."""
    text: Text | None = None
    """For the type text."""
    image_url: ImageUrl | None = None
    """For the type image_url."""
    file: File | None = None
    """For the type file."""


class ChatMessage(Body):
    """A turn of the conversation."""

    role: Literal["system", "developer", "user", "assistant", "tool"]
    """The model gets a tool's message as the user's, with the tool's name."""
    content: Text | Annotated[list[ContentPart], Field(min_length=1, max_length=MAX_PARTS)] | None = None
    """Only a message with tool_calls may have none."""
    tool_calls: Annotated[list[ToolCall], Field(max_length=MAX_PARTS)] | None = None
    """Those that the assistant made in this turn. The model gets them as text."""
    tool_call_id: str | None = None
    """In a tool's message: the call that it answers."""


class NamedSchema(Body):
    """A schema for the answer."""

    definition: dict[str, JsonValue] = Field(alias="schema")
    """The JSON Schema."""


class ResponseFormat(Body):
    """The form of the answer."""

    type: Literal["text", "json_object", "json_schema"]
    """A JSON answer is scored field by field."""
    json_schema: NamedSchema | None = None
    """For the type json_schema."""


class StreamOptions(Body):
    """What a stream carries."""

    include_usage: bool | None = None
    """Add a last chunk with the tokens that were used."""


class ChatRequest(Body):
    """The fields of a chat request that this server reads. A hosted model gets these and any others as written."""

    model_config = ConfigDict(extra="allow")

    messages: Annotated[list[ChatMessage], Field(min_length=1, max_length=MAX_MESSAGES)]
    """To be scored, they must hold an image, and end with the user's turn or a tool's result."""
    model: str | None = None
    """The name by which a hosted model's service knows it. For a local model, any name."""
    max_completion_tokens: TokenLimit | None = None
    """The longest answer, and the longest sample."""
    max_tokens: TokenLimit | None = None
    """The older name of max_completion_tokens."""
    seed: Annotated[int, Field(ge=-(2**63), lt=2**63)] | None = None
    """Fixes the views and the samples."""
    response_format: ResponseFormat | None = None
    """Ask for JSON, which is scored field by field."""
    tools: Annotated[list[Tool], Field(max_length=MAX_PARTS)] | None = None
    """Functions. A call is scored only if tool_choice forces it."""
    tool_choice: ToolChoice | None = None
    """The function to call, or 'required' if there is only one. Its parameters are then the answer's schema."""
    stream: bool | None = None
    """Reply in server-sent events. By default they start once the score is known."""
    stream_options: StreamOptions | None = None
    """What a stream carries."""

    @property
    def forced(self) -> Function | None:
        return forced_function(self.tools or [], self.tool_choice)

    @property
    def token_limit(self) -> int | None:
        limit = self.max_completion_tokens or self.max_tokens
        return limit and min(limit, MAX_SAMPLE_TOKENS)

    @property
    def stop_texts(self) -> list[str]:
        stop = (self.model_extra or {}).get("stop")
        return [text for text in (stop if isinstance(stop, list) else [stop]) if isinstance(text, str) and text]

    def turns(self) -> list[Turn]:
        names = {call.id: call.function.name for message in self.messages for call in message.tool_calls or ()}
        turns: list[Turn] = []
        for number, message in enumerate(self.messages):
            turn = _turn(message, f"messages.{number}", names)
            # Chat templates want user and assistant in turn, which several results in a row would break.
            is_about_a_result = "tool" in (message.role, self.messages[number - 1].role)
            if turns and is_about_a_result and turns[-1].role == turn.role:
                turn = Turn(turn.role, [*turns.pop().parts, *turn.parts])
            turns.append(turn)
        return turns

    def schema_beside(self, own_schema: Schema | None) -> Schema | None:
        """The request's schema, unless it is the server's own, whose order of keys a policy may be fitted for."""
        schema = self._schema()
        is_own = schema is not None and own_schema is not None and _in_substance(schema) == _in_substance(own_schema)
        return None if is_own else schema

    def check_other_fields(self) -> list[Notice]:
        """Refuse a field that a local model could not honour, and warn of those that can safely be ignored."""
        has_results = any(message.role == "tool" for message in self.messages)
        if self.forced is None and may_choose(self.tools or [], self.tool_choice, has_results=has_results):
            raise FieldError("tools", "a local model may not choose; name one tool in tool_choice")
        others = {name: value for name, value in (self.model_extra or {}).items() if value is not None}
        for name, value in others.items():
            if value and name not in (*IGNORED, *BOOKKEEPING) and value not in USUAL.get(name, []):
                raise FieldError(name, "this server does not support it for a local model")
        ignored = [name for name, value in others.items() if value != IGNORED.get(name, value)]
        message = f"Ignored {', '.join(ignored)}: the answer is greedy, and the server sets how samples are drawn."
        messages = [message] if ignored else []
        if self.tools and self.tool_choice != "none" and not self.forced:
            messages.append("Ignored tools: the model answers in text unless tool_choice names one.")
        return [Notice(code="field-ignored", message=message) for message in messages]

    def _schema(self) -> dict[str, JsonValue] | None:
        if (function := self.forced) is not None:
            described: dict[str, JsonValue] = {"description": function.description} if function.description else {}
            return described | (function.parameters or {"type": "object"})
        if self.response_format is None or self.response_format.type == "text":
            return None
        if self.response_format.type == "json_object":
            return {"type": "object"}
        if self.response_format.json_schema is None:
            raise FieldError("response_format.json_schema", "Field required")
        return self.response_format.json_schema.definition


def _in_substance(schema: Schema) -> Schema:
    """Clients name and describe a schema, and sort its required keys, each in their own way."""
    plain = {key: value for key, value in schema.items() if key not in ("title", "description")}
    return plain | (
        {"required": sorted(map(str, plain["required"]))} if isinstance(plain.get("required"), list) else {}
    )


def _turn(message: ChatMessage, place: str, names: Mapping[str | None, str]) -> Turn:
    parts: list[str | bytes] = (
        [message.content]
        if isinstance(message.content, str)
        else [_part(each, f"{place}.content.{number}") for number, each in enumerate(message.content or ())]
    )
    parts += [
        f"I called the tool {call.function.name} with {call.function.arguments}" for call in message.tool_calls or ()
    ]
    if not parts:
        raise FieldError(f"{place}.content", "Field required")
    if message.role == "tool":
        return Turn("user", [f"The tool {names.get(message.tool_call_id, 'that was called')} returned:", *parts])
    return Turn("system" if message.role == "developer" else message.role, parts)


def _part(part: ContentPart, place: str) -> str | bytes:
    content: str | ImageUrl | File | None = getattr(part, part.type)
    if content is None:
        raise FieldError(f"{place}.{part.type}", "Field required")
    if isinstance(content, str):
        return content
    if isinstance(content, ImageUrl):
        return decoded(content.url, f"{place}.image_url.url")
    return decoded(content.file_data, f"{place}.file.file_data", may_be_bare=True)

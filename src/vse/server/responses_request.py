"""Read a request to /v1/responses, as the chat request that means the same."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, JsonValue

from vse.server.body import Body
from vse.server.chat_request import MAX_MESSAGES, MAX_PARTS, ChatRequest, Text, TokenLimit
from vse.server.errors import FieldError
from vse.server.tools import Function

# These change nothing in a reply that has no reasoning and is never shortened.
HARMLESS = ("include", "truncation", "stream_options", "max_tool_calls")


class InputPart(Body):
    """A piece of a message."""

    type: Literal["input_text", "output_text", "input_image", "input_file"]
    """Which of the other fields it has."""
    text: Text | None = None
    """For input_text, and for the output_text of an earlier reply."""
    image_url: str | None = None
    """For input_image: a base64 data: URL. Other addresses are never fetched."""
    file_data: str | None = None
    """For input_file: a PDF as base64, bare or in a data: URL."""

    def as_chat(self) -> dict[str, Any]:
        if self.type == "input_image":
            return {"type": "image_url", "image_url": {"url": self.image_url or ""}}
        if self.type == "input_file":
            return {"type": "file", "file": {"file_data": self.file_data or ""}}
        return {"type": "text", "text": self.text}


Content = Text | Annotated[list[InputPart], Field(min_length=1, max_length=MAX_PARTS)]


class InputItem(Body):
    """A message, an earlier call to a function, or its result."""

    type: Literal["message", "function_call", "function_call_output"] = "message"
    """Which of the other fields it has."""
    role: Literal["system", "developer", "user", "assistant"] = "user"
    """Of a message."""
    content: Content | None = None
    """Of a message."""
    call_id: str | None = None
    """Ties a call to its result."""
    name: str = ""
    """Of the function that was called."""
    arguments: str = ""
    """Of a call, as JSON text."""
    output: Content | None = None
    """A call's result."""

    def as_chat(self) -> dict[str, Any]:
        if self.type == "function_call":
            call = {"id": self.call_id, "function": {"name": self.name, "arguments": self.arguments}}
            return {"role": "assistant", "tool_calls": [call]}
        role, content = (self.role, self.content) if self.type == "message" else ("tool", self.output)
        parts = [each.as_chat() for each in content] if isinstance(content, list) else content
        return {"role": role, "content": parts, "tool_call_id": self.call_id}


class TextFormat(Body):
    """The form of the answer."""

    type: Literal["text", "json_object", "json_schema"]
    """A JSON answer is scored field by field."""
    definition: dict[str, JsonValue] | None = Field(default=None, alias="schema")
    """For the type json_schema: the JSON Schema."""


class TextOptions(Body):
    """How the answer is written."""

    format: TextFormat | None = None
    """By default, plain text."""


class FlatTool(Function):
    """A function, as an entry of tools or as the tool_choice."""

    type: Literal["function"]
    """Only functions are supported."""

    def as_chat(self) -> dict[str, Any]:
        return {"type": "function", "function": self.model_dump(exclude={"type"})}


class ResponsesRequest(Body):
    """The fields of a request for a response that this server reads. To be scored, it must hold every turn."""

    model_config = ConfigDict(extra="allow")

    input: Text | Annotated[list[InputItem], Field(min_length=1, max_length=MAX_MESSAGES - 1)]
    """To be scored, it must hold an image, and end with the user's turn or a tool's result."""
    instructions: Text | None = None
    """A system message."""
    model: str | None = None
    """The name by which a hosted model's service knows it. For a local model, any name."""
    max_output_tokens: TokenLimit | None = None
    """The longest answer, and the longest sample."""
    text: TextOptions | None = None
    """Ask for JSON, which is scored field by field."""
    tools: Annotated[list[FlatTool], Field(max_length=MAX_PARTS)] | None = None
    """Functions. A call is scored only if tool_choice forces it."""
    tool_choice: Literal["none", "auto", "required"] | FlatTool | None = None
    """The function to call, or 'required' if there is only one."""
    stream: bool | None = None
    """Reply in server-sent events. By default they start once the score is known."""

    def as_chat(self) -> ChatRequest:
        items = [InputItem(content=self.input)] if isinstance(self.input, str) else self.input
        system = [{"role": "system", "content": self.instructions}] if self.instructions else []
        others = {name: value for name, value in (self.model_extra or {}).items() if name not in HARMLESS}
        for name in sorted(others.keys() & ChatRequest.model_fields.keys()):
            raise FieldError(name, "this is a field of chat completions")
        return ChatRequest.model_validate(
            {
                "reasoning_effort": others.pop("reasoning", None),
                **others,
                "messages": [*system, *(item.as_chat() for item in items)],
                "max_tokens": self.max_output_tokens,
                "response_format": self._response_format(),
                "tools": [tool.as_chat() for tool in self.tools or ()],
                "tool_choice": self.tool_choice.as_chat()
                if isinstance(self.tool_choice, FlatTool)
                else self.tool_choice,
                "stream": self.stream,
            }
        )

    def _response_format(self) -> dict[str, Any] | None:
        if self.text is None or (form := self.text.format) is None:
            return None
        if form.type == "json_schema" and form.definition is None:
            raise FieldError("text.format.schema", "Field required")
        return {"type": form.type, "json_schema": {"schema": form.definition or {}}}

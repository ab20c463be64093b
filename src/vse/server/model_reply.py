"""Read what a model said to an application, whole or streamed, trusting nothing about its shape."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from vse.models.hosted.completions import read_completion
from vse.records.evidence import Sample, Usage
from vse.server.events import Json


@dataclass
class FunctionCall:
    name: str = ""
    arguments: str = ""


@dataclass
class ModelReply:
    """Of several choices, it holds the first."""

    id: str | None = None
    model: str | None = None
    usage: Usage = field(default_factory=Usage)
    text: str = ""
    calls: list[FunctionCall] = field(default_factory=list)
    refusal: str = ""
    finish_reason: str | None = None
    choices: int = 1
    problem: str | None = None
    """Why it is not a finished reply."""
    has_content: bool = False
    """Whether it holds anything that an application could take for an answer."""

    def as_sample(self, text: str) -> Sample:
        """Its text, or a call's arguments, read as any other reply of a hosted model is."""
        choice = {"message": {"content": text, "refusal": self.refusal}, "finish_reason": self.finish_reason}
        return read_completion({"choices": [choice]})[0][0]


class _Lenient(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)


class _Part(_Lenient):
    type: str = "text"
    text: str | None = None
    refusal: str | None = None


class _Function(_Lenient):
    name: str | None = None
    arguments: str | None = None


class _Call(_Lenient):
    index: int | None = None
    function: _Function = Field(default_factory=_Function)


class _Message(_Lenient):
    model_config = ConfigDict(extra="allow")

    role: Any = None
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(_Lenient):
    index: int = 0
    message: _Message | None = Field(default=None, validation_alias=AliasChoices("delta", "message"))
    finish_reason: str | None = None


class _Counts(_Lenient):
    read: int | None = Field(default=None, validation_alias=AliasChoices("prompt_tokens", "input_tokens"))
    written: int | None = Field(default=None, validation_alias=AliasChoices("completion_tokens", "output_tokens"))


class _Head(_Lenient):
    id: str | None = None
    model: str | None = None
    usage: _Counts | None = None
    error: Any = None

    def note_in(self, reply: ModelReply) -> None:
        reply.id, reply.model = reply.id or self.id, reply.model or self.model
        if self.usage:
            reply.usage = Usage(prompt_tokens=self.usage.read or 0, completion_tokens=self.usage.written or 0)
        if self.error:
            reply.problem = "the model's service sent an error"


class _Chunk(_Head):
    choices: list[_Choice] | None = None


class _Output(_Function):
    type: str
    content: list[_Part] | None = None


class _Response(_Head):
    status: str | None = None
    output: list[_Output] | None = None
    incomplete_details: dict[str, Any] | None = None


def read_chat_reply(payloads: Sequence[Json]) -> ModelReply:
    """From a completion, or the chunks of one. Raises `ValidationError`."""
    reply, texts, calls = ModelReply(), [], dict[int, FunctionCall]()
    for chunk in map(_Chunk.model_validate, payloads):
        chunk.note_in(reply)
        for choice in chunk.choices or ():
            message = choice.message or _Message()
            reply.choices = max(reply.choices, choice.index + 1)
            reply.has_content |= any((message.content, message.tool_calls, *(message.model_extra or {}).values()))
            if choice.index == 0:
                texts.append(_text_of(message.content))
                reply.refusal += message.refusal or ""
                reply.finish_reason = choice.finish_reason or reply.finish_reason
                for place, piece in enumerate(message.tool_calls or ()):
                    call = calls.setdefault(place if piece.index is None else piece.index, FunctionCall())
                    call.name = call.name or piece.function.name or ""
                    call.arguments += piece.function.arguments or ""
    reply.text, reply.calls = "".join(texts), list(calls.values())
    return reply


def read_responses_reply(payloads: Sequence[Json]) -> ModelReply:
    """From a response, or the events of one, of which the last holds all of it. Raises `ValidationError`."""
    wholes = [payload.get("response", payload) for payload in payloads if "response" in payload or "output" in payload]
    response, reply = _Response.model_validate(wholes[-1] if wholes else {}), ModelReply()
    for output in response.output or ():
        if output.type == "message":
            reply.text += _text_of(output.content)
            reply.refusal += "".join(part.refusal or "" for part in output.content or ())
        elif output.type == "function_call":
            reply.calls.append(FunctionCall(output.name or "", output.arguments or ""))
    if response.status in ("completed", "incomplete") or (response.status is None and response.output):
        reply.finish_reason = str((response.incomplete_details or {}).get("reason") or "stop")
    else:
        reply.problem = "the response is not finished"
    response.note_in(reply)
    has_other_output = any(output.type != "message" for output in response.output or ())
    has_pieces = any(payload.get("delta") for payload in payloads)
    reply.has_content = bool(reply.text) or has_other_output or (has_pieces and not reply.refusal)
    return reply


def _text_of(content: str | list[_Part] | None) -> str:
    if isinstance(content, list):
        return "".join(part.text or "" for part in content if part.type in ("text", "output_text"))
    return content or ""

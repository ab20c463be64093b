"""Read a chat completion, trusting nothing about its shape."""

import math
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from vse.core.errors import first_problem, one_line
from vse.core.records import Sample, Usage
from vse.models.replies import UNKNOWN_LOGPROB, Token, failed, read_reply


class _Alternative(BaseModel):
    token: str = ""
    logprob: float | None = None


class _Token(_Alternative):
    top_logprobs: list[_Alternative] | None = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def read_completion(body: bytes) -> tuple[Sample, Usage]:
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError as error:
        return failed(f"the server's reply is not a chat completion ({first_problem(error)})"), Usage()
    usage = Usage(**completion.usage.model_dump(exclude_none=True)) if completion.usage else Usage()
    return _read_choice(completion.choices[0]), usage


def _read_choice(choice: _Choice) -> Sample:
    message, reason = choice.message, choice.finish_reason
    if message.refusal or reason in ("content_filter", "refusal"):
        return Sample(status="refused", problem=f"the model refused: {one_line(message.refusal or reason, 160)}")
    if reason in ("error", "abort"):
        return failed(f"the server ended the reply with the reason {reason!r}")
    content = message.content or ""
    text = content if isinstance(content, str) else "".join(part.text for part in content if part.type == "text")
    listed = (choice.logprobs.content if choice.logprobs else None) or []
    tokens = [Token(each.token, _known(each.logprob), _entropy(each.top_logprobs or [])) for each in listed]
    reasoned_apart = message.reasoning or message.reasoning_content
    sample = read_reply(text, cut_off=reason == "length", tokens=tokens)
    written = "".join(token.text for token in tokens)
    if reasoned_apart and "</think>" not in written and not written.strip().startswith(sample.text):
        # The tokens cover reasoning too, and nothing marks where the answer starts.
        sample.logprobs = sample.entropies = None
    return sample


def _known(logprob: float | None) -> float | None:
    return min(logprob, 0.0) if logprob is not None and UNKNOWN_LOGPROB < logprob < math.inf else None


def _entropy(alternatives: list[_Alternative]) -> float | None:
    """A lower bound: all the tokens that the server did not list count as one."""
    probabilities = [math.exp(value) for each in alternatives if (value := _known(each.logprob)) is not None]
    if not probabilities:
        return None
    return abs(sum(each * math.log(each) for each in [*probabilities, 1 - sum(probabilities)] if each > 0))

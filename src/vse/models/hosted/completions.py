"""Read a chat completion, trusting nothing about its shape."""

import codecs
import math
import re
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from vse.models.replies import UNKNOWN_LOGPROB, Token, answer_span, failed, read_reply
from vse.records.errors import first_problem, one_line
from vse.records.evidence import Sample, Usage

MAX_TOKEN_COUNT = 10**9
# OpenAI's finish reasons, and Gemini's own, which it sends alone or as in "content_filter: PROHIBITED_CONTENT".
_REFUSED = re.compile(r"content_filter|refusal|safety|recitation|blocklist|prohibited|spii|sensitive|guardrail", re.I)
_FAILED = re.compile(r"error|abort|malformed|function_call_filter|unexpected|^other$|^language$|insufficient", re.I)
_CUT_OFF = re.compile(r"length|max_(?:output_)?tokens", re.I)


class _Alternative(BaseModel):
    token: str = ""
    logprob: float | None = None


class _Token(_Alternative):
    bytes: Any = None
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
    message: _Message = _Message()
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Usage(BaseModel):
    completion_tokens_details: Any = None
    total_tokens: Any = None
    prompt_tokens: Any = None
    completion_tokens: Any = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def read_completion(body: object) -> tuple[list[Sample], Usage]:
    """A sample for each choice."""
    try:
        completion = _Completion.model_validate(body)
    except ValidationError as error:
        return [failed(f"the server's reply is not a chat completion ({first_problem(error)})")], Usage()
    counts = (completion.usage or _Usage()).model_dump(include={"prompt_tokens", "completion_tokens"})
    usage = Usage(**{name: count for name, count in counts.items() if type(count) is int and count <= MAX_TOKEN_COUNT})
    return list(map(_read_choice, completion.choices)), usage


def has_run_out_in_reasoning(body: object) -> bool:
    """Whether a reply hit its limit after reasoning, which counts towards the limit and which a server may hide."""
    try:
        completion = _Completion.model_validate(body)
    except ValidationError:
        return False
    return any(
        _CUT_OFF.search(choice.finish_reason or "")
        and (_shows_reasoning(choice) or _counts_reasoning(completion.usage))
        for choice in completion.choices
    )


def _shows_reasoning(choice: _Choice) -> bool:
    text = _text_of(choice.message)
    is_marked = answer_span(text) != (0, len(text))
    return bool(choice.message.reasoning or choice.message.reasoning_content or is_marked or not text.strip())


def _counts_reasoning(usage: _Usage | None) -> bool:
    if usage is None:
        return False
    details, counts = usage.completion_tokens_details, (usage.prompt_tokens, usage.completion_tokens)
    # Gemini counts its reasoning only in the total.
    is_hidden = all(type(count) is int for count in (*counts, usage.total_tokens)) and usage.total_tokens > sum(counts)
    return is_hidden or (isinstance(details, dict) and bool(details.get("reasoning_tokens")))


def _text_of(message: _Message) -> str:
    content = message.content or ""
    return content if isinstance(content, str) else "".join(part.text for part in content if part.type == "text")


def _read_choice(choice: _Choice) -> Sample:
    message, reason = choice.message, choice.finish_reason or ""
    if message.refusal or _REFUSED.search(reason):
        return Sample(status="refused", problem=f"the model refused: {one_line(message.refusal or reason, 160)}")
    if _FAILED.search(reason):
        return failed(f"the server ended the reply with the reason {one_line(reason, 100)!r}")
    listed = (choice.logprobs.content if choice.logprobs else None) or []
    tokens = [
        Token(piece, _known(entry.logprob), _entropy(entry.top_logprobs or []))
        for piece, entry in zip(_texts_of(listed), listed, strict=True)
    ]
    reasoned_apart = message.reasoning or message.reasoning_content
    sample = read_reply(_text_of(message), cut_off=bool(_CUT_OFF.search(reason)), tokens=tokens)
    if sample.status == "empty":
        sample.problem = "the reply was empty"  # The advice on precision is for local models.
    written = "".join(token.text for token in tokens)
    is_marked = answer_span(written) != (0, len(written))
    if reasoned_apart and not is_marked and not written.strip().startswith(sample.text):
        # The tokens cover reasoning too, and nothing marks where the answer starts.
        sample.logprobs = sample.entropies = None
    return sample


def _texts_of(tokens: list[_Token]) -> list[str]:
    """A character may span tokens, whose `token` is then an escape. The token that completes it gets it."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    return [decoder.decode(_bytes_of(token)) for token in tokens]


def _bytes_of(token: _Token) -> bytes:
    if isinstance(token.bytes, list) and token.bytes:
        with suppress(TypeError, ValueError):
            return bytes(token.bytes)
    return token.token.encode(errors="replace")


def _known(logprob: float | None) -> float | None:
    return min(logprob, 0.0) if logprob is not None and UNKNOWN_LOGPROB < logprob < math.inf else None


def _entropy(alternatives: list[_Alternative]) -> float | None:
    """A lower bound: all the tokens that the server did not list count as one."""
    probabilities = [
        math.exp(value) for alternative in alternatives if (value := _known(alternative.logprob)) is not None
    ]
    if not probabilities:
        return None
    return abs(sum(each * math.log(each) for each in [*probabilities, 1 - sum(probabilities)] if each > 0))

"""Turn what a model wrote into a sample. Every back end goes through here, so all agree on what is no answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vse.core.limits import MAX_ANSWER_CHARACTERS
from vse.core.records import Sample

THINK_OPEN, THINK_CLOSE = "<think>", "</think>"
DTYPE_HINT = "This often comes from float16; try --dtype bfloat16 or float32"
UNKNOWN_LOGPROB = -9999  # What servers give for a token that is outside their list of the likeliest.


@dataclass(frozen=True)
class Token:
    text: str
    logprob: float | None
    entropy: float | None


def failed(problem: str) -> Sample:
    return Sample(status="failed", problem=problem)


def read_reply(raw: str, *, cut_off: bool = False, tokens: Sequence[Token] = ()) -> Sample:
    if len(raw) > MAX_ANSWER_CHARACTERS:
        return failed(f"the reply is over the limit of {MAX_ANSWER_CHARACTERS:,} characters")
    raw = raw.encode(errors="replace").decode()  # A reply cut inside a surrogate pair could not be stored.
    text = raw.rpartition(THINK_CLOSE)[2].strip()
    if THINK_OPEN in text or (cut_off and not text):
        return Sample(raw=raw, status="unfinished", problem="the reply ended before its answer; raise --max-tokens")
    # A run of exclamation marks is what Qwen writes when its logits overflow.
    if re.fullmatch(r"[\s.]*|!{4,}", text):
        return Sample(raw=raw, status="empty", problem=f"the reply was empty. {DTYPE_HINT}")
    reasoned = THINK_CLOSE in raw
    tokens = _after_reasoning(tokens)
    return Sample(
        text=text,
        raw=raw if reasoned else None,
        status="truncated" if cut_off else "ok",
        logprobs=_all_or_none([token.logprob for token in tokens]),
        entropies=_all_or_none([token.entropy for token in tokens]),
        tokens=[token.text for token in tokens] if tokens and text.startswith(("{", "[", "```")) else None,
    )


def _after_reasoning(tokens: Sequence[Token]) -> Sequence[Token]:
    start, tail = 0, ""
    for position, token in enumerate(tokens):
        tail = tail[1 - len(THINK_CLOSE) :] + token.text
        if THINK_CLOSE in tail:
            start = position + 1
    return tokens[start:]


def _all_or_none(values: list[float | None]) -> list[float] | None:
    """An unknown value usually belongs to the least likely token, so a score from the others would be too sure."""
    known = [float(f"{value:.6g}") for value in values if value is not None]
    return known if known and len(known) == len(values) else None

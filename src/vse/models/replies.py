"""Turn what a model wrote into a sample. Every back end goes through here, so all agree on what is no answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from vse.core.errors import one_line
from vse.core.limits import MAX_ANSWER_CHARACTERS
from vse.core.records import Sample
from vse.models.declining import is_refusal
from vse.models.reply_markers import answer_span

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
    start, end = answer_span(raw) or (0, 0)
    text, has_more = raw[start:end].strip(), (start, end) != (0, len(raw))
    is_closed = 0 < end < len(raw)
    if (end == 0 and raw) or (cut_off and not text):
        return Sample(raw=raw, status="unfinished", problem="the reply ended before its answer; raise --max-tokens")
    # A run of exclamation marks is what Qwen writes when its logits overflow.
    if re.fullmatch(r"[\s.]*|!{4,}", text):
        return Sample(raw=raw, status="empty", problem=f"the reply was empty. {DTYPE_HINT}")
    if is_refusal(text):
        return Sample(raw=raw, status="refused", problem=f"the model refused: {one_line(text, 160)}")
    tokens = _tokens_of_answer(tokens)
    return Sample(
        text=text,
        raw=raw if has_more else None,
        status="truncated" if cut_off and not is_closed else "ok",
        logprobs=_all_or_none([token.logprob for token in tokens]),
        entropies=_all_or_none([token.entropy for token in tokens]),
        tokens=[token.text for token in tokens] if tokens and re.search(r"[{\[]|```", text) else None,
    )


def read_again(sample: Sample) -> Sample:
    """A stored sample as it would be read today. Its token statistics go if they covered more than the answer."""
    if not sample.valid or sample.lines or sample.probabilities:
        return sample
    fresh = read_reply(sample.text, cut_off=sample.status == "truncated")
    return sample if fresh.text == sample.text else fresh


def _tokens_of_answer(tokens: Sequence[Token]) -> Sequence[Token]:
    """The tokens have marks of their own, which a server may have taken out of the text."""
    written = "".join(token.text for token in tokens)
    start, end = answer_span(written) or (0, 0)
    if (start, end) == (0, len(written)):
        return tokens
    answer = written[start:end]
    start, end = start + len(answer) - len(answer.lstrip()), start + len(answer.rstrip())
    ends = accumulate(len(token.text) for token in tokens)
    return [token for token, its_end in zip(tokens, ends, strict=True) if start < its_end < end + len(token.text)]


def _all_or_none(values: list[float | None]) -> list[float] | None:
    """An unknown value usually belongs to the least likely token, so a score from the others would be too sure."""
    known = [float(f"{value:.6g}") for value in values if value is not None]
    return known if known and len(known) == len(values) else None

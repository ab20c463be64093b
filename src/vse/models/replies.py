"""Turn what a model wrote into a sample. Every back end goes through here, so all agree on what is no answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from vse.config.groups import MachineSettings
from vse.records.errors import one_line
from vse.records.evidence import Sample
from vse.records.limits import MAX_ANSWER_CHARACTERS

THINK_OPEN, THINK_CLOSE = "<think>", "</think>"
# What opens and what closes reasoning. A chat template may have written the opening already.
REASONING_MARKS = (
    (THINK_OPEN, THINK_CLOSE),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
)
ANSWER_MARKS = (
    ("<answer>", "</answer>"),
    ("<CONCLUSION>", "</CONCLUSION>"),
    ("<|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ("<|begin_of_box|>", "<|end_of_box|>"),
)
ALL_MARKS = "".join(mark for pair in (*REASONING_MARKS, *ANSWER_MARKS) for mark in pair)
_STARTS_AS_JSON = re.compile(r'\s*(?:```(?:json)?\s*)?(?:\{\s*"|\[\s*[{"])')


def answer_span(reply: str) -> tuple[int, int] | None:
    """Where the answer starts and ends. None if the reply ends inside its reasoning."""
    if _STARTS_AS_JSON.match(reply) and THINK_CLOSE not in reply:  # Any mark is inside one of its texts.
        return 0, len(reply)
    start = max((reply.rfind(closing) + len(closing) for _, closing in REASONING_MARKS if closing in reply), default=0)
    if any(opening in reply[start:] for opening, _ in REASONING_MARKS):
        return None
    end = len(reply)
    for opening, closing in ANSWER_MARKS:
        if (at := reply.rfind(opening, start, end)) >= 0:
            start = at + len(opening)
            end = closed if (closed := reply.find(closing, start, end)) >= 0 else end
    return start, end


LONGEST_REFUSAL = 600
_REFUSAL = re.compile(
    r"""[\s"*_]*
    (?:(?: (?:i'?m|i\ am)\ (?:\w+\ )?(?:sorry|afraid) | sorry | i\ apologi[sz]e | (?:my\ )?apologies | unfortunately
         | as\ an?\ (?:ai|language\ model|assistant)[\w ]{0,30}
       )[,.!;:]?\ (?:but\ )?
    ){0,2}
    i(?: \ (?:can'?t|can\ ?not|won'?t|will\ not|must\ not)(?:\ be\ able\ to)?
       | \ (?:must\ |have\ to\ )?(?:respectfully\ )?(?:decline|refuse)(?:\ to)?
       | (?:'?m|\ am)\ (?:unable|not\ (?:able|allowed|permitted|going))\ to
    )[ ]
    (?: help | assist | comply | fulfil+ | answer | respond | provide | share | disclose | discuss | engage | process
      | continue | proceed | generate | create | analy[sz]e | describe | transcribe | do\ (?:that|this)
      | (?:this|that|your)\ request | (?:view|see|access)\ (?:or\ \w+\ )?images
      | (?:identify|recogni[sz]e|name)\ (?:or\ \w+\ )?(?:\w+\ )?(?:people|persons?|individuals?|anyone|faces|who)
    )\b""",
    re.VERBOSE,
)
_ANSWERS_AFTER_ALL = re.compile(
    r"\b(?:but|however|although),? (?!(?:i|if|you|feel|let|please)\b)|\bi can (?:see|tell you) that\b"
)


def is_refusal(reply: str) -> bool:
    text = " ".join(reply[: LONGEST_REFUSAL + 1].casefold().replace("’", "'").split())
    refusal = _REFUSAL.match(text) if len(reply) <= LONGEST_REFUSAL else None
    return refusal is not None and _ANSWERS_AFTER_ALL.search(text, refusal.end()) is None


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
    if not sample.valid or sample.probabilities:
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


YES_OR_NO = "Reply Yes or No."


def tokens_for_one_word(settings: MachineSettings) -> int:
    """Generous for a hosted helper, which may reason before its word."""
    return 2 if settings.helper_base_url is None else 1024


def yes_or_no(reply: str) -> bool | None:
    word = re.match(r"\W*(yes|no)\b", reply.lower())
    return None if word is None else word[1] == "yes"

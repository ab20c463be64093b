"""Find the answer in a reply that also holds reasoning, or marks around the answer."""

import re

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

"""Ask a language model whether answers are right."""

import re
from collections.abc import Sequence

from vse.config.models import MachineSettings
from vse.core.records import Item
from vse.models.contract import Message, Model, Request
from vse.models.yes_no import YES_OR_NO, tokens_for_one_word, yes_or_no


def judge_prompt(item: Item, answer: str) -> str:
    truths = (re.sub(r"\s*<(AND|OR)>\s*", lambda tag: f" {tag[1].lower()} ", each) for each in item.references)
    return (
        f"Question: {item.question}\nCorrect answer: {' or '.join(dict.fromkeys(truths))}\n"
        f"Proposed answer: {answer}\nDoes the proposed answer agree with the correct answer?"
    )


def ask_judge(model: Model, prompts: Sequence[str], settings: MachineSettings) -> list[bool | None]:
    """Whether each answer is right. A reply that failed or is neither yes nor no is None, never "wrong"."""
    limit = tokens_for_one_word(settings)
    requests = [
        Request((Message("system", (YES_OR_NO,)), Message("user", (prompt,))), None, 1, 0, limit) for prompt in prompts
    ]
    return [yes_or_no(reply.samples[0].text) for reply in model.reply(requests)]

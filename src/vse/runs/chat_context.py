"""What came before the question in recorded traffic: a system prompt, and earlier turns.

A run keeps it as the last lines of its instruction. A policy is bound to its run's instruction, and so it holds only
for requests that are like the recorded ones.
"""

import re
from dataclasses import dataclass

from vse.records.digests import digest_of

LONGEST_KEPT_PROMPT = 8_000
EARLIER_TURNS, ANY_PROMPT, ONE_PROMPT = "Earlier turns may come first.", "System prompts vary.", "The system prompt is:"
_LINES = re.compile(
    rf"(?:\A|\n)(?=.)(?P<turns>{re.escape(EARLIER_TURNS)}(?:\n|\Z))?"
    rf"(?:(?P<any>{re.escape(ANY_PROMPT)})|{ONE_PROMPT}\n(?P<prompt>.+))?\Z",
    re.DOTALL,
)


@dataclass(frozen=True)
class ChatContext:
    system_prompt: str | None = ""
    """None stands for any."""
    has_earlier_turns: bool = False

    @classmethod
    def of(cls, system_prompt: str, *, has_earlier_turns: bool) -> "ChatContext":
        """The context of one request."""
        prompt = system_prompt.strip()
        if len(prompt) > LONGEST_KEPT_PROMPT:
            prompt = f"{prompt[:LONGEST_KEPT_PROMPT]}… {digest_of(prompt)}"
        return cls(prompt, has_earlier_turns)

    @classmethod
    def split_from(cls, stored: str) -> tuple[str, "ChatContext"]:
        """The instruction and the context in a text that `added_to` made."""
        if (lines := _LINES.search(stored)) is None:
            return stored, cls()
        return stored[: lines.start()], cls(None if lines["any"] else lines["prompt"] or "", bool(lines["turns"]))

    def added_to(self, instruction: str) -> str:
        """The instruction as a run stores it."""
        prompt = (
            ANY_PROMPT if self.system_prompt is None else self.system_prompt and f"{ONE_PROMPT}\n{self.system_prompt}"
        )
        return "\n".join(filter(None, (instruction, EARLIER_TURNS if self.has_earlier_turns else "", prompt)))

    def widened_by(self, other: "ChatContext") -> "ChatContext":
        """The narrowest context that covers both."""
        prompt = self.system_prompt if self.system_prompt == other.system_prompt else None
        return ChatContext(prompt, self.has_earlier_turns or other.has_earlier_turns)

    def misfit(self, other: "ChatContext") -> str | None:
        """What this context has in place of what the other has, if it does not cover the other."""
        if self.system_prompt not in (None, other.system_prompt):
            return "another system prompt" if self.system_prompt else "no system prompt"
        return "no earlier turns" if other.has_earlier_turns and not self.has_earlier_turns else None

"""From chat messages to the tensors of one prompt."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import torch

from vse.local.families import Sizing
from vse.media.images import Picture
from vse.media.views import Size, View, render
from vse.models.contract import Request
from vse.models.replies import ALL_MARKS, THINK_CLOSE, THINK_OPEN

ZERO_WIDTH_SPACE = "\u200b"
PER_TOKEN_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "mm_token_type_ids")


class ImageKey(NamedTuple):
    """Equal for two prompts exactly when the model gets the same visual tokens in both."""

    digests: tuple[str, ...]
    view: View | None
    approximate: bool = False

    @property
    def may_take_8_bits(self) -> bool:
        return self.approximate or self.view is not None

    @property
    def of_pixels(self) -> "ImageKey":
        """The key of what goes into the encoder."""
        return self._replace(view=None) if self.view and self.view.acts_on_features else self


@dataclass(frozen=True)
class Prompt:
    inputs: dict[str, Any]
    """All of the processor's outputs, as a batch of one."""
    image_key: ImageKey
    image_sizes: list[Size]
    opens_reasoning: bool
    """Whether the template ends with `<think>`, so that the reply starts inside that block."""

    @property
    def length(self) -> int:
        return int(self.inputs["input_ids"].shape[1])


class PromptBuilder:
    def __init__(self, processor: Any, sizing: Callable[[Sequence[Picture]], Sizing] | None) -> None:
        """`sizing` is None for a model that reads only text; its processor is a tokenizer."""
        self._processor = processor
        self._sizing = sizing
        self.tokenizer = getattr(processor, "tokenizer", processor)
        control = [token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special]
        marked = {token for token in [*control, str(getattr(processor, "image_token", ""))] if len(token) > 1}
        self._unshown = {
            number
            for number, token in self.tokenizer.added_tokens_decoder.items()
            if token.special and token.content not in ALL_MARKS
        }
        # Some templates have the model reason unless told not to, which a short answer leaves no room for.
        self._switches = {"enable_thinking": False} if "enable_thinking" in str(processor.chat_template) else {}
        self._control_tokens = re.compile("|".join(map(re.escape, marked)) or "(?!)")

    def copy(self) -> "PromptBuilder":
        """For another thread. A tokenizer changes its own state to pad, so two threads cannot share one."""
        return PromptBuilder(copy.deepcopy(self._processor), self._sizing)

    def build(self, request: Request) -> Prompt:
        options: dict[str, Any] = {}
        images = []
        if self._sizing is None:
            chat: list[Any] = [{"role": turn.role, "content": self._as_text(turn.text)} for turn in request.messages]
        else:
            sizing = self._sizing(request.pictures)
            images = [render(picture, sizing.fit(picture.size), request.view) for picture in request.pictures]
            unplaced = iter(images)
            chat = [
                {
                    "role": turn.role,
                    "content": [
                        {"type": "text", "text": self._as_text(part)}
                        if isinstance(part, str)
                        else {"type": "image", "image": next(unplaced)}
                        for part in turn.parts
                    ],
                }
                for turn in request.messages
            ]
            options = {"processor_kwargs": dict(sizing.processor_options)}
        inputs = self._processor.apply_chat_template(
            chat,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            **options,
            **self._switches,
        )
        image_key = ImageKey(tuple(picture.digest for picture in request.pictures), request.view, request.approximate)
        opens_reasoning = self.tokenizer.decode(inputs["input_ids"][0, -10:]).rstrip().endswith(THINK_OPEN)
        # A constraint or a continuation leaves no room to reason.
        if opens_reasoning and (request.choices or request.schema or request.continuations):
            closing = self.tokenizer(f"\n{THINK_CLOSE}\n\n", add_special_tokens=False)["input_ids"]
            inputs, opens_reasoning = followed_by(inputs, closing), False
        return Prompt(dict(inputs), image_key, [image.size for image in images], opens_reasoning)

    def reply_text(self, tokens: Sequence[int]) -> str:
        """Without control tokens, except those that mark reasoning or the answer."""
        return str(self.tokenizer.decode([token for token in tokens if token not in self._unshown]))

    def reply_tokens(self, reply: str) -> list[int]:
        """The tokens with which the model would write a reply, without the end token."""
        opening, gap = self._start_of_reply
        text = gap + self._as_text(reply)
        # After the opening, since some tokenizers spell a word differently at the start of a text.
        before, whole, alone = self.tokenizer([opening, opening + text, text], add_special_tokens=False)["input_ids"]
        return list(whole[len(before) :] if whole[: len(before)] == before else alone)

    @property
    def opens_reasoning(self) -> bool:
        """Whether the chat template starts each reply inside a `<think>` block."""
        return self._start_of_reply[0].rstrip().endswith(THINK_OPEN)

    @cached_property
    def _start_of_reply(self) -> tuple[str, str]:
        """A prompt as text, and the space that the chat template puts between it and the reply, if any."""

        def turn(role: str, text: str) -> dict[str, Any]:
            return {"role": role, "content": text if self._sizing is None else [{"type": "text", "text": text}]}

        question, reply = turn("user", "Question"), turn("assistant", "Reply")
        opening = self._processor.apply_chat_template(
            [question], add_generation_prompt=True, tokenize=False, **self._switches
        )
        answered = self._processor.apply_chat_template([question, reply], tokenize=False, **self._switches)
        gap = answered.removeprefix(opening).partition("Reply")[0]
        return opening, gap if gap.isspace() else ""

    def _as_text(self, text: str) -> str:
        """Keep a typed `<image>` or end-of-turn marker from being read as the model's control token."""
        return self._control_tokens.sub(lambda found: found[0][0] + ZERO_WIDTH_SPACE + found[0][1:], text)


def followed_by(inputs: Mapping[str, Any], more_tokens: Sequence[int]) -> dict[str, Any]:
    """A prompt's inputs with text tokens added at the end."""
    tokens = inputs["input_ids"].new_tensor([more_tokens])
    added = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
    return {
        name: torch.cat([value, added.get(name, 0 * tokens)], dim=1) if name in PER_TOKEN_INPUTS else value
        for name, value in inputs.items()
    }

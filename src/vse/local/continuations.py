"""Score replies that the model did not write. Their tokens are known, so it reads many of them in one pass."""

import copy
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from vse.local.prefill import State

# A distribution over the vocabulary for each of thousands of tokens would take gigabytes.
TOKENS_AT_ONCE = 256


@dataclass(eq=False)
class Continuation:
    given: tuple[int, ...]
    tokens: list[int] = field(default_factory=list)
    """Those that have been read: the given ones, and then the likeliest end token."""
    logprobs: list[float] = field(default_factory=list)
    entropies: list[float] = field(default_factory=list)

    @property
    def broken(self) -> bool:
        return not all(map(math.isfinite, self.logprobs))

    def read(self, logits: Any, end_tokens: Collection[int]) -> None:
        """Take in the logits for its next places. Those past its end are ignored."""
        logprobs = logits[: len(self.given) + bool(end_tokens) - len(self.tokens)].float().log_softmax(dim=-1)
        tokens = list(self.given[len(self.tokens) : len(self.tokens) + len(logprobs)])
        if len(tokens) < len(logprobs):
            ends = list(end_tokens)
            tokens.append(ends[int(logprobs[-1, ends].argmax())])
        self.tokens += tokens
        self.logprobs += logprobs[range(len(tokens)), tokens].tolist()
        self.entropies += torch.special.entr(logprobs.exp()).sum(dim=-1).tolist()


def score_continuations(
    model: Any, prompts: State, continuations: Sequence[tuple[int, Continuation]], end_tokens: Collection[int]
) -> None:
    """Each comes with the place of its prompt in `prompts`, which is left as it is."""
    # One that another starts with, as "red" and "red.", is read off that other's row.
    rows: list[tuple[int, tuple[int, ...]]] = []
    row_of = {}
    for place, each in sorted(continuations, key=lambda pair: -len(pair[1].given)):
        each.read(prompts.logits[place][None], end_tokens)
        starts = [(source, tokens[: len(each.given)]) for source, tokens in rows]
        if (place, each.given) not in starts:
            rows.append((place, each.given))
        row_of[each] = [*starts, (place, each.given)].index((place, each.given))
    if not rows:
        return
    sources, longest = [place for place, _ in rows], len(rows[0][1])
    cache, mask = copy.deepcopy(prompts.cache), prompts.mask[sources]
    cache.reorder_cache(mask.new_tensor(sources))
    # Padding comes after a row's own tokens, which cannot see it.
    tokens = mask.new_tensor([[*own, *[0] * (longest - len(own))] for _, own in rows])
    positions = prompts.positions[..., sources, -1:] + 1 + torch.arange(longest, device=mask.device)
    width = max(1, TOKENS_AT_ONCE // len(rows))
    for start in range(0, longest, width):
        part = tokens[:, start : start + width]
        mask = torch.nn.functional.pad(mask, (0, part.shape[1]), value=1)
        output = model(
            input_ids=part,
            attention_mask=mask,
            position_ids=positions[..., start : start + width],
            cache=cache,
            use_cache=True,
        )
        cache = output.cache
        for each, row in row_of.items():
            each.read(output.logits[row], end_tokens)

"""Choose tokens from raw logits. Nothing in a checkpoint's generation config can reach this."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from vse.local.constraints import Branch, SchemaGuide


@dataclass
class Row:
    """One sample as it is written. It has its own random stream, so its batch cannot change it."""

    temperature: float
    max_tokens: int
    randomness: random.Random
    guide: SchemaGuide | None = None
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    entropies: list[float] = field(default_factory=list)
    ended: bool = False
    broken: bool = False

    @property
    def finished(self) -> bool:
        return self.ended or self.broken or len(self.tokens) >= self.max_tokens


def advance(rows: Sequence[Row | Branch], logits: Any, end_tokens: Collection[int]) -> list[tuple[int, Row | Branch]]:
    """Take one step. Returns the rows that go on, each with the place of the row that it came from."""
    sampled = {place: row for place, row in enumerate(rows) if isinstance(row, Row)}
    if sampled:
        extend(list(sampled.values()), logits[list(sampled)], end_tokens)
    return [
        (place, following)
        for place, row in enumerate(rows)
        for following in (row.split(logits[place]) if isinstance(row, Branch) else [] if row.finished else [row])
    ]


def extend(rows: Sequence[Row], logits: Any, end_tokens: Collection[int]) -> None:
    """Add one token to each row, from its row of logits."""
    logits = logits.to(torch.float32, copy=True)
    for row, own in zip(rows, logits, strict=True):
        if row.guide is not None:
            own.masked_fill_(~row.guide.allowed(len(own)).to(own.device), -torch.inf)
    logprobs = logits.log_softmax(dim=-1)
    broken = logprobs.isnan().any(dim=-1)
    logprobs = logprobs.masked_fill(broken[:, None], 0)
    entropies = torch.special.entr(logprobs.exp()).sum(dim=-1)

    temperatures = logprobs.new_tensor([row.temperature for row in rows])[:, None]
    cumulative = (logprobs / temperatures.clamp(min=1e-6)).softmax(dim=-1).cumsum(dim=-1)
    # In (0, 1], so that the search from the left cannot stop on a token of probability 0.
    draws = logprobs.new_tensor([1 - row.randomness.random() for row in rows])[:, None]
    sampled = torch.searchsorted(cumulative, draws * cumulative[:, -1:])
    chosen = torch.where(temperatures == 0, logprobs.argmax(dim=-1, keepdim=True), sampled)
    for place, row in enumerate(rows):
        # The mark keeps the low probability that the model gave it, so token scores doubt the value.
        if row.guide is not None and (mark := row.guide.way_out_of_loop(row.tokens)) is not None:
            chosen[place] = mark

    # One copy from the device, since each waits for it to finish. A token's number is exact in float32.
    columns = torch.stack([chosen[:, 0].float(), logprobs.gather(1, chosen)[:, 0], entropies, broken.float()], dim=1)
    for row, (number, logprob, entropy, is_broken) in zip(rows, columns.tolist(), strict=True):
        row.tokens.append(token := int(number))
        row.logprobs.append(logprob)
        row.entropies.append(entropy)
        row.ended, row.broken = token in end_tokens, bool(is_broken)
        if row.guide is not None:
            row.guide.take(token)

"""Read a batch of prompts. What they start with, an image or the same text, is read once, whatever follows it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import torch
from cachetools import LRUCache
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

from vse.local.features import ImageEncoder, to_model
from vse.local.memory import cache_bytes
from vse.local.prompts import PER_TOKEN_INPUTS, ImageKey, Prompt
from vse.local.token_tree import TokenTree

CACHE_BYTES = 96 * 2**20
MAX_TOKENS_OF_A_TREE = 256  # Each may get a distribution over the whole vocabulary.


@dataclass
class State:
    """A batch as far as the model has read it."""

    logits: Any
    """For each row's next token."""
    cache: Any
    mask: Any
    positions: Any
    """Of the tokens that were read last."""


class Prefiller:
    def __init__(self, model: Any, encoder: ImageEncoder) -> None:
        self._model, self._encoder = model, encoder
        # Keys and values as (tokens, layers, 2, heads, width), so that they pad like any sequence.
        self._starts: LRUCache[object, Any] = LRUCache(
            cache_bytes(model, CACHE_BYTES), getsizeof=lambda start: int(start.nbytes)
        )
        # Joining a start to its rest leaves masked gaps, which a sliding window would count as tokens.
        self._can_join = not any(DynamicCache(config=model.config).is_sliding)

    def read(self, prompts: Sequence[Prompt]) -> State:
        has_images = any(prompt.image_sizes for prompt in prompts)
        ends = list(map(self._end_of_images, prompts)) if has_images else _ends_of_shared_text(prompts)
        if not (self._can_join and all(ends)):
            return self._forward(prompts, [slice(None)] * len(prompts))
        starts = self._read_starts(prompts, ends)
        mask = _padded([start.new_ones(len(start), dtype=torch.long) for start in starts])
        return self._forward(prompts, [slice(end, None) for end in ends], self._as_cache(starts), mask)

    def next_logits(self, prompts: Sequence[Prompt]) -> Any | None:
        """Only the logits after each prompt. None unless all are the same up to the end of their images.

        Their texts are read as one row, in which each token sees only its own prompt. So there is no padding and no
        copy of the images' keys and values, and words that several prompts start with are read once.
        """
        end = self._end_of_images(prompts[0])
        if not (self._can_join and end and len({_key_of_start(prompt, end) for prompt in prompts}) == 1):
            return None
        tree = TokenTree([prompt.inputs["input_ids"][0, end:].tolist() for prompt in prompts])
        return self._read_tree(prompts[0], end, tree, [path[-1] for path in tree.paths])

    def logits_along(self, prompt: Prompt, replies: Sequence[Sequence[int]]) -> list[Any] | None:
        """For each of a few short replies, the logits before each of its tokens and after the last. Otherwise None.

        The question and the replies are read in one pass, as one row.
        """
        end = self._end_of_images(prompt)
        if not (self._can_join and end and prompt.length - end + sum(map(len, replies)) <= MAX_TOKENS_OF_A_TREE):
            return None
        question = prompt.inputs["input_ids"][0, end:].tolist()
        tree, last = TokenTree([[*question, *reply] for reply in replies]), len(question) - 1
        logits = self._read_tree(prompt, end, tree, range(last, len(tree.tokens)))
        return [logits[[place - last for place in path[last:]]] for path in tree.paths]

    def _read_tree(self, prompt: Prompt, end: int, tree: TokenTree, places: Sequence[int]) -> Any:
        """The logits at some places of a tree of texts, which follow the first `end` tokens of a prompt."""
        (start,) = self._read_starts([prompt], [end])
        positions = (self._positions(prompt)[end][..., None] + tree.depths)[..., None, :]
        hidden = torch.nn.functional.pad(~tree.sees, (end, 0), value=False)[None, None]
        inputs = {
            "input_ids": tree.tokens[None],
            "position_ids": positions,
            "attention_mask": torch.zeros(hidden.shape, dtype=start.dtype).masked_fill(hidden, -torch.inf),
            "logits_to_keep": torch.tensor(places),
        }
        return self._model(**to_model(inputs, self._model), cache=self._as_cache([start]), use_cache=True).logits[0]

    def _as_cache(self, starts: list[Any]) -> Any:
        layers = _padded(starts).permute(2, 3, 0, 4, 1, 5)
        return DynamicCache([(keys, values) for keys, values in layers], config=self._model.config)

    def _end_of_images(self, prompt: Prompt) -> int:
        """0 if the prompt has no image, or nothing after it."""
        if not prompt.image_sizes:
            return 0
        places = (prompt.inputs["input_ids"][0] == self._model.config.image_token_id).nonzero()
        return (int(places[-1]) + 1) % prompt.length

    def _read_starts(self, prompts: Sequence[Prompt], ends: list[int]) -> list[Any]:
        keys = [_key_of_start(prompt, end) for prompt, end in zip(prompts, ends, strict=True)]
        known = {key: self._starts[key] for key in keys if key in self._starts}
        if new := {key: prompt for key, prompt in zip(keys, prompts, strict=True) if key not in known}:
            cache = self._forward(list(new.values()), [slice(len(tokens)) for _, tokens in new]).cache
            for row, key in enumerate(new):
                pairs = [torch.stack([layer.keys[row], layer.values[row]]) for layer in cache.layers]
                known[key] = torch.stack(pairs).permute(3, 0, 1, 2, 4)[-len(key[1]) :].clone()
                if known[key].nbytes <= self._starts.maxsize:
                    self._starts[key] = known[key]
        return [known[key] for key in keys]

    def _forward(self, prompts: Sequence[Prompt], parts: list[slice], cache: Any = None, mask: Any = None) -> State:
        pairs = list(zip(prompts, parts, strict=True))
        inputs = {
            name: _padded([prompt.inputs[name][0, part] for prompt, part in pairs])
            for name in PER_TOKEN_INPUTS
            if all(name in prompt.inputs for prompt in prompts)
        }
        positions = _padded([self._positions(prompt)[part] for prompt, part in pairs])
        inputs["position_ids"] = positions.movedim(-1, 0) if positions.ndim == 3 else positions
        pictured = [prompt for prompt in prompts if prompt.image_sizes and cache is None]
        if pictured and "image_grid_thw" in pictured[0].inputs:
            inputs["image_grid_thw"] = torch.cat([prompt.inputs["image_grid_thw"] for prompt in pictured])
        inputs = to_model(inputs, self._model)
        if pictured:
            inputs["mm_encoder_outputs"] = {"image": self._encoder.encode(pictured)}
        if cache is not None:
            inputs["attention_mask"] = torch.cat([mask, inputs["attention_mask"]], dim=1)
        output = self._model(**inputs, cache=cache, use_cache=True, logits_to_keep=1)
        return State(output.logits[:, -1], output.cache, inputs["attention_mask"], inputs["position_ids"])

    def _positions(self, prompt: Prompt) -> Any:
        in_text = torch.arange(prompt.length)
        if not hasattr(self._model.base_model, "get_rope_index"):
            return in_text
        if "image_grid_thw" not in prompt.inputs:
            return in_text[:, None].expand(-1, 4)
        # Qwen gives each token a place in time, height and width as well.
        wanted = {name: prompt.inputs[name] for name in (*PER_TOKEN_INPUTS, "image_grid_thw") if name in prompt.inputs}
        in_space, _ = self._model.base_model.get_rope_index(**wanted)
        return torch.cat([in_text[None], in_space[:, 0]]).T


def _key_of_start(prompt: Prompt, end: int) -> tuple[ImageKey, tuple[int, ...]]:
    return prompt.image_key, tuple(prompt.inputs["input_ids"][0, :end].tolist())


def _ends_of_shared_text(prompts: Sequence[Prompt]) -> list[int]:
    """How many tokens each prompt shares with all that open as it does. 0 if no two open alike."""
    texts = [tuple(prompt.inputs["input_ids"][0, :-1].tolist()) for prompt in prompts]
    # Long enough to get past the template, which all share, so that one odd prompt does not shorten the others' start.
    opening = min(map(len, texts)) // 3
    alike = defaultdict(list)
    for text in texts:
        alike[text[:opening]].append(text)
    shared = {key: _length_in_common(group) for key, group in alike.items()}
    return [shared[text[:opening]] if len(alike) < len(texts) else 0 for text in texts]


def _length_in_common(texts: Sequence[Sequence[int]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False))))


def _padded(rows: list[Any]) -> Any:
    """Padding goes on the left, so that every row's next token follows its own last one. It is masked out."""
    return pad_sequence(rows, batch_first=True, padding_side="left")

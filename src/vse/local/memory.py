"""Keep a model's memory close to what it uses. On a CPU, float32 weights that were saved in bfloat16 are kept so."""

import ctypes
import math
import platform
from typing import Any

import torch

SMALL_WIDTH = 1024
USABLE_SHARE = 0.8
COPIES_WHILE_READING = 2  # A prompt's keys and values are kept for later questions, and padded into the batch.


class NarrowEmbedding(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, table: Any) -> None:
        super().__init__()
        self._table = table

    def forward(self, tokens: Any) -> Any:
        return self._table[tokens].float()


class NarrowLinear(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, weight: Any, bias: Any) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias

    def forward(self, rows: Any) -> Any:
        return torch.nn.functional.linear(rows, self.weight.float(), self.bias)


def narrow_embeddings(model: Any) -> None:
    layer, head = model.get_input_embeddings(), model.get_output_embeddings()
    is_its_own = type(layer) is torch.nn.Embedding and layer.weight is not getattr(head, "weight", None)
    if is_its_own and (table := _narrowed(layer.weight)) is not None:
        model.set_input_embeddings(NarrowEmbedding(table))


def narrow_linear_layers(module: Any) -> None:
    """For layers that run seldom and on many rows, so that widening their weights each time costs little."""
    for name in [name for name, layer in module.named_modules() if type(layer) is torch.nn.Linear]:
        layer = module.get_submodule(name)
        if (weight := _narrowed(layer.weight)) is not None:
            module.set_submodule(name, NarrowLinear(weight, layer.bias))
    return_freed_memory()


def cache_bytes(model: Any, for_a_small_one: int) -> int:
    """Grows as the weights do. A cache that cannot hold one question's views drops each before it is wanted again."""
    width: int = getattr(model.config.get_text_config(), "hidden_size", 0)
    return for_a_small_one * max(1, width // SMALL_WIDTH) ** 2


def free_bytes(device: Any) -> float:
    """What a batch may take of a GPU's memory. Infinite on a device that does not say."""
    if device.type != "cuda":
        return math.inf
    held_unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return float(USABLE_SHARE * (torch.cuda.mem_get_info(device)[0] + held_unused))


def bytes_a_token(model: Any, samples: int) -> int:
    """An estimate of what one token of a prompt takes while so many samples are written to it."""
    text = model.config.get_text_config()
    width, heads = getattr(text, "hidden_size", 0), getattr(text, "num_attention_heads", 1)
    key_width = (getattr(text, "num_key_value_heads", None) or heads) * (
        getattr(text, "head_dim", None) or width // heads
    )
    keys_and_values = 2 * getattr(text, "num_hidden_layers", 0) * key_width
    activations = 3 * getattr(text, "intermediate_size", 4 * width) + 4 * width
    return int((keys_and_values * (COPIES_WHILE_READING + samples) + activations) * model.dtype.itemsize)


def return_freed_memory() -> None:
    """glibc keeps freed blocks that lie between live ones, which adds up to hundreds of megabytes."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _narrowed(weights: Any) -> Any:
    """None unless that saves memory and loses nothing."""
    if not weights.is_cpu or weights.dtype != torch.float32:
        return None
    narrow = weights.detach().bfloat16()
    return narrow if narrow.float().equal(weights) else None

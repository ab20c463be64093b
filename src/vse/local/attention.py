"""Attention for a CPU in bfloat16, where torch's kernel is slow on the single query of a decoding step."""

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface

NAME, USUAL = "vse_grouped", "sdpa"
SLOW_ON = ("cpu", torch.bfloat16)


def group_queries_while_decoding(model: Any) -> None:
    """In place. Only for architectures whose attention needs nothing but a mask and a scale."""
    decoder = model.get_decoder()
    if (model.device.type, model.dtype) == SLOW_ON and decoder.config._attn_implementation == USUAL:
        AttentionInterface.register(NAME, _attend)
        AttentionMaskInterface.register(NAME, AttentionMaskInterface()[USUAL])
        decoder.set_attn_implementation(NAME)


def _attend(layer: Any, queries: Any, keys: Any, values: Any, mask: Any, **options: Any) -> Any:
    """The heads that share their keys go in as one head with several queries, which is the same arithmetic."""
    rows, heads, tokens, width = queries.shape
    if tokens > 1:
        return AttentionInterface()[USUAL](layer, queries, keys, values, mask, **options)
    grouped = queries.reshape(rows, keys.shape[1], -1, width)
    mixed = torch.nn.functional.scaled_dot_product_attention(grouped, keys, values, mask, scale=options["scaling"])
    return mixed.reshape(rows, 1, heads, -1), None

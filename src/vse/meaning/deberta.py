"""Speed up a DeBERTa classifier by skipping the work that has no effect on its output."""

import copy
from functools import partial
from typing import Any


def skip_unused_work(classifier: Any) -> None:
    encoder = classifier.base_model.encoder
    if encoder.relative_attention:
        for layer in encoder.layer:
            layer.attention.self.disentangled_attention_bias = partial(_bias_within_reach, layer.attention.self)
    if encoder.conv is None or len(encoder.layer) > 1:
        encoder.layer[-1].attention.register_forward_hook(_first_token_only)


def _bias_within_reach(attention: Any, queries: Any, keys: Any, offsets: Any, embeddings: Any, scale: int) -> Any:
    """The model scores all 512 offsets between tokens, of which a short pair of answers has a fifth."""
    middle, narrowed = attention.pos_ebd_size, copy.copy(attention)
    narrowed.pos_ebd_size = reach = min(int(offsets.abs().max()) + 1, middle)
    used = embeddings[middle - reach : middle + reach]
    return type(attention).disentangled_attention_bias(narrowed, queries, keys, offsets, used, scale)


def _first_token_only(_module: Any, _inputs: Any, output: tuple[Any, ...]) -> tuple[Any, ...]:
    return (output[0][:, :1], *output[1:])

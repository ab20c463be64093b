"""SigLIP's transformer layers as an OpenVINO graph. Written out, it builds ten times as fast as tracing converts it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import openvino
import openvino.opset13 as ops
import torch

SMALLEST_SCALE = 1e-6


def build_graph(layers: Sequence[Any], tokens: int, weight_bits: int | None) -> Any:
    """For one tile. With `weight_bits`, matrix products run on integers, each token scaled by its own range."""
    hidden = tile = ops.parameter([1, tokens, layers[0].embed_dim], np.float32)
    for layer in layers:
        hidden = ops.add(hidden, _attention(_norm(hidden, layer.layer_norm1), layer.self_attn, tokens, weight_bits))
        inner = ops.gelu(_linear(_norm(hidden, layer.layer_norm2), [layer.mlp.fc1], weight_bits), "tanh")
        # The very last product has outliers that 8 bits cannot hold.
        hidden = ops.add(hidden, _linear(inner, [layer.mlp.fc2], None if layer is layers[-1] else weight_bits))
    return openvino.Model([hidden], [tile])


def _attention(hidden: Any, attention: Any, tokens: int, weight_bits: int | None) -> Any:
    fused = _linear(hidden, [attention.q_proj, attention.k_proj, attention.v_proj], weight_bits)
    queries, keys, values = (
        ops.transpose(ops.reshape(part, [1, tokens, attention.num_heads, -1], False), [0, 2, 1, 3])
        for part in ops.split(fused, 2, 3).outputs()
    )
    weights = ops.softmax(ops.matmul(ops.multiply(queries, _constant(attention.scale)), keys, False, True), 3)
    mixed = ops.reshape(ops.transpose(ops.matmul(weights, values, False, False), [0, 2, 1, 3]), [1, tokens, -1], False)
    return _linear(mixed, [attention.out_proj], weight_bits)


def _linear(hidden: Any, parts: Sequence[Any], weight_bits: int | None) -> Any:
    weights = _array(torch.cat([part.weight for part in parts]))
    bias = _constant(_array(torch.cat([part.bias for part in parts])))
    if weight_bits is None:
        return ops.add(ops.matmul(hidden, _constant(weights), False, True), bias)
    steps = np.abs(weights).max(axis=1, keepdims=True).clip(SMALLEST_SCALE) / (2 ** (weight_bits - 1) - 1)
    whole = ops.multiply(ops.convert(ops.constant(np.rint(weights / steps).astype(np.int8)), "f32"), _constant(steps))
    reach = ops.maximum(ops.reduce_max(hidden, [-1], True), ops.negative(ops.reduce_min(hidden, [-1], True)))
    reach = ops.maximum(reach, _constant(SMALLEST_SCALE))
    low, high = _constant(-128 / 127), _constant(1)
    rounded = ops.fake_quantize(ops.divide(hidden, reach), low, high, low, high, 256)
    return ops.add(ops.multiply(ops.matmul(rounded, whole, False, True), reach), bias)


def _norm(hidden: Any, norm: Any) -> Any:
    standard = ops.mvn(hidden, ops.constant([-1]), True, norm.eps, "inside_sqrt")
    return ops.add(ops.multiply(standard, _constant(_array(norm.weight))), _constant(_array(norm.bias)))


def _array(tensor: Any) -> Any:
    return tensor.detach().float().numpy()


def _constant(values: Any) -> Any:
    return ops.constant(np.asarray(values, np.float32))

"""SigLIP's transformer layers as an OpenVINO graph. Written out, it builds ten times as fast as tracing converts it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import openvino
import openvino.opset13 as ops
import torch
from scipy.linalg import hadamard

from vse.local.encoder_weights import Affine, Block, rotation

SMALLEST_SCALE = 1e-6
# Normalised and rotated, a token's values are close to standard normal, so one range serves for all tokens.
NORMAL_REACH = 4.0
MIXED_TOGETHER = 16
IMAGE_WIDTH = 32
# With AVX2 alone, OpenVINO's 8-bit matrix product is slower than float32, and its 8-bit convolution twice as fast.
AS_CONVOLUTIONS = not any(torch.cpu.get_capabilities().get(name) for name in ("avx512_f", "avx_vnni"))


def build_graph(layers: Sequence[Any], tokens: int, *, int8: bool) -> Any:
    """For one tile. With `int8`, matrix products run on integers, in a basis in which no channel stands out."""
    width, heads = layers[0].embed_dim, layers[0].self_attn.num_heads
    basis, head_basis = rotation(width), rotation(width // heads)
    hidden = tile = ops.parameter([1, tokens, width], np.float32)
    if int8:
        hidden = _product(hidden, basis)
    for layer in layers:
        block = Block.of(layer).rotated(basis, head_basis) if int8 else Block.of(layer)
        mixed = _attention(_after_norm(hidden, block.epsilon, block.qkv, int8), heads, tokens)
        hidden = ops.add(hidden, (_in_own_range if int8 else _exact)(mixed, block.out))
        inner = _gelu(_after_norm(hidden, block.epsilon, block.up, int8), by_sigmoid=int8 and AS_CONVOLUTIONS)
        # The very last product has outliers that 8 bits cannot hold.
        hidden = ops.add(hidden, (_spread if int8 and layer is not layers[-1] else _exact)(inner, block.down))
    return openvino.Model([_product(hidden, basis.T) if int8 else hidden], [tile])


def _attention(fused: Any, heads: int, tokens: int) -> Any:
    queries, keys, values = (
        ops.transpose(ops.reshape(part, [1, tokens, heads, -1], False), [0, 2, 1, 3])
        for part in ops.split(fused, 2, 3).outputs()
    )
    weights = ops.softmax(ops.matmul(queries, keys, False, True), 3)
    return ops.reshape(ops.transpose(ops.matmul(weights, values, False, False), [0, 2, 1, 3]), [1, tokens, -1], False)


def _gelu(hidden: Any, *, by_sigmoid: bool) -> Any:
    """Both forms are the same function. After a convolution, the second takes a quarter of the time."""
    if not by_sigmoid:
        return ops.gelu(hidden, "tanh")
    slope = math.sqrt(8 / math.pi)
    factor = ops.add(ops.multiply(ops.multiply(hidden, hidden), _constant(0.044715 * slope)), _constant(slope))
    return ops.multiply(hidden, ops.sigmoid(ops.multiply(hidden, factor)))


def _after_norm(hidden: Any, epsilon: float, layer: Affine, int8: bool) -> Any:
    standard = ops.mvn(hidden, ops.constant([-1]), True, epsilon, "inside_sqrt")
    if not int8:
        return _exact(standard, layer)
    return ops.add(_whole_product(standard, layer.weight, NORMAL_REACH), _constant(layer.bias))


def _spread(hidden: Any, layer: Affine) -> Any:
    """No rotation can be moved past the activation function, so here channels are mixed in small groups at run time."""
    size = math.gcd(layer.weight.shape[1], MIXED_TOGETHER)
    mixer = torch.tensor(hadamard(size) / math.sqrt(size), dtype=torch.float32)
    groups = _product(ops.reshape(hidden, [-1, size], False), mixer)
    return _in_own_range(ops.reshape(groups, list(hidden.shape), False), layer.reading(mixer))


def _in_own_range(hidden: Any, layer: Affine) -> Any:
    reach = ops.maximum(ops.reduce_max(hidden, [-1], True), ops.negative(ops.reduce_min(hidden, [-1], True)))
    reach = ops.maximum(reach, _constant(SMALLEST_SCALE))
    product = _whole_product(ops.divide(hidden, reach), layer.weight, 1)
    return ops.add(ops.multiply(product, reach), _constant(layer.bias))


def _whole_product(hidden: Any, weight: Any, reach: float) -> Any:
    # Without VNNI, neighbouring products are summed in 16 bits, so the sum of their weights must fit 8 bits too.
    extremes = torch.cat([weight, weight.unflatten(1, (-1, 2)).sum(dim=-1)], dim=1).abs()
    steps = extremes.amax(dim=1, keepdim=True).clamp(min=SMALLEST_SCALE) / 127
    low, high = _constant(-reach * 128 / 127), _constant(reach)
    rounded = ops.fake_quantize(hidden, low, high, low, high, 256)
    if AS_CONVOLUTIONS:
        return _convolution(rounded, _in_steps(weight[..., None, None], steps[..., None, None]))
    return ops.matmul(rounded, _in_steps(weight, steps), False, True)


def _in_steps(weight: Any, steps: Any) -> Any:
    whole = ops.constant((weight / steps).round().to(torch.int8).numpy())
    return ops.multiply(ops.convert(whole, "f32"), _constant(steps))


def _convolution(hidden: Any, kernel: Any) -> Any:
    """A matrix product, with the tokens as the pixels of an image."""
    _, tokens, channels = hidden.shape
    image = ops.transpose(ops.reshape(hidden, [1, -1, math.gcd(tokens, IMAGE_WIDTH), channels], False), [0, 3, 1, 2])
    product = ops.convolution(image, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
    return ops.reshape(ops.transpose(product, [0, 2, 3, 1]), [1, tokens, -1], False)


def _exact(hidden: Any, layer: Affine) -> Any:
    return ops.add(_product(hidden, layer.weight), _constant(layer.bias))


def _product(hidden: Any, weight: Any) -> Any:
    return ops.matmul(hidden, _constant(weight), False, True)


def _constant(values: Any) -> Any:
    return ops.constant(torch.as_tensor(values, dtype=torch.float32).contiguous().numpy())

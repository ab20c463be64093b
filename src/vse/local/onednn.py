"""Matrix products by oneDNN, a library inside torch that is often faster on x86 than the one that torch picks."""

import os
from functools import partial
from typing import Any

import torch

# oneDNN, and torch above it, keep a kernel for each shape of product. Their usual 1,024 grow to 450 MB over a long run.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
os.environ.setdefault("LRU_CACHE_CAPACITY", "64")


def is_present() -> bool:
    return all(hasattr(torch.ops.mkldnn, name) for name in ("_linear_pointwise", "_reorder_linear_weight"))


def linear(weight: Any, bias: Any, rows: Any) -> Any:
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


def take_over_linear_layers(model: Any) -> None:
    """In place, on a CPU with AVX-512. On AMD's, torch's own float32 products take twice as long."""
    if model.device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_f") and is_present():
        for layer in model.modules():
            if type(layer) is torch.nn.Linear:
                layer.forward = partial(linear, layer.weight, layer.bias)

"""Weights kept in the layout that the CPU multiplies in. Torch would copy them into it on every call."""

from typing import Any

import torch

from vse.local import onednn
from vse.local.memory import return_freed_memory

# Smaller weights stay in the processor's cache, where the copy costs nothing.
MIN_WEIGHTS = 100_000
USUAL_ROWS = 128
INSTRUCTIONS_FOR = {torch.float32: "avx2", torch.bfloat16: "avx512_bf16"}


class PackedLinear(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, plain: Any) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(plain.weight.detach(), USUAL_ROWS)
        self.bias = plain.bias

    def forward(self, rows: Any) -> Any:
        return onednn.linear(self._packed, self.bias, rows)


def has_instructions_for(dtype: Any) -> bool:
    return bool(torch.cpu.get_capabilities().get(INSTRUCTIONS_FOR.get(dtype, "")))


def pack_language_model(model: Any) -> None:
    """In place, on x86 CPUs. Only for architectures known never to read their linear layers' weights directly."""
    if model.device.type != "cpu" or not (has_instructions_for(model.dtype) and onednn.is_present()):
        return
    decoder = model.get_decoder()
    # By name, so that each layer's old weights are freed before the next is packed.
    for name in [name for name, layer in decoder.named_modules() if _gains(layer)]:
        decoder.set_submodule(name, PackedLinear(decoder.get_submodule(name)))
        return_freed_memory()
    _pack_head(model)
    # While any weights point into the checkpoint's file, the pages of the old ones stay in memory too.
    for weights in model.parameters():
        weights.data = weights.data.clone()


def _pack_head(model: Any) -> None:
    """Unless it shares its weights with the embeddings, which would then be held twice."""
    head = model.get_output_embeddings()
    if _gains(head) and head.weight is not model.get_input_embeddings().weight:
        model.set_output_embeddings(PackedLinear(head))


def _gains(layer: Any) -> bool:
    return type(layer) is torch.nn.Linear and layer.weight.numel() >= MIN_WEIGHTS

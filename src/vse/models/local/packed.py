"""Float32 weights kept in the layout that the CPU multiplies in. Torch would copy them into it on every call."""

from typing import Any

import torch

from vse.models.local.memory import return_freed_memory

# Smaller weights stay in the processor's cache, where the copy costs nothing.
MIN_WEIGHTS = 100_000
USUAL_ROWS = 128


class PackedLinear(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, plain: Any) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(plain.weight.detach(), USUAL_ROWS)
        self.bias = plain.bias

    def forward(self, rows: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise(rows, self._packed, self.bias, "none", [], "")


def pack_linear_layers(module: Any) -> None:
    """In place, on x86 CPUs. Only for architectures known never to read these layers' weights directly."""
    if not (torch.cpu.get_capabilities().get("avx2") and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")):
        return
    # By name, so that each layer's old weights are freed before the next is packed.
    for name in [name for name, layer in module.named_modules() if _gains(layer)]:
        module.set_submodule(name, PackedLinear(module.get_submodule(name)))
        return_freed_memory()


def _gains(layer: Any) -> bool:
    if type(layer) is not torch.nn.Linear or not layer.weight.is_cpu:
        return False
    return bool(layer.weight.dtype == torch.float32 and layer.weight.numel() >= MIN_WEIGHTS)

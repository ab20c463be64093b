"""Loading transformers checkpoints, and choosing where and at what precision they run."""

import os
from typing import Any

from vse.records.errors import InputError, one_line

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

SPREAD = "auto"
"""The --device that lets Accelerate spread a model. Anything else then goes on the fastest device."""


def pick_device(wanted: str | None) -> Any:
    import torch

    if wanted in (None, SPREAD):
        return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu")
    try:
        return torch.ones(1, device=wanted).add(1).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Cannot use --device {wanted}: {one_line(error, 120)}") from None


def pick_dtype(wanted: str | None, device: Any) -> Any:
    """Never float16 unless asked: Gemma 3 and Qwen2.5-VL overflow in it."""
    import torch

    if wanted is not None:
        return getattr(torch, wanted)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "mps":
        native = torch.backends.mps.is_macos_or_newer(14, 0)
    else:
        # Without these instructions bfloat16 is emulated, several times slower than float32.
        native = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32

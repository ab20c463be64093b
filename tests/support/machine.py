"""What the product learns about the machine. Tests decide that, so that they give the same result everywhere."""

import importlib
import sys

import torch

_CAPABILITIES = dict(torch.cpu.get_capabilities())
REAL_INSTRUCTIONS = frozenset(name for name, value in _CAPABILITIES.items() if value is True)


def pretend_machine(monkeypatch, instructions=(), accelerator=None):
    """By default a bare CPU, on which models run in float32 and in plain torch."""
    capabilities = _CAPABILITIES | dict.fromkeys(REAL_INSTRUCTIONS, False) | dict.fromkeys(instructions, True)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: accelerator == "cuda")
    monkeypatch.setattr(torch.mps, "is_available", lambda: accelerator == "mps")


def pretend_x86(monkeypatch, instructions=("avx2",)):
    """Turns on packed weights and the compiled encoder, so the test needs the mark `x86_linux`."""
    pretend_machine(monkeypatch, instructions)
    sys.modules.setdefault("openvino_telemetry", None)  # Otherwise importing OpenVINO reports usage to its makers.
    from vse.local import encoder_graph

    importlib.reload(encoder_graph)  # It reads the instructions on import.

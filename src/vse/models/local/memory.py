"""Keep a model's memory on a CPU close to what it uses."""

import ctypes
import platform
from typing import Any

import torch


class NarrowEmbedding(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, table: Any) -> None:
        super().__init__()
        self._table = table

    def forward(self, tokens: Any) -> Any:
        return self._table[tokens].float()


def narrow_embeddings(model: Any) -> None:
    """A float32 table that was saved in bfloat16 loses nothing in that. A table shared with the head must stay."""
    layer = model.get_input_embeddings()
    if type(layer) is not torch.nn.Embedding or layer.weight is model.get_output_embeddings().weight:
        return
    table = layer.weight.detach()
    if table.is_cpu and table.dtype == torch.float32 and (narrow := table.bfloat16()).float().equal(table):
        model.set_input_embeddings(NarrowEmbedding(narrow))


def return_freed_memory() -> None:
    """glibc keeps freed blocks that lie between live ones, which adds up to hundreds of megabytes."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

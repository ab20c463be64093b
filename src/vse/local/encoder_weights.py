"""A SigLIP layer's weights, rewritten so that they compute the same and lose less when rounded to 8 bits.

A few channels are far larger than the rest, and would take up the whole range. A rotation spreads them over all
channels, and is undone inside the next weights at no cost.
"""

from dataclasses import dataclass, replace
from typing import Any

import torch


def rotation(size: int) -> Any:
    """A fixed, random-looking orthogonal matrix that keeps a vector's mean, so that it commutes with layer norm."""
    random = torch.Generator().manual_seed(size)
    bases = []
    for _ in range(2):
        columns = torch.randn(size, size, generator=random, dtype=torch.float64)
        columns[:, 0] = 1
        basis = torch.linalg.qr(columns).Q
        bases.append(basis * basis[0, 0].sign())
    return (bases[0] @ bases[1].T).float()


@dataclass(frozen=True)
class Affine:
    weight: Any
    bias: Any

    @classmethod
    def of(cls, *layers: Any) -> "Affine":
        """Side by side, as one layer."""
        weights, biases = (torch.cat([getattr(layer, name) for layer in layers]) for name in ("weight", "bias"))
        return cls(weights.detach().float(), biases.detach().float())

    def after(self, norm: Any) -> "Affine":
        """With the norm's own scale and shift taken in."""
        own = Affine.of(norm)
        return Affine(self.weight * own.weight, self.bias + self.weight @ own.bias)

    def reading(self, basis: Any) -> "Affine":
        """For an input of which each run of `len(basis)` channels was multiplied by `basis`."""
        return Affine((self.weight.unflatten(1, (-1, len(basis))) @ basis.T).flatten(1), self.bias)

    def writing(self, matrix: Any, rows: slice = slice(None)) -> "Affine":
        """With each run of `len(matrix)` outputs among `rows` multiplied by `matrix`."""
        both = torch.cat([self.weight, self.bias[:, None]], dim=1)
        both[rows] = (matrix @ both[rows].unflatten(0, (-1, len(matrix)))).flatten(0, 1)
        return Affine(both[:, :-1], both[:, -1])


@dataclass(frozen=True)
class Block:
    """`qkv` and `up` read the normalised state before its scale and shift. The queries come out scaled."""

    qkv: Affine
    out: Affine
    up: Affine
    down: Affine
    epsilon: float

    @classmethod
    def of(cls, layer: Any) -> "Block":
        attention = layer.self_attn
        qkv = Affine.of(attention.q_proj, attention.k_proj, attention.v_proj).after(layer.layer_norm1)
        return cls(
            qkv.writing(torch.tensor([[attention.scale]]), slice(layer.embed_dim)),
            Affine.of(attention.out_proj),
            Affine.of(layer.mlp.fc1).after(layer.layer_norm2),
            Affine.of(layer.mlp.fc2),
            layer.layer_norm1.eps,
        )

    def rotated(self, basis: Any, head_basis: Any) -> "Block":
        """For a state in `basis`, with each head's values in `head_basis`."""
        return replace(
            self,
            qkv=self.qkv.reading(basis).writing(head_basis, slice(-len(basis), None)),
            out=self.out.reading(head_basis).writing(basis),
            up=self.up.reading(basis),
            down=self.down.writing(basis),
        )

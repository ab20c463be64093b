"""Several texts as one row of tokens, in which what they start with stands once."""

from collections.abc import Sequence

import torch


class TokenTree:
    def __init__(self, texts: Sequence[Sequence[int]]) -> None:
        places: dict[tuple[int | None, int, int], int] = {}  # By the place before it, its depth and itself.
        paths = []
        for text in texts:
            path: list[int] = []
            for depth, token in enumerate(text):
                path.append(places.setdefault((path[-1] if path else None, depth, token), len(places)))
            paths.append(path)
        self.tokens = torch.tensor([token for _, _, token in places])
        self.depths = torch.tensor([depth for _, depth, _ in places])
        """How many tokens come before each in its own text."""
        self.paths = paths
        """The places of each text's tokens."""
        self.sees = torch.zeros(len(places), len(places), dtype=torch.bool)
        """For each token, itself and those before it in its own text."""
        for own in map(torch.tensor, paths):
            self.sees[own[:, None], own] = torch.ones(len(own), len(own), dtype=torch.bool).tril()

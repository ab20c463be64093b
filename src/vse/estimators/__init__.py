"""Scores as pure functions of evidence. Importing the package registers the built-in ones."""

from vse.estimators import agreement, entropy, kernels, prototypes, support, tokens, verbalized

__all__ = ["agreement", "entropy", "kernels", "prototypes", "support", "tokens", "verbalized"]

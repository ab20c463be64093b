"""Ways of gathering evidence. Importing the package registers the built-in ones."""

from vse.probes import follow_ups, rewording, sampling, varied

__all__ = ["follow_ups", "rewording", "sampling", "varied"]

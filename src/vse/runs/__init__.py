"""The run folder: writing, resuming, reading and exporting it."""

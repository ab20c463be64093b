"""Answers that are one of a fixed set."""

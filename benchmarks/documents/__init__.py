"""Extracted fields: strong models' real errors, true values, and errors planted in those."""

from pathlib import Path

RESULTS = Path(__file__).parent / "results"

"""Whether a policy keeps the error rate that it guarantees."""

from pathlib import Path

RESULTS = Path(__file__).resolve().parent / "results"

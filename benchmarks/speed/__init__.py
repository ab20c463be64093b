"""Time and memory, and what the faster paths change."""

from pathlib import Path

HERE = Path(__file__).resolve().parent
RESULTS = HERE / "results"

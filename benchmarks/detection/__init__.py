"""How well the methods find wrong answers."""

from pathlib import Path

HERE = Path(__file__).resolve().parent
RESULTS = HERE / "results"

"""Print results as the Markdown of docs/results/speed.md."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def figure(found: Mapping[str, Any], places: int = 2) -> str:
    """A ratio or a mean, with its interval."""
    value, (low, high) = found["ratio"] if "ratio" in found else found["mean"], found["ci"]
    return f"{value:.{places}f} [{low:.{places}f}, {high:.{places}f}]"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")

"""VerifyDoc on the same items. `make verifydoc` installs it."""

import json
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmarks.common import ROOT
from benchmarks.documents.replay import Graded
from benchmarks.documents.sets import Document
from vse.sources.page.layout import Layout

PYTHON = ROOT / ".venv" / "verifydoc" / "bin" / "python"
REVIEWED_ABOVE = 0.2
"""By default it sends a field to review below a confidence of 0.8."""


class VerifyDoc:
    def __init__(self) -> None:
        command = [PYTHON, Path(__file__).with_name("verifydoc_process.py")]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def check(self, document: Document, answers: Sequence[Any]) -> dict[str, Any]:
        """It reads a PDF itself. It has no OCR, so for a scan it gets the text that ours found."""
        source: dict[str, Any] = {"path": document.path}
        if not document.path.endswith(".pdf"):
            pages = groupby(Layout(document.pages).lines, key=lambda line: line.printed.page)
            source = {"pages": ["\n".join(line.printed.text for line in lines) for _, lines in pages]}
        print(json.dumps(source | {"answers": list(filter(None, answers))}), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


def as_the_peer_has_them(units: Iterable[Graded], doubts: dict[str, float]) -> list[Graded]:
    """On our scale: what it would review is doubted, and an empty value, which it does not score, is unchecked."""

    def on_our_scale(doubt: float | None) -> float | None:
        return doubt and (0.5 + doubt / 2 if doubt > REVIEWED_ABOVE + 1e-9 else doubt)

    return [
        replace(graded, unit=graded.unit.model_copy(update={"uncertainty": on_our_scale(doubts.get(graded.unit.name))}))
        for graded in units
    ]

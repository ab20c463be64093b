"""Stand-ins for models, and small data sets."""

import hashlib
import json

import numpy as np
from PIL import Image

from vse.config.settings import Settings
from vse.meaning.comparer import Comparer
from vse.meaning.contract import Relations


def pixel_model(image, prompt, temperature):
    """A model whose answer is fixed by what it is shown."""
    return ("cat", "cat", "cat", "dog", "bird")[hashlib.sha256(image.tobytes() + prompt.encode()).digest()[0] % 5]


class TableModel:
    """Looks relations up by premise and hypothesis, then the other way round, and records what it was asked."""

    def __init__(self, table=(), default=(0, 0, 1)):
        self.table, self.default, self.calls = dict(table), default, []

    def compare(self, question, pairs):
        self.calls.append(list(pairs))
        found = [self.table.get(pair, self.table.get(pair[::-1], self.default)) for pair in pairs]
        return Relations(np.array(found, dtype=float), shortened=False)


def comparer_with(judge, **settings):
    return Comparer("What is it?", Settings(**settings), lambda: judge)


def write_table(folder, count, per_image=1):
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for number in range(count):
        name = f"{number // per_image}.png"
        Image.new("RGB", (8, 8), (number // per_image % 256, 90, 160)).save(folder / name)
        shelf = "upper" if number % 2 else "lower"
        rows.append(
            {"id": f"q{number}", "image": name, "question": f"What is {number}?", "answer": "cat", "shelf": shelf}
        )
    return write_rows(folder / "table.jsonl", rows)


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def substance(run):
    """All that a run says, apart from timing and the count of retries."""
    return [
        (
            item.id,
            item.error,
            item.percentile,
            item.result and item.result.model_dump(exclude={"seconds", "usage"}),
            {name: draws.samples for name, draws in item.evidence.items()},
        )
        for item in run
    ]

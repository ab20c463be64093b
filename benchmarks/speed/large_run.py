"""Resume, export and evaluate runs of 10,000 and 100,000 items, through the command line.

The records repeat 200 real questions with their recorded answers and token statistics. Each has an image file of
its own, and a made-up score for every method besides `vse`, so that `eval` has its full work to do.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

import vse
from benchmarks.common import SHARED, read_rows, save
from benchmarks.speed import RESULTS
from tests.support.server import MockServer
from vse.records.evidence import Draws, Item, Sample
from vse.sources.base.estimators import every_method
from vse.store.formats import ItemRecord
from vse.store.lines import as_line
from vse.store.resuming import image_stamp, question_digest

SIZES = (10_000, 100_000)
ROUNDS = 2
# Linux only. A child's ru_maxrss would start from this process's own size.
REPORTING_ITS_PEAK = """
import atexit, sys, vse.cli
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
vse.cli.main()
"""


def make_run(folder: Path, size: int, server: MockServer) -> list[object]:
    """A run with all but its last item done. Returns the command that resumes it."""
    recorded = read_rows(SHARED / "data" / "recorded" / "aokvqa_smolvlm500m.jsonl")
    table, out = folder / "table.jsonl", folder / "run"
    Image.new("RGB", (8, 8)).save(folder / "0.png")
    image, items = (folder / "0.png").read_bytes(), []
    with table.open("w") as file:
        for number in range(size + 1):
            row, path = recorded[number % len(recorded)], folder / f"{number}.png"
            path.write_bytes(image)
            items.append(Item(id=str(number), question=row["question"], images=[str(path)]))
            cells = {"id": number, "image": path.name, "question": row["question"], "answers": row["references"]}
            print(json.dumps(cells), file=file)
    vse.run(table, out, limit=1, **server.options)
    first = ItemRecord.model_validate_json((out / "records.jsonl").read_text())
    templates = [first.model_copy(update=recorded_fields(row)) for row in recorded]
    others, chance = [method.name for method in every_method()[1:]], random.Random(0)
    with (out / "records.jsonl").open("wb") as file:
        for number, item in enumerate(items[:-1]):
            record = templates[number % len(templates)]
            record.id, record.image_digest = item.id, f"{number:032}"
            record.question_digest, record.image_stamp = question_digest(item), image_stamp(item)
            record.result.scores |= {name: round(chance.random(), 10) for name in others}
            record.calls = dict.fromkeys(record.result.scores, 11)
            record.methods = list(record.calls)
            file.write(as_line(record))
    return ["run", table, "--out", out, *server.flags]


def recorded_fields(row: dict) -> dict:
    views = [Sample(**view[0]) for view in row["pixel_noise"]]
    evidence = {"answer": Draws(samples=[Sample(**row["greedy"])]), "perturbed": Draws(samples=views, views=10)}
    return {"evidence": evidence, "result": vse.score(row["question"], row["samples"], row["answer"], distance="exact")}


def measure(arguments: list[object]) -> dict[str, float]:
    started = time.perf_counter()
    command = [sys.executable, "-c", REPORTING_ITS_PEAK, *map(str, arguments)]
    said = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True).stderr
    peak_kb = int(said.partition("VmHWM:")[2].split()[0])
    return {"seconds": round(time.perf_counter() - started, 1), "peak_mb": round(peak_kb / 1024)}


def main() -> None:
    results = {}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name, MockServer() as server:
            resume, run = make_run(Path(name), size, server), Path(name) / "run"
            stored = (run / "records.jsonl").stat().st_size
            rounds = []
            for _ in range(ROUNDS):
                os.truncate(run / "records.jsonl", stored)
                asked_at = []
                server.respond = lambda _, asked_at=asked_at: asked_at.append(time.perf_counter()) or "cat"
                started = time.perf_counter()
                peak = measure(resume)["peak_mb"]
                resumed = {"seconds": round(asked_at[0] - started, 1), "peak_mb": peak}
                rounds.append({"resume": resumed, "export": measure(["export", run]), "eval": measure(["eval", run])})
                print(size, rounds[-1], file=sys.stderr)
            results[size] = {"records_mb": round(stored / 2**20), "rounds": rounds}
    save(RESULTS, "large_run", results)


if __name__ == "__main__":
    main()

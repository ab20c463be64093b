"""`vse run` on 500 text PDFs with default settings, held to one core and to two. By the clock, starting included."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import save
from benchmarks.documents.sets import documents
from benchmarks.speed import RESULTS
from benchmarks.speed.documents import is_all_printed
from benchmarks.speed.tables import print_table


def write_table(folder: Path, count: int) -> Path:
    """Copies of the invoices that need no OCR, each under a name of its own, so that none is read only once."""
    lines = []
    for number, invoice in enumerate(islice(cycle(filter(is_all_printed, documents("invoices"))), count)):
        shutil.copy(invoice.path, folder / f"{number}.pdf")
        lines.append(json.dumps({"id": number, "image": f"{number}.pdf", "read": invoice.row["truth"]}))
    (table := folder / "items.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return table


def seconds_on(cores: list[int], table: Path) -> float:
    out, started = table.with_name("run"), time.perf_counter()
    command = [sys.executable, "-m", "vse", "run", table, "--out", out, "--answer-column", "read"]
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    subprocess.run(command, check=True, env=environment, preexec_fn=partial(os.sched_setaffinity, 0, cores))
    seconds = time.perf_counter() - started
    shutil.rmtree(out)
    return round(seconds, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=2)
    arguments, cores = parser.parse_args(), sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        table = write_table(Path(folder), arguments.documents)
        rounds = [[seconds_on(cores[:count], table) for count in (1, 2)] for _ in range(arguments.rounds)]
    rows = [[one, two, round(one / two, 2)] for one, two in rounds]
    header = ["Seconds on one core", "On two", "Times as fast"]
    results = {"documents": arguments.documents, "rounds": [dict(zip(header, row, strict=True)) for row in rows]}
    save(RESULTS, "cores", results)
    print_table(header, rows)


if __name__ == "__main__":
    main()

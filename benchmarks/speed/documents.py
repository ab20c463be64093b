"""What checking a document costs with no model, against opening it and against VerifyDoc.

Times are of the CPU, on one thread, with child processes included and starting left out. Each document is checked once.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # Before any library reads it.

import gc
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import pypdfium2
from rapidocr import RapidOCR
from reportlab.pdfgen.canvas import Canvas

import vse
from benchmarks.common import mean_with_interval, ratio, save
from benchmarks.documents import peer
from benchmarks.documents.sets import Document, documents
from benchmarks.speed import RESULTS
from benchmarks.speed.long_invoice import write_invoice
from benchmarks.speed.memory import peak_bytes
from benchmarks.speed.tables import figure, print_table

CARDS, ROUNDS, PAGES = 20, 3, 20
LINE_ITEMS = (30, 100, 300, 1000)
CHECK = "import json, sys, vse; vse.check(sys.argv[1], answer=json.load(open(sys.argv[2])))"
ASK = "import sys, vse; vse.ask(sys.argv[1], 'What is it?', model=lambda *_: 'A letter', max_side=64, distance='exact')"


def cpu_seconds(work: Callable[[], object]) -> float:
    def so_far() -> float:
        # The usual count for another process goes in steps of 10 ms.
        threads = (path for child in psutil.Process().children() for path in Path(f"/proc/{child.pid}/task").iterdir())
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    of_children, own = so_far(), time.process_time()
    work()
    return time.process_time() - own + so_far() - of_children


def read_and_draw(path: str) -> None:
    with pypdfium2.PdfDocument(path) as document:
        for page in document:
            page.get_textpage().get_text_range()
            page.render(scale=2)


def is_all_printed(invoice: Document) -> bool:
    """Whether the check finds a place for every true value. If one is missing, OCR may look for it in the pictures."""
    return all(unit.source for unit in vse.check(invoice.path, answer=invoice.row["truth"]).units if unit.has_value)


def timed(listed: list[Document], contenders: dict[str, Callable[[Document], object]]) -> list[dict[str, float]]:
    """The first document only warms up."""
    for work in contenders.values():
        work(listed[0])
    gc.collect()
    return [
        {name: cpu_seconds(partial(work, document)) for name, work in contenders.items()} for document in listed[1:]
    ]


def compared(rows: list[dict[str, float]]) -> dict[str, Any]:
    seconds = {name: [row[name] for row in rows] for name in rows[0]}
    return {
        "documents": len(rows),
        "milliseconds": {name: mean_with_interval([1000 * taken for taken in own]) for name, own in seconds.items()},
        "ours, times as long as": {name: ratio(seconds["ours"], seconds[name]) for name in seconds if name != "ours"},
    }


def check_truth(document: Document) -> None:
    vse.check(document.path, answer=document.row["truth"])


def on_invoices() -> dict[str, Any]:
    contenders = {"ours": check_truth, "pypdfium2": lambda invoice: read_and_draw(invoice.path)}
    if peer.PYTHON.exists():
        verifydoc = peer.VerifyDoc()
        contenders["VerifyDoc"] = lambda invoice: verifydoc.check(invoice, [invoice.row["truth"]])
    invoices = list(documents("invoices"))
    rows = timed(invoices, contenders)
    printed = [row for row, invoice in zip(rows, invoices[1:], strict=True) if is_all_printed(invoice)]
    return {
        "Text PDFs with every value printed": compared(printed),
        "The other text PDFs": compared([row for row in rows if row not in printed]),
    }


def on_cards() -> dict[str, Any]:
    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    stock = RapidOCR(params={**threads, "Global.log_level": "error"})
    contenders = {"ours": check_truth, "stock RapidOCR": lambda card: stock(card.path)}
    return {"Scanned cards": compared(timed(list(documents("cards", "test"))[: CARDS + 1], contenders))}


def growth(folder: Path) -> dict[str, Any]:
    seconds: dict[int, list[float]] = {count: [] for count in LINE_ITEMS}
    for seed in range(ROUNDS):
        for count in LINE_ITEMS:
            path = folder / f"{count}-{seed}.pdf"
            seconds[count].append(cpu_seconds(partial(vse.check, path, answer=write_invoice(path, count, seed))))
    return {
        "seconds": {count: mean_with_interval(own) for count, own in seconds.items()},
        "ten times the rows": {count: ratio(seconds[10 * count], seconds[count]) for count in LINE_ITEMS[:2]},
    }


def peak_megabytes(program: str, *arguments: Path) -> int:
    """The peaks of a fresh process and of its children, added up. It waits at its end, so that they can be read."""
    command = [sys.executable, "-c", f"{program}; print(flush=True); sys.stdin.read()", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        if not process.stdout.readline():
            sys.exit("A check stopped; its error is above.")
        family = [process, *psutil.Process(process.pid).children(recursive=True)]
        return round(sum(peak_bytes(member.pid) for member in family) / 1e6)


def memory(folder: Path) -> dict[str, int]:
    letter, invoice, answer = folder / "letter.pdf", folder / "invoice.pdf", folder / "answer.json"
    canvas = Canvas(str(letter))
    for page in range(1, PAGES + 1):
        canvas.drawString(72, 720, f"Reference: AB-{1000 + page}")
        canvas.showPage()
    canvas.save()
    checks = {
        "A line on each, checked": (letter, {"reference": "AB-1001"}),
        "The same with a wrong value, which loads OCR": (letter, {"reference": "XY-7777"}),
        "1,000 line items, checked": (invoice, write_invoice(invoice, 1000)),
    }
    peaks = {}
    for name, (path, values) in checks.items():
        answer.write_text(json.dumps(values), encoding="utf-8")
        peaks[name] = peak_megabytes(CHECK, path, answer)
    return peaks | {"A line on each, shown to a mock model at `--max-side 64`": peak_megabytes(ASK, letter)}


def rows_of(sets: dict[str, Any]) -> Iterator[list[object]]:
    for name, found in sets.items():
        against = found["ours, times as long as"].items()
        others = "; ".join(f"{other}: {figure(times)}" for other, times in against)
        yield [name, found["documents"], figure(found["milliseconds"]["ours"], 0), others]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # OCR is loaded by the cards, so that no invoice pays for that.
        sets = on_cards() | on_invoices()
        rows, peaks = growth(Path(folder)), memory(Path(folder))
    save(RESULTS, "documents", {"sets": sets, "line items": rows, "peak megabytes for 20 pages": peaks})
    print_table(["Documents", "Number", "CPU ms each", "Times as long as"], rows_of(sets))
    seconds, times = rows["seconds"], rows["ten times the rows"]
    print_table(
        ["Line items", "CPU seconds", "Times as long"],
        [
            [f"{few}; {10 * few:,}", f"{seconds[few]['mean']:.2f}; {seconds[10 * few]['mean']:.2f}", figure(times[few])]
            for few in times
        ],
    )
    print_table(["A PDF of 20 pages", "Peak MB, with the child process"], peaks.items())


if __name__ == "__main__":
    main()

"""Small inputs that could cost a great deal, and a PDF of 200 pages: the time and peak memory. Linux only."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx2
import openpyxl
import psutil

from benchmarks.common import save
from benchmarks.speed import RESULTS
from benchmarks.speed.memory import peak_bytes
from tests.server.serving import in_process, picture, png, until, user
from tests.support.documents import INVOICE, pdf_of, saved
from tests.support.fakes import read_rows
from tests.support.server import MockServer

NAME = "The Northumberland Farmers Cooperative Society Ltd."
PAGES = 200


def start(*arguments: object) -> subprocess.Popen:
    command = [sys.executable, "-m", "vse", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def cost(*arguments: object) -> dict[str, Any]:
    started = time.perf_counter()
    _, status, usage = os.wait4(start(*arguments).pid, 0)
    seconds = round(time.perf_counter() - started, 1)
    return {"status": os.waitstatus_to_exitcode(status), "seconds": seconds, "peak_mib": usage.ru_maxrss // 1024}


def tables(folder: Path) -> dict[str, Any]:
    saved(folder / "a.png", png())
    book = openpyxl.Workbook()
    for row in (["image", "question"], ["a.png", "What?"]):
        book.active.append(row)
    book.create_sheet("Other")["CA1048576"] = "stray"
    book.save(folder / "stray.xlsx")
    found = {"a stray cell": cost("run", folder / "stray.xlsx", "--dry-run")}
    for count in (25_000, 100_000):
        names = ",".join(f"c{number}" for number in range(count))
        (folder / "wide.csv").write_text(f"image,question,{names}\n" + f"a.png,What?{',1' * count}\n" * 3)
        found[f"{count} columns"] = cost("run", folder / "wide.csv", "--dry-run")
    return found


def requests(mock: MockServer) -> dict[str, Any]:
    mock.respond = lambda _: json.dumps({"name": NAME})
    chat = {"messages": [user(picture(), "Who?")]}
    schema = {"properties": {"name": {"pattern": "^([A-Za-z]+ ?)+$"}}}

    def samples(count: int, fields: int) -> dict[str, Any]:
        return {
            "question": "?",
            "samples": [{f"k{key}": number % 8 for key in range(fields)} for number in range(count)],
        }

    bodies = {
        "256 samples of 500 fields": ("/score", json.dumps(samples(256, 500))),
        "256 samples of 230 fields": ("/score", json.dumps(samples(256, 230))),
        "ten million lists": (
            "/v1/chat/completions",
            json.dumps(chat)[:-1] + ', "metadata": [' + "[]," * 10**7 + "[]]}",
        ),
        "a pattern": (
            "/v1/chat/completions",
            json.dumps(chat | {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}),
        ),
    }
    found = {}
    with in_process(*mock.flags) as (served, process):
        for name, (route, body) in bodies.items():
            started = time.perf_counter()
            try:
                status = served.http.post(route, content=body, headers={"Content-Type": "application/json"}).status_code
            except httpx2.TransportError:  # It was refused while it was still being sent.
                status = None
            peak = peak_bytes(process.pid) // 2**20
            found[name] = {"status": status, "seconds": round(time.perf_counter() - started, 1), "peak_mib": peak}
    return found


def long_pdf(folder: Path, mock: MockServer) -> dict[str, Any]:
    """Killed in the middle, and resumed."""
    saved(folder / "scans" / "long.pdf", pdf_of(*([*INVOICE, (40, 400, f"Page {each}")] for each in range(PAGES))))
    mock.respond = lambda _: (mock.bodies.clear(), '{"total": 1481.4}')[1]
    flags = [
        "--question",
        "Read it.",
        "--schema",
        "{}",
        "--ocr",
        "--method",
        "on-page",
        "--per-page",
        "--concurrency",
        2,
    ]
    records, memory = folder / "run" / "records.jsonl", {}

    def done() -> int:
        return records.read_bytes().count(b"\n") if records.exists() else 0

    for marks in ((25, 50, 100), (125, 150, PAGES - 4)):
        with start("run", folder / "scans", "--out", folder / "run", *flags, *mock.flags) as process:
            for mark in marks:
                until(lambda mark=mark: done() >= mark)
                memory[mark] = psutil.Process(process.pid).memory_info().rss // 2**20
            if marks[-1] == 100:
                process.kill()
    ids = [each["id"] for each in read_rows(records)]
    return {"records": len(ids), "distinct": len(set(ids)), "mib_after_pages": memory}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, MockServer() as mock:
        results = {"tables": tables(Path(folder)), "requests": requests(mock), "long_pdf": long_pdf(Path(folder), mock)}
    save(RESULTS, "costly_input", results)


if __name__ == "__main__":
    main()

"""Review runs of 1,000 and 100,000 units through the command line, by keyboard in Chromium.

The runs repeat five generated invoices of three pages, or five short answers, under new ids. Each item names its file
by a link of its own, so every page is drawn anew. Keys follow one another at once, which leaves the server no time to
draw ahead.
"""

import itertools
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

import vse
from benchmarks.common import median_with_interval, save
from benchmarks.speed import RESULTS
from tests.review.reviewing import in_process, invoice_run
from tests.support.browser import chromium
from tests.support.fakes import pixel_model, read_rows, write_table

SIZES = (1_000, 100_000)
KEYS = 100
TIMED_KEY = """() => new Promise((resolve) => {
    const [started, item] = [performance.now(), document.querySelector("#about b").textContent];
    new MutationObserver((_, observer) => {
        if (document.body.ariaBusy === "true") return;
        observer.disconnect();
        resolve([performance.now() - started, document.querySelector("#about b").textContent === item]);
    }).observe(document.body, { attributeFilter: ["aria-busy"] });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "r", bubbles: true }));
})"""


def short_answer_run(folder: Path) -> Path:
    vse.run(write_table(folder, 5), folder / "run", model=pixel_model, distance="exact", method="vse")
    return folder / "run"


def repeat_to(run: Path, units: int) -> None:
    records = {record["id"]: record for record in read_rows(run / "records.jsonl")}
    samples, count = itertools.cycle(read_rows(run / "items.jsonl")), 0
    with (run / "items.jsonl").open("w") as items_file, (run / "records.jsonl").open("w") as records_file:
        for number, item in enumerate(samples):
            record, original = records[item["id"]], Path(item["images"][0])
            (link := original.with_stem(f"copy-{number}")).symlink_to(original)
            for file, line in ((items_file, item | {"images": [str(link)]}), (records_file, record)):
                print(json.dumps(line | {"id": str(number)}, separators=(",", ":")), file=file)
            if (count := count + len(record["result"]["units"])) >= units:
                return


def measure(make_run: Callable[[Path], Path], units: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        repeat_to(run := make_run(Path(name)), units)
        page, started = browser.new_page(), time.perf_counter()
        with in_process("review", run) as (url, process):
            page.goto(url)
            page.wait_for_selector("#pane image")
            start_seconds = time.perf_counter() - started
            timed = [page.evaluate(TIMED_KEY) for _ in range(KEYS)]
            memory = psutil.Process(process.pid).memory_info().rss
    steps = {
        kind: [milliseconds / 1000 for milliseconds, is_same in timed if is_same == (kind == "same_item")]
        for kind in ("same_item", "next_item")
    }
    return {
        "seconds_to_first_unit": round(start_seconds, 1),
        "server_mb": round(memory / 2**20),
        **{kind: {"n": len(own), **median_with_interval(own)} for kind, own in steps.items() if own},
    }


def main() -> None:
    shapes = {"invoices": invoice_run, "short_answers": short_answer_run}
    save(
        RESULTS, "large_review", {name: {size: measure(make, size) for size in SIZES} for name, make in shapes.items()}
    )


if __name__ == "__main__":
    main()

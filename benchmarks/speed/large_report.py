"""Write the report of a run of 100,000 items through the command line, and open it in Chromium.

The run is that of `large_run`, with a real photograph behind each item's image file.
"""

import tempfile
import time
from pathlib import Path

from benchmarks.common import SHARED, median_with_interval, save
from benchmarks.speed import RESULTS
from benchmarks.speed.large_run import make_run, measure
from tests.support.browser import chromium
from tests.support.server import MockServer

SIZE = 100_000
WRITINGS = 2
OPENINGS = 10


def use_photographs(folder: Path) -> None:
    photographs = sorted((SHARED / "data" / "aokvqa" / "images").iterdir())
    for path in list(folder.glob("*.png")):
        path.unlink()
        path.symlink_to(photographs[int(path.stem) % len(photographs)])


def open_in_browser(report: Path) -> dict[str, object]:
    """The seconds until the first item's picture is drawn, each time in a new browser context."""
    seconds = []
    with chromium() as browser:
        for _ in range(OPENINGS):
            page = browser.new_page()
            started = time.perf_counter()
            page.goto(f"{report.as_uri()}#items")
            page.locator("[data-view=items] img").first.evaluate("image => image.decode()")
            seconds.append(time.perf_counter() - started)
            selection = " ".join(page.locator("#selection").inner_text().split())
            page.close()
        return {"chromium": browser.version, "n": OPENINGS, **median_with_interval(seconds), "selection": selection}


def main() -> None:
    with tempfile.TemporaryDirectory() as name, MockServer() as server:
        folder, report = Path(name), Path(name) / "report.html"
        measure(make_run(folder, SIZE - 1, server))  # Resuming adds the last item.
        use_photographs(folder)
        writings = [measure(["report", folder / "run", "--out", report]) for _ in range(WRITINGS)]
        size = round(report.stat().st_size / 2**20, 1)
        save(
            RESULTS,
            "large_report",
            {"items": SIZE, "file_mb": size, "write": writings, "open": open_in_browser(report)},
        )


if __name__ == "__main__":
    main()

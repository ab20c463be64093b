"""A single `vse ask`, from the command's start to its end, with the compiled encoder and without."""

import argparse
import os
import subprocess
import sys
import tempfile
import time

from benchmarks.common import mean_with_interval, save
from benchmarks.detection.evidence import SUBSETS
from benchmarks.speed import RESULTS
from benchmarks.speed.alternatives import ratio
from vse.records.evidence import Item


def seconds_to_ask(item: Item, cache: str, *flags: str) -> float:
    command = [sys.executable, "-m", "vse", "ask", item.images[0], item.question, *flags]
    started = time.perf_counter()
    subprocess.run(command, env={**os.environ, "VSE_CACHE": cache}, capture_output=True, check=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=3)
    seconds: dict[str, list[float]] = {"plain encoder": [], "compiling first": [], "compiled before": []}
    for item in SUBSETS["tuning"].items()[: parser.parse_args().questions]:
        with tempfile.TemporaryDirectory() as cache:
            for case, times in seconds.items():
                times.append(seconds_to_ask(item, cache, *["--plain-encoder"] * (case == "plain encoder")))
    plain = seconds["plain encoder"]
    table = {
        case: {"seconds": mean_with_interval(each), "of plain": ratio(each, plain)} for case, each in seconds.items()
    }
    save(RESULTS, "one_off", {"questions": len(plain), "cases": table})


if __name__ == "__main__":
    main()

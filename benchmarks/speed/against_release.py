"""The paper's method now and in the first release, taking turns on the same questions."""

import argparse
import os
import subprocess
import tempfile

from benchmarks.common import ROOT, mean_with_interval, ratio, save
from benchmarks.detection.evidence import SUBSETS
from benchmarks.speed import RESULTS
from benchmarks.speed.alternatives import Contender

RELEASE = "6d9e430"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=24)
    first, *items = SUBSETS["aokvqa"].items()[: parser.parse_args().questions + 1]
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, capture_output=True, check=True)
        subprocess.run(["tar", "--extract", "--directory", folder], input=archive.stdout, check=True)
        paths = {"release": f"{folder}/src", "now": str(ROOT / "src")}
        environments = {name: {**os.environ, "PYTHONPATH": path} for name, path in paths.items()}
        for environment in environments.values():  # So that compiling the encoder is in neither peak of memory.
            Contender("public", env=environment).ask("paper", first)
        contenders = {name: Contender("public", env=environment) for name, environment in environments.items()}
        replies = {name: [] for name in contenders}
        for number, item in enumerate([first, *items]):
            for name in sorted(contenders, reverse=bool(number % 2)):
                replies[name].append(contenders[name].ask("paper", item))
    seconds = {name: [reply["seconds"] for reply in each[1:]] for name, each in replies.items()}
    results = {
        "questions": len(items),
        "times as fast": ratio(seconds["release"], seconds["now"]),
        "seconds": {name: mean_with_interval(each) for name, each in seconds.items()},
        "peak_gb": {name: round(each[-1]["peak_gb"], 2) for name, each in replies.items()},
        "same answer": sum(
            old["answer"] == new["answer"] for old, new in zip(*(each[1:] for each in replies.values()), strict=True)
        ),
    }
    save(RESULTS, "against_release", results)


if __name__ == "__main__":
    main()

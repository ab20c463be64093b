"""`make bench`: seconds a question and peak memory, for us and the alternatives, interleaved in one run."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import groupby
from typing import Any

import numpy as np
import torch

from benchmarks.common import ROOT, mean_with_interval, ratio, save
from benchmarks.detection.evidence import SUBSETS
from benchmarks.speed import HERE, RESULTS
from benchmarks.speed.contenders import WARM_UP
from benchmarks.speed.tables import figure, print_table
from vse.config.groups import MachineSettings, ScoringSettings
from vse.config.settings import Settings
from vse.local.checkpoints import pick_dtype
from vse.meaning.comparer import Comparer
from vse.models.pool import load_distance_model
from vse.records.evidence import Draws, Item, Sample
from vse.sources.base.estimators import ESTIMATORS
from vse.sources.base.evidence import Evidence

DTYPE = pick_dtype(None, torch.device("cpu"))
DTYPE_NAME = str(DTYPE).removeprefix("torch.")
QUESTIONS_AN_IMAGE = 10
POLYGRAPH_EVERY = 2  # It takes half as long as all the others together.
RELEASE = "09c339b"
ENCODER_GFLOP = 213
TITLES = {
    "one answer": "One answer, with no uncertainty",
    "plain loop": "The plain loop",
    "lm-polygraph": "lm-polygraph 0.7.0: ten samples, no NLI",
    "release": f"The paper's method at {RELEASE}",
    "paper": "**The paper's method**",
    "adaptive": "**With `--adaptive`**",
    "many": "**With ten questions on one image**",
    "vse-plus": "**`--method vse-plus`**",
}


class Contender:
    def __init__(self, name: str, python: str = sys.executable, env: dict[str, str] | None = None) -> None:
        command = [python, "-P", str(HERE / "contenders.py"), name, DTYPE_NAME]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)
        self.loading_seconds = self._reply()["seconds"]

    def ask(self, case: str, item: Item) -> dict[str, Any]:
        print(json.dumps([case, item.images[0], item.question]), file=self._process.stdin, flush=True)
        return self._reply()

    def _reply(self) -> dict[str, Any]:
        return json.loads(self._process.stdout.readline() or sys.exit("A contender stopped; its error is above."))


def release_in(folder: str) -> Contender:
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "--extract", "--directory", folder], input=archive.stdout, check=True)
    return Contender("ours", env={**os.environ, "PYTHONPATH": f"{folder}/src"})


def questions_on_one_image() -> list[Item]:
    groups = (list(group) for _, group in groupby(SUBSETS["vqav2"].items(), key=lambda item: item.images))
    return next(group for group in groups if len(group) >= QUESTIONS_AN_IMAGE)[:QUESTIONS_AN_IMAGE]


def matmul_gflops() -> float:
    """The best of several tries at the encoder's largest product."""
    left, right = torch.randn(1024, 768).to(DTYPE), torch.randn(3072, 768).to(DTYPE)
    seconds = []
    for _ in range(30):
        started = time.perf_counter()
        torch.nn.functional.linear(left, right)
        seconds.append(time.perf_counter() - started)
    return 2 * 1024 * 768 * 3072 / min(seconds) / 1e9


def aggregation_seconds(items: list[Item], replies: list[dict[str, Any]]) -> dict[str, Any]:
    """From ten samples to a score: once with the NLI model to ask, and once with its verdicts at hand."""
    judge, seconds = load_distance_model(ScoringSettings(), MachineSettings()), {}
    for item, reply in zip(items, replies, strict=True):
        draws = Draws(samples=[Sample(text=text, logprobs=[-1.0]) for text in reply["samples"]])
        for name in ("vse", "se", "snne"):
            comparer = Comparer(item.question, Settings(), lambda: judge)
            evidence = Evidence(item.question, {"perturbed": draws, "clean": draws}, comparer)
            for kind in ("with NLI", "alone"):
                started = time.perf_counter()
                ESTIMATORS.resolve(name)(evidence)
                seconds.setdefault(f"{name}, {kind}", []).append(1000 * (time.perf_counter() - started))
    return {name: mean_with_interval(each) for name, each in seconds.items()}


def compare(count: int, polygraph: str | None, release: Contender | None) -> dict[str, Any]:
    plain, ours = Contender("plain"), Contender("ours")
    cases = {"one answer": plain, "plain loop": plain, "paper": ours, "adaptive": ours, "vse-plus": ours}
    if polygraph:
        cases["lm-polygraph"] = Contender("polygraph", polygraph)
    if release:
        cases["release"] = release
    first, *items = SUBSETS["tuning"].items()[: count + 1]
    starting = {
        case: cases[case].loading_seconds + cases[case].ask(WARM_UP, first)["seconds"]
        for case in ("one answer", "paper", "lm-polygraph", "release")
        if case in cases
    }
    many, every = questions_on_one_image(), {"lm-polygraph": POLYGRAPH_EVERY}
    replies: dict[str, list[dict[str, Any]]] = {case: [] for case in (*cases, "many")}
    for number, item in enumerate(items):
        for case in np.roll(list(cases), number).tolist():
            if number % every.get(case, 1) == 0:
                replies[case].append(cases[case].ask(case, item))
        replies["many"] += [
            ours.ask("many", each) for each in many[len(replies["many"]) : -(-(number + 1) * len(many) // count)]
        ]
        print(number + 1, {case: round(each[-1]["seconds"], 1) for case, each in replies.items()}, file=sys.stderr)

    seconds = {case: [reply["seconds"] for reply in each] for case, each in replies.items()}
    # An image's first question pays for the rest, so single questions are no sample of this case's cost.
    seconds["many"] = [float(np.mean(seconds["many"]))] * count
    table = {
        case: {
            "seconds": mean_with_interval(each),
            "times as fast as the plain loop": ratio(seconds["plain loop"][:: every.get(case, 1)], each),
            "times one answer": ratio(each, seconds["one answer"][:: every.get(case, 1)]),
            "peak_gb": round(replies[case][-1]["peak_gb"], 2),
        }
        for case, each in seconds.items()
    }
    table["adaptive"]["views"] = mean_with_interval([reply["views"] for reply in replies["adaptive"]])
    if release:
        table["paper"]["times as fast as the release"] = ratio(seconds["release"], seconds["paper"])
    gflops = matmul_gflops()
    return {
        "questions": count,
        "dtype": str(DTYPE),
        "cases": table,
        "seconds_to_load_and_warm_up": {case: round(taken, 1) for case, taken in starting.items()},
        "matmul_gflops": round(gflops),
        "seconds_for_an_encoder_pass_at_that_limit": round(ENCODER_GFLOP / gflops, 2),
        "aggregation_milliseconds": aggregation_seconds(items, replies["paper"]),
    }


def show(cases: dict[str, Any]) -> None:
    def row(case: str) -> list[object]:
        figures = [figure(cases[case]["seconds"], 1), figure(cases[case]["times as fast as the plain loop"])]
        shown = [text.split()[0] for text in figures] if case == "many" else figures  # One image gives no interval.
        return [TITLES[case], *shown, cases[case]["peak_gb"]]

    header = ["", "Seconds a question", "Times as fast as the plain loop", "Peak memory, GB"]
    print_table(header, (row(case) for case in TITLES if case in cases))
    if "release" in cases:
        times = figure(cases["paper"]["times as fast as the release"])
        print(f"\nThe paper's method is {times} times as fast as at {RELEASE}.")


def memory(count: int) -> dict[str, Any]:
    ours = Contender("ours")
    peaks = [round(ours.ask("paper", item)["peak_gb"], 2) for item in SUBSETS["vqav2"].items()[: 10 * count]]
    return {"peak_gb_after_questions": {number: peaks[number - 1] for number in range(count, len(peaks) + 1, count)}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=12)
    parser.add_argument("--polygraph", help="The python of an environment that has lm-polygraph.")
    parser.add_argument("--release", action="store_true", help=f"Add the paper's method at commit {RELEASE}.")
    parser.add_argument("--memory", action="store_true", help="Only watch memory, over ten times as many questions.")
    arguments = parser.parse_args()
    if arguments.memory:
        save(RESULTS, f"memory_{DTYPE_NAME}", memory(arguments.questions))
        return
    with tempfile.TemporaryDirectory() as folder:
        results = compare(arguments.questions, arguments.polygraph, release_in(folder) if arguments.release else None)
    save(RESULTS, f"speed_{DTYPE_NAME}", results)
    show(results["cases"])


if __name__ == "__main__":
    main()

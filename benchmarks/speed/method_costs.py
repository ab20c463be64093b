"""How long each method takes against the answer alone. They take turns on the same questions, with the same models."""

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from PIL import Image

from benchmarks.common import mean_with_interval, ratio, save
from benchmarks.detection.evidence import SUBSETS
from benchmarks.detection.gather_witness import WITNESS, held_out
from benchmarks.speed import RESULTS
from benchmarks.speed.tables import figure, print_table
from vse.models.pool import ModelPool
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.plan import Stage, plan_from_options
from vse.records.evidence import Item
from vse.sources.base.estimators import probes_of

ANSWER_ALONE, WITH_WITNESS = "avg-entropy", "cascade, with a witness"
UNMEASURED = ("umpire", "eigenscore", "vauq")  # They have no AUROC to set beside a cost.
OPTIONS = {
    ANSWER_ALONE: {"method": ANSWER_ALONE},
    WITH_WITNESS: {"cascade": True, "witness": WITNESS},
    "cross-check": {"witness": WITNESS},
    "cascade": {"cascade": True},
    "vse-plus": {"method": "vse-plus"},
}
# A cascade's cost differs most from one question to the next, and the slowest methods take half a minute each.
QUESTIONS, FEW_QUESTIONS = {ANSWER_ALONE: 50, WITH_WITNESS: 50, "cascade": 16, "cross-check": 8, "vse-plus": 8}, 4


def drivers(pool: ModelPool) -> dict[str, Driver]:
    every = plan_from_options({"methods": "all"}).methods
    built_in = [each.name for each in every if each.entry.function.__module__.startswith("vse.")]
    options = OPTIONS | {name: {"method": name} for name in built_in if name not in UNMEASURED}
    return {name: Driver(plan_from_options(each), pool) for name, each in options.items()}


def own_copy(path: str, number: int) -> Image.Image:
    """With one pixel of its own, so that no method finds its work in a cache that another filled."""
    image = Image.open(path).convert("RGB")
    image.putpixel((0, 0), (number, 1, 2))
    return image


def seconds_for(item: Item, contenders: Mapping[str, Driver]) -> dict[str, float]:
    """Methods that need the same replies share the time of gathering them, and each is scored afresh."""
    sharing, seconds = defaultdict(list), {}
    for name, driver in contenders.items():
        sharing[frozenset(probes_of(*driver.plan.methods))].append(name)
    for number, names in enumerate(sharing.values()):
        first, image = contenders[names[0]], own_copy(item.images[0], number)
        started = time.perf_counter()
        (case,) = first.process([Case(item.question, [image])], Stage(first.plan.whole.probes, scores=False))
        gathering = time.perf_counter() - started
        for name in names:
            started = time.perf_counter()
            if case.error is None:
                contenders[name].score(replace(case, comparisons={}), contenders[name].plan.methods)
            seconds[name] = gathering + time.perf_counter() - started
    return seconds


def costs(items: Sequence[Item], contenders: Mapping[str, Driver], questions: Mapping[str, int]) -> dict[str, Any]:
    """An image's first question pays for the rest, so the intervals come from resampling images."""
    seconds = defaultdict(list)
    for number, item in enumerate(items):
        due = {name: each for name, each in contenders.items() if number < questions.get(name, FEW_QUESTIONS)}
        for name, taken in seconds_for(item, due).items():
            seconds[name].append(taken)

    def by_image(times: list[float]) -> list[float]:
        groups = groupby(zip(items, times, strict=False), key=lambda pair: pair[0].images)
        return [sum(taken for _, taken in group) for _, group in groups]

    return {
        name: {
            "questions": len(each),
            **ratio(by_image(each), by_image(seconds[ANSWER_ALONE][: len(each)])),
            "seconds": mean_with_interval(each),
        }
        for name, each in seconds.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cascade", action="store_true", help="time only the cascade with a witness")
    parser.add_argument("--questions", type=int, default=max(QUESTIONS.values()), help="of A-OKVQA")
    parser.add_argument("--shared-images", type=int, default=10, help="of VQAv2, each with all of its questions")
    arguments = parser.parse_args()
    every = drivers(ModelPool())
    pair = {name: every[name] for name in (ANSWER_ALONE, WITH_WITNESS)}
    timed = pair if arguments.cascade else every
    for driver in timed.values():
        driver.load(driver.plan.whole)
    for item in SUBSETS["tuning"].items()[:3]:  # To warm up. The cascade asks its witness about only some.
        seconds_for(item, {name: timed[name] for name in OPTIONS if name in timed})
    on_own_images, on_shared_images = held_out(SUBSETS["aokvqa"])[: arguments.questions], held_out(SUBSETS["vqav2"])
    images = list(dict.fromkeys(item.images[0] for item in on_shared_images))[: arguments.shared_images]
    on_shared_images = [item for item in on_shared_images if item.images[0] in images]
    results = {
        "A-OKVQA": costs(on_own_images, timed, QUESTIONS),
        "VQAv2": costs(on_shared_images, pair, dict.fromkeys(pair, len(on_shared_images))),
    }
    if arguments.cascade:  # The other methods keep their ratios.
        stored = json.loads((RESULTS / "method_costs.json").read_text(encoding="utf-8"))["A-OKVQA"]
        results["A-OKVQA"] = stored | {WITH_WITNESS: results["A-OKVQA"][WITH_WITNESS]}
    save(RESULTS, "method_costs", results)
    titles = {"A-OKVQA": "A-OKVQA, each with its own image", "VQAv2": f"VQAv2, on {len(images)} images"}
    found = {title: results[name][WITH_WITNESS] for name, title in titles.items()}
    print_table(
        ["Questions", "Number", "Times as long as the answer"],
        ([title, cost["questions"], figure(cost)] for title, cost in found.items()),
    )


if __name__ == "__main__":
    main()

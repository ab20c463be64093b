"""The time to check a description of about 100 words, against that of one short answer about the same image."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image

import vse
from benchmarks.common import median_with_interval, read_rows, save
from benchmarks.detection.mentions import CAPTIONS
from benchmarks.speed import RESULTS

LEAST_WORDS, MOST_WORDS = 90, 115
QUESTION = "What is in the middle of the picture?"


def seconds_for(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    fitting = [
        row
        for row in read_rows(CAPTIONS / "by_large_models.jsonl")
        if row["split"] == "test" and LEAST_WORDS <= len(row["answer"].split()) <= MOST_WORDS
    ]
    # Each has a model of its own, so that neither finds the image encoded already.
    answering, checking = vse.Assessor(method="avg-entropy"), vse.Assessor(claims=True)
    answering.ask(Image.new("RGB", (64, 64)), QUESTION)
    checking.check(Image.new("RGB", (64, 64)), QUESTION, "A dog and a cat.")
    rows, times = list({row["image"]: row for row in fitting}.values()), []
    for row in rows:
        image = CAPTIONS / row["image"]
        ask, check = partial(answering.ask, image, QUESTION), partial(checking.check, image, QUESTION, row["answer"])
        times.append((seconds_for(ask), seconds_for(check)))
    answer, description = np.array(times).T
    results = {
        "descriptions": len(rows),
        "words": median_with_interval([len(row["answer"].split()) for row in rows]),
        "seconds for a short answer": median_with_interval(answer),
        "seconds to check a description": median_with_interval(description),
        "ratio": median_with_interval(description / answer) | {"highest": round((description / answer).max(), 2)},
    }
    # One text made of many, so that its claims differ as those of a long report would.
    long_text, image = " ".join(row["answer"] for row in fitting), CAPTIONS / rows[-1]["image"]
    results["seconds by characters"] = {
        length: round(seconds_for(partial(checking.check, image, QUESTION, long_text[:length])), 2)
        for length in (2500, 5000, 10_000, 20_000)
    }
    save(RESULTS, "claims", results)


if __name__ == "__main__":
    main()

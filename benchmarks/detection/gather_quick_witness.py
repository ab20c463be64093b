"""Gather what the cascade could ask its witness, for every tuning question, so that rules can be tried by replay."""

from dataclasses import replace

import vse
from benchmarks.detection.evidence import ADVQA, SUBSETS, Stored, read_stored, write_stored
from benchmarks.detection.gather_witness import SAVE_EVERY, WITNESS
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options

TUNING_SETS = {"tuning": SUBSETS["tuning"], "advqa-tuning": replace(ADVQA, split="tune")}


@vse.probe("tried-spellings", calls=1, needs=["answer"], asks="witness", requires=["continuations"])
def tried_spellings(subject: vse.Subject) -> list[object]:
    replies = subject.spellings(subject.samples("answer")[0].text)
    return [replace(subject.request(continuations=replies), approximate=True)] if replies else []


@vse.probe("tried-reply", calls=1, needs=["answer"], asks="witness")
def tried_reply(subject: vse.Subject) -> list[object]:
    return [replace(subject.request(temperature=0), approximate=True)]


vse.estimator("keep-tries", needs=["tried-spellings", "tried-reply"])(lambda evidence: 0)


def main() -> None:
    driver = Driver(plan_from_options({"witness": WITNESS, "method": "keep-tries"}))
    for name, subset in TUNING_SETS.items():
        stored = read_stored(name)
        due = [item for item in subset.items() if not (item.id in stored and stored[item.id].covers(["tried-reply"]))]
        for number, item in enumerate(sorted(due, key=lambda item: item.images), 1):
            before = stored.get(item.id) or Stored(id=item.id, evidence={}, comparisons={})
            (case,) = driver.process([before.as_case(item)])
            stored[item.id] = Stored(id=item.id, evidence=case.evidence, comparisons=case.comparisons)
            if number % SAVE_EVERY == 0 or number == len(due):
                write_stored(name, stored)
                print(f"{name}: {number} of {len(due)}", flush=True)


if __name__ == "__main__":
    main()

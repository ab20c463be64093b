"""Add what the witness says to the stored evidence of the test questions. It adds only what is lacking."""

import argparse

from benchmarks.detection.evidence import (
    ADVQA,
    SUBSETS,
    Stored,
    Subset,
    photograph,
    read_stored,
    tuning_photographs,
    write_stored,
)
from vse.models.pool import ModelPool
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.records.evidence import Item

WITNESS = "smolvlm2"
TEST_SETS = {**{name: SUBSETS[name] for name in ("aokvqa", "okvqa", "vqav2")}, "advqa": ADVQA}
WITH_256M = {"aokvqa-256m": SUBSETS["aokvqa-256m"]}
SAVE_EVERY = 25


def held_out(subset: Subset) -> list[Item]:
    seen = tuning_photographs()
    return [item for item in subset.items() if photograph(item) not in seen]


def cross_checking(subset: Subset, pool: ModelPool, methods: str = "avg-entropy") -> Driver:
    return Driver(plan_from_options({"witness": WITNESS, "methods": methods, **dict(subset.options)}), pool)


def main() -> None:
    subsets = TEST_SETS | WITH_256M
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subsets", nargs="+", choices=list(subsets))
    parser.add_argument("--cascade", action="store_true", help="Add the replies of the cascade's quicker witness.")
    arguments = parser.parse_args()
    gather = _gather_for_cascade if arguments.cascade else _gather_in_full
    gather({name: subsets[name] for name in arguments.subsets})


def _gather_in_full(subsets: dict[str, Subset]) -> None:
    names, pool = list(subsets), ModelPool()
    stored = {name: read_stored(name) for name in names}
    drivers = {name: cross_checking(subsets[name], pool) for name in names}
    due = _by_photograph(subsets)
    for number, (name, item) in enumerate(due, 1):
        before = stored[name].get(item.id)
        if before and before.covers(["witness"]):
            continue
        (case,) = drivers[name].process([(before or Stored(id=item.id, evidence={}, comparisons={})).as_case(item)])
        stored[name][item.id] = Stored(id=item.id, evidence=case.evidence, comparisons=case.comparisons)
        print(f"{number} of {len(due)}: {name} {item.id} {case.seconds:.1f} s", case.error or "", flush=True)
        if number % SAVE_EVERY == 0:
            _save(stored)
    _save(stored)


def _gather_for_cascade(subsets: dict[str, Subset]) -> None:
    driver = Driver(plan_from_options({"witness": WITNESS, "cascade": True}))
    stored = {name: read_stored(name) for name in subsets}
    for number, (name, item) in enumerate(_by_photograph(subsets), 1):
        (case,) = driver.process([stored[name][item.id].as_case(item)])
        stored[name][item.id] = Stored(id=item.id, evidence=case.evidence, comparisons=case.comparisons)
        if number % SAVE_EVERY == 0:
            print(number, flush=True)
            _save(stored)
    _save(stored)


def _by_photograph(subsets: dict[str, Subset]) -> list[tuple[str, Item]]:
    """So that each model encodes each one once."""
    questions = ((name, item) for name, subset in subsets.items() for item in held_out(subset))
    return sorted(questions, key=lambda each: photograph(each[1]))


def _save(stored: dict[str, dict[str, Stored]]) -> None:
    for name, items in stored.items():
        write_stored(name, items)


if __name__ == "__main__":
    main()

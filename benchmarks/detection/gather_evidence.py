"""Ask the default model the questions of the comparison. It adds only what the stored evidence lacks."""

import argparse

from benchmarks.detection.evidence import SUBSETS, Stored, read_stored, write_stored
from vse.pipeline.plan import Stage


def gather(name: str, methods: str | None, limit: int | None) -> None:
    stored, driver = read_stored(name), SUBSETS[name].driver(methods)
    due = {}
    for item in SUBSETS[name].items()[:limit]:
        before = stored.get(item.id) or Stored(id=item.id, evidence={}, comparisons={})
        if not before.covers(driver.plan.whole.probes):
            due[item.id] = before.as_case(item)
    # The helper rewords a dozen questions in little more time than one.
    rewording = Stage(tuple({"paraphrases"} & set(driver.plan.whole.probes)), scores=False)
    for item_id, case in zip(due, driver.process(driver.process(due.values(), rewording)), strict=True):
        stored[item_id] = Stored(id=item_id, evidence=case.evidence, comparisons=case.comparisons)
        write_stored(name, stored)
        print(name, item_id, f"{case.seconds:.1f} s", case.error or "", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subsets", nargs="+", choices=list(SUBSETS))
    parser.add_argument("--methods", help="Fewer methods than the comparison asks of these subsets.")
    parser.add_argument("--limit", type=int, help="Only the first so many questions of each subset.")
    arguments = parser.parse_args()
    for name in arguments.subsets:
        gather(name, arguments.methods, arguments.limit)


if __name__ == "__main__":
    main()

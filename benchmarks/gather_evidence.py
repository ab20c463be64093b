"""Ask the default model the questions of the comparison. It adds only what the stored evidence lacks."""

import argparse

from benchmarks.evidence import SUBSETS, Stored, read_stored, write_stored
from vse.pipeline.case import Case
from vse.pipeline.engine import Engine


def gather(name: str, methods: str | None) -> None:
    subset, stored = SUBSETS[name], read_stored(name)
    methods = methods or subset.methods
    engine = Engine.from_options({"method": "vse-plus", "methods": methods, **dict(subset.options)})
    for item in subset.items():
        before = stored.get(item.id) or Stored(id=item.id, evidence={}, comparisons={})
        case = Case(item.question, item.images, evidence=before.evidence, comparisons=before.comparisons)
        next(engine.process([case], engine.whole))
        stored[item.id] = Stored(id=item.id, evidence=case.evidence, comparisons=case.comparisons)
        if case.seconds > 0.05:
            write_stored(name, stored)
            print(name, item.id, f"{case.seconds:.1f} s", case.error or "", flush=True)
    write_stored(name, stored)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subsets", nargs="+", choices=list(SUBSETS))
    parser.add_argument("--methods", help="Fewer methods than the comparison asks of these subsets.")
    arguments = parser.parse_args()
    for name in arguments.subsets:
        gather(name, arguments.methods)


if __name__ == "__main__":
    main()

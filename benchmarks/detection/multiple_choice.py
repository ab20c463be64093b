"""A-OKVQA in its multiple-choice form: the default model's accuracy, and how well each score finds its errors."""

import argparse
from pathlib import Path

import vse
from benchmarks.common import SHARED, save
from benchmarks.detection import RESULTS
from vse.system.files import cache_path

ITEMS = 100
# vse on two views reuses the two perturbed views of vse-plus.
OPTIONS = {"method": "vse-plus", "methods": "vse,max-prob,avg-entropy", "views": 2}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=cache_path("benchmarks", "choices"), help="To resume from.")
    table = SHARED / "data" / "aokvqa" / "items.jsonl"
    run = vse.run(table, parser.parse_args().folder, choices_column="choices", limit=ITEMS, **OPTIONS)
    answers = [{key: row[key] for key in ("id", "answer", "correct", "scores")} for row in run.rows()]
    evaluation = run.evaluate(baseline="vse-plus").model_dump(exclude={"run"})
    save(RESULTS, "multiple_choice", {"options": OPTIONS, "evaluation": evaluation, "answers": answers})


if __name__ == "__main__":
    main()

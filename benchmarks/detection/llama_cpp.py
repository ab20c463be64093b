"""The default model through a real llama.cpp server, beside the local back end. `.ci/llama-cpp` sets the server up."""

import json

import vse
from benchmarks.common import SHARED, mean_with_interval, save
from benchmarks.detection import RESULTS
from benchmarks.detection.receipts import FIELDS, SCHEMA
from tests.support.llama_cpp import llama_server
from vse.system.files import cache_path

QUESTIONS, RECEIPTS = 50, 10
# The server's copy of the model sees one tile, in which a receipt is illegible. A bound keeps it from rambling on.
SHORT_FIELDS = SCHEMA | {"properties": {name: {"type": "string", "maxLength": 40} for name in FIELDS}}


def main() -> None:
    folder = cache_path("benchmarks", "llama.cpp")
    local = {each["id"]: each for each in json.loads((RESULTS / "multiple_choice.json").read_text())["answers"]}
    with llama_server() as address:
        options = {"base_url": address, "method": "max-prob", "concurrency": 1, "timeout": 600}
        table = SHARED / "data" / "aokvqa" / "items.jsonl"
        rows = list(vse.run(table, folder / "choices", choices_column="choices", limit=QUESTIONS, **options).rows())
        receipts = vse.run(
            SHARED / "data" / "receipts", folder / "receipts", schema=SHORT_FIELDS, limit=RECEIPTS, **options
        )
    fields = [each for item in receipts if item.result for each in item.result.fields.values()]
    results = {
        "questions": len(rows),
        "accuracy": mean_with_interval([bool(row["correct"]) for row in rows]),
        "local_accuracy": mean_with_interval([local[row["id"]]["correct"] for row in rows]),
        "difference": mean_with_interval([bool(row["correct"]) - local[row["id"]]["correct"] for row in rows]),
        "same_answer": sum(row["answer"] == local[row["id"]]["answer"] for row in rows),
        "asked_twice": sum(row["usage"]["requests"] > 1 for row in rows if row["usage"]),
        "fields": RECEIPTS * len(FIELDS),
        "fields_with_token_scores": sum(each.uncertainty is not None for each in fields),
    }
    save(RESULTS, "llama_cpp", results)


if __name__ == "__main__":
    main()

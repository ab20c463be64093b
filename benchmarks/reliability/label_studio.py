"""Have Label Studio's own code check our tasks, predictions and configs. It is too heavy for the tests.

Give the Python of an environment that has label-studio-sdk.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import vse
from benchmarks.common import save
from benchmarks.reliability import RESULTS
from tests.support.claims import sees
from tests.support.documents import pdf_of, saved
from tests.support.fakes import pixel_model, write_table
from vse.cli import execute

CHECK = """
import json, sys
from importlib import metadata
from label_studio_sdk.label_interface import LabelInterface

tasks, interface = json.load(open(sys.argv[1])), LabelInterface(open(sys.argv[2]).read())
interface.validate()
spoilt = {**tasks[0]["predictions"][0]["result"][0], "from_name": "no-such-control"}
print(json.dumps({
    "version": metadata.version("label-studio-sdk"),
    "tasks": len(tasks),
    "valid_tasks": sum(interface.validate_task({"data": task["data"]}) for task in tasks),
    "valid_predictions": sum(interface.validate_prediction(task["predictions"][0]) for task in tasks),
    "accepts_a_spoilt_one": interface.validate_prediction({"model_version": "x", "score": 0.5, "result": [spoilt]}),
}))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    python, results = parser.parse_args().python, {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table, scans = write_table(folder / "data", 6), saved(folder / "scans" / "a.pdf", pdf_of([], [])).parent
        runs = {
            "text": (table, {"model": pixel_model}),
            "choices": (table, {"model": pixel_model, "choices": "cat,dog,bird"}),
            "claims": (table, {"model": sees(), "claims": True}),
            "fields of pages": (scans, {"model": lambda *_: '{"a": 1, "b": "x"}', "schema": {}, "question": "Read."}),
        }
        for name, (data, options) in runs.items():
            vse.run(data, folder / name, distance="exact", views=3, **options)
            execute(["export", str(folder / name), "--format", "label-studio", "--out", str(folder / "tasks.json")])
            command = [python, "-c", CHECK, folder / "tasks.json", folder / "tasks.xml"]
            results[name] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    save(RESULTS, "label_studio", results)


if __name__ == "__main__":
    main()

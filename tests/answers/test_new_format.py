"""A new answer format is one module in `vse/answers`. These tests drop one into a copy of the package."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vse
from tests.support.fakes import read_rows, write_rows, write_table
from tests.support.server import MockServer, prompt_in

MODULE = Path(__file__).with_name("tags.py")
ITEMS = 60


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new-format")
    package = shutil.copytree(Path(vse.__file__).parent, folder / "source" / "vse")
    shutil.copy(MODULE, package / "answers")
    return folder


@pytest.fixture(scope="module")
def command(folder):
    def call(*arguments, status=0):
        environment = os.environ | {"PYTHONPATH": str(folder / "source")}
        arguments = [sys.executable, "-m", "vse", *map(str, arguments)]
        ended = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
        assert ended.returncode == status, ended.stderr
        return [json.loads(line) for line in ended.stdout.splitlines()] if status == 0 else ended.stderr

    return call


@pytest.fixture(scope="module")
def model():
    """It always tags the cat, which is right, and adds a new guess each time, which is wrong."""
    guesses = itertools.count()
    with MockServer() as server:
        server.respond = lambda body: "no idea" if "blank" in prompt_in(body) else f"#cat #guess{next(guesses)}"
        yield server


@pytest.fixture(scope="module")
def run(command, folder, model):
    table = write_table(folder / "data", ITEMS)
    write_rows(table, [row | {"answer": ["cat", "sofa"]} for row in read_rows(table)])
    command("run", table, "--out", "run", "--tags", "--views", 2, "--json", *model.vse_flags)
    return "run"


def test_the_model_is_told_the_format_and_a_reply_that_breaks_it_is_no_answer(command, run, model):
    assert prompt_in(model.bodies[0]).endswith("?\nAnswer with tags, each after a #.")
    assert "the reply has no tag" in command("ask", "data/0.png", "blank?", "--tags", *model.flags, status=1)


def test_export_gives_a_graded_row_for_each_unit(command, run):
    rows = command("export", run, "--fields")
    assert len(rows) == 2 * ITEMS
    sure, guessed = ({name: row[name] for name in ("field", "support", "correct")} for row in rows[:2])
    assert sure == {"field": "tags[0]", "support": 1, "correct": True}
    assert guessed == {"field": "tags[1]", "support": 0, "correct": False}


def test_eval_and_calibrate_work_on_its_units(command, run):
    command("score", run, "--method", "selfcheck-nli:views=perturbed", "--json")
    (evaluation,) = command("eval", run, "--json")
    assert (evaluation["unit"], evaluation["right"], evaluation["wrong"]) == ("fields", ITEMS, ITEMS)
    assert evaluation["methods"]["selfcheck-nli:views=perturbed"]["auroc"] == 1

    (policy,) = command("calibrate", run, "--max-error", 0.2, "--out", "policy.json", "--json")
    assert (policy["scope"]["fields"], policy["calibration"]["coverage"]) == (["tags[]"], 0.5)
    decided = command("export", run, "--fields", "--policy", "policy.json")
    assert [row["abstain"] for row in decided] == [False, True] * ITEMS


def test_a_run_is_bound_to_its_format(command, run, model):
    refusal = command("run", "data/table.jsonl", "--out", run, "--views", 2, *model.flags, status=2)
    assert "--tags was True and is now None" in refusal
    refusal = command("ask", "data/0.png", "What?", "--tags", "--choices", "a,b", status=2)
    assert "one answer format, not --choices and --tags" in refusal

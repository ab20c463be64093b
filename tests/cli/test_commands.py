import json
import subprocess
import sys

import pytest

from tests.support.fakes import write_rows
from vse.cli import COMMANDS

ROWS = [
    {"id": "a", "question": "What?", "samples": ["cat"] * 4 + ["dog"], "answer": "dog"},
    {"id": "b", "question": "What?", "samples": ["[red]x[/red]\x1b[2J", "cat"]},
]


def test_help_loads_nothing_heavy():
    code = (
        "import sys, vse, vse.cli; vse.cli.execute(['--help']); light = set(sys.modules); vse.ask, vse.run; "
        "sys.exit(bool({'numpy', 'pydantic'} & light or {'torch', 'transformers', 'openai'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(cli, command):
    printed = cli(command, "--help")
    assert (printed.status, f"vse {command}" in printed.out) == (0, True)
    _, summary = COMMANDS[command]
    assert summary in " ".join(printed.out.split())
    assert command in cli("--help").out.split()


def test_ask_prints_the_documented_object(cli, server, photo):
    (result,) = cli("ask", photo, "What?", *server.vse_flags, "--json").rows
    fixed = "answer method uncertainty answer_support scores meanings samples samples_valid views_used seconds warnings"
    assert set(fixed.split()) <= set(result)
    assert set(result["meanings"][0]) == {"text", "weight", "members"}


def test_the_demo_asks_two_questions_and_checks_a_caption(cli, server):
    assert cli("demo", *server.vse_flags, "--views", 2).out.count("Answer") == 3


def test_score_shows_a_bar_for_each_meaning_and_warns_in_both_forms(cli, tmp_path):
    path = write_rows(tmp_path / "answers.jsonl", ROWS)
    shown = cli("score", path, "--distance", "exact", "--method", "vse")
    assert "0.320" in shown.out
    assert "█" * 16 + "░" * 4 + "  80%  cat" in shown.out
    assert "[red]x[/red]\\x1b[2J" in shown.out
    assert "80% say 'cat'" in shown.err
    first, second = cli("score", path, "--distance", "exact", "--method", "vse", "--json").rows
    assert (first["id"], first["uncertainty"], first["warnings"][0]["code"]) == ("a", 0.32, "answer-not-majority")
    assert (second["answer"], second["answer_support"]) == (None, None)


def test_a_bad_row_is_named_and_the_others_are_scored(cli, tmp_path):
    path = write_rows(tmp_path / "answers.jsonl", [{"id": "x", "question": "What?", "samples": []}, *ROWS])
    printed = cli("score", path, "--distance", "exact", "--method", "vse", "--json")
    assert printed.is_one_error("line 1", "2 to 256")
    assert [row["uncertainty"] for row in printed.rows] == [None, 0.32, 0.5]


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["  "], "empty"),
        (["x" * 20_001], "20,000"),
        (["What?", "--views", "1"], "views"),
        (["What?", "--views", "257"], "256"),
        (["What?", "--views", "many"], "views"),
        (["What?", "--sigma", "-1"], "sigma"),
        (["What?", "--temperature", "nan"], "temperature"),
        (["What?", "--distance", "far"], "distance"),
        (["What?", "--method", "sne"], "snne"),
        (["What?", "--method", "se:views=all"], "perturbed"),
        (["What?", "--method", "se:colour=red"], "no parameter"),
        (["What?", "--preset", "fast"], "paper"),
        (["What?", "--extra-body", "{"], "JSON"),
        (["What?", "--plugin", "absent.py"], "absent.py"),
        (["What?", "--colour"], "--colour"),
        ([], "question"),
    ],
)
def test_bad_input_gets_one_line(cli, photo, arguments, word):
    printed = cli("ask", photo, *arguments, "--model", "./never-loaded")
    assert printed.status == 2
    assert printed.is_one_error()
    assert word.lower() in printed.err.lower()


def test_methods_lists_needs_cost_and_range(cli):
    listed = {each["name"]: each for each in json.loads(cli("methods", "--json").out)}
    fixed = "vse verbalized avg-entropy max-entropy avg-prob max-prob selfcheck-nli selfcheck-prompt consistency se"
    assert {*fixed.split(), "snne", "kle", "vl-uncertainty"} <= set(listed)
    assert [listed[name]["model_calls"] for name in ("vse", "avg-prob", "vase", "consistency")] == [11, 1, 21, 6]
    assert "0 to 1 - 1/M" in cli("methods").out

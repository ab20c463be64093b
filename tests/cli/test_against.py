"""`vse eval NEW --against OLD`"""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vse
from tests.support.fakes import write_rows
from vse.stats.paired import paired_interval
from vse.store.contents import RunContents


@pytest.fixture
def make_run(tmp_path):
    def make(name, answers, references=None, second=None, colour=0, **options):
        """A run of given answers, each checked against a stored second one, so that no model is asked."""
        rows = []
        for number, answer in enumerate(answers):
            Image.new("RGB", (8, 8), (number, colour, 0)).save(tmp_path / f"{colour}-{number}.png")
            row = {"id": f"q{number}", "image": f"{colour}-{number}.png", "question": f"What is it, {name}?"}
            row |= {"said": answer, "second": second or "cat"}
            rows.append(row | ({"reference": references[number]} if references else {}))
        table = write_rows(tmp_path / f"{name}.jsonl", rows)
        options |= {"answer_column": "said", "witness_column": "second", "distance": "exact", "method": "cross-check"}
        vse.run(table, tmp_path / name, **options)
        return tmp_path / name

    return make


def compared(cli, new, old, *more):
    printed = cli("eval", new, "--against", old, "--json", *more)
    return printed.status, json.loads(printed.out)


def mark(folder, marks):
    run = RunContents(folder)
    for item_id, (unit, *label) in marks.items():
        run.labels.add(run.labellable(item_id), unit, *label)


def test_with_no_labels_the_doubted_share_decides(make_run, cli):
    old, new = make_run("old", ["cat"] * 30), make_run("new", ["dog"] * 10 + ["Cat."] * 20)
    status, found = compared(cli, new, old)
    assert (status, found["decided_by"], found["changed_items"]) == (4, "doubted_share", 10)
    assert found["doubted_share"]["difference"] == pytest.approx(1 / 3)
    assert (compared(cli, old, new)[0], compared(cli, old, old)[0]) == (0, 0)
    assert vse.load_run(new).against(vse.load_run(old)).model_dump(mode="json") == found
    printed = cli("eval", new, "--against", old).out
    assert all(words in printed for words in ('"cat" (backed)', '"dog" (doubted)', "The new run is worse"))


def test_references_outweigh_doubt_and_a_few_changes_prove_nothing(make_run, cli):
    truths = ["dog"] * 10 + ["cat"] * 20
    old, new = make_run("old", ["cat"] * 30, truths), make_run("new", truths, truths)
    status, found = compared(cli, new, old)
    assert (status, found["error_rate"]["old"], found["error_rate"]["new"]) == (0, pytest.approx(1 / 3), 0)
    assert {change["direction"] for change in found["changes"]} == {"better"}
    assert compared(cli, old, new)[0] == 4
    assert compared(cli, make_run("near", ["cat"] * 3 + truths[3:], truths), new)[0] == 0


def test_the_old_runs_labels_grade_the_new_one_with_no_flag(make_run, cli):
    old = make_run("old", ["cat"] * 30)
    marks = {f"q{number}": ("$", "right") for number in range(27)}
    mark(old, marks | {"q27": ("$", "corrected", "dog"), "q28": ("$", "wrong"), "q29": ("$", "wrong")})
    status, found = compared(cli, make_run("new", ["dog"] * 12 + ["cat"] * 15 + ["dog", "cat", "owl"]), old)
    rate = found["error_rate"]
    assert (status, rate["old"], rate["new"], rate["unknown"]) == (4, 3 / 30, 14 / 30, 1)
    grades = {change["id"]: change["new"]["correct"] for change in found["changes"]}
    assert (grades["q0"], grades["q27"], grades["q29"], "q28" in grades) == (False, True, None, False)


def test_changed_values_with_no_label_may_have_made_up_for_the_rest(make_run, cli):
    old = make_run("old", ["cat"] * 30)
    mark(old, {f"q{number}": ("$", "right" if number < 15 else "wrong") for number in range(30)})
    status, found = compared(cli, make_run("new", ["dog"] * 10 + ["cat"] * 5 + ["dog"] * 15), old)
    assert (status, found["error_rate"]["unknown"]) == (0, 15)


def test_a_file_of_labels_must_name_the_values_that_it_judged(make_run, cli, tmp_path):
    old, new = make_run("old", ["cat"] * 20), make_run("new", ["dog"] * 20)
    rows = [{"id": f"q{number}", "correct": True} for number in range(20)]
    bare = write_rows(tmp_path / "bare.jsonl", rows)
    assert cli("eval", new, "--against", old, "--labels", bare).is_one_error("either run")
    named = write_rows(tmp_path / "named.jsonl", [row | {"answer": "cat"} for row in rows])
    status, found = compared(cli, new, old, "--labels", named)
    assert (status, found["error_rate"]["difference"]) == (4, 1)


TEA, JAM, OIL = ({"name": name, "price": price} for name, price in (("Tea", 2), ("Jam", 3.5), ("Oil", 7)))
BILL = {"total": 12.5, "items": [TEA, JAM, OIL]}


def test_rows_are_compared_by_what_they_hold(make_run, cli):
    reordered = {"items": [OIL, TEA, JAM], "total": "12.50"}
    misread = {"total": 12.5, "items": [OIL | {"price": 1}, JAM, TEA]}
    old = make_run("old", [BILL] * 3, [BILL] * 3, BILL)
    new = make_run("new", [reordered, misread, BILL | {"items": [JAM, OIL]}], [BILL] * 3, BILL)
    _, found = compared(cli, new, old)
    worse = [change for change in found["changes"] if change["direction"] == "worse"]
    assert [(change["id"], change["name"]) for change in worse] == [("q1", "items[0].price"), ("q2", "items[+1]")]
    assert (worse[0]["old"]["name"], worse[0]["old"]["value"], worse[0]["new"]["value"]) == ("items[2].price", 7, 1)
    assert "q0" not in {change["id"] for change in found["changes"]}
    assert found["by_field"]["items[].price"]["worse"] == 1


def test_a_field_that_was_right_and_is_now_left_out_is_an_error(make_run, cli):
    old = make_run("old", [BILL] * 8, second=BILL)
    mark(old, {f"q{number}": ("total", "right") for number in range(8)})
    status, found = compared(cli, make_run("new", [{"items": BILL["items"]}] * 8, second=BILL), old)
    assert (status, found["error_rate"]["new"]) == (4, 1)


def test_items_that_now_fail_do_not_pass_unseen(make_run, cli):
    status, found = compared(cli, make_run("new", ["cat", "", ""]), make_run("old", ["cat"] * 3))
    assert (status, found["items"], found["newly_failed"]) == (3, 1, ["q1", "q2"])


def test_runs_about_other_things_are_refused(make_run, cli):
    old = make_run("old", ["cat"] * 2)
    assert cli("eval", make_run("other", ["cat"] * 2, colour=9), "--against", old).is_one_error("another image")
    assert cli("eval", make_run("json", [BILL] * 2, second=BILL), "--against", old).is_one_error("fields", "answers")


@given(st.integers(0, 30), st.integers(0, 30), st.integers(1, 100), st.integers(0, 30))
def test_for_single_answers_the_interval_is_bonett_and_prices(worse, better, right, wrong):
    old = np.repeat([0.0, 1, 0, 1], [worse, better, right, wrong])
    new = np.repeat([1.0, 0, 0, 1], [worse, better, right, wrong])
    up, down = (worse + 1) / (len(old) + 2), (better + 1) / (len(old) + 2)
    margin = 1.959964 * math.sqrt((up + down - (up - down) ** 2) / (len(old) + 2))
    expected = max(-1, up - down - margin), min(1, up - down + margin)
    assert paired_interval(old, np.ones(len(old)), new, np.ones(len(old))) == pytest.approx(expected)


@pytest.mark.parametrize("documents", [10, 40, 200])
def test_equal_systems_whose_errors_come_by_the_document_are_seldom_called_worse(documents):
    random, alarms = np.random.default_rng(0), 0
    for _ in range(1000):
        fields = random.integers(3, 40, documents)
        old, new = (random.binomial(fields, np.where(random.random(documents) < 0.1, 0.6, 0.01)) for _ in range(2))
        alarms += paired_interval(old, fields, new, fields)[0] > 0
    assert alarms <= 35  # Of 25 that a 95 % interval allows, with room for chance.

"""Labels live in the run, and stay with the value that was judged."""

import subprocess
import sys

import pytest

from tests.support.labelled_runs import INVOICE, SCHEMA, run_of
from vse.records.errors import InputError
from vse.store.contents import RunContents


@pytest.fixture
def folder(tmp_path):
    return run_of(tmp_path, [INVOICE], schema=SCHEMA)


def answer_again(folder, answer):
    (folder / "records.jsonl").unlink()
    run_of(folder.parent, [answer], schema=SCHEMA)


def mark(folder, *arguments, **more):
    run = RunContents(folder)
    return run.labels.add(run.labellable("d0"), *arguments, **more)


def standing(folder):
    run = RunContents(folder)
    return {name: label.mark for name, label in run.labels.of(run.labellable("d0")).items()}


def test_a_label_keeps_its_value_its_correction_its_author_and_its_time(folder):
    given = mark(folder, "total", "corrected", "1.234,50", by="Ana")
    [read] = RunContents(folder).labels
    assert read == given
    assert (read.value, read.correction, read.by, read.at.tzinfo is not None) == (19.5, 1234.5, "Ana", True)


def test_labels_outlast_a_move_and_a_change_to_another_field(folder, tmp_path):
    for unit in ("number", "total", "items[1].qty"):
        mark(folder, unit, "right")
    rows = [INVOICE["items"][0], {"name": "Pie", "qty": 1, "price": 15}]
    answer_again(folder, INVOICE | {"total": 20, "items": rows})
    assert standing(folder.rename(tmp_path / "moved")) == {"number": "right", "items[1].qty": "right"}


def test_a_correction_does_not_go_to_another_row_that_has_the_same_value(folder):
    mark(folder, "items[0].qty", "corrected", "7")
    answer_again(folder, INVOICE | {"items": INVOICE["items"][::-1]})
    assert standing(folder) == {}


def test_undo_brings_back_what_stood_before_and_a_skip_hides_nothing(folder):
    mark(folder, "total", "right")
    slip = mark(folder, "total", "wrong")
    mark(folder, "total", "skipped")
    assert standing(folder) == {"total": "wrong"}
    RunContents(folder).labels.undo(slip.id)
    assert standing(folder) == {"total": "right"}
    with pytest.raises(InputError, match="no such label"):
        RunContents(folder).labels.undo(slip.id)


def test_a_removed_row_marks_its_cells_and_new_rows_are_numbered(folder):
    mark(folder, "items[0]", "removed")
    names = [mark(folder, "items[+]", "added", {"name": name, "qty": "2"}).unit for name in ("Jam", "Bun")]
    assert names == ["items[+1]", "items[+2]"]
    assert {name for name, found in standing(folder).items() if found == "removed"} == {
        "items[0]",
        "items[0].name",
        "items[0].qty",
        "items[0].price",
    }


@pytest.mark.parametrize(
    ("unit", "typed", "meant"),
    [
        ("number", "0042", "0042"),
        ("number", 42, "42"),
        ("date", "25 March 2024", "2024-03-25"),
        ("currency", "usd", "USD"),
        ("paid", "Yes", True),
        ("total", "€ 1 234,50", 1234.5),
        ("total", "", None),
        ("items[0].qty", "3", 3),
        ("items[+]", '{"name": "Jam", "qty": "2"}', {"name": "Jam", "qty": 2}),
    ],
)
def test_typed_text_is_read_as_the_schema_asks(folder, unit, typed, meant):
    correction = mark(folder, unit, "corrected", typed).correction
    assert (correction, type(correction)) == (meant, type(meant))


@pytest.mark.parametrize(
    ("unit", "typed", "why"),
    [
        ("total", "1,234", "may be 1.234 or 1234"),
        ("total", "a lot", "not a number"),
        ("total", float("nan"), "cannot be used"),
        ("date", "03/05/2024", "two days"),
        ("currency", "GBP", "break the schema"),
        ("items[0].qty", "0", "minimum"),
        ("items[+]", {"name": "Jam"}, "required"),
        ("total[+]", "1", "not a list"),
        ("items[", "1", "not the name"),
    ],
)
def test_a_value_that_is_not_allowed_is_refused_and_not_stored(folder, unit, typed, why):
    with pytest.raises(InputError, match=why):
        mark(folder, unit, "corrected", typed)
    assert standing(folder) == {}


def test_a_line_that_a_kill_cut_off_costs_no_other_label(folder):
    mark(folder, "total", "right")
    path = folder / "labels.jsonl"
    path.write_bytes(path.read_bytes() + path.read_bytes()[:50])
    assert standing(folder) == {"total": "right"}
    mark(folder, "number", "wrong")
    assert standing(folder) == {"total": "right", "number": "wrong"}


@pytest.mark.slow
def test_two_processes_add_rows_at_once_and_none_is_lost_or_shares_a_number(folder):
    program = (
        "import sys; from vse.store.contents import RunContents; run = RunContents(sys.argv[1])\n"
        "for n in range(40): run.labels.add(run.labellable('d0'), 'items[+]', 'added', {'name': 'x', 'qty': 1})"
    )
    watcher = RunContents(folder).labels
    workers = [subprocess.Popen([sys.executable, "-c", program, str(folder)]) for _ in range(2)]
    assert [worker.wait() for worker in workers] == [0, 0]
    watcher.refresh()
    assert (len({label.unit for label in watcher}), watcher.changed_since(0)) == (80, {"d0"})

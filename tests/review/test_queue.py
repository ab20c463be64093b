"""Who gets which unit, and what is stored, through the calls that the page makes."""

import json
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import vse
from tests.review.reviewing import corrected, in_process, invoice, invoice_run
from tests.server.serving import error_of, until
from tests.support.fakes import write_table
from vse.evaluation.run_grades import grades_of
from vse.server.review import leases
from vse.store.contents import RunContents
from vse.store.labels import LabelStore


def units_of(run):
    return {(item.id, unit.name): unit for item in vse.load_run(run) for unit in item.result.units}


def marks_in(run):
    return [(label.item, label.unit, label.mark) for label in LabelStore(run)]


def test_the_worst_unit_comes_first_and_each_comes_once_by_need(invoices, review, reviewer):
    units, ana, seen = units_of(invoices), reviewer(review(invoices)), []
    ana.do("next")
    while ana.at[0]:
        seen.append(ana.at)
        ana.do("right")
    assert sorted(seen) == sorted(units)
    assert units[seen[0]].uncertainty == max(unit.uncertainty or 0 for unit in units.values())
    doubted = [where for where in units if units[where].verdict == "doubted"]
    assert set(seen[: len(doubted)]) == set(doubted)
    visited = [item for item, _ in seen[: len(doubted)]]
    assert visited == sorted(visited, key=visited.index)  # No document is left and come back to.
    assert ana.turn["progress"] == f"Left: 0 doubted, 0 unchecked, 0 other. Marked: {len(units)}."


def test_a_typed_value_is_read_by_the_schema_or_refused(invoices, review, reviewer, cli):
    ana = reviewer(review(invoices))
    ana.do("open", item="doc4")
    assert "not a number" in error_of(ana.attempt("corrected", unit="total", typed="a lot"), 400)
    assert "does not match" in error_of(ana.attempt("corrected", unit="number", typed="20417"), 400)
    assert marks_in(invoices) == []
    ana.do("corrected", unit="total", typed="1.234,50")
    ana.do("open", item="doc4")
    ana.do("corrected", unit="date", typed="1 May 2024")
    assert "note" in [unit["name"] for unit in ana.document["units"]]  # The schema has it, and the answer lacks it.
    ana.do("corrected", unit="note", typed="007")
    expected = invoice(4) | {"total": 1234.5, "date": "2024-05-01", "note": "007"}
    assert corrected(cli, invoices)["doc4"]["answer"] == expected


def test_any_series_of_steps_is_undone_in_reverse(invoices, review, reviewer):
    ana, chance, before = reviewer(review(invoices)), random.Random(0), []
    ana.do("next")
    for _ in range(25):
        before.append((ana.at[0], sorted(marks_in(invoices)), ana.turn["progress"], ana.turn["skipped"]))
        match chance.choice(["right", "wrong", "skipped", "leave", "removed", "clear"]):
            case "removed" if ana.unit["removal"]:
                ana.do("removed", unit=ana.unit["removal"]["unit"])
            case "clear" if ana.turn["marks"]:
                ana.do("clear", unit=next(iter(ana.turn["marks"])))
            case "leave" if ana.turn["waiting"] and len(before) < 12:
                ana.do("leave")
            case action:
                ana.do(action if action in ("wrong", "skipped") else "right")
    for expected in reversed(before):
        item, _ = ana.do("undo")
        assert (item, sorted(marks_in(invoices)), ana.turn["progress"], ana.turn["skipped"]) == expected
    assert "nothing to undo" in error_of(ana.attempt("undo"), 400)


def test_a_skip_stores_nothing_and_goes_to_someone_else(invoices, review, reviewer):
    url = review(invoices)
    ana, ben = reviewer(url), reviewer(url, "Ben")
    first = ana.do("next")
    assert ana.do("leave")[0] != first[0]
    assert ben.do("next") == first
    assert marks_in(invoices) == []
    ben.post("/hold", json={"session": "session of Ben"})
    assert ana.do("bring back") == first


@pytest.mark.parametrize("servers", [1, 2])
def test_people_who_work_at_once_never_get_the_same_unit(invoices, review, reviewer, servers):
    urls = [review(invoices) for _ in range(servers)]

    def work(person):
        seen = []
        person.do("next")
        while person.at[0]:
            seen.append(person.at)
            person.do("right")
        return seen

    people = [reviewer(urls[number % servers], name) for number, name in enumerate(["Ana", "Ben", "Cem"])]
    assert len({person.do("next")[0] for person in people}) == 3
    with ThreadPoolExecutor(3) as pool:
        seen = list(pool.map(work, people))
    assert sorted(where for own in seen for where in own) == sorted(units_of(invoices))
    by = {(label.item, label.unit): label.by for label in LabelStore(invoices)}
    assert all(by[where] == person.name for person, own in zip(people, seen, strict=True) for where in own)


@pytest.mark.slow
def test_an_item_is_free_again_once_its_server_is_killed_or_its_page_is_silent(invoices, review, reviewer, monkeypatch):
    url = review(invoices)
    ben, cem = reviewer(url, "Ben"), reviewer(url, "Cem")
    with in_process("review", invoices) as (other, process):
        first = reviewer(other).do("next")
        assert ben.do("open", item=first[0])[0] != first[0]
        assert "Someone else" in ben.turn["said"]
        process.kill()
        process.wait()
    assert ben.do("open", item=first[0]) == first
    later = time.time() + leases.LEASE_SECONDS + 1
    monkeypatch.setattr(leases.time, "time", lambda: later)
    assert cem.do("next") == first
    assert ben.post("/hold", json={"session": "session of Ben", "item": first[0]}).json() == {"is_held": False}


def test_items_that_are_added_meanwhile_come_up(tmp_path, review, reviewer):
    ana = reviewer(review(invoice_run(tmp_path, 1)))
    while ana.do("right" if ana.turn else "next")[0]:
        pass
    invoice_run(tmp_path, 2)
    until(lambda: ana.do("next")[0])
    assert ana.at == ("doc1", "number")


def test_a_mark_on_an_answer_that_has_changed_is_not_stored(tmp_path, review, reviewer):
    run = invoice_run(tmp_path, 1)
    url = review(run)
    ana, ben = reviewer(url), reviewer(url, "Ben")
    ana.do("next")
    ben.do("next")
    before = ben.turn["progress"]
    shutil.copy(invoice_run(tmp_path / "again", 1, invoice) / "records.jsonl", run / "records.jsonl")
    until(lambda: ben.do("next") and ben.turn["progress"] != before)
    ana.do("wrong")
    assert "nothing was saved" in ana.turn["said"]
    assert marks_in(run) == []


def test_a_picture_that_is_gone_or_replaced_is_said_to_be(invoices, review, reviewer, tmp_path):
    (tmp_path / "0.pdf").unlink()
    shutil.copy(tmp_path / "2.pdf", tmp_path / "1.pdf")
    ana = reviewer(review(invoices))
    ana.do("open", item="doc0")
    assert "Cannot read" in ana.document["problem"]
    ana.do("open", item="doc1")
    assert "has changed since the run" in ana.document["problem"]
    assert "no page 4" in error_of(ana.get("/page", params={"item": "doc1", "index": 3}), 400)
    assert "no item 'doc9'" in error_of(ana.attempt("open", item="doc9"), 400)


def test_what_a_policy_does_not_accept_comes_first(tmp_path, review, reviewer):
    def model(image, prompt, temperature):
        is_hard = int(prompt.split("?")[0].split()[-1]) % 4 == 0
        return f"guess {sum(image.tobytes())}" if is_hard else "cat"

    table, options = (
        write_table(tmp_path / "data", 60),
        {"model": model, "distance": "exact", "method": "vse", "views": 2},
    )
    policy = vse.run(table, tmp_path / "first", **options).calibrate(0.2)
    rejected = {item.id for item in vse.run(table, tmp_path / "run", policy=policy, **options) if item.result.abstain}
    ana = reviewer(review(tmp_path / "run"))
    assert len(rejected) == 15
    assert {ana.do("wrong" if ana.turn else "next")[0] for _ in rejected} == rejected
    ana.do("wrong")
    assert "you can stop here" in ana.turn["notice"]


def test_another_readings_value_is_shown_where_it_is_printed(tmp_path, review, reviewer):
    invoice_run(tmp_path, 1)
    row = {"id": "a", "image": "0.pdf", "said": {"sender": None}, "other": {"sender": "Northwind Trading Company"}}
    (tmp_path / "two.jsonl").write_text(json.dumps(row))
    vse.run(tmp_path / "two.jsonl", tmp_path / "two", answer_column="said", witness_column="other")
    ana = reviewer(review(tmp_path / "two"))
    ana.do("next")
    ((left, top, _, bottom),) = ana.unit["places"][0]["reason_boxes"]
    assert left == pytest.approx(50 / 595, abs=0.005)
    assert top < (842 - 780) / 842 < bottom


def test_the_guards_are_those_of_the_server(invoices, review, reviewer, monkeypatch, cli, tmp_path):
    ana = reviewer(review(invoices))
    action = {"session": "some session", "do": "next"}
    assert "other sites" in error_of(ana.post("/act", json=action, headers={"Origin": "https://example.org"}), 403)
    assert "localhost" in error_of(ana.get("/page?item=doc0&index=0", headers={"Host": "example.org"}), 403)
    assert "limit" in error_of(ana.post("/act", json=action | {"typed": "x" * 2**21}), 413)
    assert "do" in error_of(ana.post("/act", json=action | {"do": "guess"}), 400)
    assert cli("review", invoices, "--host", "0.0.0.0").is_one_error("VSE_API_KEY", "--keyless")
    assert cli("review", tmp_path / "absent").is_one_error("not a run folder")
    assert not (tmp_path / "absent").exists()

    monkeypatch.setenv("VSE_API_KEY", "right")
    ben = reviewer(review(invoices), "Ben")
    assert "doc0" not in ben.get("/").text
    for reply in (ben.attempt("next"), ben.get("/page?item=doc0&index=0")):
        assert "key" in error_of(reply, 401)
    ben.headers["Authorization"] = "Bearer right"
    assert ben.do("next")[0].startswith("doc")


def test_marks_given_in_random_order_count_for_a_policy_and_those_given_by_need_do_not(invoices, review, reviewer):
    def labels_that_count():
        grades = grades_of(RunContents(invoices), random_only=True)
        return {(item, name) for item, own in grades.parts.items() for name in own}

    units, ana = units_of(invoices), reviewer(review(invoices))
    ana.do("next")
    worst = ana.at
    ana.do("wrong")
    ana.do("leave")
    with pytest.raises(vse.InputError, match="vse review --random"):
        vse.load_run(invoices).calibrate(0.5)

    ben, seen = reviewer(review(invoices, "--random"), "Ben"), []
    ben.do("next")
    ben.do("leave")  # So what follows is no start of the order, as when a recorded run has grown.
    for _ in range(10):
        seen.append(ben.at)
        ben.do("right")
    assert seen == [where for where in units if where[0] == seen[0][0]][:10]
    assert labels_that_count() == set(seen)
    assert worst not in seen

"""The review in a real browser, by keyboard alone."""

import json
import shutil

import pytest
from playwright.sync_api import expect

import vse
from tests.docs.pages import ROOT
from tests.review.reviewing import (
    corrected,
    in_hand,
    in_process,
    invoice,
    invoice_run,
    press,
    settled,
    type_in,
)
from tests.support.browser import accessibility_faults, text_in
from tests.support.claims import sees
from tests.support.fakes import read_rows, write_rows, write_table
from vse.store.labels import LabelStore

MARKUP = "<script>document.title = 'ran'</script><img src=x> {{ 7 * 7 }} ${7 * 7}"


def start(page, url):
    page.goto(url)
    settled(page)


def go_to(page, item, unit):
    type_in(page, "g", item)
    names = page.locator("#list th").all_inner_texts()
    steps = names.index(unit) - names.index(in_hand(page)[1])
    press(page, *["ArrowDown" if steps > 0 else "ArrowUp"] * abs(steps))


def test_corrections_outlast_a_kill_and_are_exactly_those_in_the_export(page, tmp_path, cli):
    run = invoice_run(tmp_path)
    with in_process("review", run, "--reviewer", "Ana") as (url, process):
        start(page, url)
        mends = {
            "doc0": lambda: press(page, "t"),
            "doc1": lambda: type_in(page, "e", invoice(1)["number"]),
            "doc2": lambda: press(page, "t"),
            "doc3": lambda: press(page, "d"),
        }
        errors = {"doc0": "total", "doc1": "number", "doc2": "items[+1]", "doc3": "items[4]"}

        def review_until(left):
            while len(mends) > left:
                item, unit = in_hand(page)
                mends.pop(item)() if item in mends and unit.startswith(errors[item]) else press(page, "r")

        press(page, "w", "u", "s", "u")
        review_until(2)
        process.kill()
        process.wait()
        stored, waiting = len(LabelStore(run)), in_hand(page)
        press(page, "w")
        expect(page.get_by_role("alert")).to_contain_text("did not answer")
        assert (len(LabelStore(run)), in_hand(page)) == (stored, waiting)

    moved = shutil.move(run, tmp_path / "moved")
    with in_process("review", moved, "--reviewer", "Ben") as (url, _):
        start(page, url)
        review_until(0)
        go_to(page, "doc4", "date")
        type_in(page, "a", "Gift wrap", 1, "2,50")

    rows, truths = corrected(cli, moved), {f"doc{number}": invoice(number) for number in range(5)}
    truths["doc2"]["items"].append(truths["doc2"]["items"].pop(1))  # A row is added at the end.
    truths["doc4"]["items"].append({"description": "Gift wrap", "quantity": 1, "amount": 2.5})
    assert {key: row["answer"] for key, row in rows.items()} == truths
    edits = [label for label in LabelStore(moved) if label.mark != "right"]
    assert sorted((label.item, label.unit) for label in edits) == [*errors.items(), ("doc4", "items[+1]")]
    assert [label.by for label in edits] == ["Ana"] * 2 + ["Ben"] * 3
    assert [row["still_wrong"] for row in rows.values()] == [[]] * 5


def test_the_manuals_pdf_photograph_and_scan_are_corrected_across_a_kill(page, tmp_path, cli):
    files = {"pdf": "documents/invoice.pdf", "heic": "documents/bakery.heic", "png": "receipts/books.png"}
    rows = [
        {"id": key, "image": str(ROOT / "examples" / file), "said": {"total": 99.99}} for key, file in files.items()
    ]
    vse.run(write_rows(tmp_path / "table.jsonl", rows), tmp_path / "run", answer_column="said")
    totals = {"pdf": 23.45, "heic": 7.7, "png": 23.45}
    for _ in files:
        with in_process("review", tmp_path / "run") as (url, _):
            start(page, url)
            if (item := in_hand(page)[0]) == "png":
                type_in(page, "e", "23,45")
            else:
                assert f"{totals[item]:.2f}" in text_in(page.locator(".vse-crop"))
                press(page, "t")
    assert {key: row["answer"]["total"] for key, row in corrected(cli, tmp_path / "run").items()} == totals


def test_a_value_on_the_third_page_can_be_read_and_its_page_is_one_key_away(page, review, invoices):
    start(page, review(invoices))
    go_to(page, "doc0", "total")
    assert f"{invoice(0)['total']:.2f}" in text_in(page.locator(".vse-crop"))
    expect(page.locator("#page-name")).to_contain_text("0.pdf, page 3")
    expect(page.locator("#pane .current")).to_be_in_viewport(ratio=1)
    expect(page.locator("#unit u")).to_have_text(["6", "5"])
    whole = page.locator("#pane > svg")
    expect(whole).not_to_be_in_viewport(ratio=0.99)
    press(page, "p")
    expect(whole).to_be_in_viewport(ratio=0.99)
    press(page, "ArrowLeft", "ArrowLeft", "+")
    assert "Northwind" in text_in(page.locator("#pane"))
    press(page, "o")
    assert whole.bounding_box()["width"] > whole.bounding_box()["height"]
    press(page, *"ooo", "a")
    assert accessibility_faults(page) == set()


def test_a_refused_value_stays_in_the_form_and_letters_there_are_no_commands(page, review, invoices):
    start(page, review(invoices))
    go_to(page, "doc1", "number")
    expect(page.locator("#description")).to_have_text("As printed, with its prefix.")
    type_in(page, "e", "rwstd")
    expect(page.get_by_role("alert")).to_contain_text("would break the schema")
    expect(page.get_by_label("Right value")).to_have_value("rwstd")
    press(page, "Escape")
    page.get_by_label("Your name").fill("Rosa")
    press(page, "w", "Enter")
    assert len(LabelStore(invoices)) == 0
    press(page, "f", "End", "7", "Enter")
    (label,) = LabelStore(invoices)
    assert (label.by, label.correction) == ("Rosaw", invoice(1)["number"] + "7")


def test_a_key_that_is_held_marks_once_and_a_reload_keeps_the_place_and_the_undo(page, review, invoices):
    start(page, review(invoices))
    first = in_hand(page)
    for _ in range(4):
        page.keyboard.down("r")
        settled(page)
    page.keyboard.up("r")
    assert len(LabelStore(invoices)) == 1
    second = in_hand(page)
    page.reload()
    settled(page)
    assert in_hand(page)[0] == second[0]
    press(page, "Control+z")
    assert (in_hand(page), len(LabelStore(invoices))) == (first, 0)


def test_going_back_stays_in_the_item_and_a_mark_can_be_cleared(page, review, invoices):
    start(page, review(invoices))
    first = in_hand(page)[0]
    press(page, "n", "b", *["ArrowUp"] * 20, "r", "w")
    assert in_hand(page) == (first, "items[0].description")
    press(page, "ArrowUp")
    expect(page.locator("#standing")).to_contain_text("wrong")
    press(page, "c")
    assert [(label.unit, label.mark) for label in LabelStore(invoices)] == [("number", "right")]


def one_item(tmp_path, answer=None, **settings):
    table = write_table(tmp_path / "data", 1)
    write_rows(table, [read_rows(table)[0] | {"id": MARKUP, "question": MARKUP, "said": answer}])
    given = {"answer_column": "said"} if answer else {"method": "vse", "views": 2}
    vse.run(table, tmp_path / "run", distance="exact", **given, **settings)
    return tmp_path / "run"


@pytest.mark.parametrize(
    ("settings", "keys", "expected"),
    [
        ({"model": lambda *_: MARKUP}, ["e", *"fox", "Enter"], "fox"),
        ({"model": lambda image, prompt, temperature: "dog" if temperature else "cat"}, ["1"], "dog"),
        ({"model": lambda *_: "cat", "choices": "cat,dog,bird"}, ["3"], "bird"),
        (
            {"model": lambda *_: "cat", "choices": "cat,dog"},
            ["e", *"fox", "Enter", "Control+a", *"DOG", "Enter"],
            "dog",
        ),
    ],
    ids=["typed", "rival", "choice", "typed choice"],
)
def test_a_short_answer_or_a_choice_is_corrected(page, review, tmp_path, cli, settings, keys, expected):
    run = one_item(tmp_path, **settings)
    start(page, review(run))
    expect(page.locator("#about")).to_have_text(f"{MARKUP} · {MARKUP}")
    expect(page.locator("#pane > svg")).to_be_in_viewport(ratio=0.99)
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    press(page, *keys)
    expect(page.locator("#idle")).to_contain_text("Nothing is left")
    assert corrected(cli, run)[MARKUP]["answer"] == expected


def test_claims_are_shown_in_their_text_and_corrected_by_the_sentence(page, review, tmp_path, cli):
    run = one_item(tmp_path, "😀 A dog lies here. A zebra stands. A cat sits.", model=sees(), claims=True)
    start(page, review(run))
    while "zebra" not in page.inner_text("#text b"):
        press(page, "ArrowUp")
    assert accessibility_faults(page) == set()
    type_in(page, "e", "A horse stands.")
    while "cat" not in page.inner_text("#text b"):
        press(page, "ArrowDown")
    press(page, "d")
    assert corrected(cli, run)[MARKUP]["answer"] == "😀 A dog lies here. A horse stands."


def test_the_page_asks_for_the_key_and_a_long_number_keeps_its_digits(page, review, tmp_path, monkeypatch, cli):
    serial = 12345678901234567891
    replies = {True: json.dumps({"serial": serial}), False: json.dumps({"serial": serial + 1})}
    run = one_item(tmp_path, model=lambda image, prompt, temperature: replies[temperature > 0], schema={})
    monkeypatch.setenv("VSE_API_KEY", "right")
    start(page, review(run))
    press(page, *"wrong", "Enter")
    expect(page.get_by_role("alert")).to_have_text("That key is wrong.")
    press(page, *"right", "Enter")
    expect(page.locator("#pane image")).to_be_visible()
    press(page, "1")
    assert corrected(cli, run)[MARKUP]["answer"] == {"serial": serial}

"""A reviewer's marks are hours of work."""

import itertools
import json
import shutil
import unicodedata

import pytest
from PIL import Image
from playwright.sync_api import expect

import vse
from tests.support.browser import accessibility_faults
from tests.support.documents import INVOICE, pdf_of, saved
from tests.support.fakes import pixel_model, read_rows, write_rows
from tests.views.test_page import cards, ids, mark, without_references


def test_marks_outlive_a_smaller_report_and_a_move(open_report, make_run, save, tmp_path):
    page = open_report(make_run(8, without_references))
    for card in cards(page).all():
        mark(card, "Wrong")
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    table = shutil.move(tmp_path / "data", tmp_path / "pictures") / "table.jsonl"
    vse.run(table, moved, model=pixel_model, distance="exact")
    open_report(moved, "--limit", 2)
    assert len(ids(page)) <= 2
    assert sorted(each["id"] for each in read_rows(save(page))) == [f"q{number}" for number in range(8)]


def test_a_reviewer_goes_on_from_a_file_by_option_or_by_import(open_report, make_run, save, tmp_path):
    run, labels = make_run(4, without_references), [{"id": "q0", "correct": True}, {"id": "q1", "correct": False}]
    page = open_report(run, "--labels", write_rows(tmp_path / "given.jsonl", labels), view="Items")
    expect(page.locator("#marked")).to_have_text("2 marked")
    mark(cards(page).filter(has_text="What is 0"), "Right")
    more = write_rows(tmp_path / "more.jsonl", [{"id": "q2", "correct": True}, {"id": "nobody", "correct": True}])
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Import labels").press("Enter")
    chooser.value.set_files(more)
    expect(page.locator("#imported")).to_contain_text("Imported 1 labels from more.jsonl. 1 belong to no answer")
    page.reload()
    assert {each["id"]: each["correct"] for each in read_rows(save(page))} == {"q1": False, "q2": True}
    page.locator("#labels-file").set_input_files(tmp_path / "data" / "0.png")
    expect(page.locator("#imported")).to_contain_text("is not a file from Save labels")


def test_a_replaced_picture_is_flagged_and_search_finds_folders_and_accents(open_report, make_run, tmp_path):
    name = unicodedata.normalize("NFD", "Märkte/café.png")

    def change(rows):
        without_references(rows)
        saved(tmp_path / "data" / name, (tmp_path / "data" / "0.png").read_bytes())
        rows[0]["image"] = name

    run = make_run(3, change)
    Image.new("RGB", (8, 8), "red").save(tmp_path / "data" / "1.png")
    page = open_report(run)
    expect(cards(page).filter(has_text="has changed since the run").locator(".id")).to_have_text("q1")
    for words in ("märkte", "café", "Märkte/café.png"):
        page.get_by_label("Search").fill(words)
        assert ids(page) == ["q0"]


def test_the_methods_get_a_verdict_and_every_view_is_accessible(open_report, make_run):
    def model(image, prompt, temperature):
        """Wrong about every other picture, and only about those does noise change its mind."""
        is_perturbed = len(image.getcolors()) > 1
        return str(sum(image.tobytes())) if is_perturbed and int(prompt.split("?")[0][-1]) % 2 else "cat"

    def change(rows):
        for number, row in enumerate(rows):
            row["answer"] = "dog" if number % 2 else "cat"

    page = open_report(make_run(24, change, model=model, methods="se"))
    expect(page.locator("#verdict")).to_contain_text("vse does best")
    expect(page.locator("#verdict")).to_contain_text("Its lead over every other method is real")
    expect(page.locator("#columns dt")).to_have_text(["AUROC", "Against", "AUPRC", "AURC", "Calls", "Missing"])
    for link in page.get_by_role("navigation").get_by_role("link").all():
        link.press("Enter")
        expect(link).to_have_attribute("aria-current", "page")
        assert accessibility_faults(page) == set()


@pytest.mark.parametrize("width", [360, 1280])
def test_the_picture_stays_in_sight_and_the_sample_asks_only_for_the_answers_fields(open_report, make_run, width):
    def model(image, prompt, temperature):
        return json.dumps({f"field {number}": 1 for number in range(31 if temperature else 30)})

    page = open_report(make_run(1, without_references, model=model, schema={}, views=2), view="Random sample")
    page.set_viewport_size({"width": width, "height": 700})
    expect(cards(page).locator(".mark")).to_have_count(30)
    page.get_by_role("button", name="Go to the first unmarked").press("Enter")
    page.keyboard.type("r" * 20)
    expect(cards(page).get_by_role("img")).to_be_in_viewport(ratio=0.9)
    assert page.evaluate(
        "() => { const box = document.activeElement.getBoundingClientRect();"
        "return document.elementFromPoint(box.x + 9, box.y + 9).closest('button') === document.activeElement; }"
    )
    page.keyboard.type("r" * 10)
    expect(page.locator("#progress")).to_contain_text("1 of 1 items")


def test_the_sample_shows_the_choices(open_report, make_run):
    page = open_report(make_run(1, choices="cat,dog,bird"), view="Random sample")
    expect(cards(page)).to_contain_text("Choicescat, dog, bird")


def test_a_given_answer_shows_its_pages_boxes_and_witnesses(open_report, tmp_path):
    saved(tmp_path / "a.pdf", pdf_of([(40, 40, "Cover")], INVOICE))
    table = write_rows(tmp_path / "t.jsonl", [{"image": "a.pdf", "question": "Read it.", "said": {"total": 1234.5}}])
    options = {"model": lambda *_: '{"total": 1481.4}', "schema": {}, "distance": "exact", "max_side": 64}
    vse.run(table, tmp_path / "run", answer_column="said", ocr=True, **options)
    page = open_report(tmp_path / "run")
    expect(cards(page).locator("figcaption")).to_have_text(["a.pdf, page 1", "a.pdf, page 2"])
    assert [each.locator("rect.doubtful").count() for each in cards(page).locator("figure").all()] == [0, 1]
    expect(cards(page)).to_contain_text("The checker read 1481.4.")
    expect(cards(page)).to_contain_text('1,481.40 stands beside "Total".')
    assert accessibility_faults(page) == set()
    page.get_by_role("button", name="Enlarge a.pdf, page 2").press("Enter")
    expect(page.get_by_role("dialog").locator("rect")).to_have_count(1)


def test_ten_labels_are_too_few_to_tell(cli, make_run, tmp_path):
    run = make_run(10, without_references)
    verdicts = zip(vse.load_run(run), itertools.cycle([True, False]), strict=False)
    labels = write_rows(tmp_path / "labels.jsonl", [{"id": item.id, "correct": each} for item, each in verdicts])
    printed = cli("calibrate", run, "--max-error", 0.1, "--labels", labels, "--out", tmp_path / "policy.json")
    assert printed.is_one_error("too few to tell", "about 90 more")

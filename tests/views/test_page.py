import base64
import itertools
import shutil
from unittest.mock import ANY
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import vse
from tests.support.fakes import pixel_model, read_rows, write_rows
from vse.store.contents import random_order

HOSTILE = "</script><script>alert(1)</script><!-- {{ 7*7 }} {% raw %} ${7*7} <img src=x onerror=alert(2)> $\\frac$"


def cards(page):
    return page.locator(".card:visible")


def ids(page_or_part):
    return page_or_part.locator(".card:visible .id").all_text_contents()


def mark(card, verdict):
    card.get_by_role("button", name=verdict, exact=True).click()


def plot_texts(page):
    sources = [image.get_attribute("src") for image in page.locator(".plots img").all()]
    return [set(ElementTree.fromstring(base64.b64decode(each.partition(",")[2])).itertext()) for each in sources]


def without_references(rows):
    for row in rows:
        del row["answer"]


def test_the_table_is_that_of_eval_and_the_plots_are_labelled(open_report, make_run, cli):
    run = make_run(methods="se,kle,snne,se:views=perturbed,kle:views=perturbed")
    page = open_report(run)
    printed = cli("eval", run, "--format", "markdown").out.replace("\\", "").splitlines()
    expected = [[cell.strip() for cell in line.split("|")[1:-1]] for line in printed if line.startswith("| ")]
    del expected[1]  # Markdown's rule under the header.
    assert [row.locator("th, td").all_text_contents() for row in page.locator("tr").all()] == expected
    roc, risks, scores = plot_texts(page)
    assert {"vse", "chance", "Right answers flagged (false positives)"} <= roc
    assert {"vse", "Answers accepted (coverage)"} <= risks
    evaluation = vse.load_run(run).evaluate()
    assert {"Uncertainty (vse)", f"right ({evaluation.right})", f"wrong ({evaluation.wrong})"} <= scores
    expect(page.locator(".plots")).to_contain_text("In grey: 1 more")


def test_the_galleries_hold_what_they_say(open_report, make_run):
    run = make_run(16)
    page, rows = open_report(run, view="Galleries"), list(vse.load_run(run).rows())
    kinds = {"Doubtful and wrong": (True, False), "Sure and right": (False, True), "Sure and wrong": (False, False)}
    for title, kind in kinds.items():
        expected = {row["id"] for row in rows if (row["percentile"] > 0.5, row["correct"]) == kind}
        assert expected
        assert set(ids(page.get_by_role("list", name=title))) == expected


def test_items_fall_by_doubt_and_can_be_searched_and_filtered(open_report, make_run):
    run = make_run(50, lambda rows: rows[3].update(image="absent.png"))
    page, rows = open_report(run, view="Items"), {row["id"]: row for row in vse.load_run(run).rows()}
    page.get_by_role("button", name="Show more").click()
    *scored, failed = ids(page)
    assert [rows[each]["uncertainty"] for each in scored] == sorted(
        (row["uncertainty"] for row in rows.values() if not row["error"]), reverse=True
    )
    first, top = cards(page).first, rows[scored[0]]
    for text in (top["question"], top["answer"], f"vse: {top['uncertainty']:.3f}", "Percentile 9"):
        expect(first).to_contain_text(text)
    expect(first.locator(".bars li")).to_contain_text([meaning["text"] for meaning in top["meanings"]])
    assert failed == "q3"
    expect(cards(page).last).to_contain_text("Failed: Cannot read")
    expect(cards(page).last.locator(".badge, .mark")).to_have_count(0)

    page.get_by_label("Search").fill("UPPER is 4")
    # The error of q3 names a temporary folder, which may have a 4 in it.
    assert set(ids(page)) - {"q3"} == {"q41", "q43", "q45", "q47", "q49"}
    page.get_by_label("Search").fill("")
    page.get_by_label("Show").select_option("Graded wrong")
    assert set(ids(page)) == {key for key, row in rows.items() if row["correct"] is False}


def test_marks_survive_a_reload_and_grade_the_run(open_report, make_run, save, cli):
    odd = ['=HYPERLINK("x")', "007", 'a,"b"\n\u2028é😀', "__proto__", "12345678901234567890"]

    def change(rows):
        without_references(rows)
        for row, item_id in zip(rows, odd, strict=True):
            row["id"] = item_id

    run = make_run(5, change)
    page = open_report(run)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Items", "Random sample"])
    expect(page.get_by_role("button", name="Save labels")).to_be_disabled()
    verdicts = dict(zip(ids(page), [False, True, False, True, True], strict=True))
    for card, correct in zip(cards(page).all(), verdicts.values(), strict=True):
        mark(card, "Right" if correct else "Wrong")
    page.reload()
    expect(page.get_by_role("button", pressed=True)).to_have_text(["✗ Wrong", "✓ Right", "✗ Wrong", *["✓ Right"] * 2])

    labels = save(page)
    (evaluation,) = cli("eval", run, "--labels", labels, "--json").rows
    assert (evaluation["right"], evaluation["wrong"], evaluation["warnings"]) == (3, 2, [])
    assert {row["id"]: row["correct"] for row in vse.load_run(run).rows(labels=labels)} == verdicts
    assert set(verdicts) == set(odd)

    expect(open_report(run, "--labels", labels).locator("main")).to_contain_text("5 graded: 3 right, 2 wrong")
    expect(page.locator("#marked")).to_have_text("5 marked")


def test_a_mark_can_be_taken_back_and_does_not_pass_to_another_answer(open_report, make_run):
    run = make_run(2, without_references)
    page = open_report(run)
    for card in cards(page).all():
        mark(card, "Right")
    mark(cards(page).filter(has_text="q1"), "Right")
    expect(page.locator("#marked")).to_have_text("1 marked")
    shutil.rmtree(run)
    changed = make_run(2, without_references, model=lambda *_: "a fox")
    expect(open_report(changed).locator("#marked")).to_have_text("0 marked")


def test_the_sample_is_blind_in_the_runs_order_and_marked_by_keyboard(open_report, make_run, save):
    run = make_run(45, lambda rows: rows[3].update(image="absent.png"))
    page = open_report(run, view="Random sample")
    order = random_order(f"q{number}" for number in range(45) if number != 3)
    assert ids(page) == order[:40]
    expect(cards(page).locator(".badge, .bars, details")).to_have_count(0)

    page.get_by_role("button", name="Go to the first unmarked").press("Enter")
    page.keyboard.type("rw" * 20 + "r")
    mark(cards(page).nth(43), "Wrong")
    expect(page.locator("#progress")).to_contain_text("41 of 44 items")
    expect(page.locator("#progress")).to_contain_text("once No. 42 is marked")
    expected = [{"id": item_id, "correct": number % 2 == 0, "judged": ANY} for number, item_id in enumerate(order[:41])]
    assert read_rows(save(page, "Save the sample's labels")) == expected
    assert len(read_rows(save(page))) == 42

    page.reload()
    page.get_by_role("button", name="Go to the first unmarked").press("Enter")
    expect(page.locator(".card:focus-within .id")).to_have_text(order[41])


def test_the_samples_marks_calibrate_a_policy_and_those_of_the_most_doubtful_do_not(open_report, make_run, save, cli):
    run = make_run(100, without_references)
    page = open_report(run, "--limit", 80)
    calibrate = ("calibrate", run, "--max-error", 0.3, "--out", run.parent / "policy.json", "--json", "--labels")
    cards(page).first.get_by_role("button", name="Right", exact=True).focus()
    page.keyboard.type("r" * 20)
    assert cli(*calibrate, save(page)).is_one_error("not a random sample")

    page.get_by_role("navigation").get_by_role("link", name="Random sample").click()
    page.locator("[data-view=sample] .mark button").first.click()
    page.keyboard.type("r" * 40)
    (policy,) = cli(*calibrate, save(page, "Save the sample's labels")).rows
    assert (policy["calibration"]["labels"], policy["calibration"]["warnings"]) == (40, [])


def test_marks_can_be_saved_where_the_browser_stores_nothing(open_report, make_run, save):
    page = open_report(make_run(1, without_references))
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('full'); }; }")
    mark(cards(page), "Wrong")
    expect(page.get_by_role("alert")).to_contain_text("does not keep marks")
    assert read_rows(save(page)) == [{"id": "q0", "correct": False, "judged": ANY}]


def test_a_large_run_states_its_selection_and_is_evaluated_whole(open_report, make_run):
    page = open_report(make_run(60), "--limit", 14)
    expect(page.locator("main")).to_contain_text("60 graded")
    page.get_by_role("link", name="Items").click()
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#selection")).to_be_visible()
    expect(page.locator("#selection")).to_contain_text(f"a selection of {len(ids(page))} of the 60 items")
    expect(page.locator("#selection")).to_contain_text("the 7 most doubtful, the galleries and a random sample of 7.")


def test_markup_and_template_syntax_stay_text(open_report, make_run, tmp_path):
    file_name = "<script>{{ 7*7 }}<img src=x onerror=alert(3)>#?.png"

    def change(rows):
        (tmp_path / "data" / "0.png").rename(tmp_path / "data" / file_name)
        rows[0] |= {"id": HOSTILE, "question": HOSTILE, "image": file_name, "answer": HOSTILE, HOSTILE: HOSTILE}

    run = make_run(3, change, model=lambda *_: HOSTILE)
    method = "_<b>$\\frac$ 猫 {{7*7}}"
    records = read_rows(run / "records.jsonl")
    for record in records:
        record["result"] |= {"method": method, "scores": {method: 0}}
    write_rows(run / "records.jsonl", records)
    page = open_report(run.rename(tmp_path / "<script>{{ 7*7 }}"))

    expect(page.locator("h1")).to_have_text("<script>{{ 7*7 }}")
    expect(page.get_by_role("rowheader")).to_have_text(method)
    roc, _, scores = plot_texts(page)
    assert method in map(str.strip, roc)
    assert any(method in text for text in scores)
    page.get_by_role("link", name="Items").click()
    card = cards(page).filter(has_text=file_name)
    card.locator("summary").click()
    # The id, question, answer, reference and meaning, and a column's name and value.
    expect(card.get_by_text(HOSTILE, exact=True)).to_have_count(7)
    expect(card.locator("figcaption")).to_have_text(file_name)
    assert page.locator("script").count() == 2


def test_pictures_are_embedded_and_a_missing_one_is_only_missing(open_report, make_run, tmp_path):
    run = make_run(3, without_references)
    (tmp_path / "data" / "1.png").unlink()
    (tmp_path / "data" / "2.png").write_text("not a picture")
    page = open_report(run)
    expect(page.locator("header")).to_contain_text("2 of 3 pictures cannot be shown")
    expect(cards(page).filter(has_text="cannot be read").locator(".mark")).to_have_count(2)
    (tmp_path / "data" / "0.png").unlink()
    page.reload()
    page.get_by_role("button", name="Enlarge 0.png").press("Enter")
    expect(page.get_by_role("dialog").get_by_role("img")).to_have_js_property("naturalWidth", 8)
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Enlarge 0.png")).to_be_focused()


def test_many_meanings_are_folded(open_report, make_run):
    answers = map(str, itertools.count())
    page = open_report(make_run(1, model=lambda *_: next(answers)), view="Items")
    expect(cards(page).locator(".bars li:visible")).to_have_count(4)
    cards(page).get_by_text("6 more").click()
    expect(cards(page).locator(".bars li:visible")).to_have_count(10)


def test_an_answer_with_no_score_is_not_given_one(open_report, make_run):
    def model(image, prompt, temperature):
        return "" if temperature and "is 0" in prompt else pixel_model(image, prompt, temperature)

    page = open_report(make_run(4, model=model), view="Items")
    assert ids(page)[-1] == "q0"
    expect(cards(page).last.locator(".score")).to_have_text("vse: no score")
    expect(cards(page).last).not_to_contain_text("Percentile")
    expect(page.locator("header")).to_contain_text("1 with no score")


def test_with_only_right_answers_there_is_no_roc_curve(open_report, make_run):
    page = open_report(make_run(3, model=lambda *_: "cat"))
    expect(page.locator(".plots h3")).to_have_text(["Risk and coverage", "Scores of right and wrong answers"])
    expect(page.locator("main")).to_contain_text("AUROC is undefined")


@pytest.mark.parametrize("width", [320, 1280])
def test_nothing_spills_over_the_side(open_report, make_run, width):
    page = open_report(make_run(6, lambda rows: rows[0].update(id="i" * 200, question="q" * 500)))
    page.set_viewport_size({"width": width, "height": 700})
    for link in page.get_by_role("navigation").get_by_role("link").all():
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        assert page.evaluate("document.documentElement.scrollWidth") <= width

import base64
import itertools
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


def plot_texts(page):
    sources = [image.get_attribute("src") for image in page.locator(".plots img").all()]
    return [set(ElementTree.fromstring(base64.b64decode(each.partition(",")[2])).itertext()) for each in sources]


def without_references(rows):
    for row in rows:
        del row["answer"]


def test_the_table_is_that_of_eval_and_the_plots_are_labelled(open_report, make_run, cli):
    run = make_run(methods="se,kle,snne,se:views=perturbed,kle:views=perturbed")
    page = open_report(run, view="Methods")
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
    def model(image, prompt, temperature):
        number = int(prompt.split("?")[0].split()[-1])
        return str(sum(image.tobytes())) if temperature and number % 2 else ("cat", "dog")[number // 2 % 2]

    run = make_run(8, model=model)
    page, rows = open_report(run, view="Galleries"), list(vse.load_run(run).rows())
    kinds = {"Caught": (True, False), "Missed": (False, False), "False alarms": (True, True)}
    for title, kind in (kinds | {"Rightly trusted": (False, True)}).items():
        expected = {row["id"] for row in rows if (row["verdict"] == "doubted", row["correct"]) == kind}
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
    expect(cards(page).last.locator(".badge")).to_have_count(0)

    page.get_by_label("Search").fill("UPPER is 4")
    # The error of q3 names a temporary folder, which may have a 4 in it.
    assert set(ids(page)) - {"q3"} == {"q41", "q43", "q45", "q47", "q49"}
    page.get_by_label("Search").fill("")
    page.get_by_label("Show").select_option("Graded wrong")
    assert set(ids(page)) == {key for key, row in rows.items() if row["correct"] is False}


def test_the_report_only_shows_and_its_sample_is_in_the_runs_order(open_report, make_run):
    page = open_report(make_run(45, lambda rows: rows[3].update(image="absent.png")), view="Random sample")
    assert ids(page) == random_order(f"q{number}" for number in range(45) if number != 3)[:40]
    names = page.locator("button:not(.zoom)").all_text_contents()
    assert (names, page.locator("input[type=file]").count()) == (["Show more"] * 2, 0)


def test_a_large_run_states_its_selection_and_is_evaluated_whole(open_report, make_run):
    page = open_report(make_run(60), "--limit", 14)
    expect(page.locator("main")).to_contain_text("60 graded")
    page.get_by_role("link", name="Items").click()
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
    page.get_by_role("link", name="Methods").click()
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
    expect(cards(page).filter(has_text="cannot be read")).to_have_count(2)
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

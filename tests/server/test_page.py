"""The page in a real browser."""

import io
import json
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.review.reviewing import SCHEMA, invoice, misread, printed
from tests.server.serving import png, until
from tests.sources.test_plugin_sources import REASON, SUMS
from tests.support.browser import accessibility_faults, chromium, text_in, watched_page
from tests.support.claims import CAPTION, sees
from tests.support.documents import INVOICE, pdf_of
from tests.support.plugins import only_built_in_methods
from tests.support.server import DRIP, Response, by_content, prompt_in

MARKUP = "<script>document.title = 'ran'</script><img src=x> {{ 7 * 7 }} ${7 * 7}"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


def ask(page, question="What is it?", name="photo.png", content=None):
    page.get_by_label("Image").set_input_files({"name": name, "mimeType": "image/png", "buffer": content or png()})
    page.get_by_label("Question").fill(question)
    page.get_by_role("button", name="Ask").click()


def test_by_keyboard_each_view_is_shown_under_its_meaning(page, served, photo):
    expected = served.ask().json()
    page.on("filechooser", lambda _: None)  # Playwright starts to catch the dialog only some time after it is asked.
    page.goto(served.url)
    for _ in range(3):
        page.keyboard.press("Tab")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(photo)
    page.keyboard.press("Tab")
    page.keyboard.type("What is it?\n")
    expect(page.get_by_role("status")).to_contain_text(f"{expected['uncertainty']:.2f}")
    groups = page.locator("#meanings section").all()
    assert [group.locator("figcaption").all_inner_texts() for group in groups] == [
        meaning["members"] for meaning in expected["meanings"]
    ]
    page.wait_for_function("() => [...document.querySelectorAll('figure img')].every((each) => each.naturalWidth)")
    assert page.locator("figure img").count() == 4
    expect(page.get_by_role("heading", level=2)).to_contain_text("4 answers by mock from 4 slightly changed views")


def test_an_image_can_be_dropped(page, served):
    page.goto(served.url)
    make = "(bytes) => { const made = new DataTransfer(); made.items.add(new File([new Uint8Array(bytes)], 'a.png'));"
    transfer = page.evaluate_handle(make + " return made; }", list(png()))
    page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})
    page.keyboard.type("What is it?\n")
    expect(page.locator("figure")).to_have_count(4)


def test_markup_stays_text_and_fits_a_phone(page, served, server):
    server.respond = lambda body: f"{MARKUP} {by_content(body)} {'w' * 200}"
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(served.url)
    ask(page, MARKUP, name=f"{MARKUP}.png".replace("/", ""))
    for place in ("#summary", "#meanings h3 >> nth=0", "figcaption >> nth=0"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("#file-name")).to_contain_text(MARKUP.replace("/", ""))
    expect(page.get_by_label("Question")).to_have_value(MARKUP)
    assert (page.locator("script").count(), page.locator("img[src=x]").count()) == (2, 0)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_page_asks_for_the_key_and_shows_errors(page, serve, monkeypatch):
    monkeypatch.setenv("VSE_API_KEY", "right")
    page.goto(serve("--method", "vse", "--views", 2).url)
    page.get_by_role("button", name="Ask").click()
    expect(page.get_by_role("alert")).to_have_text("Choose an image.")
    ask(page, content=b"no image")
    expect(page.get_by_role("alert")).to_have_text("Enter this server's key.")
    expect(page.get_by_label("Key")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_have_text("That key is wrong.")
    page.get_by_label("Key").clear()
    page.keyboard.type("right\n")
    expect(page.get_by_role("alert")).to_contain_text("damaged")
    ask(page)
    expect(page.locator("figure")).to_have_count(2)
    expect(page.get_by_role("alert")).to_be_empty()


def test_a_policys_decision_is_shown(page, serve, policy):
    page.goto(serve("--policy", policy).url)
    for question, decision in (("Is it easy?", "Accept"), ("Is it hard?", "Abstain")):
        ask(page, question)
        expect(page.get_by_role("status")).to_contain_text(
            re.compile(rf"Policy{decision}[a-z ]*\d+% likely to be wrong")
        )


def test_stop_lets_the_server_drop_the_question(page, served, server, release):
    page.goto(served.url)
    ask(page)
    until(lambda: server.bodies)
    page.get_by_role("button", name="Stop").click()
    until(lambda: served.metric("vse_requests_total", status="499") == 1)
    expect(page.get_by_role("status")).to_have_text("Stopped.")


def test_the_openapi_page_lists_the_routes(page, served):
    page.goto(f"{served.url}/docs")
    routes = "POST /v1/chat/completions, POST /v1/responses, GET /v1/models, GET /v1/models/{id}, POST /ask, "
    routes += "POST /check, POST /score, GET /health, GET /metrics"
    assert page.locator("h2 code").all_inner_texts() == routes.split(", ")
    expect(page.locator("#ChatRequest")).to_contain_text("response_format")


def test_a_long_answer_is_shown_with_its_doubtful_words_marked(page, served, server):
    text = f"😀 A dog. {MARKUP}. A zebra."
    server.respond = lambda body: sees()(None, prompt_in(body)).replace(CAPTION, text)
    page.goto(served.url)
    page.get_by_label("claim by claim").check()
    ask(page)
    expect(page.locator("#text .vse-text")).to_have_text(text)
    assert page.locator("mark").all_inner_texts() == ["zebra"]
    expect(page.locator("#parts .vse-unit").first).to_contain_text("There is a zebra.")
    page.emulate_media(color_scheme="dark", forced_colors="active")
    assert "zebra" in text_in(page.locator("#text .vse-text"))


def test_a_result_names_its_question_explains_itself_and_goes_when_the_question_changes(page, serve, server):
    server.respond = lambda body: "cat" if body["temperature"] else "dog"
    page.goto(serve("--method", "vse-plus").url)
    expect(page.get_by_role("status")).to_contain_text("two noisy copies")
    ask(page)
    expect(page.locator("#asked")).to_have_text("What is it?")
    expect(page.locator("#explanation")).to_contain_text(re.compile("not the chance of an error.*vse calibrate"))
    expect(page.get_by_role("heading", level=2)).to_contain_text("the unchanged image and 2 slightly changed views")
    expect(page.locator("#warnings")).to_contain_text("100% say 'cat'")
    expect(page.locator("#warnings")).not_to_contain_text("does not see this")
    assert accessibility_faults(page) == set()
    page.get_by_label("Question").press("x")
    expect(page.locator("#summary, #asked, #meanings")).to_have_text(["", "", ""])


def test_a_double_click_asks_once_and_stop_ends_the_calls(page, served, server):
    server.respond = lambda _: DRIP
    page.goto(served.url)
    page.get_by_label("Image").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": png()})
    page.get_by_label("Question").fill("What is it?")
    page.get_by_role("button", name="Ask").dblclick()
    until(lambda: len(server.bodies) == 5)
    expect(page.get_by_role("status")).to_have_text("Asking…")
    page.get_by_role("button", name="Stop").press("Enter")
    until(lambda: len(server.hung_up) == 5)
    server.respond = lambda _: "cat"
    page.keyboard.press("Enter")
    expect(page.locator("figure")).to_have_count(4)
    assert len(server.bodies) == 10


def test_with_no_score_there_is_no_support_and_a_failure_says_who_failed(page, serve, server):
    replies = iter(["cat"])
    server.respond = lambda body: next(replies, Response(500, {})) if body["temperature"] else "cat"
    page.goto(serve("--method", "vse", "--retries", 0).url)
    ask(page)
    expect(page.locator("#text")).to_contain_text(re.compile("no vse score.*only 1 of 10"))
    expect(page.locator("#result")).not_to_contain_text(re.compile("Support|100%"))
    server.respond = lambda _: Response(500, {})
    ask(page)
    expect(page.get_by_role("alert")).to_contain_text("the model behind it failed")


def test_the_preview_is_what_the_model_sees_and_a_very_large_photo_is_taken(page, served):
    page.emulate_media(color_scheme="dark")
    page.goto(served.url)
    ask(page, content=png((0, 0, 0, 0), mode="RGBA"))
    assert Image.open(io.BytesIO(page.locator("#preview").screenshot())).getpixel((20, 15))[:3] == (255, 255, 255)
    ask(page, name="large.png", content=png(0, (12_000, 9000), "1"))
    expect(page.locator("figure")).to_have_count(4, timeout=120_000)


def test_after_back_a_chosen_picture_is_shown(page, served, photo):
    page.goto(served.url)
    page.get_by_label("Image").set_input_files(photo)
    page.get_by_label("Question").fill("What is it?")
    page.get_by_role("link", name="API").click()
    page.go_back()
    expect(page.get_by_label("Question")).to_have_value("What is it?")
    expect(page.locator("#preview")).to_be_visible()
    expect(page.locator("#file-name")).to_have_text("photo.png")


def test_a_policys_one_question_is_filled_in_and_a_small_chance_is_not_none(page, serve, policy):
    fitted = json.loads(policy.read_text())
    fitted["scope"]["question"], fitted["curve"] = "Is it easy?", [[0, 0], [1, 1]]
    policy.write_text(json.dumps(fitted))
    page.goto(serve("--policy", policy).url)
    expect(page.get_by_label("Question")).to_have_value("Is it easy?")
    ask(page, "Is it easy?")
    expect(page.get_by_role("status")).to_contain_text("under 1% likely to be wrong")


def test_a_given_answer_about_a_pdf_shows_its_witnesses_pages_and_boxes(page, serve, server):
    server.respond = lambda _: '{"total": 1481.4, "paid": true}'
    page.goto(serve("--ocr", "--witness", f"other@{server.url}").url)
    page.get_by_label("An answer to check").fill('{"total": 1234.5, "paid": true}')
    ask(page, name="a.pdf", content=pdf_of([(40, 40, "Cover")], INVOICE))
    expect(page.locator("#summary dt")).to_have_text(["Uncertainty"])
    expect(page.locator("#parts .vse-unit:has(b.vse-doubted) .vse-value")).to_have_text("1234.5")
    assert [each.locator("rect.doubtful").count() for each in page.locator("#pages .boxed").all()] == [0, 1]
    page.locator("#parts .vse-place").first.focus()
    expect(page.locator("#pages rect.current")).to_have_count(1)
    expect(page.locator("#preview")).to_be_visible()
    assert accessibility_faults(page) == set()


def test_a_plugins_reason_is_shown_and_its_verdict_is_a_header(page, serve, server):
    answer = '{"net": 20, "tax": 4, "total": 42}'
    server.respond = lambda _: answer
    with only_built_in_methods():
        served = serve("--plugin", SUMS)
        page.goto(served.url)
        page.locator("#answer").fill(answer)
        ask(page)
        expect(page.locator("#parts .vse-unit").first).to_contain_text(REASON)
        assert served.ask().headers["X-VSE-Verdict"] == "backed"


def test_a_pdf_has_a_preview_and_its_doubted_value_on_page_3_can_be_read(page, serve, server, tmp_path):
    server.respond = lambda _: json.dumps(invoice(0))
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    page.goto(serve("--schema", tmp_path / "schema.json").url)
    expect(page.locator("#takes")).to_have_text("The answer is JSON with number, date, items, total, note.")
    expect(page.get_by_label("claim by claim")).to_be_hidden()
    page.get_by_label("Image").set_input_files({"name": "a.pdf", "mimeType": "", "buffer": printed(invoice(0))})
    expect(page.locator("#preview")).to_be_visible()
    page.get_by_label("An answer to check").fill(json.dumps(misread(0)))
    page.get_by_role("button", name="Ask").click()
    first = page.locator("#parts .vse-unit").first
    expect(first).to_contain_text(re.compile(r"total.*mock read.*Page 3", re.DOTALL))
    assert f"{invoice(0)['total']:.2f}" in text_in(first.locator(".vse-crop"))
    expect(page.locator("#pages rect.doubtful")).to_be_in_viewport()
    expect(page.locator("#legend")).to_be_visible()


def test_under_claims_the_box_is_ticked_and_a_failing_checker_leaves_all_unchecked(page, serve, server):
    server.respond = lambda _: Response(500, {})
    page.goto(serve("--claims", "--retries", 0).url)
    expect(page.get_by_label("claim by claim")).to_be_checked()
    page.get_by_label("An answer to check").fill(CAPTION)
    ask(page)
    expect(page.locator("#text .vse-verdict, #error:not(:empty)")).to_have_text(re.compile("unchecked|model behind it"))
    expect(page.locator("mark, #parts .vse-doubted, #samples-title:visible")).to_have_count(0)


def test_a_long_right_answer_is_judged_by_what_it_says_and_its_checker_is_named(page, serve, server):
    server.respond = lambda body: sees()(None, prompt_in(body)).replace(CAPTION, "A dog.")
    page.goto(serve().url)
    expect(page.locator("#models")).to_contain_text("mock")
    answer = "The picture shows a brown dog that lies on a red rug in a bright room. There is a wooden table "
    page.get_by_label("An answer to check").fill(
        answer + "behind the dog, and a lamp stands on the table near a window."
    )
    ask(page, "What is in the picture?")
    expect(page.locator("#text .vse-verdict")).to_have_text("backed")
    expect(page.locator("#result")).to_contain_text("mock")
    expect(page.locator("#result")).not_to_contain_text(re.compile("checker|witness", re.IGNORECASE))


def test_pasted_text_stays_text_and_the_focus_outlasts_the_stop_button(page, served, server, release):
    page.goto(served.url)
    ask(page)
    page.get_by_role("button", name="Stop").focus()
    release.set()
    expect(page.get_by_role("button", name="Ask")).to_be_focused()
    paste = """(field, bytes) => {
        const clipboardData = new DataTransfer();
        clipboardData.setData("text/plain", "cat");
        clipboardData.items.add(new File([new Uint8Array(bytes)], "cells.png"));
        return field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
    }"""
    assert page.get_by_label("An answer to check").evaluate(paste, list(png())) is True
    expect(page.locator("#file-name")).to_have_text("photo.png")
    page.locator("body").evaluate(paste, list(png()))
    expect(page.locator("#file-name")).to_have_text("cells.png")

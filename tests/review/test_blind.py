"""The review as an audit opens it."""

import json
import re

import pytest
from playwright.sync_api import expect

import vse
from tests.review.reviewing import in_process, invoice, invoice_run, press, settled
from tests.server.serving import PATIENCE, error_of
from tests.support.browser import accessibility_faults
from vse.store.labels import LabelStore

OUR_OPINION = re.compile(r"verdict|doubt|backed|unchecked|uncertain|suggest|score|support|abstain|rival", re.I)


@pytest.mark.parametrize("by", ["unit", "item"])
def test_no_reply_says_what_we_think(tmp_path, review, reviewer, by):
    run = invoice_run(tmp_path, 8)
    ana = reviewer(review(run, "--max-error", 0.4, "--by", by, command="audit"))
    ana.do("next")
    assert ana.unit["places"][0]["value_box"]
    for action in ("open", "leave"):
        assert "audit" in error_of(ana.attempt(action, item="doc0"), 400)
    drawn = set()
    while ana.at[0]:
        drawn.add(ana.at[0])
        assert {unit["name"] for unit in ana.document["units"] if "[+" in unit["name"]} <= set(ana.turn["waiting"])
        assert not any(place["reason_boxes"] for unit in ana.document["units"] for place in unit["places"])
        ana.do("right")
    assert drawn & {"doc0", "doc1", "doc2", "doc3"}, "No document with an error came up, so nothing could leak."
    replies = "\n".join(ana.replies)
    assert OUR_OPINION.findall(replies) == []
    units = [unit for item in vse.load_run(run) for unit in item.result.units]
    assert not any(json.dumps(reason.text)[1:-1] in replies for unit in units for reason in unit.reasons)
    assert not any(truth in replies for truth in (str(invoice(0)["total"]), invoice(1)["number"]))


def test_two_people_get_different_draws_and_a_skip_is_stored(tmp_path, review, reviewer):
    run = invoice_run(tmp_path, 8)
    url = review(run, "--max-error", 0.2, command="audit")
    ana, ben = reviewer(url), reviewer(url, "Ben")
    first = ana.do("next")
    assert ben.do("next")[0] not in (first[0], None)
    assert ana.do("skipped") != first
    (label,) = LabelStore(run)
    assert (label.item, label.unit, label.mark, label.audit is None) == (*first, "skipped", False)
    assert ana.do("undo") == first


def test_an_audit_is_done_by_keyboard_and_the_review_then_shows_what_it_left(tmp_path, page, review, reviewer):
    run = invoice_run(tmp_path, 8)
    with in_process("audit", run, "--max-error", 0.3, "--json") as (url, process):
        page.goto(url)
        settled(page)
        expect(page.locator("#notice")).to_contain_text("a skip too")
        expect(page.locator("#crops .vse-crop")).to_be_visible()
        assert OUR_OPINION.findall(page.inner_text("body")) == []
        assert accessibility_faults(page) == set()
        presses = 0
        while page.locator("#subject").is_visible():
            press(page, "r")
            presses += 1
        expect(page.locator("#idle")).to_contain_text("has all the labels")
        certificate = json.loads(process.communicate(timeout=PATIENCE)[0])
    assert (process.returncode, certificate["certified"], certificate["labels_used"]) == (0, True, presses)

    ana, offered = reviewer(review(run)), set()
    ana.do("next")
    while "stop here" not in ana.turn["notice"]:
        offered.add(ana.at)
        ana.do("right")
    assert offered == {(left["id"], left["unit"]) for left in certificate["left"]}

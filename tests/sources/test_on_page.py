import json
import math
import sys

import pytest
from vse.sources.page.page_text import PageText

import vse
from tests.support.documents import HEIGHT, INVOICE, WIDTH, pdf_of, scan_of
from vse.answers.base.units import ValueToFind
from vse.media.documents import open_pages
from vse.sources.page.reader import PageReader

PDF = pdf_of(INVOICE)


@pytest.fixture(scope="module")
def page():
    return PageText(PageReader().read(open_pages([PDF])).lines)


def check(answer, image=PDF, **options):
    options = {"model": lambda *_: json.dumps(answer), "distance": "exact", "ocr": True} | options
    return vse.check(image, "Read it.", answer, **options)


@pytest.mark.parametrize(
    ("name", "value", "printed"),
    [
        ("seller", "NORTHWIND TRADING COMPANY", "Northwind Trading Company"),
        ("where", "12 Harbour Road, Portsmouth PO1 3AX", "12 Harbour Road Portsmouth PO1 3AX"),
        ("invoice_date", "2024-03-25", "25 March 2024"),
        ("dueDate", "24.04.2024", "24 April 2024"),
        ("total", 1481.4, "1,481.40"),
        ("total", "1.481,40 $", "1,481.40"),
        ("subtotal", "1234.5", "1,234.50"),
    ],
)
def test_a_right_value_is_found_by_what_it_means(page, name, value, printed):
    finding = page.look_for(ValueToFind(value, names=(name,)))
    assert finding.doubt < 0.15
    assert page.layout.source_of(finding.spans).text.replace(",", "") == printed.replace(",", "")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("total", 1481.9),
        ("total", 1234.5),
        ("total", 481.4),
        ("total", "EUR 1,481.40"),
        ("total", -1481.4),
        ("invoice_date", "2024-03-26"),
        ("seller", "Northwend Trading Company"),
        ("seller", "Northwind Trading"),
        ("where", "12 Harbour Road"),
        ("reference", "INV-20931"),
        ("seller", "Contoso Limited"),
        ("where", "Portsmouth PO1 3AX"),
    ],
)
def test_a_misread_a_part_and_the_wrong_printed_value_are_doubted(page, name, value):
    assert page.look_for(ValueToFind(value, names=(name,))).doubt >= 0.45


@pytest.mark.parametrize(
    "value", [True, None, "", "groceries", "Office Supplies", 2, "An invoice for tea and a bun, due 24 April"]
)
def test_what_is_not_meant_to_be_printed_is_not_held_against_the_answer(page, value):
    assert page.look_for(ValueToFind(value, names=("x",))) is None


def test_a_schema_can_say_whether_a_value_is_printed():
    properties = {"a": {"x-printed": True}, "b": {"x-printed": False}, "c": {"enum": ["B2B-7"]}}
    result = check({"a": "Contoso", "b": 77.7, "c": "B2B-7"}, schema={"properties": properties}, method="on-page")
    assert [each.uncertainty for each in result.fields.values()] == [0.95, None, None]


def test_a_value_must_stand_in_its_own_row_and_gets_its_box():
    fields = check({"rows": [{"name": "Green tea", "price": 4.5}, {"name": "Currant bun", "price": 4.5}]}).fields
    assert [fields[f"rows[{row}].price"].scores["on-page"] > 0.5 for row in (0, 1)] == [False, True]
    source = fields["rows[0].price"].source
    assert (source.page, source.text) == (1, "4.50")
    assert source.box[0] == pytest.approx(300 / WIDTH, abs=0.005)
    assert source.box[1] < 166 / HEIGHT < source.box[3]


def test_a_scan_is_read_by_ocr_and_pages_count_on():
    result = check({"total": 1481.4, "subtotal": 1234.6}, [pdf_of([(40, 40, "Cover")]), scan_of(INVOICE)])
    total, subtotal = result.fields.values()
    assert (result.method, total.source.page, subtotal.source) == ("page-check", 2, None)
    assert total.uncertainty < 0.2 < 0.5 < subtotal.uncertainty
    assert total.source.box[1] < 286 / HEIGHT < total.source.box[3]


def test_the_extra_is_needed_only_for_a_scan(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    assessor = vse.Assessor(lambda *_: "x", ocr=True, method="on-page")
    assert assessor.check(PDF, "Total?", "1481.40").uncertainty < 0.5
    scanned = assessor.check(scan_of(INVOICE), "Total?", "1481.40")
    assert (scanned.uncertainty, scanned.verdict) == (None, "unchecked")
    assert "extra 'ocr'" in scanned.reasons[0].text
    with pytest.raises(vse.InputError, match="--ocr"):
        vse.check(PDF, "Total?", "1481.40", model=lambda *_: "x", methods="on-page")


def test_the_models_doubt_comes_from_its_tokens_or_else_from_second_looks():
    tokens = ['{"total":', " 1481.9", ",", ' "paid":', " true", "}"]
    with_tokens = {"text": "".join(tokens), "tokens": tokens, "logprobs": [0, math.log(0.8), 0, 0, math.log(0.7), 0]}
    options = {"schema": {"type": "object"}, "ocr": True, "distance": "exact"}
    result = vse.ask(PDF, "Read it.", model=lambda *_: with_tokens, **options)
    weight, total = 0.7, result.fields["total"]
    assert total.uncertainty == pytest.approx(1 - (1 - total.scores["on-page"]) * (1 - weight * 0.2), abs=1e-5)
    assert (result.fields["paid"].uncertainty, result.usage.requests) == (pytest.approx(0.3, abs=1e-5), 1)

    replies = iter([True, True, True, True, False])
    result = vse.ask(PDF, "Read it.", model=lambda *_: json.dumps({"paid": next(replies)}), **options)
    assert (result.uncertainty, result.usage.requests) == (0.25, 5)


def test_a_failed_reading_is_no_score(monkeypatch):
    monkeypatch.setattr(PageReader, "read", lambda *_: 1 / 0)
    assert check({"total": 1}).scores["page-check"] is None

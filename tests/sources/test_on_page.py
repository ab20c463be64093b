import json
import math
import sys

import pytest

import vse
from tests.support.documents import HEIGHT, INVOICE, WIDTH, pdf_of, scan_of
from vse.sources.page.reader import PageReader

PDF = pdf_of(INVOICE)


def check(answer, image=PDF, **options):
    return vse.check(image, answer=answer, **options)


def field(name, value):
    return check({name: value}, method="on-page").fields[name]


@pytest.mark.parametrize(
    ("name", "value", "printed"),
    [
        ("seller", "NORTHWIND TRADING COMPANY", "Northwind Trading Company"),
        ("seller", "Northwind Trading", "Northwind Trading"),
        ("where", "12 Harbour Road, Portsmouth PO1 3AX", "12 Harbour Road Portsmouth PO1 3AX"),
        ("city", "Portsmouth", "Portsmouth"),
        ("invoice_date", "2024-03-25", "25 March 2024"),
        ("dueDate", "24.04.2024", "24 April 2024"),
        ("total", 1481.4, "1,481.40"),
        ("total", "1.481,40 $", "1,481.40"),
        ("subtotal", "1234.5", "1,234.50"),
        ("currency", "USD", "USD"),
    ],
)
def test_a_right_value_is_found_by_what_it_means(name, value, printed):
    found = field(name, value)
    assert (found.verdict, found.source.text.replace(",", "")) == ("backed", printed.replace(",", ""))


@pytest.mark.parametrize(
    ("name", "value", "suggestion"),
    [
        ("total", 1481.9, 1481.4),
        ("total", 1234.5, 1481.4),
        ("total", 481.4, 1481.4),
        ("total", "EUR 1,481.40", None),
        ("total", -1481.4, 1481.4),
        ("total", None, 1481.4),
        ("total", "N/A", 1481.4),
        ("invoice_date", "2024-03-26", "2024-03-25"),
        ("invoice_date", "2024-04-24", "2024-03-25"),
        ("seller", "Northwend Trading Company", "Northwind Trading Company"),
        ("reference", "INV-20931", None),
        ("seller", "Contoso Limited", None),
    ],
)
def test_a_wrong_value_is_doubted_and_the_printed_one_suggested(name, value, suggestion):
    found = field(name, value)
    assert (found.verdict, found.suggestion) == ("doubted", suggestion)


@pytest.mark.parametrize(
    "value", [True, None, "", "groceries", "Office Supplies", 2, "An invoice for tea and a bun, due 24 April"]
)
def test_what_is_not_meant_to_be_printed_is_not_held_against_the_answer(value):
    assert field("x", value).uncertainty is None


def test_a_schema_can_say_whether_a_value_is_printed():
    properties = {"a": {"x-printed": True}, "b": {"x-printed": False}, "c": {"enum": ["B2B-7"]}}
    result = check({"a": "contoso", "b": 77.7, "c": "B2B-7"}, schema={"properties": properties}, method="on-page")
    assert [unit.verdict for unit in result.units] == ["doubted", "unchecked", "unchecked"]


@pytest.mark.parametrize("hint", [{"x-labels": ["Zorblat"]}, {"title": "Zorblat"}, {"description": "the zorblat"}])
def test_a_schema_can_name_the_label(hint):
    page = pdf_of([(40, 40, "Zorblat 17.25"), (40, 60, "Quimble 33.10")])
    assert check({"x": 33.1}, page).verdict == "backed"
    assert check({"x": 33.1}, page, schema={"properties": {"x": hint}}).fields["x"].suggestion == 17.25


def test_a_value_must_stand_in_its_own_row_and_gets_its_box():
    fields = check({"rows": [{"name": "Green tea", "price": 4.5}, {"name": "Currant bun", "price": 4.5}]}).fields
    assert [fields[f"rows[{row}].price"].verdict for row in (0, 1)] == ["backed", "doubted"]
    source = fields["rows[0].price"].source
    assert (source.page, source.text) == (1, "4.50")
    assert source.box[0] == pytest.approx(300 / WIDTH, abs=0.005)
    assert source.box[1] < 166 / HEIGHT < source.box[3]


def test_a_scan_is_read_by_ocr_and_pages_count_on():
    result = check({"total": 1481.4, "subtotal": 1234.6}, [pdf_of([(40, 40, "Cover")]), scan_of(INVOICE)])
    total, subtotal = result.fields.values()
    assert (result.method, total.source.page, total.verdict, subtotal.verdict) == ("page-check", 2, "backed", "doubted")
    assert total.source.box[1] < 286 / HEIGHT < total.source.box[3]


def test_the_extra_is_needed_only_for_a_scan(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    assessor = vse.Assessor(lambda *_: "x", ocr=True, method="on-page")
    assert assessor.check(PDF, "Total?", "1481.40").verdict == "backed"
    scanned = assessor.check(scan_of(INVOICE), "Total?", "1481.40")
    assert (scanned.uncertainty, scanned.verdict) == (None, "unchecked")
    assert "extra 'ocr'" in scanned.reasons[0].text
    with pytest.raises(vse.InputError, match="--ocr"):
        vse.check(PDF, "Total?", "1481.40", model=lambda *_: "x", methods="on-page")


def test_the_models_doubt_comes_from_its_tokens_or_else_from_second_looks():
    tokens, options = ['{"a":', " true", ",", ' "b":', " true", "}"], {"schema": {"type": "object"}, "ocr": True}
    reply = {"text": "".join(tokens), "tokens": tokens, "logprobs": [0, math.log(0.99), 0, 0, math.log(0.3), 0]}
    result = vse.ask(PDF, "Read it.", model=lambda *_: reply, distance="exact", **options)
    assert ([unit.verdict for unit in result.units], result.usage.requests) == (["backed", "doubted"], 1)

    replies = iter([True, True, False, False, False])
    result = vse.ask(PDF, "Read it.", model=lambda *_: json.dumps({"a": next(replies)}), distance="exact", **options)
    assert (result.verdict, result.usage.requests) == ("doubted", 5)
    assert "25% of the model's second looks agree." in [reason.text for reason in result.units[0].reasons]


def test_a_failed_reading_is_no_score(monkeypatch):
    monkeypatch.setattr(PageReader, "read", lambda *_: 1 / 0)
    assert check({"total": 1}).scores["page-check"] is None

"""The errors that strong extractors make, each with where it is and what is printed there."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydantic import BaseModel

import vse
from tests.support.documents import checked_on, doubted, on_a_page, saved
from tests.support.fakes import write_rows
from vse.models.pool import ModelPool

ROWS = [("Oak shelf", 2, 14.5), ("Brass hook", 12, 1.25), ("Wall plug", 30, 0.2), ("Pine board", 3, 7.0)]
PAGE = [
    "Wren Joinery Ltd",
    "Invoice number: WJ-2041",
    "Date: 18 March 2024",
    ["Description", "Quantity", "Unit price", "Amount"],
    *([name, str(count), f"{price:.2f}", f"{count * price:.2f}"] for name, count, price in ROWS),
    ["", "", "Subtotal", "71.00"],
    ["", "", "VAT 20%", "14.20"],
    ["", "", "Total", "85.20"],
]
ITEMS = [{"name": name, "quantity": count, "price": price, "amount": count * price} for name, count, price in ROWS]
TRUE = {"number": "WJ-2041", "date": "2024-03-18", "items": ITEMS, "net": 71.0, "tax": 14.2, "total": 85.2}
BLANK = on_a_page(["Nothing here bears on any amount."])


@pytest.fixture(autouse=True)
def no_model_is_loaded(monkeypatch):
    for name in ("model", "distance_model"):
        monkeypatch.setattr(ModelPool, name, lambda *_: pytest.fail("a model was loaded"))


def with_cell(row, **changes):
    answer = copy.deepcopy(TRUE)
    answer["items"][row] |= changes
    return answer


def test_a_true_answer_is_backed_with_no_flag_question_or_model():
    class Invoice(BaseModel):
        number: str
        total: float

    assert checked_on(PAGE, TRUE).verdict == checked_on(PAGE, Invoice(**TRUE)).verdict == "backed"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (TRUE | {"total": 85.7}, {"total": 85.2}),
        (TRUE | {"tax": None}, {"tax": 14.2}),
        (TRUE | {"net": 85.2, "total": 71.0}, {"net": 71, "total": 85.2}),
        (TRUE | {"number": "WJ-2047"}, {"number": "WJ-2041"}),
        (TRUE | {"date": "2024-02-30"}, {"date": "2024-03-18"}),
        (with_cell(1, amount=-15.0), {"items[1].amount": 15}),
        (with_cell(1, amount=12), {"items[1].amount": 15}),
        (with_cell(1, price=0.2), {"items[1].price": 1.25}),
        (with_cell(2, quantity=None), {"items[2].quantity": 30}),
        (TRUE | {"items": ITEMS[:1] + ITEMS[2:]}, {"items[+1]": ITEMS[1]}),
        (TRUE | {"items": ITEMS[1:3]}, {"items[+1]": ITEMS[0], "items[+2]": ITEMS[3]}),
    ],
)
def test_the_error_alone_is_doubted_with_the_printed_value(answer, expected):
    assert doubted(checked_on(PAGE, answer)) == expected


def test_a_doubled_row_is_doubted_unless_the_page_has_it_twice():
    answer = TRUE | {"items": [*ITEMS, ITEMS[3]]}
    assert {name.partition(".")[0] for name in doubted(checked_on(PAGE, answer))} == {"items[4]"}
    assert doubted(checked_on([*PAGE[:8], PAGE[7]], {"items": answer["items"]})) == {}


def test_an_empty_list_and_a_key_that_the_schema_names_are_missed():
    schema = {"properties": {"due": {"x-labels": "Total"}}}
    found = doubted(checked_on(PAGE, {"items": []}, schema=schema))
    assert (found["due"], "Oak shelf" in found["items[+1]"].values()) == (85.2, True)


@given(st.integers(0, 69))
def test_a_row_is_missed_wherever_it_is_on_two_pages(place):
    items = [{"name": f"Part {chr(65 + number % 26)}{number}", "amount": 10.5 + number} for number in range(70)]
    page = [["Description", "Amount"], *([row["name"], f"{row['amount']:.2f}"] for row in items)]
    assert doubted(checked_on(page, {"items": items[:place] + items[place + 1 :]})) == {"items[+1]": items[place]}


def reasons_of(result, source):
    return {unit.name: reason.verdict for unit in result.units for reason in unit.reasons if reason.source == source}


@pytest.mark.parametrize(
    ("answer", "holds"),
    [
        ({"net": 10, "tax": 1.9, "total": 11.9}, True),
        ({"net": 10, "tax": 1.9, "shipping": 4, "discount": 1, "total": 14.9}, True),
        ({"net": 10, "tax": 1.9, "total": 13.4}, False),
        ({"items": [{"qty": 3, "price": 3.33, "amount": 10}]}, True),
        ({"items": [{"qty": 2, "price": 50, "discount": 10, "amount": 90}]}, True),
        ({"items": [{"qty": 2, "price": 50, "amount": 93}]}, False),
        ({"rows": [{"a": a, "b": b} for a, b in ((5, 105), (7, 112), (-2, 110), (4, 114))]}, True),
        ({"rows": [{"a": a, "b": b} for a, b in ((5, 105), (7, 112), (-2, 110), (4, 114), (6, 129))]}, False),
        ({"iban": "GB82 WEST 1234 5698 7654 32"}, True),
        ({"iban": "GB82 WEST 1234 5698 7654 33"}, False),
        ({"isbn": "978-0-306-40615-8"}, False),
        ({"vat_id": "DE136695976"}, True),
    ],
)
def test_rules_are_found_with_no_set_up(answer, holds):
    verdicts = set(reasons_of(vse.check(BLANK, answer=answer), "rules").values())
    assert verdicts == {"backed"} if holds else "doubted" in verdicts


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("net + tax == total", {}),
        ("sum(items.amount) == net and sum(row.quantity for row in items) == 47", {}),
        ("all(row.quantity * row.price == row.amount for row in items)", {}),
        ("round(net * 0.2, 2) == tax and items[0].name != null", {}),
        ("total < 50", {"total": None}),
        ("absent + 1 > 0", {}),
    ],
)
def test_the_users_rules(rule, expected):
    assert doubted(checked_on(PAGE, TRUE, rules=rule)) == expected


def test_a_broken_rule_is_blamed_on_the_value_that_the_page_does_not_back():
    schema = {"properties": {"items": {"items": {"x-rules": ["quantity * price == amount"]}}}}
    assert list(doubted(checked_on(PAGE, with_cell(0, quantity=9), schema=schema))) == ["items[0].quantity"]


@pytest.mark.parametrize(
    "rule",
    ["net = 1", "net + tax", "open('x')", "net.__class__", "9 ** 9 ** 9 > net", "(lambda: 1)()", "1 < 2", "a" * 2000],
)
def test_a_bad_rule_is_refused_at_once(rule):
    with pytest.raises(vse.InputError, match="rule"):
        vse.Assessor(rules=rule)
    with pytest.raises(vse.InputError, match="rule"):
        vse.Assessor(schema={"type": "object", "x-rules": [rule]})


def test_a_rule_with_a_misspelt_field_is_refused_and_a_costly_one_is_given_up():
    with pytest.raises(vse.InputError, match="did you mean 'total'"):
        vse.Assessor(rules="totl > 0", schema={"properties": {"total": {}}})
    costly = "sum(sum(sum(1 for c in x) for b in x) for a in x) > 0"
    result = vse.check(BLANK, answer={"x": list(range(100))}, rules=costly)
    assert any("cannot be applied" in reason.text for reason in result.units[0].reasons)


def test_an_answer_that_breaks_its_schema_is_doubted_there():
    schema = {"properties": {"total": {"maximum": 50}, "net": {"type": "number"}}, "required": ["seller"]}
    assert set(doubted(checked_on(PAGE, TRUE, schema=schema))) == {"total", "seller"}


def test_critical_fields_decide_whether_an_answer_is_backed():
    answer, schema = {"total": 85.2, "kind": "furniture"}, {"properties": {"total": {"x-critical": True}}}
    plain, critical = checked_on(PAGE, answer), checked_on(PAGE, answer, schema=schema)
    assert (plain.verdict, critical.verdict, critical.uncertainty < 0.4) == ("unchecked", "backed", True)


def test_where_readings_differ_the_page_decides():
    right, wrong = {"seller": "Wren Joinery Ltd", "kind": "wood"}, {"seller": "Finch Carpentry", "kind": "wood"}
    assert checked_on(PAGE, right, others=[wrong]).verdict == "backed"
    assert doubted(checked_on(PAGE, wrong, others=[right])) == {"seller": "Wren Joinery Ltd"}


def test_a_row_that_the_page_and_another_reading_have_is_one_unit():
    result = checked_on(PAGE, TRUE | {"items": ITEMS[:3]}, others=[TRUE | {"items": ITEMS[::-1]}])
    assert doubted(result) == {"items[+1]": ITEMS[3]}
    assert {reason.source for reason in result.units[-1].reasons} == {"on-page", "others"}
    assert {unit.verdict for unit in result.units[:-1]} == {"backed"}


def test_the_default_model_is_asked_only_about_a_picture_with_no_text():
    photograph = Image.new("RGB", (64, 64), "green")
    assert vse.check(photograph, answer={"kind": "lawn"}, others=[{"kind": "lawn"}]).verdict == "backed"
    with pytest.raises(pytest.fail.Exception, match="a model was loaded"):
        vse.check(photograph, answer={"kind": "lawn"})


def batch(folder, count):
    rows = []
    for number in range(count):
        code = "see attached" if number == 3 else f"AB-{1000 + number}"
        saved(folder / f"{number}.pdf", on_a_page([f"Ref {code}", f"Total {100 + number}.50"]))
        said = {"code": code, "total": 100.5 + number + (number % 10 == 5)}
        truth = said | {"total": 100.5 + number}
        rows.append({"id": str(number), "image": f"{number}.pdf", "said": said, "second": truth, "reference": truth})
    return write_rows(folder / "items.jsonl", rows)


@pytest.mark.parametrize(("count", "stands_out"), [(10, False), (40, True)])
def test_a_rare_shape_stands_out_in_a_batch_that_is_large_enough(tmp_path, count, stands_out):
    run = vse.run(batch(tmp_path, count), tmp_path / "run", answer_column="said", limit=5)
    rare = [item.id for item in run if item.result.fields["code"].verdict == "doubted"]
    assert rare == ["3"] * stands_out


def test_a_witness_column_can_be_added_and_changed(tmp_path, cli):
    table, command = batch(tmp_path, 6), ["--out", tmp_path / "run", "--answer-column", "said"]

    def reasons():
        return [reason["text"] for reason in cli("export", tmp_path / "run").rows[0]["fields"]["total"]["reasons"]]

    assert cli("run", table, *command).status == cli("run", table, *command, "--witness-column", "second").status == 0
    assert "second read 100.5 too." in reasons()
    table.write_text(table.read_text().replace('"second": {"code": "AB-1000", "total": 100.5', '"second": {"total": 7'))
    cli("run", table, *command, "--witness-column", "second")
    assert "second read 7, which is further from the print." in reasons()
    assert cli("run", table, *command, "--rule", "totl > 0").is_one_error("totl")


def test_a_policy_freezes_a_profile_from_outside_its_test(tmp_path):
    table = batch(tmp_path, 110)
    run = vse.run(table, tmp_path / "run", answer_column="said")
    policy = run.calibrate(0.2)
    assert sum(policy.scope.settings["batch"]["code"]["classes"].values()) == 20
    assert policy.calibration.labels == 2 * 90
    said = json.loads(table.read_text().splitlines()[3])["said"]
    alone = vse.check(tmp_path / "3.pdf", answer=said, policy=policy)
    in_run = next(item for item in vse.load_run(tmp_path / "run", policy=policy) if item.id == "3").result
    assert alone.fields == in_run.fields
    assert reasons_of(alone, "batch")["code"] == "doubted"

"""The page backs a value only if it says that value, and what it cannot judge has no score."""

import json
from pathlib import Path

import pytest

import vse
from tests.support.documents import checked_on, pdf_of, saved

INVOICE = Path(__file__).parents[2] / "examples" / "documents" / "invoice.pdf"


def on_invoice(answer):
    return vse.check(INVOICE, "Read it.", answer, method="on-page")


def doubt(printed, name, value):
    return checked_on([printed], {name: value}, method="on-page").fields[name].uncertainty


@pytest.mark.parametrize(
    ("name", "value"), [("total", 45), ("total", 45.0), ("total", "45"), ("total", 0), ("shop", "Walmart")]
)
def test_a_value_that_the_invoice_lacks_is_doubted(name, value):
    result = on_invoice({name: value})
    assert result.uncertainty == result.fields[name].uncertainty >= 0.5


@pytest.mark.parametrize("value", [None, "", "N/A", True, "groceries"])
def test_what_is_not_looked_for_has_no_score(value):
    result = on_invoice({"kind": value})
    assert result.uncertainty is result.fields["kind"].uncertainty is None
    assert [warning.code for warning in result.warnings] == ["no-score"]


def test_an_answer_with_an_unchecked_field_can_be_doubted_but_not_sound():
    page = pdf_of([(40, 40, "Total 12.50")])
    right, wrong = (
        vse.check(page, "Read it.", {"total": total, "paid": True}, method="on-page") for total in (12.5, 13.5)
    )
    assert (right.uncertainty, right.fields["total"].verdict) == (0.45, "backed")
    assert wrong.uncertainty == wrong.fields["total"].uncertainty >= 0.5


@pytest.mark.parametrize(
    "printed",
    ["-12.50", "12.50-", "(12.50)", "12.50 CR", "12.50CR", "−12.50", "–12.50", "-$12.50", "$-12.50", "($12.50)"],
)
def test_a_negative_amount_backs_only_itself(printed):
    assert doubt(f"Total {printed}", "total", 12.5) >= 0.5
    assert doubt(f"Total {printed}", "total", "12.50") >= 0.5
    assert doubt(f"Total {printed}", "total", -12.5) < 0.4


@pytest.mark.parametrize(
    "printed", ["Total - 12.50", "Total ---12.50", "Total 12.50 (cash)", "Total 12.50 CREDIT CARD"]
)
def test_a_dash_or_a_bracket_is_not_always_a_minus(printed):
    assert doubt(printed, "total", 12.5) < 0.4


@pytest.mark.parametrize(
    ("name", "printed", "wrong"),
    [
        ("dose", "1.5 mg", "15 mg"),
        ("dose", "15 mg", "1.5 mg"),
        ("dose", "1.5 mg", "5 mg"),
        ("dose", "1,5 mg", "15 mg"),
        ("dose", ".5 mg", "5 mg"),
        ("dose", "1/2 tablet", "12 tablet"),
        ("dose", "1-2 tablets", "1.2 tablets"),
        ("level", "<5 mg", "5 mg"),
        ("rate", "2.5%", "25%"),
        ("rate", "2.5%", "5%"),
        ("grade", "A-", "A+"),
        ("grade", "A-", "A"),
        ("grade", "A", "A+"),
        ("zone", "GMT-2", "GMT+2"),
        ("zone", "GMT+2", "GMT-2"),
        ("low", "-5 °C", "5 °C"),
        ("power", "5 mW", "5 MW"),
        ("status", "Not paid", "Paid"),
        ("status", "Not paid", "paid"),
        ("status", "Unpaid", "Paid"),
        ("status", "Non-refundable", "Refundable"),
        ("status", "Inactive", "active"),
    ],
)
def test_the_same_letters_with_another_meaning_back_nothing(name, printed, wrong):
    assert doubt(f"{name.title()}: {printed}", name, wrong) >= 0.5
    assert doubt(f"{name.title()}: {printed}", name, printed) < 0.4


@pytest.mark.parametrize(
    ("printed", "value"),
    [("2.5%", 2.5), ("2.5 %", 0.025), ("INV-2024-001", "INV 2024 001"), ("1,250 kg", "1250 kg"), ("1,5 l", "1.5 l")],
)
def test_another_notation_is_still_found(printed, value):
    assert doubt(f"Rate: {printed}", "rate", value) < 0.4


def test_a_run_of_the_page_alone_names_no_model_and_can_be_calibrated(tmp_path, cli):
    rows = []
    for number in range(30):
        saved(tmp_path / f"{number}.pdf", pdf_of([(40, 40, f"Total {100 + number}.50")]))
        said, truth = ({"total": total + number} for total in (100.5 if number else 900.5, 100.5))
        rows.append({"image": f"{number}.pdf", "question": "Read it.", "said": said, "reference": truth})
    table, run = tmp_path / "items.jsonl", tmp_path / "run"
    table.write_text("\n".join(map(json.dumps, rows)))
    assert cli("run", table, "--out", run, "--answer-column", "said", "--method", "on-page").status == 0
    assert cli("calibrate", run, "--max-error", 0.3, "--out", tmp_path / "policy.json").status == 0
    assert cli("report", run, "--out", tmp_path / "report.html").status == 0
    written = [path.read_text() for path in (run / "run.json", tmp_path / "policy.json", tmp_path / "report.html")]
    assert "SmolVLM" not in "".join([*written, cli("eval", run).out, cli("eval", run, "--json").out])
    policy = tmp_path / "policy.json"
    decisions = [vse.check(tmp_path / "1.pdf", "Read it.", {"total": total}, policy=policy) for total in (101.5, 7.5)]
    assert [(result.method, result.verdict) for result in decisions] == [("on-page", "backed"), ("on-page", "doubted")]

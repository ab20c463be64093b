"""A source in a plug-in does all that a built-in one does, with only public names."""

import ast
import csv
import json
from pathlib import Path

import openpyxl
import pydantic
import pytest

import vse
from tests.support.documents import pdf_of, saved
from tests.support.fakes import write_rows
from tests.support.plugins import only_built_in_methods
from vse.cli.options import load_plugins

SUMS = Path(__file__).parents[2] / "examples" / "sums.py"
RIGHT, WRONG = {"net": 20, "tax": 4, "total": 24, "shop": "Oak"}, {"net": 20, "tax": 4, "total": 42, "shop": "Oak"}
REASON = "20 + 4 is 24, not 42."


@pytest.fixture(autouse=True)
def forget_plugins():
    with only_built_in_methods():
        yield


def check(photo, answer, **options):
    return vse.check(photo, "Read it.", answer, model=lambda *_: json.dumps(answer), distance="exact", **options)


def test_the_example_uses_only_public_names():
    nodes = list(ast.walk(ast.parse(SUMS.read_text())))
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "vse"}
    assert used == {"source", "Finding"} <= set(vse.__all__)
    assert [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)] == ["import vse"]


def test_it_joins_the_default_and_outweighs_a_checker_that_shares_the_error(photo):
    assert check(photo, WRONG, method="cross-check").verdict == "backed"
    load_plugins([str(SUMS)])
    assert check(photo, WRONG).scores["sum"] == 0.9
    result = check(photo, WRONG, method="cross-check")
    assert [(unit.name, unit.verdict, unit.suggestion) for unit in result.units] == [
        ("net", "doubted", None),
        ("tax", "doubted", None),
        ("total", "doubted", 24),
        ("shop", "backed", None),
    ]
    assert (result.method, result.uncertainty, result.scores["sum"]) == ("cross-check", 0.9, 0.9)
    assert [reason.text for reason in result.fields["total"].reasons] == [REASON, "The checker read 42 too."]
    assert check(photo, RIGHT).verdict == "backed"


def test_it_leaves_the_paper_and_other_formats_alone(photo):
    load_plugins([str(SUMS)])
    assert check(photo, WRONG, method="vse").scores == {"vse": 0}
    assert check(photo, "cat").scores == {"cross-check": 0}


def test_samples_that_are_json_can_be_scored_by_a_method_for_json_alone():
    load_plugins([str(SUMS)])
    assert vse.score("Read it.", [WRONG] * 2, WRONG, method="sum", distance="exact").uncertainty == 0.9


def test_its_reason_shows_in_the_terminal_the_exports_and_the_report(tmp_path, photo, server, cli):
    server.respond = lambda _: json.dumps(WRONG)
    flags, run = [*server.flags, "--plugin", SUMS], tmp_path / "run"
    shown = cli("check", photo, "Read it.", json.dumps(WRONG), *flags).out
    assert shown.split()[:2] == ["Verdict", "doubted"]
    assert REASON in shown
    table = write_rows(tmp_path / "items.jsonl", [{"image": photo.name, "question": "Read it.", "said": WRONG}])
    assert cli("run", table, "--out", run, "--answer-column", "said", *flags).status == 0
    with only_built_in_methods():  # Reading a run needs no plug-in, and scoring it again does.
        (row,) = cli("export", run).rows
        assert (row["verdict"], row["fields"]["total"]["reasons"][0]["text"]) == ("doubted", REASON)
        by_field = csv.DictReader(cli("export", run, "--fields", "--format", "csv").out.splitlines())
        assert next(by_field)["reasons"].startswith(REASON)
        assert REASON in cli("export", run, "--format", "label-studio").out
        cli("export", run, "--out", tmp_path / "out.xlsx")
        assert REASON in str(list(openpyxl.load_workbook(tmp_path / "out.xlsx")["Fields"].values))
        cli("report", run, "--out", tmp_path / "report.html")
        assert REASON in (tmp_path / "report.html").read_text()
        assert cli("score", run).is_one_error("'sum'", "--plugin")


def test_a_reader_gathers_typed_evidence_once_and_a_source_may_use_the_pages_too(tmp_path):
    class Size(pydantic.BaseModel):
        pages: int

    calls = []

    @vse.reader("size", returns=Size)
    def size(subject):
        calls.append(1)
        return Size(pages=len(subject.pictures))

    @vse.source("page-count", needs=["size", "printed-text"])
    def page_count(answer):
        pages, (line, _) = answer.observed("size", Size).pages, answer.observed("printed-text", vse.PrintedPages).lines
        yield vse.Finding(units=["pages"], doubt=answer.values["pages"] != pages, text=f"It has {pages}.", place=line)

    saved(tmp_path / "a.pdf", pdf_of([(40, 40, "Cover")], [(40, 40, "End")]))
    table = write_rows(tmp_path / "items.jsonl", [{"image": "a.pdf", "question": "Read it.", "said": {"pages": 3}}])
    for _ in range(2):
        (item,) = vse.run(table, tmp_path / "run", answer_column="said", method="page-count", ocr=True)
    assert (calls, item.evidence["size"].observed, item.result.verdict) == ([1], {"pages": 2}, "doubted")
    (reason,) = item.result.units[0].reasons
    assert (reason.text, reason.page) == ("It has 2.", 1)


@pytest.mark.parametrize("judge", [lambda answer: 1 / 0, lambda answer: [vse.Finding(units=[], doubt=1, text="No.")]])
def test_a_source_that_fails_gives_no_score(photo, judge):
    vse.source("broken")(judge)
    result = check(photo, RIGHT)
    assert (result.uncertainty, result.verdict, result.warnings[-1].code) == (None, "unchecked", "no-score")

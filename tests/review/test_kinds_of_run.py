"""The review of runs that releases stored, that a server is recording, and whose answers have odd shapes."""

import json

import pytest

import vse
from tests.released import SAMPLES
from tests.released.sandbox import Sandbox
from tests.review.reviewing import corrected
from tests.server import serving
from tests.support.documents import INVOICE, pdf_of, saved
from tests.support.fakes import write_rows


def mark_all_right(person):
    seen = []
    person.do("next")
    while person.at[0]:
        seen.append(person.at)
        assert person.unit["html"]
        assert person.get("/page", params={"item": person.at[0], "index": 0}).headers["content-type"] == "image/jpeg"
        person.do("right")
    return seen


@pytest.mark.parametrize("name", ["format-1/runs/schema", "format-2/runs/on-page", "format-2/runs/under-policy"])
def test_a_run_from_a_release_can_be_reviewed(name, tmp_path, server, cli, review, reviewer):
    assert (SAMPLES / name).is_dir()
    version, _, path = name.partition("/")
    Sandbox(tmp_path, server, cli).unpack(version)
    units = [
        (item.id, unit.name) for item in vse.load_run(tmp_path / path) if item.result for unit in item.result.units
    ]
    assert sorted(mark_all_right(reviewer(review(tmp_path / path)))) == sorted(units)


def test_traffic_is_reviewed_while_it_is_recorded(tmp_path, server, monkeypatch, review, reviewer, cli):
    server.respond = lambda _: "cat"
    with serving.in_thread(monkeypatch, *server.flags, "--record", tmp_path / "run") as served:
        ana = reviewer(review(tmp_path / "run"))
        assert ana.do("next") == (None, None)
        for question in ("What is it?", "And this?"):
            served.chat(question)
            serving.until(lambda: ana.do("next")[0])
            assert ana.document["question"] == question
            assert ana.get("/page", params={"item": ana.at[0], "index": 0}).is_success
            ana.do("corrected", typed="dog")
    assert [row["answer"] for row in corrected(cli, tmp_path / "run").values()] == ["dog", "dog"]


@pytest.mark.parametrize(
    ("answer", "row", "typed", "expected"),
    [
        ([{"a": 1}], "[+]", {"a": "2"}, [{"a": 1}, {"a": 2}]),
        ({"tags": ["x"]}, "tags[+]", "y", {"tags": ["x", "y"]}),
        ({"rows": [], "": None, "a[+1].b": {}}, "rows[+]", "y", {"rows": ["y"], "": None, "a[+1].b": {}}),
        ({"a": [{"b": [1]}], "__proto__": 1}, "a[0].b[+]", "2", {"a": [{"b": [1, 2]}], "__proto__": 1}),
    ],
    ids=["a list", "plain values", "odd keys", "a list in a row"],
)
def test_every_shape_is_marked_and_takes_a_row(tmp_path, review, reviewer, cli, answer, row, typed, expected):
    saved(tmp_path / "a.pdf", pdf_of(INVOICE))
    table = write_rows(tmp_path / "table.jsonl", [{"id": "a", "image": "a.pdf", "said": json.dumps(answer)}])
    vse.run(table, tmp_path / "run", answer_column="said")
    ana = reviewer(review(tmp_path / "run"))
    ana.do("next")
    assert row in ana.document["lists"]
    ana.do("added", unit=row, typed=typed)
    mark_all_right(ana)
    assert corrected(cli, tmp_path / "run")["a"]["answer"] == expected

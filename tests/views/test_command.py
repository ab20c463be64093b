import pytest

from tests.support.fakes import write_rows


def test_bad_input_gets_one_line_and_no_file(cli, make_run, tmp_path):
    run, out = make_run(3), tmp_path / "report.html"
    labels = write_rows(tmp_path / "labels.jsonl", [{"id": "nobody", "correct": True}])
    assert cli("report", tmp_path, "--out", out).is_one_error("not a run folder")
    assert cli("report", run).is_one_error("--out")
    assert cli("report", run, "--out", tmp_path).is_one_error("is a folder")
    assert cli("report", run, "--out", out, "--limit", 0).is_one_error("--limit")
    assert cli("report", run, "--out", out, "--grading", "guess").is_one_error("Unknown grading")
    assert cli("report", run, "--out", out, "--labels", labels).is_one_error("No label")
    assert cli("report", run, "--out", labels, "--labels", labels).is_one_error("holds the labels")
    assert not out.exists()


@pytest.mark.parametrize("name", ["run.json", "items.jsonl", "records.jsonl"])
def test_the_run_is_never_overwritten(cli, make_run, tmp_path, name):
    own = make_run(2) / name
    before = own.read_bytes()
    (tmp_path / "link.html").symlink_to(own)
    assert cli("report", own.parent, "--out", own).is_one_error("own files")
    assert cli("report", own.parent, "--out", tmp_path / "link.html").is_one_error("own files")
    assert own.read_bytes() == before


def test_the_same_run_gives_the_same_file(cli, make_run):
    run = make_run(8)
    for name in ("first.html", "second.html"):
        assert "shows 8 of 8 items" in cli("report", run, "--out", run / name).err
    assert (run / "first.html").read_bytes() == (run / "second.html").read_bytes()

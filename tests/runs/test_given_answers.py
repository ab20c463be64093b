"""Runs over answers from elsewhere, with witnesses, and with the user's own scores."""

import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import vse
from tests.released import SAMPLES
from tests.support.fakes import read_rows, write_rows, write_table
from tests.support.server import MockServer, Response, prompt_in
from vse.records.evidence import Item
from vse.store.score_columns import read_score_column

EXACT = {"distance": "exact"}
FORMAT_2 = SAMPLES / "format-2"


def table_of(folder, count, cells):
    """Each row has a picture of its own, the true answer "cat", and what `cells` gives for its number."""
    table = write_table(folder / "data", count)
    rows = read_rows(table)
    for number, row in enumerate(rows):
        row |= {"reference": row.pop("answer"), **cells(number)}
        with (table.parent / row["image"]).open("ab") as image:  # There are only 256 colours.
            image.write(str(number).encode())
    return write_rows(table, rows)


def number_in(prompt):
    return int(prompt.split()[2].rstrip("?"))


@pytest.fixture
def logged(tmp_path, server):
    """Every third logged answer is wrong. The checker always sees a cat."""
    server.respond = lambda body: "cat"
    return table_of(tmp_path, 90, lambda number: {"answer": "cat" if number % 3 else "dog"})


def test_from_logged_answers_to_a_report_and_a_policy(cli, server, logged, out, tmp_path, photo):
    command = ["run", logged, "--out", out, "--answer-column", "Answer", *server.flags]
    (expected,) = cli(*command, "--dry-run", "--json").rows
    assert (expected["items"], expected["model_calls"], expected["helper_calls"]) == (90, 450, 0)
    assert cli(*command, "--limit", 40).err == "The method is cross-check.\n"
    assert (cli(*command).status, len(server.bodies)) == (0, 450)

    first = cli("export", out).rows[0]
    assert [first[name] for name in ("answer", "reference", "correct", "uncertainty")] == ["dog", "cat", False, 1]
    report = vse.load_run(out).evaluate().methods["cross-check"]
    assert (report.auroc, report.calls) == (1, 5)
    assert cli("report", out, "--out", tmp_path / "report.html").status == 0
    assert cli("score", out, "--method", "auto", "--distance", "exact").status == 0

    policy = vse.load_run(out).calibrate(0.2)
    assessor = vse.Assessor(policy=policy, base_url=server.url)
    assert [assessor.check(photo, "What?", answer).abstain for answer in ("cat", "dog")] == [False, True]
    with pytest.raises(vse.InputError, match="answers were given and are now drawn"):
        assessor.ask(photo, "What?")


def test_the_column_is_no_reference_and_without_the_option_that_is_said_once(cli, server, table, out, tmp_path):
    assert "'answer' is read as the true answer" in cli("run", table, "--out", out, "--limit", 1, *server.flags).err
    assert cli("run", table, "--out", out, "--limit", 2, *server.flags).err == ""
    assert cli("run", table, "--dry-run", "--reference-column", "answer").err == ""
    item = next(iter(vse.run(table, tmp_path / "given", answer_column="answer", limit=1, **server.options)))
    assert (item.answer, item.references, "answer" in item.extra) == ("cat", [], False)


def test_a_bad_answer_is_its_rows_error_and_can_be_mended(server, tmp_path, out):
    answers = [{"total": 3}, "", '{"total": ', None]
    server.respond = lambda body: '{"total": 3}'
    options = {"answer_column": "said", "schema": {"properties": {"total": {"type": "number"}}}, **server.options}
    run = vse.run(table_of(tmp_path, 4, lambda number: {"said": answers[number]}), out, **options)
    assert [(item.error or "")[:21] for item in run] == [
        "",
        "The answer is empty.",
        "The answer cannot be ",
        "The answer is empty.",
    ]
    assert len(server.bodies) == 5
    mended = vse.run(table_of(tmp_path, 4, lambda number: {"said": answers[0]}), out, retry_failed=True, **options)
    assert [item.result.verdict for item in mended] == ["backed"] * 4


def test_a_run_cannot_go_on_with_other_answers(cli, server, logged, out):
    command = ["run", logged, "--out", out, "--limit", 2, *server.flags]
    cli(*command, "--answer-column", "answer")
    assert cli(*command).is_one_error("answers were given and are now drawn")
    assert "answer or list of choices of the item 'q0' has changed" in cli(*command, "--answer-column", "reference").err
    assert cli(*command, "--answer-column", "absent").is_one_error("no column 'absent'", "--answer-column")


def test_a_witness_can_join_a_finished_run_and_a_failed_one_can_be_retried(server, table, out):
    vse.run(table, out, **server.options)
    server.bodies.clear()
    with MockServer() as witness:
        options = {"witness": f"big@{witness.url}", "retries": 0, **server.options}
        witness.respond = lambda body: Response(500, {}) if "What is 3?" in prompt_in(body) else "cat"
        assert [item.id for item in vse.run(table, out, **options) if item.error] == ["q3"]
        witness.respond = lambda body: "cat"
        run = vse.run(table, out, retry_failed=True, **options)
    assert (server.bodies, run.warnings, run.settings["method"]) == ([], [], "cross-check")
    assert all(item.result.uncertainty == (item.result.answer != "cat") for item in run)
    assert all(item.result.scores["vse-plus"] is not None for item in run)
    assert witness.url not in "".join(path.read_text() for path in out.glob("*.json*"))


def test_calibrate_gives_little_weight_to_a_useless_witness_and_binds_the_policy_to_all_of_them(tmp_path, out, photo):
    wrong, blunders, coin = np.random.default_rng(0).random((3, 400)) < [[0.4], [0.03], [0.5]]

    def model(image, prompt, temperature):
        return "dog" if wrong[number_in(prompt)] else "cat"

    def good(image, prompt, temperature):
        return "dog" if blunders[number_in(prompt)] else "cat"

    def useless(image, prompt, temperature):
        return model(image, prompt, 0) if coin[number_in(prompt)] else "bird"

    run = vse.run(table_of(tmp_path, 400, lambda number: {}), out, model=model, witness=[useless, good], **EXACT)
    policy = run.calibrate(0.1)
    # cross-check is the mean of the two, so its weight counts half for each.
    shared = policy.weights.get("cross-check", 0) / 2
    of_useless, of_good = (policy.weights.get(name, 0) + shared for name in ("witness", "witness:role=witness-2"))
    assert of_good > 3 * abs(of_useless)
    result = vse.ask(photo, f"What is {wrong.argmax()}?", model=model, witness=[useless, good], policy=policy)
    assert (result.method, result.abstain) == (next(iter(policy.weights)), True)
    for others in ([good, useless], [useless], [useless, good, good]):
        with pytest.raises(vse.InputError, match="--witness was"):
            vse.Assessor(model, witness=others, policy=policy)


def test_a_policy_knows_that_its_witness_was_on_a_server_and_warns_of_too_few_labels(server, logged, out):
    run = vse.run(logged, out, answer_column="answer", witness=f"big@{server.url}", **server.options)
    policy = run.calibrate(0.2)
    assert "takes labels for 200 images" in policy.calibration.warnings[0]
    with pytest.raises(vse.InputError, match=r"big as a model on a server \(MODEL@URL\), not as a local model"):
        vse.check(logged, "What?", "cat", policy=policy, base_url=server.url)


@pytest.fixture
def with_own_scores(tmp_path, out):
    """The model is wrong on 4 questions in 10, and always sure. Only the user's own score can tell."""
    random = np.random.default_rng(0)
    wrong = random.random(300) < 0.4
    own = np.round(wrong + random.normal(0, 0.25, 300), 4)
    table = table_of(tmp_path, 300, lambda number: {"My Score": own[number], "confidence": -own[number]})
    run = vse.run(
        table,
        out,
        model=lambda _, prompt, __: "dog" if wrong[number_in(prompt)] else "cat",
        method="vse",
        views=2,
        **EXACT,
    )
    return run, roc_auc_score(wrong, own)


def test_eval_shows_the_users_scores_beside_ours(cli, with_own_scores, out):
    run, auroc = with_own_scores
    printed = cli("eval", out, "--score-column", "my_score", "--score-column", "confidence", "--json")
    methods = printed.rows[0]["methods"]
    assert [methods[name]["auroc"] for name in ("vse", "my_score", "confidence")] == pytest.approx(
        [0.5, auroc, 1 - auroc]
    )
    assert "'confidence' is higher for right answers" in printed.err
    assert run.methods == list(run.evaluate().methods) == ["vse"]
    assert cli("eval", out, "--score-column", "shelf").is_one_error("'q0' has 'lower'", "not a number")


def test_a_policy_on_the_users_score_works_on_runs_only(cli, with_own_scores, out, tmp_path, photo):
    path = tmp_path / "policy.json"
    (policy,) = cli("calibrate", out, "--max-error", 0.1, "--out", path, "--score-column", "My Score", "--json").rows
    assert (policy["weights"], policy["format_version"]) == ({"My Score": 1}, 3)
    assert with_own_scores[0].calibrate(0.1, score_column="confidence").weights == {"confidence": -1}
    rows = cli("export", out, "--policy", path).rows
    assert [row["abstain"] for row in rows] == [row["extra"]["My Score"] > policy["threshold"] for row in rows]
    with pytest.raises(vse.InputError, match="only on a run with that column"):
        vse.ask(photo, "What?", policy=path)


@pytest.mark.parametrize(
    ("cell", "score"),
    [(" 0.25", 0.25), ("0,25", 0.25), ("25 %", 0.25), ("2.5E-1", 0.25), ("−1", -1), ("", None), ("N/A", None)],
)
def test_scores_are_read_as_spreadsheets_write_them(cell, score):
    assert read_score_column([Item(id="a", question="?", images=[], extra={"s": cell})], "s") == {"a": score}


@pytest.mark.parametrize("cell", ["1,234", "1e999", True, "high", [1]])
def test_what_is_no_clear_number_is_refused(cell):
    with pytest.raises(vse.InputError, match="not a number"):
        read_score_column([Item(id="a", question="?", images=[], extra={"s": cell})], "s")


def test_a_run_and_a_policy_of_format_2_open_whole(cli, tmp_path):
    folder = shutil.copytree(FORMAT_2, tmp_path / "stored")
    run = folder / "runs" / "local-model"
    before = list(vse.load_run(run, policy=folder / "policies" / "local-model.json"))
    assert [(item.answer, item.result.answer, item.result.abstain) for item in before] == [
        ("dog", "dog", True),
        ("cat", "cat", False),
    ]
    assert before[0].evidence["spellings:role=vision"].scored
    assert before[0].evidence["clean-states"].samples[0].hidden_states.keys() == {"middle", "last"}
    assert cli("score", run, "--methods", "se").status == 0
    after = list(vse.load_run(run))
    assert [item.result.scores["cross-check"] for item in after] == [item.result.uncertainty for item in before]

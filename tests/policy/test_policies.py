import csv
import json
import shutil

import pytest
from PIL import Image

import vse
from tests.released import SAMPLES
from tests.support.fakes import write_rows
from tests.support.server import Response, prompt_in
from vse.pipeline.plan import plan_from_options
from vse.policy import scope
from vse.policy.policy import as_policy
from vse.records.evidence import ModelCard

SAMPLE = SAMPLES / "format-1" / "policies" / "local-model.json"
SCHEMA = {"type": "object", "properties": {name: {"type": "integer"} for name in ("total", "tax", "tip")}}


def model(image, prompt, temperature):
    """Sure and right on an easy question; wavering and wrong on a hard one."""
    if "broken" in prompt:
        return ""
    wavering = sum(image.tobytes()) if "hard" in prompt else 0
    if "total" in prompt:
        return json.dumps({"total": 5 + wavering, "tax": 1, "tip": 0})
    return f"dog {wavering}" if wavering else "cat"


def table(folder, kinds, reference=None):
    folder.mkdir()
    rows = []
    for number, kind in enumerate(kinds):
        Image.new("RGB", (4, 4), (number % 200 + 20, 90 + number // 200, 160)).save(folder / f"{number}.png")
        rows.append(
            {"id": f"q{number}", "image": f"{number}.png", "question": f"{kind} {number}?", "answer": reference}
        )
    return write_rows(folder / "table.jsonl", rows)


def make_run(folder, kinds, reference=None, **options):
    options = options if "policy" in options else {"distance": "exact", "method": "vse", "views": 3, **options}
    return vse.run(table(folder, kinds, reference), folder / "run", model=model, **options)


def label(path, rows):
    return write_rows(path, [{"id": row["id"], "correct": row["answer"] == "cat"} for row in rows])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policies") / "data"
    make_run(folder, ["easy", "easy", "easy", "hard"] * 60 + ["broken"], methods="se")
    return folder / "run"


@pytest.fixture(scope="module")
def policy(run):
    opened = vse.load_run(run)
    labels = label(run.parent / "labels.jsonl", opened.rows(sample=120))
    opened.calibrate(0.1, labels=labels, out=run.parent / "policy.json")
    return run.parent / "policy.json"


def test_from_an_unlabelled_run_to_decisions(cli, run, tmp_path):
    sheet, out = tmp_path / "sample.csv", tmp_path / "policy.json"
    assert cli("calibrate", run, "--max-error", 0.1, "--out", out).is_one_error("no labels", "--sample")
    assert cli("export", run, "--sample", 120, "--out", sheet).status == 0
    rows = list(csv.DictReader(sheet.read_text(encoding="utf-8").splitlines()))
    assert [row["id"] for row in rows[:50]] == [row["id"] for row in cli("export", run, "--sample", 50).rows]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"correct": "yes" if row["answer"] == "cat" else "no"} for row in rows)
    printed = cli("calibrate", run, "--max-error", 0.1, "--labels", sheet, "--out", out)
    assert (printed.status, printed.err) == (0, "")
    assert "up to 4 model calls" in printed.out
    *answered, failed = cli("export", run, "--policy", out).rows
    accepted = [row for row in answered if not row["abstain"]]
    assert f"{len(accepted) / 240:.0%} of the answers" in printed.out
    assert sum(row["answer"] == "cat" for row in accepted) == 180 > 0.9 * len(accepted)
    assert answered[0]["p_wrong"] < 0.1 < 0.5 < answered[3]["p_wrong"]
    assert (failed["abstain"], failed["p_wrong"]) == (True, None)
    assert {row["abstain"] for row in cli("export", run).rows} == {None}


@pytest.mark.parametrize("count", [20, 100, 220])
def test_labels_gathered_most_doubtful_first_are_refused(cli, run, tmp_path, count):
    rows = sorted(cli("export", run, "--sample", 240).rows, key=lambda row: (-row["uncertainty"], row["id"]))
    labels = label(tmp_path / "labels.jsonl", rows[:count])
    printed = cli("calibrate", run, "--max-error", 0.3, "--labels", labels, "--out", tmp_path / "policy.json")
    assert printed.is_one_error("not a random sample", "more doubtful", "--sample")
    assert not (tmp_path / "policy.json").exists()


def test_a_sample_of_ones_own_is_taken_with_a_warning_and_extra_labels_are_set_aside(run, tmp_path):
    opened = vse.load_run(run)
    rows = list(opened.rows(sample=240))
    own = opened.calibrate(0.1, labels=label(tmp_path / "own.jsonl", rows[100:])).calibration
    assert "at random" in own.warnings[0]
    mixed = rows[:90] + [row for row in rows[90:] if row["uncertainty"]]
    assert 90 <= opened.calibrate(0.1, labels=label(tmp_path / "mixed.jsonl", mixed)).calibration.labels < 95


def test_too_few_labels_say_what_would_do(cli, run, tmp_path):
    def calibrate(count, max_error):
        labels = label(tmp_path / "labels.jsonl", cli("export", run, "--sample", count).rows)
        return cli("calibrate", run, "--max-error", max_error, "--labels", labels, "--out", tmp_path / "policy.json")

    refusal = calibrate(20, 0.05)
    assert refusal.is_one_error("No threshold is valid", "too few to tell")
    assert calibrate(20, refusal.err.split("--max-error ")[1].split(". ")[0]).status == 0
    assert calibrate(20 + int(refusal.err.split("about ")[1].split()[0]), 0.05).status == 0


def test_a_policy_brings_its_settings_and_gathers_only_what_it_uses(policy, photo):
    assessor = vse.Assessor(model=model, policy=policy)
    easy, hard = assessor.ask(photo, "easy?"), assessor.ask(photo, "hard?")
    assert (easy.abstain, hard.abstain) == (False, True)
    assert (easy.scores.keys(), easy.usage.requests) == ({"vse"}, 4)
    assert assessor.score("What?", ["cat", "cat"], "cat").abstain is None


@pytest.mark.parametrize(
    "change",
    [
        {"views": 5},
        {"instruction": "Be brief."},
        {"choices": "cat,dog"},
        {"schema": SCHEMA},
        {"distance": "nli"},
        {"adaptive": True},
        {"model": lambda *_: "cat"},
        {"preset": "paper"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_policy_is_refused_for_other_settings(policy, change):
    with pytest.raises(vse.InputError, match="fitted for other settings"):
        vse.Assessor(**{"model": model, "policy": policy, **change})


def test_a_policy_is_refused_for_another_run_and_another_revision(cli, policy, tmp_path):
    make_run(tmp_path / "other", ["easy"], sigma=5)
    assert cli("export", tmp_path / "other" / "run", "--policy", policy).is_one_error("--sigma was 20")
    fitted = as_policy(SAMPLE)
    with pytest.raises(vse.ModelError, match=f"--revision {fitted.scope.revision}"):
        scope.check_model(
            fitted, "vision", ModelCard(name="model", backend="transformers", device="cpu", revision="other")
        )


def test_a_run_keeps_its_policy_and_warns_when_the_data_differ(cli, policy, tmp_path):
    assert make_run(tmp_path / "alike", ["easy", "easy", "easy", "hard"] * 10, policy=policy).warnings == []
    make_run(tmp_path / "harder", ["hard"] * 30, policy=policy)
    out = tmp_path / "harder" / "run"
    printed = cli("export", out)
    assert "The data seem to differ" in printed.err
    assert sum(row["abstain"] for row in printed.rows) > 20
    assert cli("score", out, "--linkage", "complete", "--distance", "exact").status == 0
    printed = cli("export", out)
    assert "policy is not applied" in printed.err
    assert {row["abstain"] for row in printed.rows} == {None}


def test_on_a_server_with_one_question_and_failing_requests(cli, server, photo, tmp_path):
    table(tmp_path / "data", ["easy"] * 50)
    rows = [{"id": n, "image": f"{n}.png", "question": "Which pet?", "answer": "cat"} for n in range(50)]
    data, out = write_rows(tmp_path / "data" / "table.jsonl", rows), tmp_path / "policy.json"
    server.respond = lambda body: "cat"
    vse.run(data, tmp_path / "run", **server.vse_options | {"views": 2, "retries": 0}).calibrate(0.2, out=out)
    address = ("--base-url", server.vse_options["base_url"], "--retries", 0, "--policy", out)
    assert "accept" in cli("ask", photo, "Which pet?", *address).out
    assert cli("ask", photo, "Which car?", *address).is_one_error("fitted for the question 'Which pet?'")
    assert cli("ask", photo, "Which pet?", "--policy", out).is_one_error("--base-url")
    data.unlink()
    assert cli("run", tmp_path / "data", "--question", "Why?", "--out", tmp_path / "no", *address).is_one_error("Why?")
    write_rows(data, rows)
    assert all(prompt_in(body).startswith("Which pet?") for body in server.bodies)
    server.respond = lambda body: Response(500, {}) if body["temperature"] else "cat"
    assert cli("ask", photo, "Which pet?", "--json", *address).rows[0]["abstain"] is True
    assert cli("run", data, "--limit", 2, "--out", tmp_path / "failing", *address).status == 3
    assert [row["abstain"] for row in cli("export", tmp_path / "failing").rows] == [True, True]


def test_each_field_gets_its_own_decision(tmp_path, photo):
    truth = json.dumps({"total": 5, "tax": 1})
    fitted = make_run(tmp_path / "data", ["easy", "hard"] * 100, truth, schema=SCHEMA).calibrate(0.15)
    assert fitted.scope.fields == ["tax", "total"]
    assert "always abstain on them: tip" in fitted.calibration.warnings[0]
    hard = vse.ask(photo, "hard?", model=model, policy=fitted)
    assert {name: each.abstain for name, each in hard.fields.items()} == {"total": True, "tax": False, "tip": True}
    assert hard.fields["tax"].p_wrong < hard.fields["total"].p_wrong
    assert hard.abstain
    reordered = SCHEMA | {"properties": dict(reversed(SCHEMA["properties"].items()))}
    assert vse.ask(photo, "hard?", model=model, policy=fitted, schema=SCHEMA).abstain
    with pytest.raises(vse.InputError, match="--schema is another one"):
        vse.Assessor(model=model, policy=fitted, schema=reordered)


def test_format_1_opens_whole():
    stored = json.loads(SAMPLE.read_text(encoding="utf-8"))
    assert as_policy(SAMPLE).model_dump(mode="json") == stored | {
        "rules_version": 1,
        "scope": stored["scope"] | {"roles": {}, "score_columns": []},
    }
    assert plan_from_options({"policy": SAMPLE}).settings.model == "HuggingFaceTB/SmolVLM-500M-Instruct"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: "", "not a policy"),
        (lambda text: "[" * 100_000, "not a policy"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 99'), "upgrade"),
        (lambda text: text.replace('"threshold"', '"limit"'), "threshold"),
        (lambda text: text.replace('"views"', '"trust_remote_code"'), "trust_remote_code"),
    ],
)
def test_a_bad_policy_gets_one_line(cli, photo, tmp_path, change, words):
    (tmp_path / "policy.json").write_text(change(SAMPLE.read_text(encoding="utf-8")), encoding="utf-8")
    assert cli("ask", photo, "What?", "--policy", tmp_path / "policy.json").is_one_error(words)


def test_bad_options_get_one_line(cli, run, policy, tmp_path):
    labels = shutil.copy(run.parent / "labels.jsonl", tmp_path)
    command = ("calibrate", run, "--labels", labels, "--max-error")
    assert cli(*command, 10, "--out", tmp_path / "p").is_one_error("0.1 for 10%")
    assert cli(*command, "nan", "--out", tmp_path / "p").is_one_error("--max-error")
    assert cli(*command, 0.1, "--out", tmp_path / "p", "--method", "kle").is_one_error("no score kle")
    assert cli(*command, 0.1, "--out", run / "run.json").is_one_error("own files")
    assert cli(*command, 0.1, "--out", labels).is_one_error("holds your labels")
    assert cli("export", run, "--sample", 0).is_one_error("--sample")


def test_a_policy_on_a_plugins_score_can_be_exported_without_the_plugin(cli, run, policy, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    shutil.copy(policy, copy / "policy.json")
    for path in (copy / "records.jsonl", copy / "policy.json"):
        path.write_text(path.read_text(encoding="utf-8").replace('"vse"', '"mine"'), encoding="utf-8")
    decisions = [
        [row["abstain"] for row in cli("export", *each).rows]
        for each in ((copy, "--policy", copy / "policy.json"), (run, "--policy", policy))
    ]
    assert decisions[0] == decisions[1] != []

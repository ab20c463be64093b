import json
import os
import random
import resource
import signal
import subprocess
import sys
import threading

import pytest
from PIL import Image

import vse
from tests.support.fakes import pixel_model, read_rows, substance, write_rows, write_table
from tests.support.server import DROP, MockServer, Response, by_content, prompt_in
from vse.records.evidence import ModelCard
from vse.store.folder import RunFolder, Shard
from vse.store.resuming import add_models


def start(table, out, server, *more, **options):
    command = [sys.executable, "-m", "vse", "run", table, "--out", out, *server.vse_flags, *more]
    command += ["--reference-column", "answer"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def signal_at(server, request_number, process, signal_number):
    countdown = iter(range(request_number, -1000, -1))

    def respond(body):
        if next(countdown) == 0:
            process.send_signal(signal_number)
        return by_content(body)

    server.respond = respond


def test_a_run_killed_at_random_points_equals_the_unbroken_one(table, out, server, unbroken):
    for request_number in random.Random(0).sample(range(40), 3):
        process = start(table, out, server)
        signal_at(server, request_number, process, signal.SIGKILL)
        process.communicate()
        assert process.returncode == -signal.SIGKILL
    assert 0 < len(vse.load_run(out)) < 12
    assert substance(vse.run(table, out, **server.vse_options)) == unbroken
    assert len(read_rows(out / "records.jsonl")) == 12


def test_ctrl_c_keeps_what_is_finished(table, out, server):
    process = start(table, out, server, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler))
    signal_at(server, 25, process, signal.SIGINT)
    _, said = process.communicate()
    assert (process.returncode, said.count("\n")) == (130, 1), said
    assert len(vse.load_run(out)) >= 2


def test_a_full_disk_is_one_line_and_the_run_resumes(table, out, server, unbroken):
    process = start(table, out, server, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)))
    _, said = process.communicate()
    assert (process.returncode, said.count("\n"), "Cannot write" in said) == (1, 1, True), said
    assert substance(vse.run(table, out, **server.vse_options)) == unbroken


def test_half_a_line_is_redone_and_changed_settings_are_refused(cli, table, out, server, unbroken):
    cli("run", table, "--out", out, *server.vse_flags, "--limit", 4)
    os.truncate(out / "records.jsonl", (out / "records.jsonl").stat().st_size - 300)
    assert len(vse.load_run(out)) == 3
    server.bodies.clear()
    assert cli("run", table, "--out", out, *server.vse_flags).status == 0
    assert len(server.bodies) == 9 * 11
    assert substance(vse.load_run(out)) == unbroken
    assert cli("eval", out, "--json").rows[0]["n"] == 12
    assert cli("run", table, "--out", out, *server.vse_flags, "--sigma", 30).is_one_error("--sigma was 20", "30")


def test_three_shards_at_once_equal_one_process(table, out, server, unbroken):
    processes = [start(table, out, server, "--shard", f"{index}/3") for index in range(3)]
    assert [(each.communicate()[1], each.returncode) for each in processes] == [("", 0)] * 3
    assert substance(vse.load_run(out)) == unbroken
    assert [row["id"] for row in read_rows(out / "records-1-of-3.jsonl")] == ["q2", "q3", "q8", "q9"]
    assert len(server.bodies) == 12 * 11


def test_shards_and_single_processes_resume_each_other(table, out, server, unbroken):
    for options in ({"shard": "1/3"}, {"limit": 5}, {"shard": "0/2"}, {}):
        run = vse.run(table, out, **server.vse_options, **options)
    assert substance(run) == unbroken
    assert len(server.bodies) == 12 * 11


@pytest.mark.parametrize(
    ("held", "wanted"), [(Shard(), []), (Shard(), ["--shard", "0/2"]), (Shard(1, 2), ["--shard", "1/2"])]
)
def test_a_second_writer_of_the_same_items_is_refused(cli, table, out, server, held, wanted):
    with RunFolder(out).claim(held):
        assert cli("run", table, "--out", out, *server.vse_flags, *wanted).is_one_error("Another process")


def test_a_folder_with_other_files_is_not_taken_over(cli, table, server):
    assert cli("run", table, "--out", table.parent, *server.vse_flags).is_one_error("holds other files")


@pytest.mark.parametrize("what", ["question", "image"])
def test_a_changed_item_is_refused_by_name(cli, table, out, server, what):
    cli("run", table, "--out", out, *server.vse_flags)
    if what == "image":
        Image.new("RGB", (8, 8), "white").save(table.parent / "1.png")
    else:
        table.write_text(table.read_text().replace("What is 2?", "What was 2?"))
    assert cli("run", table, "--out", out, *server.vse_flags).is_one_error(what, "'q2'")


def test_moved_data_new_references_and_a_smaller_limit_cost_nothing_and_lose_nothing(table, out, server, tmp_path):
    vse.run(table, out, **server.vse_options)
    moved = write_table(tmp_path / "moved", 12, per_image=2)
    write_rows(moved, [row | {"answer": "dog"} for row in read_rows(moved)])
    server.bodies.clear()
    run = vse.run(moved, out, limit=2, **server.vse_options)
    assert [item.references for item in run] == [["dog"]] * 2 + [["cat"]] * 10
    assert server.bodies == []


def test_more_methods_gather_only_what_is_missing(cli, table, out, server):
    command = ["run", table, "--out", out, *server.vse_flags, "--json"]
    (expected,) = cli(*command, "--dry-run").rows
    assert [expected[key] for key in ("items", "model_calls", "helper_calls", "requests")] == [12, 132, 0, 132]
    assert (server.bodies, out.exists()) == ([], False)
    assert cli(*command).rows[0]["usage"]["requests"] == 132
    assert cli(*command, "--methods", "se:views=perturbed").rows[0]["usage"]["requests"] == 0
    assert cli(*command, "--methods", "se,kle", "--dry-run").rows[0]["model_calls"] == 120
    assert cli(*command, "--methods", "se,kle").rows[0]["usage"]["requests"] == 120
    assert cli(*command).rows[0]["worked_on"] == 0
    assert set(vse.load_run(out).methods) == {"vse", "se:views=perturbed", "se", "kle"}


def test_one_model_at_a_time_gives_the_same_run(table, tmp_path, server):
    options = server.vse_options | {"methods": "all", "helper_base_url": server.url, "limit": 2}
    staged = vse.run(table, tmp_path / "staged", low_memory=True, **options)
    asks_helper = [isinstance(body["messages"][0]["content"], str) for body in server.bodies]
    assert asks_helper[:74] == [True] * 10 + [False] * 64
    assert substance(staged) == substance(vse.run(table, tmp_path / "whole", **options))


def test_a_retry_in_passes_scores_the_new_evidence(table, out, server):
    server.respond = lambda body: Response(400, {}) if body["temperature"] else "cat"
    (failed,) = vse.run(table, out, limit=1, **server.vse_options)
    server.respond = lambda _: "cat"
    (mended,) = vse.run(table, out, limit=1, retry_failed=True, low_memory=True, **server.vse_options)
    assert ("requests failed" in failed.error, mended.error, mended.result.uncertainty) == (True, None, 0)
    assert len(server.bodies) == 11 + 10


def test_an_item_that_has_no_answer_yet_is_not_scored(cli, table, out, server):
    server.respond = lambda body: "Which?" if "Reword" in prompt_in(body) else Response(401, {})
    cli(
        "run",
        table,
        "--out",
        out,
        *server.vse_flags,
        "--method",
        "consistency",
        "--helper-base-url",
        server.url,
        "--low-memory",
    )
    assert len(read_rows(out / "records.jsonl")) == 12
    assert cli("score", out, "--json").rows[0]["complete"] == 0
    assert len(vse.load_run(out)) == 0


def test_bad_items_get_error_records_and_can_be_retried(cli, table, out, server):
    for number, size in enumerate([(1, 1), (300, 3), (2010, 10)], 1):
        Image.new("RGB", size).save(table.parent / f"{number}.png")
    Image.new("CMYK", (32, 32)).save(table.parent / "4.png", "JPEG")
    (table.parent / "0.png").write_text("not an image")
    command = ["run", table, "--out", out, *server.vse_flags]
    printed = cli(*command)
    assert (printed.status, "10 of 12 items complete, 2 failed" in printed.out) == (3, True)
    assert [item.id for item in vse.load_run(out) if item.error] == ["q0", "q1"]
    Image.new("RGB", (8, 8)).save(table.parent / "0.png")
    assert cli(*command).status == 3
    assert cli(*command, "--retry-failed").status == 0


def test_a_server_that_fails_a_third_of_its_requests_loses_and_doubles_nothing(cli, tmp_path, out, server):
    table, chance, lock = write_table(tmp_path / "data", 200), random.Random(0), threading.Lock()
    faults = [Response(500, {}, {"retry-after-ms": "1"}), Response(429, {}), DROP, Response(200, b"{")]

    def respond(body):
        with lock:
            return chance.choice(faults) if chance.random() < 1 / 3 else by_content(body)

    server.respond = respond
    command = ["run", table, "--out", out, *server.vse_flags, "--views", 2, "--retries", 0, "--json"]
    (summary,) = cli(*command).rows
    rows = cli("export", out).rows
    assert [row["id"] for row in rows] == [f"q{number}" for number in range(200)]
    assert len(read_rows(out / "records.jsonl")) == 200
    assert all((row["error"] is None) == (row["uncertainty"] is not None) for row in rows)
    assert 40 < summary["failed"] == sum(row["error"] is not None for row in rows) < 120
    server.respond = by_content
    assert cli(*command, "--retry-failed").rows[0]["complete"] == 200


def test_a_wrong_key_stops_the_run_and_is_stored_nowhere(cli, table, out, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-123")

    def respond(body):
        status = 400 if "is 1?" in prompt_in(body) else 401 if "is 3?" in prompt_in(body) else None
        return Response(status, {"error": {"message": "Bad: sk-secret-123"}}) if status else "cat"

    server.respond = respond
    assert cli("run", table, "--out", out, *server.vse_flags, "--reference-column", "answer").is_one_error(
        "OPENAI_API_KEY"
    )
    assert [item.error is None for item in vse.load_run(out)] == [True, False, True]
    assert not any(b"sk-secret" in path.read_bytes() for path in out.iterdir())


def test_a_server_that_dies_stops_the_run(table, out):
    with MockServer() as dying:

        def respond(body):
            if "is 2?" in prompt_in(body):
                dying.__exit__()
            return "cat"

        dying.respond = respond
        with pytest.raises(vse.ModelError, match="Cannot reach"):
            vse.run(table, out, retries=0, concurrency=1, **dying.options)
    assert [item.error for item in vse.load_run(out)] == [None, None]


def test_a_model_that_always_fails_stops_the_run(tmp_path, out):
    with pytest.raises(vse.ModelError, match="20 items failed in a row"):
        vse.run(write_table(tmp_path / "data", 30), out, model=lambda *_: "", distance="exact")


def test_a_run_with_no_variation_at_all_warns(cli, table, out, server):
    server.respond = lambda _: "cat"
    assert "never varied" in cli("run", table, "--out", out, *server.vse_flags).err


def test_the_manifest_says_what_answered(table, out, server):
    vse.run(table, out, limit=1, server="anthropic", **server.vse_options)
    manifest = json.loads((out / "run.json").read_text())
    assert manifest["models"]["vision"][0]["left_out"] == ["seed", "top_p", "logprobs", "top_logprobs"]
    assert {"torch", "transformers"} <= set(manifest["libraries"][0])
    assert (manifest["settings"]["nli_rule"], "base_url" in manifest["settings"]) == ("mean", False)


def test_other_weights_under_the_same_name_are_refused(table, out):
    vse.run(table, out, limit=1, model=pixel_model, distance="exact")
    manifest = RunFolder(out).manifest()
    add_models(manifest, {"vision": ModelCard(name="m", backend="transformers", revision="abc")})
    with pytest.raises(vse.ModelError, match="--revision abc"):
        add_models(manifest, {"vision": ModelCard(name="m", backend="transformers", revision="def")})

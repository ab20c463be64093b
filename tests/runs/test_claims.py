"""From a table of captions to labels, a policy and the text that it accepts."""

import shutil

import pyarrow.parquet
import pytest

import vse
from benchmarks.reliability.claim_policy import WORLDS, simulate
from tests.released import SAMPLES
from tests.runs.test_given_answers import table_of
from tests.support.claims import CAPTION, sees
from tests.support.fakes import write_rows
from tests.support.server import prompt_in

SPECIAL = {0: "", 1: "How lovely!"}


@pytest.fixture
def command(tmp_path, server, out):
    server.respond = lambda body: sees()(None, prompt_in(body))
    table = table_of(tmp_path, 120, lambda number: {"caption": SPECIAL.get(number, CAPTION)})
    return ["run", table, "--out", out, "--answer-column", "caption", "--claims", *server.flags]


def test_the_dry_run_counts_the_requests_that_are_sent(cli, command, server):
    (counted,) = cli(*command, "--dry-run", "--json").rows
    cli(*command)
    cli(*command)
    assert counted["model_calls"] == len(server.bodies) == 118


def test_export_has_a_row_for_each_claim_in_every_format(cli, command, out, tmp_path):
    cli(*command, "--limit", 3)
    failed, claimless, *rows = cli("export", out, "--claims").rows
    assert (failed["claim"], claimless["claim"], bool(failed["error"]), claimless["error"]) == (None, None, True, None)
    zebra = next(row for row in rows if row["words"] == "zebra")
    assert [zebra[key] for key in ("claim", "text", "sentence", "uncertainty")] == [
        "object[4]",
        "There is a zebra.",
        "A zebra stands near the rug.",
        1,
    ]
    for options in (["--claims"], []):
        assert len({tuple(row) for row in cli("export", out, *options).rows}) == 1
        cli("export", out, *options, "--out", file := tmp_path / "rows.parquet")
        assert pyarrow.parquet.read_table(file).num_rows == (2 + len(rows) if options else 3)
    assert cli("export", out, "--fields").is_one_error("--schema")
    assert cli("eval", out).is_one_error("--labels")


def test_labelled_claims_give_a_policy_that_cuts_the_invented_sentence(cli, command, out, tmp_path, server, photo):
    cli(*command)
    rows = [row for row in cli("export", out, "--claims", "--sample", 200).rows if row["claim"]]
    labels = write_rows(tmp_path / "labels.jsonl", [row | {"correct": "zebra" not in row["text"]} for row in rows])
    evaluation = vse.load_run(out).evaluate(labels=labels)
    assert (evaluation.unit, evaluation.n, evaluation.methods["claim-check"].auroc) == ("claims", 118 * 7, 1)
    assert set(evaluation.groups) == {"object[]", "action[]", "absence[]"}

    said = cli("calibrate", out, "--labels", labels, "--max-error", 0.1, "--out", policy := tmp_path / "policy.json")
    assert "accepted claims are wrong" in said.out
    _, claimless, first, *_ = cli("export", out, "--policy", policy).rows
    assert (claimless["abstain"], claimless["accepted_text"]) == (True, "")
    assert first["accepted_text"] == "A dog lies on a rug. There is no cat.\n\nWhat a lovely day!"

    # No count was labelled, so the guarantee cannot cover one.
    result = vse.check(photo, "?", "A zebra. A dog. Two dogs. A rug.", policy=policy, base_url=server.url)
    assert (result.abstain, result.accepted_text) == (True, "A dog. A rug.")


def test_a_stored_run_with_claims_opens_and_is_scored_again(cli, tmp_path):
    folder = shutil.copytree(SAMPLES / "format-2" / "runs" / "claims", tmp_path / "stored")
    (before,) = vse.load_run(folder)
    assert [each.uncertainty for each in before.result.claims] == [0, 0, 0, 0, 1, 1, 0]
    assert cli("score", folder, "--distance", "exact").status == 0
    (after,) = vse.load_run(folder)
    without_reasons = {"units": {"__all__": {"reasons"}}, "claims": True, "reasons": True, "seconds": True}
    assert after.result.model_dump(exclude=without_reasons) == before.result.model_dump(exclude=without_reasons)
    assert after.result.units[4].reasons[0].text == 'Asked "Is there a zebra?", the checker said no.'


@pytest.mark.parametrize("world", WORLDS)
def test_the_guarantee_holds_when_an_images_claims_go_wrong_together(world):
    outcome = simulate(WORLDS[world], 200, 0.2, repeats=40)
    assert outcome["broken"].mean() <= 0.1
    assert (outcome["coverage"].mean() > 0.3) == ("no threshold" not in world)

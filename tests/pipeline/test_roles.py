"""Plug-ins that ask a role of their own."""

import json

import pytest

import vse
from tests.support.fakes import read_rows, write_rows, write_table
from tests.support.server import MockServer, image_in, prompt_in

EXACT = {"distance": "exact"}


@pytest.fixture(autouse=True)
def plugin(forget_plugins):
    @vse.probe("second-opinion", calls=1, needs=["answer"], asks="verifier", answers=False)
    def second_opinion(subject):
        return [subject.request(f"Is {subject.samples('answer')[0].text} right? {subject.question}", temperature=0)]

    @vse.estimator("verified", needs=["second-opinion"])
    def verified(evidence):
        return float(evidence.texts("second-opinion") != ["yes"])


@pytest.fixture
def verifier():
    with MockServer() as running:
        running.respond = lambda body: "yes" if "Is cat right?" in prompt_in(body) else "no"
        yield running


def test_a_function_fills_the_role_and_sees_the_image(photo):
    seen = []

    def verifier(image, prompt, temperature):
        seen.append((image.size, prompt))
        return "no"

    result = vse.ask(photo, "What?", model=lambda *_: "cat", roles={"verifier": verifier}, method="verified")
    assert (result.answer, result.uncertainty, result.usage.requests) == ("cat", 1, 2)
    assert seen == [((48, 32), "Is cat right? What?")]


def test_a_server_fills_the_role_with_its_own_key_and_none_of_the_others_fields(
    cli, server, verifier, photo, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-model")
    monkeypatch.setenv("VSE_VERIFIER_API_KEY", "for-the-verifier")
    server.respond = lambda body: "cat"
    flags = ["--method", "verified", "--role", f"verifier=big@{verifier.url}", "--extra-body", '{"mine": 1}']
    (result,) = cli("ask", photo, "What?", *server.flags, *flags, "--json").rows
    (body,) = verifier.bodies
    assert (result["uncertainty"], body["model"], image_in(body).size, "mine" in body) == (0, "big", (48, 32), False)
    assert (server.keys, verifier.keys) == ({"Bearer for-the-model"}, {"Bearer for-the-verifier"})


@pytest.mark.parametrize("option", ["--method", "--methods"])
def test_a_role_with_no_model_gets_one_error_before_any_call(cli, server, photo, option):
    printed = cli("ask", photo, "What?", *server.flags, option, "verified")
    assert printed.is_one_error("verified asks the role 'verifier', which has no model", "--role verifier=MODEL")
    assert server.bodies == []


def test_all_takes_the_method_only_when_its_role_has_a_model(server, photo):
    options = {"methods": "all", "helper_base_url": server.url, **server.options}
    assert "verified" not in vse.ask(photo, "What?", **options).scores
    assert vse.ask(photo, "What?", roles={"verifier": lambda *_: "yes"}, **options).scores["verified"] == 0


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("smolvlm", "NAME=MODEL"),
        ("verifier=", "NAME=MODEL"),
        ("Big One=x", "lower-case"),
        ("helper=x", "--helper-model"),
    ],
)
def test_a_badly_written_role_is_refused(cli, photo, written, words):
    assert cli("ask", photo, "What?", "--role", written).is_one_error(words)


def test_a_run_and_its_policy_are_bound_to_the_model_but_never_store_its_address(server, verifier, tmp_path):
    table, out = write_table(tmp_path / "data", 60), tmp_path / "run"
    options = {"method": "verified", "low_memory": True, **server.options}
    run = vse.run(table, out, roles={"verifier": f"big@{verifier.url}"}, **options)
    policy = run.calibrate(0.3, out=tmp_path / "policy.json")
    assert run.settings["roles"] == policy.scope.settings["roles"] == {"verifier": "big"}
    assert policy.calibration.model_calls == 2
    assert not any(verifier.url in path.read_text() for path in [*out.glob("*.json*"), tmp_path / "policy.json"])
    with pytest.raises(vse.InputError, match=r"--role verifier was .*big.* and is now .*small"):
        vse.run(table, out, roles={"verifier": f"small@{verifier.url}"}, **options)
    with pytest.raises(vse.InputError, match="fitted for other settings: --role"):
        vse.Assessor(policy=policy, base_url=server.url, roles={"verifier": f"small@{verifier.url}"})


def test_a_stored_file_cannot_name_a_server_for_a_role(server, verifier, tmp_path, photo):
    table = write_table(tmp_path / "data", 60)
    write_rows(table, [row | {"question": "What?"} for row in read_rows(table)])
    run = vse.run(
        table, tmp_path / "run", method="verified", roles={"verifier": f"big@{verifier.url}"}, **server.options
    )
    forged = run.calibrate(0.3).model_dump()
    forged["scope"]["settings"]["roles"] = {"verifier": f"big@{verifier.url}"}
    (tmp_path / "policy.json").write_text(json.dumps(forged))
    verifier.bodies.clear()
    with pytest.raises(vse.InputError, match="not as a local model"):
        vse.ask(photo, "What?", policy=tmp_path / "policy.json", base_url=server.url)
    assert verifier.bodies == []


def test_a_dry_run_counts_the_calls_of_every_role(cli, tmp_path):
    table = write_table(tmp_path / "data", 3)
    (counts,) = cli("run", table, "--method", "verified", "--role", "verifier=x", "--dry-run", "--json").rows
    assert [counts[key] for key in ("items", "model_calls", "helper_calls", "requests")] == [3, 6, 0, 6]

"""The slim distribution, installed outside the checkout as a user would."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.documents import INVOICE, scan_of

ROOT = Path(__file__).parents[1]
MAX_MEGABYTES = 450


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def call(*command, cwd, check=True):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr
    return done


def test_it_asks_for_the_same_versions_as_the_plain_install():
    plain, slim = project(ROOT), project(ROOT / "slim")
    assert (slim["version"], slim["requires-python"]) == (plain["version"], plain["requires-python"])
    extras = {name for listed in slim["optional-dependencies"].values() for name in listed}
    everything = {
        *plain["dependencies"],
        *(name for listed in plain["optional-dependencies"].values() for name in listed),
    }
    assert {*slim["dependencies"], *extras} - everything == set()


@pytest.mark.real_model
def test_from_a_wheel_and_from_git_it_is_small_and_works_without_torch(tmp_path, server):
    repository, environment = tmp_path / "repository", tmp_path / "environment"
    for name in ("src", "slim"):
        shutil.copytree(ROOT / name, repository / name, ignore=shutil.ignore_patterns("__pycache__"))
    for git in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test"):
        call("git", *git.split(), cwd=repository)
    call(sys.executable, "-m", "venv", environment, cwd=tmp_path)
    pip, command = [environment / "bin" / "pip"], environment / "bin" / "vse"
    call(*pip, "wheel", "--no-deps", repository / "slim", cwd=tmp_path)

    def result(*arguments):
        return json.loads(call(command, *arguments, "--json", cwd=tmp_path).stdout)

    invoice = ["check", ROOT / "examples" / "documents" / "invoice.pdf", "Read it.", '{"total": 19.95}']
    for source in (*tmp_path.glob("*.whl"), f"git+{repository.as_uri()}#subdirectory=slim"):
        call(*pip, "uninstall", "--yes", "visual-semantic-entropy-slim", cwd=tmp_path)
        call(*pip, "install", "--constraint", ROOT / "constraints.txt", source, cwd=tmp_path)
        assert result(*invoice, "--ocr", "--method", "on-page")["units"][0]["suggestion"] == 23.45
    assert sum(path.lstat().st_size for path in environment.rglob("*")) < MAX_MEGABYTES * 10**6
    assert "torch" not in call(*pip, "list", cwd=tmp_path).stdout

    replies = iter(["A sofa.", *["A couch.", "A sofa."] * 4, "A dog.", "A dog."])
    server.respond = lambda _: next(replies)
    hosted = ["--base-url", server.url, "--model", "mock", "--concurrency", 1]
    paper = result("ask", ROOT / "examples" / "shelf.jpg", "What is it?", "--method", "vse", *hosted)
    assert [meaning["weight"] for meaning in paper["meanings"]] == [0.8, 0.2]
    assert paper["uncertainty"] == pytest.approx(2 * 0.8 * 0.2, abs=0.01)

    scan_of(INVOICE).save(tmp_path / "scan.png")
    assert result("check", "scan.png", "Total?", "1481.40", "--method", "on-page")["verdict"] == "unchecked"
    for needs_analysis in (["analyze", "--help"], ["demo"]):
        assert "./slim[analysis]" in call(command, *needs_analysis, cwd=tmp_path, check=False).stderr
    refused = call(command, *invoice, "--model", "smolvlm", cwd=tmp_path, check=False)
    assert (refused.returncode, refused.stderr.count("\n"), "needs torch" in refused.stderr) == (1, 1, True)

"""Every example in the manual runs, in a copy of examples/ and with stand-ins for the big models."""

import ast
import re
import runpy
import shlex
import subprocess
import tomllib

import pytest

from tests.docs.pages import PAGES, ROOT, blocks_of, name_of
from tests.docs.reader import Reader

EXAMPLE_LANGUAGES = {"sh", "python"}
OTHER_LANGUAGES = {"text", "json", "csv", "toml"}
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
BENCHMARK = re.compile(r"-m\s+(benchmarks[a-z_.]+)")
WITH_EXACT_OUTPUT = [
    ROOT / "README.md",
    *(
        ROOT / "docs" / "guides" / f"{name}.md"
        for name in ("read-documents", "compare-two-runs", "certify-a-batch", "guard-an-application")
    ),
]


def examples_of(page, *, runnable):
    blocks = [block for block in blocks_of(page) if block.language in EXAMPLE_LANGUAGES]
    return [block for block in blocks if (block.reason_not_run is None) == runnable]


def source_of(module):
    return ROOT.joinpath(*module.split(".")).with_suffix(".py")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples_of(page, runnable=True) and page not in WITH_EXACT_OUTPUT], ids=name_of
)
def test_the_examples_on_a_page_run_in_order(page, examples, server, new_process):
    with Reader(page, server.url, new_process) as reader:
        for block in examples_of(page, runnable=True):
            reader.follow(block)


@pytest.mark.parametrize("page", [page for page in PAGES if examples_of(page, runnable=False)], ids=name_of)
def test_examples_that_cannot_run_name_only_what_exists(page, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")  # So that the help cuts no flag short.
    for block in examples_of(page, runnable=False):
        if block.language == "python":
            compile(block.code, str(page), "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            continue
        subprocess.run(["bash", "-n"], input=block.code, text=True, check=True)
        for command in block.commands:
            check_command(shlex.split(command, comments=True), cli)


def check_command(words, cli):
    flags = set(FLAG.findall(" ".join(words)))
    match words:
        case ["vse", command, *_]:
            printed = cli(command, "--help")
            assert printed.status == 0
            assert flags <= set(FLAG.findall(printed.out)), words
        case ["make", *arguments]:
            makefile = (ROOT / "Makefile").read_text()
            for argument in arguments:
                variable, is_variable, _ = argument.partition("=")
                assert (f"$({variable})" if is_variable else f"\n{argument}:") in makefile, words
        case [_, "-m", module, *_] if module.startswith("benchmarks"):
            assert flags <= set(FLAG.findall(source_of(module).read_text())), words
        case [pip, "install", *arguments] if pip.endswith("pip"):
            project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
            for extras in re.findall(r"\.\[(.*?)\]", " ".join(arguments)):
                assert set(extras.split(",")) <= set(project["optional-dependencies"]), words


def test_every_benchmark_that_is_named_exists():
    named = {module for page in PAGES for module in BENCHMARK.findall(page.read_text(encoding="utf-8"))}
    assert named
    # A name that ends in a dot is the start of a pattern, such as benchmarks.PACKAGE.NAME.
    assert [module for module in sorted(named) if not module.endswith(".") and not source_of(module).is_file()] == []


def test_no_example_escapes_under_another_language():
    known = EXAMPLE_LANGUAGES | OTHER_LANGUAGES
    strays = [(name_of(page), block.line) for page in PAGES for block in blocks_of(page) if block.language not in known]
    assert strays == []


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("guard_application.py", "Is there a cat? no\nHow many bottles are there? I am not sure"),
        ("label_folder.py", "0.00  bottles   six.jpg"),
        # The stand-in doubts its two wrong counts, but is as sure of its two wrong colours as of its right answers.
        ("compare_methods.py", "2 right, 4 wrong\nvse            AUROC 0.75"),
    ],
)
def test_the_example_programs_print_what_they_promise(script, printed, examples, new_process, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [script])
    runpy.run_path(script)
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize("page", WITH_EXACT_OUTPUT, ids=name_of)
def test_the_examples_run_and_their_output_is_shown_as_it_is_printed(page, examples, server, new_process, capsys):
    def plain(text):
        return " ".join(re.sub(r"\b[01]\.\d{3}\b", "SCORE", text).split())  # Scores move when the weights are refitted.

    with Reader(page, server.url, new_process) as reader:
        for block in blocks_of(page):
            if block.language == "text":
                assert plain(block.code) in plain(capsys.readouterr().out)
            elif block.language in EXAMPLE_LANGUAGES and block.reason_not_run is None:
                reader.follow(block)

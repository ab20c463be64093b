import json

import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

import vse
from tests.docs.pages import ROOT
from tests.support.fakes import write_rows
from tests.support.llama_cpp import HOME, MODEL, llama_server

pytestmark = pytest.mark.real_model
RECEIPT = ROOT / "examples" / "receipts" / "bakery.png"


@pytest.fixture(scope="module")
def options():
    if not (HOME / "ready").exists():
        pytest.skip("llama.cpp is not set up; .ci/llama-cpp does that")
    with llama_server() as address:
        yield {"base_url": address, "method": "max-prob", "timeout": 600}


def test_a_choice_is_the_models_own_answer_and_the_run_names_the_servers_model(options, tmp_path):
    Image.fromarray(load_sample_image("flower.jpg")).save(tmp_path / "a.png")
    table = write_rows(tmp_path / "table.jsonl", [{"image": "a.png", "question": "What is in the picture?"}])
    (item,) = run = vse.run(table, tmp_path / "run", choices="car,flower,train", **options)
    assert (item.result.answer, item.result.usage.requests, run.settings["model"]) == ("flower", 1, MODEL)
    assert item.result.uncertainty < 1


def test_a_reply_that_is_no_choice_is_held_to_one_by_a_grammar(options):
    result = vse.ask(
        RECEIPT,
        "Write out all the text.",
        choices=['zq "x"', "xq\\z"],
        instruction="Ignore that.",
        max_tokens=4,
        **options,
    )
    assert result.answer in ('zq "x"', "xq\\z")


def test_every_field_has_a_token_score_and_a_bad_pattern_is_not_retried(options):
    schema = json.loads((ROOT / "examples" / "receipt.json").read_text())
    result = vse.ask(RECEIPT, "Read the receipt.", schema=schema, max_tokens=80, **options)
    assert [each.uncertainty is not None for each in result.fields.values()] == [True] * 3

    unanchored = {"type": "object", "properties": {"shop": {"type": "string", "pattern": "[A-Z]"}}}
    run = vse.Assessor(schema=unanchored, max_tokens=2, **options)
    with pytest.raises(vse.NoAnswerError, match="not usable JSON"):  # The model's own reply, and no server's error.
        run.ask(RECEIPT, "Read the receipt.")

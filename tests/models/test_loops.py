import json
import random

import pytest
import torch
import transformers

from vse.local.constraints import Constraints
from vse.local.sampling import Row, extend

pytestmark = pytest.mark.real_model
DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"


def written(wish, schema):
    """What a model writes that always favours the next token of `wish`, and after it an end."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    end, wished = tokenizer.eos_token_id, tokenizer.encode(wish, add_special_tokens=False)
    row = Row(0, 300, random.Random(0), Constraints(tokenizer, [end]).guide(json.dumps(schema)))
    while not row.finished:
        logits = torch.zeros(1, len(tokenizer))
        logits[0, [end, tokenizer.convert_tokens_to_ids("}")]] = 1
        if len(row.tokens) < len(wished) and row.tokens == wished[: len(row.tokens)]:
            logits[0, wished[len(row.tokens)]] = 20
        extend([row], logits, [end])
    return json.loads(tokenizer.decode(row.tokens, skip_special_tokens=True)), min(row.logprobs)


@pytest.mark.parametrize("words", ["0 ", "10.40 SR (50PCS) ", 'a \\"b\\" '])
def test_a_string_that_repeats_itself_is_closed_and_its_last_token_is_unlikely(words):
    answer, least = written('{"shop": "Hill", "total": "' + words * 300, {"type": "object"})
    assert (list(answer), answer["shop"]) == (["shop", "total"], "Hill")
    assert json.loads(f'"{words * 300}"').startswith(answer["total"])
    assert least == pytest.approx(-20, abs=0.01)


@pytest.mark.parametrize("value", [[0] * 50, ["tea"] * 60, " ".join(map(str, range(60)))])
def test_equal_rows_and_a_long_text_are_left_alone(value):
    assert written(json.dumps({"a": value}), {"type": "object"})[0] == {"a": value}

import datetime
import json
import math
from decimal import Decimal
from statistics import fmean
from typing import Literal

import jsonschema
import numpy as np
import pytest
import torch
from pydantic import BaseModel, Field

import vse
from tests.support import tiny
from vse.local.constraints import Constraints, draw_choice
from vse.local.families import sizing_for
from vse.local.narrowing import narrowed
from vse.media.images import open_picture
from vse.media.views import View, render

IMAGE = np.random.default_rng(0).integers(256, size=(40, 56, 3), dtype=np.uint8)
CHOICES = ["cat", "cats", "cow", "dog"]
PROMPT = "What is it?\nChoose one of: cat, cats, cow, dog."


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return tiny.save(tiny.idefics3, tmp_path_factory.mktemp("tiny"))


def by_forward_passes(family, view):
    """Each spelling from one uncached pass: the product of its tokens' shares among those that are allowed there."""
    model, processor = tiny.build(family)
    sizing, picture = sizing_for(model.config.model_type, processor.image_processor, None), open_picture(IMAGE)
    content = [{"type": "image", "image": render(picture, sizing.fit(picture.pixels.size), view)}]
    inputs = processor.apply_chat_template(
        [{"role": "user", "content": [*content, {"type": "text", "text": PROMPT}]}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        processor_kwargs=sizing.processor_options,
    )
    spellings = {
        (*processor.tokenizer.encode(space + form + stop, add_special_tokens=False), 1): choice
        for choice in CHOICES
        for form in (choice, choice.title())
        for space in ("", " ")
        for stop in ("", ".")
    }
    probabilities = dict.fromkeys(CHOICES, 0.0)
    for tokens, choice in spellings.items():
        ids = torch.cat([inputs["input_ids"], torch.tensor([tokens])], dim=1)
        with torch.inference_mode():
            logits = model(input_ids=ids, pixel_values=inputs["pixel_values"]).logits[0, -len(tokens) - 1 :]
        shares = []
        for depth, token in enumerate(tokens):
            allowed = list({other[depth] for other in spellings if other[:depth] == tokens[:depth]})
            shares.append(logits[depth, allowed].softmax(-1)[allowed.index(token)].item())
        probabilities[choice] += math.prod(shares)
    return probabilities


@pytest.mark.parametrize("family", [tiny.idefics3, tiny.llava], ids=["batched", "plain"])
def test_choice_probabilities_are_the_mean_of_forward_passes_over_the_views(family, tmp_path, monkeypatch):
    monkeypatch.setattr("vse.local.constraints.NEGLIGIBLE", 0)
    assessor = vse.Assessor(
        tiny.save(family, tmp_path), choices=CHOICES, method="vse", views=2, sigma=60, methods="vse-plus,max-prob"
    )
    result = assessor.ask(IMAGE, "What is it?")

    clean, *views = (by_forward_passes(family, view) for view in (None, *(View("noise", n, 0, 60) for n in (0, 1))))
    assert views[0] != pytest.approx(views[1], abs=1e-3)
    assert result.probabilities == pytest.approx({each: fmean(v[each] for v in views) for each in CHOICES}, abs=1e-4)
    assert result.answer == max(clean, key=clean.get)
    assert result.scores["max-prob"] == pytest.approx(-math.log(clean[result.answer]), abs=1e-4)
    support = fmean(each[result.answer] for each in (clean, *views))
    assert result.scores["vse-plus"] == pytest.approx(1 - support, abs=1e-4)


def test_many_choices_share_all_the_probability(checkpoint):
    choices = [f"kind {number}" for number in range(120)] + ["é", "<end>", "<image>"]
    result = vse.ask(IMAGE, "What is it?", model=checkpoint, choices=choices, method="vse", views=2)
    assert list(result.probabilities) == choices
    assert sum(result.probabilities.values()) == pytest.approx(1, abs=1e-3)
    assert (result.samples_valid, {result.answer, *result.samples} <= set(choices)) == (2, True)


def test_a_letter_counts_after_the_lead_in_that_some_models_give_it():
    _, tokenizer = tiny.llama()
    wanted = [*tokenizer.encode("Answer: C", add_special_tokens=False), 1]
    waiting = [root := Constraints(tokenizer, [1]).root(("A", "B", "C"))]
    while waiting:
        branch, logits = waiting.pop(), torch.zeros(len(tokenizer))
        logits[wanted[len(branch.tokens)]] = 30
        waiting += branch.split(logits)
    assert root.tally == pytest.approx({"A": 0, "B": 0, "C": 1}, abs=1e-6)


@pytest.mark.parametrize(("temperature", "share"), [(0, 1), (0.5, 0.9), (1, 0.75)])
def test_choices_are_drawn_at_the_temperature(temperature, share):
    drawn = [draw_choice({"a": 0.25, "b": 0.75, "c": 0}, temperature, seed).text for seed in range(2000)]
    assert (drawn.count("b") / 2000, drawn.count("c")) == (pytest.approx(share, abs=0.03), 0)


class Line(BaseModel):
    kind: Literal["food", "drink"]
    count: int = Field(ge=1, le=9)


class Receipt(BaseModel):
    paid: bool | None
    day: datetime.date
    code: str = Field(pattern="^[A-Z]{2}$")
    lines: list[Line] = Field(min_length=1, max_length=2)


@pytest.mark.parametrize("family", [tiny.idefics3, tiny.llava], ids=["batched", "plain"])
def test_a_model_with_random_weights_is_held_to_a_pydantic_model(family, tmp_path):
    result = vse.ask(
        IMAGE, "Read it.", model=tiny.save(family, tmp_path), schema=Receipt, method="vse", views=4, distance="exact"
    )
    assert (result.samples_valid, len(set(result.samples)), result.parsed) == (4, 4, json.loads(result.answer))
    for text in (result.answer, *result.samples):
        jsonschema.validate(json.loads(text), Receipt.model_json_schema())
        assert list(json.loads(text)) == ["paid", "day", "code", "lines"]
    assert {"paid", "day", "code", "lines[0].kind", "lines[0].count"} <= result.fields.keys()
    assert result.uncertainty == max(each.uncertainty for each in result.fields.values()) > 0


def test_each_field_has_its_own_token_scores_and_support(checkpoint):
    properties = {"kind": {"const": "receipt"}, "digit": {"type": "integer", "minimum": 0, "maximum": 9}}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    options = {"schema": schema, "distance": "exact", "method": "vse-plus", "methods": "max-prob,max-entropy"}
    result = vse.ask(IMAGE, "Read it.", model=checkpoint, **options)
    assert result.fields["kind"].scores == {"vse-plus": 0, "max-prob": 0, "max-entropy": 0}
    digit = result.fields["digit"]
    assert result.scores == digit.scores
    assert min(digit.scores.values()) > 0
    assert digit.uncertainty == pytest.approx(
        fmean(json.loads(each)["digit"] != digit.value for each in result.samples)
    )


def test_a_reply_that_is_cut_off_is_no_answer(checkpoint):
    with pytest.raises(vse.NoAnswerError, match="raise --max-tokens"):
        vse.ask(IMAGE, "Read it.", model=checkpoint, schema=Receipt, max_tokens=5, views=2, distance="exact")


def test_a_schema_that_no_grammar_can_hold_gets_one_line(cli, checkpoint, photo):
    schema = json.dumps({"type": "string", "pattern": "^(?!a).*$"})
    printed = cli("ask", photo, "Read it.", "--model", checkpoint, "--distance", "exact", "--schema", schema)
    assert printed.status == 2
    assert printed.err.splitlines()[-1].startswith("Error: A local model cannot be held to this schema")


def allows(schema, text):
    _, tokenizer = tiny.llama()
    guide = Constraints(tokenizer, [1]).guide(json.dumps(schema))
    for token in (*tokenizer.encode(text, add_special_tokens=False), 1):
        if not guide.allowed(len(tokenizer))[token]:
            return False
        guide.take(token)
    return True


def test_decimals_and_sets_can_be_written_and_other_keys_cannot():
    class Bill(BaseModel):
        total: Decimal
        tags: set[int]

    assert allows(Bill.model_json_schema(), '{"total": 12.50, "tags": [1]}')
    assert not allows(Bill.model_json_schema(), '{"total": 12.50, "tags": [1], "more": 1}')


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object"},
        {"properties": {"a": {}}, "additionalProperties": True},
        {"properties": {"a": {}}, "required": ["b"]},
        {"allOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]},
        {"properties": {"a": {}}, "$ref": "#/$defs/more", "$defs": {"more": {"properties": {"b": {}}}}},
    ],
)
def test_an_object_that_needs_other_keys_stays_open(schema):
    assert narrowed(schema) == schema
    assert allows(schema, '{"a": 1, "b": 2}')

import json
import math
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

import vse
from tests.support.fakes import TableModel, write_rows
from vse.answers.base.json_tokens import FieldTokens
from vse.answers.json_fields.paths import path_name
from vse.models import pool
from vse.records.json_values import leaves

KEYS = st.text('ab.[]"$ 0é', max_size=3)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | KEYS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=6)
OBJECTS = st.dictionaries(KEYS, VALUES, min_size=1, max_size=4)


def score(samples, answer=None, **settings):
    return vse.score("What does it say?", samples, answer, **{"distance": "exact", "method": "vse"} | settings)


def doubts(result):
    return {name: each.uncertainty for name, each in result.fields.items()}


def holding(**properties):
    return {"type": "object", "properties": properties}


def test_key_order_spacing_and_trailing_zeros_score_zero():
    samples = [
        '{"shop": "Oak", "total": 12.5}',
        '{"total":12.50,"shop":"Oak"}',
        '```json\n{\n  "total": 1.25e1,\n  "shop": "Oak"\n}\n```',
    ]
    result = score(samples, samples[0], distance="nli", methods="vse-plus,se")
    assert (result.scores, result.answer_support) == ({"vse": 0, "vse-plus": 0, "se": 0}, 1)
    assert (doubts(result), result.parsed) == ({"shop": 0, "total": 0}, {"shop": "Oak", "total": 12.5})
    assert len(result.meanings) == 1


def test_one_digit_raises_its_own_field_and_no_other(cli, tmp_path):
    samples = [{"shop": "Oak", "paid": True, "total": total} for total in (12.5, 12.5, 12.5, 72.5)]
    table = write_rows(tmp_path / "rows.jsonl", [{"question": "Read it.", "samples": samples, "answer": samples[0]}])
    (row,) = cli("score", table, "--json", "--method", "vse", "--methods", "vse-plus").rows
    assert {name: each["uncertainty"] for name, each in row["fields"].items()} == {"shop": 0, "paid": 0, "total": 0.375}
    total = row["fields"]["total"]
    assert (total["value"], total["support"], total["rivals"]) == (12.5, 0.75, [{"value": 72.5, "weight": 0.25}])
    assert row["scores"] == total["scores"] == {"vse": 2 * 0.75 * 0.25, "vse-plus": 0.25}
    assert "72.5 25%" in cli("score", table).out


@pytest.mark.parametrize(
    ("first", "second", "kind", "same"),
    [
        (12, 12.0, {}, True),
        (0, -0.0, {}, True),
        (100, 1, {}, False),
        (12345678901234567891, 12345678901234567892, {}, False),
        (True, 1, {}, False),
        (False, None, {}, False),
        ("", None, {}, False),
        (0, None, {}, False),
        ("12.50", 12.5, {"type": ["string", "number"]}, True),
        ("2024-03-05", "5 March 2024", {}, True),
        ("Mar 5th, 2024", "2024/3/5", {}, True),
        ("2024-03-25", "25.03.2024", {}, True),
        ("2024-03-05", "2024-05-03", {}, False),
        ("2024-03-05", "03/05/2024", {"format": "date"}, False),
        ("2024-03-05", "05/03/2024", {"format": "date"}, False),
        ("2024-03-01", "March 2024", {"format": "date"}, False),
        ("2024-03-05T12:00:00Z", "2024-03-05T14:00:00+02:00", {}, True),
        ("2024-03-05 12:00 XYZ", "2024-03-05 12:00", {"format": "date-time"}, False),
        ("Paid", "paid", {}, True),
        ("Paid", "paid", {"enum": ["Paid", "paid"]}, False),
        ("1.1", "1.10", {"pattern": "^[0-9.]+$"}, False),
        ({"a": None}, {}, {}, True),
        ({"a": None}, 5, {}, False),
        ([], [None], {}, False),
        ([1, 2], [2, 1], {}, True),
        ([1, 2], [2, 1], {"x-ordered": True}, False),
        ([1, 2], [2, 1], {"prefixItems": [{}, {}]}, False),
    ],
)
def test_values_are_compared_by_what_they_are(first, second, kind, same):
    for pair in ([first, second], [second, first]):
        samples = [{"x": value} for value in pair]
        for answer in (None, samples[0]):
            assert score(samples, answer, schema=holding(x=kind)).uncertainty == (0 if same else 0.5)


def test_only_prose_goes_to_the_distance_model(monkeypatch):
    judge = TableModel(default=(1, 0, 0))
    monkeypatch.setattr(pool, "load_distance_model", lambda *_: judge)
    samples = [
        {"name": "sofa", "kind": "shoes", "count": 2, "day": "2024-03-05"},
        {"name": "couch", "kind": "running shoes", "count": 3, "day": "2024-05-03"},
    ]
    result = vse.Assessor(schema=holding(kind={"enum": ["shoes", "running shoes"]})).score("What is it?", samples)
    assert doubts(result) == {"name": 0, "kind": 0.5, "count": 0.5, "day": 0.5}
    assert judge.calls == [[("couch", "sofa"), ("sofa", "couch")]]


def test_a_longer_list_is_disagreement_at_its_extra_place():
    short, long = {"items": [{"price": 1}]}, {"items": [{"price": 1}, {"price": None}]}
    result = score([short, short, short, long], short)
    assert doubts(result) == {"items[0].price": 0, "items[1].price": 0.375}
    assert (result.uncertainty, result.answer_support) == (0.375, 0.75)


def test_with_no_answer_the_rows_are_numbered_alike_in_any_order_of_samples():
    samples = [{"tags": ["b"]}, {"tags": ["a", "b"]}]
    assert doubts(score(samples)) == doubts(score(samples[::-1])) == {"tags[0]": 0.5, "tags[1]": 0}


def test_of_two_equal_rows_the_one_that_changed_is_in_doubt():
    answer = {"prices": [3, 3]}
    assert doubts(score([answer, {"prices": [8, 3]}], answer)) == {"prices[0]": 0.5, "prices[1]": 0}


def test_two_samples_mean_the_same_only_if_all_their_fields_do():
    result = score([{"a": 1, "b": 1}, {"a": 1, "b": 2}, {"a": 2, "b": 1}, {"a": 1, "b": 1}], {"a": 1, "b": 1})
    assert [each.support for each in result.fields.values()] == [0.75, 0.75]
    assert (result.answer_support, [each.weight for each in result.meanings]) == (0.5, [0.5, 0.25, 0.25])


def test_samples_that_break_the_schema_are_left_out_and_too_many_leave_no_score():
    schema, good = holding(total={"type": "number"}), '{"total": 1}'
    bad = ['{"total": "one"}', '{"total": NaN}', "I cannot read it."]
    some = score([good] * 3 + bad, good, schema=schema)
    assert (some.uncertainty, some.samples_valid, [each.code for each in some.warnings]) == (0, 3, ["invalid-samples"])
    most = score([good] * 2 + bad, good, schema=schema)
    assert (most.uncertainty, doubts(most)) == (None, {"total": None})
    assert score(bad, schema=schema).uncertainty is None
    with pytest.raises(vse.InputError, match=r"breaks the schema at \$\.total"):
        score([good, good], bad[0], schema=schema)


def test_an_amount_is_a_multiple_of_a_cent():
    result = score([{"total": 19.99}, {"total": 0.07}, {"total": 0.075}], schema=holding(total={"multipleOf": 0.01}))
    assert result.samples == ['{"total":19.99}', '{"total":0.07}']


def test_samples_with_too_many_fields_between_them_get_no_score():
    result = score([{f"{sample}-{key}": 1 for key in range(3000)} for sample in "ab"])
    assert (result.uncertainty, result.fields) == (None, {})
    assert "over 5,000 fields" in result.warnings[0].message


def test_pydantic_models_serve_as_the_schema_and_as_samples():
    class Receipt(BaseModel):
        total: Decimal
        text: str = "thanks"

    result = score([Receipt(total="12.50"), {"total": 12.5, "text": "Thanks"}], Receipt(total="12.5"), schema=Receipt)
    assert doubts(result) == {"total": 0, "text": 0}
    assert Receipt.model_validate(result.parsed) == Receipt(total="12.5")


@given(OBJECTS, st.sampled_from([None, 0, 3]), st.booleans())
def test_no_way_of_writing_an_answer_is_doubt(value, indent, ascii_only):
    rewritten = json.dumps(value, sort_keys=True, indent=indent, ensure_ascii=ascii_only)
    result = score([json.dumps(value), rewritten], json.dumps(value))
    assert doubts(result) == {path_name(path): 0 for path, _ in leaves(value)}
    assert len(result.fields) == len(list(leaves(value))), "two paths have one name"


@given(OBJECTS, st.data())
def test_a_changed_leaf_is_the_only_one_in_doubt(value, data):
    path, old = data.draw(st.sampled_from(list(leaves(value))))
    changed = holder = json.loads(json.dumps(value))
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = 8 if old == 7 else 7
    result = score([value, changed], value)
    assert {name: doubt for name, doubt in doubts(result).items() if doubt} == {path_name(path): 0.5}


@given(st.lists(OBJECTS, min_size=2, max_size=4), st.data())
def test_the_item_is_its_worst_field_in_any_order_of_samples(samples, data):
    result = score(samples)
    assert result.uncertainty == max(doubts(result).values()) or (result.verdict, result.uncertainty < 0.4) == (
        "backed",
        True,
    )
    assert doubts(score(data.draw(st.permutations(samples)))) == doubts(result)
    for each in result.fields.values():
        assert math.isclose(each.support + sum(rival.weight for rival in each.rivals), 1)


def test_a_field_has_the_tokens_that_decide_it():
    tokens = ['{"', "a", '":', ' "', "\ufffd", "\ufffd", '",', ' "', "b", '":', " ", "1", "2", ",", ' "c', '": [']
    tokens += ["null", "]", "}", "<end>"]
    found = FieldTokens('{"a": "é", "b": 12, "c": [null]}', tokens)
    assert tokens[found.of(("a",))] == [' "', "\ufffd", "\ufffd", '",']
    assert tokens[found.of(("b",))] == [" ", "1", "2", ","]
    assert tokens[found.of(("c", 0))] == ["null"]
    assert (tokens[found.of(("c", 1, "x"))], tokens[found.of(("d",))]) == (["]"], ["}"])
    assert FieldTokens('{"a": 1}', ["other", "tokens"]).of(("a",)) is None


@given(OBJECTS, st.sampled_from([None, 2]), st.sampled_from(["{}", "```json\n{}\n```"]))
def test_the_tokens_of_any_field_spell_its_value(value, indent, wrapping):
    text = wrapping.format(json.dumps(value, indent=indent, ensure_ascii=False))
    found = FieldTokens(text, list(text))
    for path, leaf in leaves(value):
        if not isinstance(leaf, list | dict):
            assert json.loads(text[found.of(path)].rstrip(",]}")) == leaf

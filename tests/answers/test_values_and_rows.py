import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vse
from vse.answers.json_fields.grading import grade_fields
from vse.records.evidence import Item

TEA, BUN, JAM = {"name": "tea", "price": 2}, {"name": "bun", "price": 3}, {"name": "jam", "price": 4}


def doubts(*samples, **options):
    result = vse.score("Read it.", samples, samples[0], distance="exact", **options)
    return {name: each.uncertainty for name, each in result.fields.items()}


def grades(answer, truth, schema=None):
    item = Item(id="a", question="?", images=[], references=[json.dumps(truth)])
    return {name: each.correct for name, each in grade_fields(item, json.dumps(answer), schema or {}).items()}


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        *[
            ("2024-03-25", each, True)
            for each in ("25-Mar-24", "25/03/24", "3/25/2024", "25. März 2024", "25 mars 2024")
        ],
        *[("1234.50", each, True) for each in ("USD 1,234.50", "1.234,50 €", "1 234,5", "CHF 1'234.50", 1234.5)],
        ("$40", "40 dollars", True),
        ("RM3.90", "3.9", True),
        ("(5.00)", "-5", True),
        ("€", "EUR", True),
        ("$", "EUR", False),
        ("40 USD", "40 EUR", False),
        ("250 ml", "250 l", False),
        ("250 ml", "0.25 l", True),
        ("03/05/2024", "2024-03-05", False),
        ("03/05/2024", "2024-05-03", False),
        ("24-11-17", "2017-11-24", False),
        ("1.234", "1234", False),
        ("007", "7", False),
        ("R100", "100", False),
    ],
)
def test_values_in_text_fields_are_scored_and_graded_by_what_they_mean(first, second, same):
    assert doubts({"x": first}, {"x": second}) == {"x": 0 if same else 0.5}
    assert grades({"x": first}, {"x": second}) == grades({"x": second}, {"x": first}) == {"x": same}


@pytest.mark.parametrize(
    ("answer", "truth", "right"),
    [
        ("MOTOR (SUNGAI RENGIT ) SDN. BHD.", "MOTOR (SUNGAI RENGIT) SDN.BHD", True),
        ("BEN'S", "BENS", True),
        ("NO.2, 81100 JOHOR", "NO. 2,81100 JOHOR", True),
        ("LOT 1, 5", "LOT 1,5", True),
        ("BEN S", "BENS", False),
        ("1/2", "1/3", False),
    ],
)
def test_grading_ignores_apostrophes_and_the_spaces_around_punctuation(answer, truth, right):
    assert grades({"x": answer}, {"x": truth}) == {"x": right}


def test_a_missing_or_extra_row_puts_only_itself_in_doubt():
    whole, short = {"items": [TEA, BUN, JAM]}, {"items": [JAM, BUN]}
    assert {name for name, doubt in doubts(whole, short).items() if doubt} == {"items[0].name", "items[0].price"}
    assert {name for name, doubt in doubts(short, whole).items() if doubt} == {"items[2].name", "items[2].price"}
    assert {name for name, right in grades(short, whole).items() if not right} == {"items[2].name", "items[2].price"}
    assert {name for name, right in grades(whole, short).items() if not right} == {"items[0].name", "items[0].price"}


def test_a_misread_row_is_paired_with_the_one_that_it_is_like():
    found = doubts({"items": [TEA, BUN]}, {"items": [BUN | {"price": 8}, TEA | {"name": "tee"}]})
    assert found == {"items[0].name": 0.5, "items[0].price": 0, "items[1].name": 0, "items[1].price": 0.5}


def test_a_schema_can_say_that_order_matters_and_no_model_is_told(server, photo):
    schema = {"type": "object", "properties": {"items": {"type": "array", "x-ordered": True}}}
    assert set(doubts({"items": [TEA, BUN]}, {"items": [BUN, TEA]}, schema=schema).values()) == {0.5}
    assert not any(grades({"items": [TEA, BUN]}, {"items": [BUN, TEA]}, schema).values())
    server.respond = lambda _: "{}"
    vse.ask(photo, "Read it.", schema=schema, views=2, **server.options)
    assert "x-ordered" not in json.dumps(server.bodies)


ROWS = st.lists(
    st.fixed_dictionaries({"name": st.text("ab", max_size=2), "tags": st.lists(st.integers(0, 2))}), max_size=5
)


@given(ROWS, st.randoms())
def test_no_order_of_rows_at_any_depth_is_doubted(rows, random):
    mixed = [row | {"tags": random.sample(row["tags"], len(row["tags"]))} for row in random.sample(rows, len(rows))]
    assert set(doubts({"rows": rows}, {"rows": mixed}).values()) == {0}
    assert all(grades({"rows": rows}, {"rows": mixed}).values())


@pytest.mark.parametrize(
    "pattern", ["^([A-Za-z]+ ?)+$", "^(?=T)([A-Za-z]+ ?|[a-z]+)+$", "^(?=T)((a{9999}){9999}){9999}$"]
)
def test_a_pattern_that_would_take_years_refuses_the_text(pattern):
    name = "The Northumberland Farmers Cooperative Society Ltd."
    for schema, answer in (
        ({"properties": {"x": {"pattern": pattern}}}, {"x": name}),
        ({"patternProperties": {pattern: {}}, "additionalProperties": False}, {name: 1}),
    ):
        assert vse.score("Who?", [answer] * 2, schema=schema, distance="exact").samples_valid == 0


def test_patterns_still_accept_what_they_should():
    schema = {"patternProperties": {"^n_": {"pattern": r"^(?!0)\d+$"}}, "additionalProperties": False}
    samples = [{"n_1": "12"}, {"n_1": "012"}, {"m_1": "12"}]
    assert vse.score("?", samples, schema=schema, distance="exact").samples == ['{"n_1":"12"}']


def test_too_many_values_or_pairs_are_refused():
    with pytest.raises(vse.InputError, match="limit is 60,000"):
        vse.score("?", [{f"k{key}": f"text {number}" for key in range(500)} for number in range(256)])
    result = vse.score("?", [{f"k{key}": f"text {number}" for key in range(50)} for number in range(100)])
    assert (result.uncertainty, "pairs to compare" in result.warnings[0].message) == (None, True)

"""Verdicts, and the sentences that say why."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vse
from tests.support.documents import INVOICE, pdf_of
from vse.records.units import UNCHECKED_SCORE, Unit, verdict_for
from vse.sources.joining import score_of_answer, verdict_of_answer

RANKS = {"backed": 0, "unchecked": 1, "doubted": 2}
PDF = pdf_of(INVOICE)


def test_the_page_says_what_stands_under_the_label_and_suggests_it():
    result = vse.check(PDF, "Read it.", {"total": 1234.5, "subtotal": 1234.5, "paid": True}, method="on-page")
    total, subtotal, paid = result.units
    assert (total.verdict, total.suggestion) == ("doubted", 1481.4)
    assert total.reasons[0].text == '1,234.50 stands beside "Subtotal". 1,481.40 stands beside "Total".'
    assert total.reasons[0].box[1] > total.source.box[1]
    assert (subtotal.verdict, subtotal.reasons[0].text) == ("backed", '1,234.50 stands beside "Subtotal".')
    assert (paid.verdict, paid.uncertainty) == ("unchecked", None)
    assert result.reasons[0].text == "3 fields: 1 doubted, 1 unchecked, 1 backed."


@pytest.mark.parametrize(("other", "verdict"), [(None, "backed"), (True, "unchecked"), ("Contoso", "doubted")])
def test_an_answer_is_backed_if_every_unit_with_a_value_is(other, verdict):
    assert vse.check(PDF, "Read it.", {"total": 1481.4, "other": other}, method="on-page").verdict == verdict


def test_a_witness_is_named_with_what_it_read(photo, server):
    server.respond = lambda _: json.dumps({"name": "Maier"})
    result = vse.check(photo, "Read it.", {"name": "Meier"}, **server.options)
    assert [(reason.source, reason.text) for reason in result.fields["name"].reasons] == [
        ("reading:role=vision", 'mock read "Maier".')
    ]


def test_a_short_answer_is_one_unit():
    result = vse.score("What?", ["cat", "dog", "dog", "dog"], "cat", distance="exact")
    assert [(unit.name, unit.value, unit.verdict) for unit in result.units] == [("$", "cat", "doubted")]
    assert [reason.text for reason in result.reasons] == ['25% of the samples agree, and 75% say "dog".']


@pytest.mark.parametrize("method", ["vse", "se"])
def test_samples_that_agree_against_the_answer_do_not_back_it(method):
    result = vse.score("What?", ["dog"] * 4, "cat", method=method, distance="exact")
    assert (result.uncertainty, result.verdict) == (0, "doubted")


@given(st.lists(st.lists(st.none() | st.floats(0, 1), min_size=1, max_size=4), min_size=2, max_size=6))
def test_the_scores_of_answers_agree_with_their_verdicts(answers):
    ranked = []
    for doubts in answers:
        units = [
            Unit(name="a", kind="field", value=1, verdict=verdict_for(doubt), scores={"m": doubt}, unchecked_by=["m"])
            for doubt in doubts
        ]
        score = score_of_answer(units, "m")
        ranked.append((UNCHECKED_SCORE if score is None else score, RANKS[verdict_of_answer(units)]))
    assert [rank for _, rank in sorted(ranked)] == sorted(rank for _, rank in ranked)

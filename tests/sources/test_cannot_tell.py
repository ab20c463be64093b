"""A doubt needs a sure contradiction. A long answer is compared by its gist, and ignorance leaves a unit unchecked."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import vse
from tests.docs.pages import ROOT
from vse.answers.long_text.finder import claims_in
from vse.config.settings import Settings
from vse.meaning.gist import gist_of
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.records.evidence import Draws, Sample
from vse.records.units import short_of_doubted, verdict_for
from vse.sources.checkers import is_small
from vse.sources.claim_lines import doubt_from, line_for, log_odds
from vse.sources.claims import CHART_QUESTION

EXAMPLES = ROOT / "examples"
EXACT = {"distance": "exact"}
SUM = "What do two coffees cost?"
WORKED = "To find the cost, read the menu.\n\n1. One coffee is $3.50.\n2. Tea is $9.\n\nTherefore, they cost **$7.00**."
GISTS = [
    (SUM, WORKED, "$7.00"),
    ("What is x?", "Subtract 2 from both sides:\n\\[ 4x = 3 \\]\n\nSo, \\( x = \\frac{3}{4} \\).", "3/4"),
    ("What animal is this?", "Based on the image, the animal is a fox. It looks a little like a dog.", "a fox"),
    ("Is the door open?", "No, the door is shut. An open window is beside it.", "No"),
    ("Is the door open?", "The door is not open, as the bolt shows.", "No"),
    ("Which is taller, the tower or the tree?", "The tree is taller than the tower. It hides the roof.", "tree"),
    ("Which city has most rain?", "Oslo has the most rain, with 80 mm. Rome follows.", "Oslo"),
    ("How many cars are there?", "There are 4 cars. Actually, one is a van, so the answer is 3.", "3"),
    ("How many cars are there?", "I see a busy street. Counting from the left, there are **7** cars.", "7"),
    ("Describe the street.", "A bus waits by a shop. It is raining.", "A bus waits by a shop. It is raining."),
]


@pytest.mark.parametrize(("question", "answer", "gist"), GISTS)
def test_the_gist_is_what_answers_the_question(question, answer, gist):
    assert gist_of(question, answer) == gist


@given(st.text(alphabet="ab 1.,:;*=()\\\n?", min_size=1).filter(str.strip), st.sampled_from([SUM, "Is it a or b?"]))
def test_every_text_has_a_gist(answer, question):
    assert gist_of(question, answer)


@pytest.mark.parametrize(
    ("question", "answer", "other", "verdict"),
    [
        (SUM, WORKED, "$7", "backed"),
        (SUM, WORKED, "$3.50", "doubted"),
        (SUM, WORKED, "I cannot tell from the picture.", "unchecked"),
        (*GISTS[2][:2], "dog", "doubted"),
        (*GISTS[5][:2], "the tower", "doubted"),
        (GISTS[5][0], "The tree is shorter than the tower.", "the tree", "doubted"),
        ("How many cars are there?", "I can see fewer than **5** cars on the whole of this road.", "5", "doubted"),
        ("Is it a cat?", "Yes", "A sofa", "unchecked"),
        ("How many cats are there?", "2", "Yes", "unchecked"),
        (*GISTS[8][:2], "A red bus stands in the rain.", "unchecked"),
    ],
)
def test_another_systems_answer_is_compared_with_the_gist(photo, question, answer, other, verdict):
    assert vse.check(photo, question, answer, others=[other], **EXACT).verdict == verdict


def test_the_reason_shows_the_gist_and_no_model_is_called(photo):
    result = vse.check(photo, SUM, WORKED, others=["$9"], **EXACT)
    assert [reason.text for reason in result.reasons] == ['The answer comes to "$7.00". The other system said "$9".']
    assert result.usage.requests == 0


def test_other_answers_check_a_choice(photo):
    def verdict(*others):
        return vse.check(photo, "Which?", "cat", choices=["cat", "dog"], others=others).verdict

    assert [verdict("Cat"), verdict("dog"), verdict("cat", "cat", "dog")] == ["backed", "doubted", "backed"]


def test_another_description_backs_or_rules_out_only_what_it_speaks_of(photo):
    ours, theirs = (
        "Two dogs lie on a red rug. There is a lamp. There is a cat.",
        "Three dogs are near a blue rug. There is no cat.",
    )
    result = vse.check(photo, "Describe it.", ours, claims=True, others=[theirs])
    verdicts = {unit.value: unit.verdict for unit in result.units}
    assert {text for text, verdict in verdicts.items() if verdict == "doubted"} == {
        "There are two dogs.",
        "The rug is red.",
        "There is a cat.",
    }
    assert (verdicts["There is a rug."], verdicts["There is a lamp."]) == ("backed", "unchecked")


def test_a_witness_column_checks_short_answers(cli, photo, tmp_path):
    rows = [{"image": str(photo), "question": SUM, "said": WORKED, "second": other} for other in ("$7", "$9", "")]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = ["--answer-column", "said", "--witness-column", "second", "--distance", "exact"]
    assert cli("run", tmp_path / "rows.jsonl", "--out", tmp_path / "run", *flags).status == 0
    assert [item.result.verdict for item in vse.load_run(tmp_path / "run")] == ["backed", "doubted", "unchecked"]


def test_a_witness_that_is_not_sure_leaves_the_answer_unchecked_and_names_who_could_check(photo):
    guesses = itertools.cycle(["owl", "crow", "duck", "swan", "gull"])
    unsure = vse.check(photo, "What bird is it?", "heron", model=lambda *_: next(guesses), **EXACT)
    assert unsure.verdict == "unchecked"
    assert "--witness" in unsure.reasons[0].text
    assert vse.check(photo, "What bird is it?", "heron", model=lambda *_: "owl", **EXACT).verdict == "doubted"


@pytest.mark.parametrize(
    ("model", "reply", "verdict"),
    [("tiny-500m", "12", "unchecked"), ("tiny-500m", "14", "backed"), ("large-72b", "12", "doubted")],
)
def test_a_small_witness_can_back_a_sum_but_not_doubt_it(photo, server, model, reply, verdict):
    server.respond = lambda _: reply
    options = server.options | {"model": model} | EXACT
    assert vse.check(photo, "What is the sum of the dice?", "14", **options).verdict == verdict


@pytest.mark.parametrize(
    ("image", "answer", "by_a_small_one"),
    [
        ("shelf.jpg", "milk", "doubted"),
        ("shelf.jpg", "Milk.", "doubted"),
        ("shelf.jpg", "It is Chateau Margaux.", "unchecked"),
        ("shelf.jpg", "$12.50", "unchecked"),
        ("documents/invoice.pdf", "milk", "unchecked"),
    ],
)
def test_a_small_witness_doubts_no_name_no_amount_and_nothing_on_a_page(server, image, answer, by_a_small_one):
    server.respond = lambda _: "water"
    verdicts = [
        vse.check(EXAMPLES / image, "What is at the top?", answer, **server.options | {"model": model} | EXACT).verdict
        for model in ("tiny-500m", "large-72b")
    ]
    assert verdicts == [by_a_small_one, "doubted"]


def test_a_models_size_is_read_from_its_name():
    assert all(map(is_small, [Settings().model, "smolvlm", "Qwen2-VL-2B-Instruct", "SmolVLM2-2.2B-Instruct"]))
    assert not any(map(is_small, ["gpt-4o-mini", "Qwen2.5-VL-7B", "Qwen3-VL-30B-A3B", "The checker"]))


def judged(text, chances):
    """The verdict of each claim, if the default checker gave these chances of "no"."""
    samples = [Sample(text="No", probabilities={"No": chance, "Yes": 1 - chance}) for chance in chances.values()]
    draws = {"claim-questions": Draws(samples=samples, topics=[[question] for question in chances])}
    case = Case("Describe it.", evidence={"answer": Draws(samples=[Sample(text=text)]), **draws})
    driver = Driver(plan_from_options({"claims": True}, answers_given=True))
    return [unit.verdict for unit in driver.score(case, driver.plan.methods).units]


def test_a_small_checkers_weak_no_is_no_doubt():
    assert [judged("A dog.", {"Is there a dog?": chance}) for chance in (0.1, 0.7, 0.999)] == [
        ["backed"],
        ["unchecked"],
        ["doubted"],
    ]


def test_a_small_checker_neither_backs_nor_doubts_a_claim_about_a_chart():
    chances = {"Is there a line?": 0.001, "Is there a bar?": 0.999}
    assert judged("A line and a bar.", chances | {CHART_QUESTION: 0.1}) == ["unchecked", "unchecked"]
    assert judged("A line and a bar.", chances | {CHART_QUESTION: 0.9}) == ["backed", "doubted"]


def test_among_many_claims_a_doubt_needs_a_surer_no():
    short, long = (line_for("object", claims, is_small=True) for claims in (3, 50))
    assert long - short == pytest.approx(log_odds(10 / 11))
    assert [verdict_for(doubt_from(short + 1, line)) for line in (short, long)] == ["doubted", "unchecked"]


@given(st.floats(-30, 30), st.floats(0.01, 5), st.floats(0.5, 8), st.floats(0, 0.99))
def test_lines_and_unsure_doubts_keep_the_order(odds, step, line, doubt):
    assert 0 <= doubt_from(odds, line) <= doubt_from(odds + step, line) <= 1
    assert short_of_doubted(doubt) < short_of_doubted(doubt + 0.01) < 0.5


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("The share of men rose to 36% in 2019, from 4.5%.", ["36%", "4.5%"]),
        ("2. The coat costs $1,250.50.", ["$1,250.50"]),
        ("There are 3 cats under a clock at 10:30, in a 1950s room.", []),
        ("Would you like 2?", []),
    ],
)
def test_a_figure_is_a_claim(text, figures):
    assert [text[claim.start : claim.end] for claim in claims_in(text) if claim.kind == "figure"] == figures


@pytest.mark.parametrize(("is_a_chart", "verdicts"), [(True, ["unchecked", "doubted"]), (False, ["unchecked"] * 2)])
def test_a_figure_that_a_chart_does_not_print_is_doubted(tmp_path, is_a_chart, verdicts):
    chart = Image.new("RGB", (400, 200), "white")
    ImageDraw.Draw(chart).text((20, 40), "Men 36%\nWomen 28%", "black", font_size=40)
    chart.save(path := tmp_path / "chart.png")
    no = Sample(text="No", probabilities={"No": 0.1 if is_a_chart else 0.9, "Yes": 0.9 if is_a_chart else 0.1})
    draws = {"claim-questions": Draws(samples=[no], topics=[[CHART_QUESTION]])}
    case = Case("Describe it.", [path], given_answer="The share is 36% for men and 82% for women.", evidence=draws)
    (case,) = Driver(plan_from_options({"claims": True}, answers_given=True)).process([case])
    figures = [unit for unit in case.result.units if unit.kind == "figure"]
    assert [unit.verdict for unit in figures] == verdicts
    assert ("82 is printed nowhere" in figures[1].reasons[0].text) == is_a_chart

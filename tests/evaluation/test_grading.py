from statistics import fmean

import pytest

from tests.support.fakes import read_rows
from vse.evaluation.grades import RULES, grade_by_rule
from vse.records.evidence import Item


def ten(matches, word="cab"):
    return [word] * matches + ["bus"] * (10 - matches)


@pytest.mark.parametrize(
    ("rule", "answer", "references", "score"),
    [
        ("match", "Cab.", ["cab"], 1),
        ("match", "It is a cab.", ["cab"], 1),
        ("match", "A", ["A"], 1),
        ("match", "A", ["the"], 0),
        ("match", "B. a dog", ["B"], 1),
        ("match", "a dog", ["A"], 0),
        ("match", "{4}.", ["4"], 1),
        ("match", "Four", ["4"], 1),
        ("match", "-1", ["1"], 0),
        ("match", "1.5", ["15"], 0),
        ("match", "T-shirt", ["t shirt"], 1),
        ("match", "C++", ["C"], 0),
        ("match", "?", ["!"], 0),
        ("match", "cab", ten(1), 0),
        ("match", "cab", ten(2), 1),
        ("match", "cab", ["bus", "van", "car", "cab"], 1),
        *(("vqa", "The Cab.", ten(count), score) for count, score in enumerate([0, 0.3, 0.6, 0.9, 1])),
        ("vqa", "None", ten(4, "0"), 1),
        ("vqa", "1,000", ten(4, "1000"), 1),
        ("vqa", "dont", ten(4, "don't"), 1),
        ("vqa", "U.S.A.", ten(4, "usa"), 1),
        ("vqa", "3.5", ten(4, "35"), 0),
        ("vqa-verbatim", "Cab", ten(4), 0),
        *(("aokvqa", "Cab.", ten(count), score) for count, score in enumerate([0, 1 / 3, 2 / 3, 1, 1])),
        ("vilp", "Spheres.", ["Sphere"], 1),
        ("vilp", "four", ["4"], 1),
        ("vilp", "cube", ["Sphere"], 0),
        ("braces", "2 front and 2 back, so {4}", ["4"], 1),
        ("braces", "The answer is {Yes}.", ["yes"], 1),
        ("braces", "{4} or rather {5}", ["4"], 0),
        ("braces", "It has four legs.", ["4"], 1),
        ("braces", "2 and 2", ["22"], 0),
        ("mmvet", "x = -1 or x = -5", ["-1<AND>-5"], 1),
        ("mmvet", "x = -1 or x = 5", ["-1 <AND> -5"], 0.5),
        ("mmvet", "d is 5/4", ["1.25<OR>5/4"], 1),
        ("mmvet", "It is 18", ["eight <OR> 8.0"], 0),
        ("mmvet", "Anything", ["A whole paragraph that no string match could ever grade fairly."], None),
    ],
)
def test_rule(rule, answer, references, score):
    assert RULES[rule].score(answer, references) == pytest.approx(score)


def test_the_known_score_of_pica_on_okvqa(shared):
    rows = read_rows(shared / "data" / "graded" / "okvqa_pica.jsonl")
    scores = [RULES["vqa-verbatim"].score(row["prediction"], row["answers"]) for row in rows]
    assert round(100 * fmean(scores), 4) == 53.2461


def test_long_answers_bring_a_warning_and_no_reference_no_grade():
    items = [Item(id=key, question="?", images=[], references=truth) for key, truth in [("a", ["cab"]), ("b", [])]]
    grades = grade_by_rule("match", [(item, "I think that this shows a cab or a van.") for item in items], None)
    assert (grades.is_correct("a"), grades.is_correct("b")) == (False, None)
    assert "much longer" in grades.warnings[0]

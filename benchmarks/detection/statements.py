"""Whether claim-check tells true statements from altered ones, for attributes, counts, relations and actions.

A statement is made from a question of VQAv2 or AdVQA and the answer that most people gave. Its altered form has the
answer to another question of its pattern, one that no person gave here.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from num2words import num2words

import vse
from benchmarks.common import auroc_with_interval, save
from benchmarks.detection import RESULTS
from benchmarks.detection.evidence import ADVQA, SUBSETS, photograph
from benchmarks.detection.gather_witness import held_out
from vse.records.evidence import Item

LEAST_AGREEING = 5  # Of ten people.
COLOURS = "red|orange|yellow|green|blue|purple|pink|brown|black|white|gray|grey|tan|silver|gold"
THING, WORDS = r"(?P<thing>[a-z']+(?: [a-z']+){0,2})", r"(?!yes$|no$|nothing$)[a-z]+(?: [a-z]+)?"
SHOWN = r"(?: are there| are| can you see| can be seen| do you see)?(?: visible| shown| pictured| seen)?"
PLACE = r"(?P<place>on|in|under|behind|in front of|next to|above|on top of)"
# The kind of claim, the question, the answers that fit, and the statement.
PATTERNS = [
    ("attribute", rf"what colou?r (?P<be>is|are) the {THING}", COLOURS, "The {thing} {be} {answer}."),
    (
        "count",
        rf"how many {THING}{SHOWN}(?: in (?:the|this) (?:picture|photo|image))?",
        "[2-9]",
        "There are {answer} {thing}.",
    ),
    ("relation", rf"what is {PLACE} the {THING}", WORDS, "The {answer} is {place} the {thing}."),
    (
        "relation",
        rf"what (?P<be>is|are) the {THING} (?:\w+ing )?{PLACE}",
        WORDS,
        "The {thing} {be} {place} the {answer}.",
    ),
    ("relation", rf"where (?P<be>is|are) the {THING}", r"(?:on|in|under|behind) \w+", "The {thing} {be} {answer}."),
    ("action", rf"what (?P<be>is|are) the {THING} doing", r"\w+ing(?: \w+)?", "The {thing} {be} {answer}."),
    ("action", rf"what (?P<be>is|are) the {THING} (?P<verb>\w+ing)", WORDS, "The {thing} {be} {verb} the {answer}."),
]
# People's yes or no to these makes a true statement or a false one with no altering.
YES_OR_NO = [
    ("relation", rf"(?P<be>is|are) the {THING} (?P<rest>{PLACE} (?:the|a) [a-z ]+)"),
    ("action", r"(?P<be>is|are) the (?P<thing>[a-z]+) (?P<rest>[a-z]+ing(?: (?:an? )?[a-z]+)?)"),
]


@dataclass(frozen=True)
class Statement:
    item: Item
    kind: str
    text: str
    is_false: bool


def statements_from(items: list[Item]) -> Iterator[Statement]:
    randomness, agreed = random.Random(0), []
    for item in items:
        ((answer, people),) = Counter(item.references).most_common(1)
        if people >= LEAST_AGREEING:
            agreed.append((item, item.question.lower().strip(" ?"), answer))
    used = set()
    for kind, asking, answering, stating in PATTERNS:
        # The thing's words must not swallow a verb or a place, as in "how many men are sitting".
        fitting = [
            (item, found.groupdict(), answer)
            for item, question, answer in agreed
            if (found := re.fullmatch(asking, question)) and re.fullmatch(answering, answer) and item.id not in used
            if not re.search(r"\b(are|is|on|in|of|have|do|does)\b", found["thing"])
        ]
        for item, words, answer in fitting:
            if others := [other for *_, other in fitting if not any(other in each for each in item.references)]:
                used.add(item.id)
                for said, is_false in ((answer, False), (randomness.choice(others), True)):
                    text = stating.format(**words, answer=num2words(said) if said.isdigit() else said)
                    yield Statement(item, kind, text, is_false)
    for kind, asking in YES_OR_NO:
        for item, question, answer in agreed:
            if answer in ("yes", "no") and (found := re.fullmatch(asking, question)):
                yield Statement(item, kind, "The {thing} {be} {rest}.".format(**found.groupdict()), answer == "no")


def items_of(split: str) -> list[Item]:
    if split == "tune":
        return replace(ADVQA, split="tune").items()
    return [*held_out(SUBSETS["vqav2"]), *held_out(ADVQA)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    split, checker = parser.parse_args().split, vse.Assessor(claims=True)
    statements = sorted(statements_from(items_of(split)), key=lambda each: photograph(each.item))
    scores = []
    for each in statements:
        claims = checker.check(each.item.images[0], "Describe this image.", each.text).claims or ()
        scores.append(max((claim.uncertainty or 0 for claim in claims if claim.kind == each.kind), default=np.nan))
    results: dict[str, Any] = {"split": split}
    for kind in dict.fromkeys(kind for kind, *_ in PATTERNS):
        rows = [(score, each) for score, each in zip(scores, statements, strict=True) if each.kind == kind]
        # A statement in which no claim of its kind is found scores 0, as if it had been passed.
        values, images = np.array([score for score, _ in rows]), [photograph(each.item) for _, each in rows]
        results[kind] = auroc_with_interval(np.nan_to_num(values), [each.is_false for _, each in rows], images)
        results[kind]["found"] = round(float(np.mean(~np.isnan(values))), 3)
    save(RESULTS, f"statements_{split}", results)


if __name__ == "__main__":
    main()

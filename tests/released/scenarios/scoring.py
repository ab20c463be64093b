"""Samples that the user already has."""

import json

import vse
from tests.released.harness.inputs import QUESTION, RECEIPT_QUESTION

TEXTS = ["cat", "A cat.", "dog", "Two", "2", ""]
RECEIPTS = [
    {"shop": "Oak", "total": 12.5, "goods": ["tea"]},
    {"total": 12.50, "shop": "OAK", "goods": ["tea", "jam"]},
    {"shop": "Oak", "total": 72.5, "goods": []},
    {"shop": "Elm", "total": "12.5"},
]


def given_samples(sandbox):
    def score(question, samples, answer=None, **settings):
        try:
            return vse.score(question, samples, answer, distance="exact", **settings)
        except vse.VseError as error:
            return f"{type(error).__name__}: {error}"

    weighed = [
        {"text": text, "logprobs": [-0.2 * place, -0.1], "entropies": [0.3 * place, 0.5]}
        for place, text in enumerate(TEXTS[:5], 1)
    ]
    return {
        "texts": score(QUESTION, TEXTS, "dog", methods="se,kle,snne,vse-plus,avg-prob"),
        "no answer": score(QUESTION, TEXTS),
        "all, with token probabilities": score(QUESTION, weighed, weighed[0], methods="all").scores,
        "all, without": score(QUESTION, TEXTS, "cat", methods="all").scores,
        "choices": score(QUESTION, ["cat", "Cat.", "dog", "fox"], "cat", choices=["cat", "dog", "bird"]),
        "objects": score(RECEIPT_QUESTION, RECEIPTS, RECEIPTS[0], methods="se"),
        "objects with no answer": score(RECEIPT_QUESTION, [json.dumps(each) for each in RECEIPTS]),
        "schema": score(RECEIPT_QUESTION, RECEIPTS, RECEIPTS[0], schema="receipt.json"),
        "a method that needs the model": score(QUESTION, TEXTS, "cat", method="verbalized"),
        "an answer that is no choice": score(QUESTION, TEXTS, "fox", choices="cat,dog"),
    }


def score_command(sandbox):
    rows = [
        {"id": "text", "question": QUESTION, "samples": TEXTS, "answer": "dog"},
        {"id": "too few", "question": QUESTION, "samples": ["cat"]},
        {"question": RECEIPT_QUESTION, "samples": RECEIPTS, "answer": RECEIPTS[0]},
    ]
    (sandbox.folder / "answers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    command = "score answers.jsonl --distance exact --methods se"
    return {"printed": sandbox.run(command).as_text(), "printed as JSON": sandbox.run(f"{command} --json").as_json()}


SCENARIOS = (given_samples, score_command)

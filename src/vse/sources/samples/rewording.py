"""Probes that put the question in other words, which several methods and studies share."""

import re
from typing import Annotated

from pydantic import Field

from vse.config.groups import HELPER
from vse.models.contract import Request
from vse.models.replies import tokens_for_one_word
from vse.records.evidence import is_enough
from vse.sources.base.probes import probe
from vse.sources.base.subject import Subject

USUAL_COUNT, MAX_COUNT = 5, 16
Count = Annotated[int, Field(ge=2, le=MAX_COUNT)]

SYSTEM = "Reword each question and keep its meaning. Reply with the new question only."
# Without examples, small models answer the question in place of rewording it.
EXAMPLES = (
    "Reword: What is the woman holding?",
    "What does the woman have in her hands?",
    "Reword: How many cars are parked here?",
    "What is the number of parked cars here?",
)


@probe("paraphrases", calls=USUAL_COUNT, asks=HELPER, answers=False)
def paraphrases(subject: Subject, *, count: Count = USUAL_COUNT) -> list[Request]:
    """Rewordings of the question, at rising temperatures."""
    asked, _ = _split(subject.question)
    turns = (*EXAMPLES, f"Reword: {asked}")
    limit = tokens_for_one_word(subject.settings) + 30 + len(asked)  # Generous: a token is several characters.
    temperatures = (min(1, number / 10) for number in range(1, count + 1))
    return [
        subject.request(*turns, system=SYSTEM, temperature=temperature, max_tokens=limit)
        for temperature in temperatures
    ]


@probe("grid", calls=USUAL_COUNT**2, needs=["paraphrases:count={size}"], answers=True)
def grid(subject: Subject, *, size: Count = USUAL_COUNT) -> list[Request]:
    """One sample for each paraphrase on each view, row by row. Square, so that both get as many samples."""
    prompts = reworded_prompts(subject, size).values()
    return [subject.request(prompt, view=subject.view(number)) for prompt in prompts for number in range(len(prompts))]


def _split(question: str) -> tuple[str, str]:
    """The part to reword, and what follows it: options and instructions on the format must stay as they are."""
    question = question.strip()
    end = re.search(r"\?(?=\s|$)", question) or re.search(r"(?=\n|$)", question)
    assert end is not None
    return question[: end.end()], question[end.end() :]


def reworded_prompts(subject: Subject, count: int = USUAL_COUNT) -> dict[int, str]:
    """By the paraphrase's number. Empty if fewer than half are usable, so that no score rests on one or two."""
    _, rest = _split(subject.question)
    samples = subject.samples(f"paraphrases:count={count}")
    usable = {
        number: subject.prompt(sample.text + rest) for number, sample in enumerate(samples) if sample.status == "ok"
    }
    return usable if is_enough(len(usable), len(samples)) else {}

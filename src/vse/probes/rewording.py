"""Ask the question in other words."""

import re
from typing import Annotated

from pydantic import Field

from vse.models.contract import Request
from vse.probes.base import Subject, probe
from vse.probes.follow_ups import verdict_tokens

# VL-Uncertainty pairs mild rewording with mild blur.
BLUR_RADII = (0.6, 0.8, 1.0, 1.2, 1.4)
USUAL_COUNT, MAX_COUNT = len(BLUR_RADII), 16
Count = Annotated[int, Field(ge=2, le=MAX_COUNT)]

SYSTEM = "Reword each question and keep its meaning. Reply with the new question only."
# Without examples, small models answer the question in place of rewording it.
EXAMPLES = (
    "Reword: What is the woman holding?",
    "What does the woman have in her hands?",
    "Reword: How many cars are parked here?",
    "What is the number of parked cars here?",
)


@probe("paraphrases", calls=USUAL_COUNT, asks="helper")
def paraphrases(subject: Subject, *, count: Count = USUAL_COUNT) -> list[Request]:
    """Rewordings of the question, at rising temperatures."""
    asked, _ = _split(subject.question)
    turns = (*EXAMPLES, f"Reword: {asked}")
    limit = verdict_tokens(subject.settings) + 30 + len(asked)  # Generous: a token is several characters.
    temperatures = (min(1, number / 10) for number in range(1, count + 1))
    return [subject.request(*turns, system=SYSTEM, temperature=each, max_tokens=limit) for each in temperatures]


@probe("reworded", calls=USUAL_COUNT, needs=["paraphrases"])
def reworded(subject: Subject) -> list[Request]:
    """The greedy answer to each paraphrase, on the clean image."""
    return [subject.request(prompt, temperature=0) for prompt in reworded_prompts(subject).values()]


@probe("reworded-blurred", calls=USUAL_COUNT, needs=["paraphrases"])
def reworded_blurred(subject: Subject) -> list[Request]:
    """One sample for each paraphrase, on an image blurred to match."""
    return [
        subject.request(prompt, view=subject.view(number, "fixed-blur", BLUR_RADII[number]))
        for number, prompt in reworded_prompts(subject).items()
    ]


@probe("grid", calls=USUAL_COUNT**2, needs=["paraphrases:count={size}"])
def grid(subject: Subject, *, size: Count = USUAL_COUNT) -> list[Request]:
    """One sample for each paraphrase on each view, row by row. Square, so that chance favours neither."""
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
    usable = {number: subject.prompt(each.text + rest) for number, each in enumerate(samples) if each.status == "ok"}
    return usable if 2 * len(usable) >= len(samples) else {}

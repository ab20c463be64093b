"""The answer is one of a fixed set of texts."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from vse.answers.base.format import AnswerFormat, BadReply, Constraint, FormatGrading, FormatOption, answer_format
from vse.answers.base.json_tokens import FieldTokens
from vse.answers.base.units import WHOLE, UnitGrade, UnitName
from vse.answers.choices.lists import check_choices
from vse.answers.choices.replies import CHOICE_KEY, lettered_options, pick_choice
from vse.records.errors import one_line
from vse.records.evidence import Draws, Item, Sample
from vse.records.json_values import json_in, parse_json

LETTER_INSTRUCTION = "Answer with the option's letter from the given choices directly."
_FILE_NAME = re.compile(r"[^,;|\n]+\.(?:txt|csv|json)")


@answer_format
class Choices(AnswerFormat):
    name = "choices"
    option = FormatOption("choices", "The only answers allowed: a,b,c, or a file with one on each line.")
    grading = FormatGrading("choice", "the choice that the reference names")
    uses_distance_model = False
    value: list[str]

    @classmethod
    def read_option(cls, given: object) -> list[str]:
        return check_choices(given)

    @classmethod
    def names_a_file(cls, written: str) -> bool:
        # Path.exists would raise on a long list of choices, as on any name that is too long.
        return os.path.exists(written) or _FILE_NAME.fullmatch(written) is not None  # noqa: PTH110

    def instruction(self, question: str) -> str:
        """Shows the model its options, or asks for a letter if the question already lists them so."""
        if set(self.value) <= set(lettered_options(question)):
            return LETTER_INSTRUCTION
        separator = "; " if any("," in choice for choice in self.value) else ", "
        return f"Choose one of: {separator.join(self.value)}."

    @property
    def constraint(self) -> Constraint:
        return Constraint(choices=tuple(self.value))

    def read(self, sample: Sample, prompt: str) -> Sample:
        # A reply that was cut off at "shoes" may have been going on to "shoes rack".
        choice = pick_choice(sample.text, self.value, prompt) if sample.status == "ok" else None
        if choice is None:
            raise BadReply(f"the reply {one_line(sample.text, 60)!r} is not one of the choices")
        raw = sample.raw or (None if choice == sample.text else sample.text)
        return sample.model_copy(update={"text": choice, "raw": raw, **_own_statistics(sample)})

    def spellings(self, question: str, answer: str) -> list[str]:
        return []  # A model that is held to the choices gives the probability of each, over all of its spellings.

    @property
    def literals(self) -> list[str]:
        return self.value

    def more_results(self, answer: str | None, samples: Draws | None) -> dict[str, Any]:
        if samples is None or not samples.is_usable:
            return {}
        # A sample that does not know its view's probabilities counts for its own choice alone.
        shares = [sample.probabilities or {sample.text: 1} for sample in samples.valid_samples]
        means = {choice: sum(share.get(choice, 0) for share in shares) / len(shares) for choice in self.value}
        return {"probabilities": {choice: round(mean, 8) for choice, mean in means.items()}}

    def grade(self, item: Item, answer: str) -> dict[UnitName, UnitGrade]:
        if not item.references:
            return {}
        named = [choice for reference in item.references if (choice := self._named_by(reference)) is not None]
        if not named:  # No choice is right, but the answer would still be taken, so it counts as an error.
            return {WHOLE: UnitGrade(False, is_unclear=True)}
        return {WHOLE: UnitGrade(named.count(answer) == max(map(named.count, named)))}

    def _named_by(self, reference: str) -> str | None:
        """A workbook turns a typed "true" into TRUE, which stands for "yes" too."""
        in_words = {"true": "yes", "false": "no"}.get(reference.lower(), reference)
        return pick_choice(reference, self.value) or pick_choice(in_words, self.value)

    def warn_of_unclear(self, places: Sequence[str]) -> str:
        return f"{len(places)} references are none of the choices, so their answers count as wrong."


def _own_statistics(sample: Sample) -> dict[str, Any]:
    """Of a choice inside a JSON object, only the tokens that spell it say how sure the model is."""
    with suppress(ValueError):
        if sample.tokens and isinstance(parse_json(text := json_in(sample.text)), dict):
            tokens = FieldTokens(text, sample.tokens).of((CHOICE_KEY,))
            statistics: dict[str, Any] = sample.model_dump(include={"logprobs", "entropies", "tokens"})
            return {name: statistic[tokens] if statistic and tokens else None for name, statistic in statistics.items()}
    return {}

"""A word or a phrase: the format that applies when the user chooses none."""

import re

from vse.answers.base.format import AnswerFormat, answer_format
from vse.meaning.gist import forms_of
from vse.meaning.short_forms import spellings_of

MOST_WORDS_WORTH_SCORING = 6  # No model is likely to write a longer reply in just those words.
_ASKS_FOR_A_FEW_WORDS = re.compile(r"\b(?:(?:single|one|few)[ -]words?|phrase|short answer)\b", re.IGNORECASE)


@answer_format
class ShortText(AnswerFormat):
    """One unit, compared by meaning and graded by the data set's rule, as `AnswerFormat` does by default."""

    name = "text"

    def spellings(self, question: str, answer: str) -> list[str]:
        """Its own, and those of the short replies that it stands for, so that a wordy answer loses nothing."""
        forms = [form for form in forms_of(question, answer) if len(form.split()) <= MOST_WORDS_WORTH_SCORING]
        return list(dict.fromkeys(spelling for form in forms for spelling in spellings_of(form)))

    def is_meant_to_be_short(self, instruction: str) -> bool:
        return _ASKS_FOR_A_FEW_WORDS.search(instruction) is not None

"""A word or a phrase: the format that applies when the user chooses none."""

from vse.answers.base.format import AnswerFormat, answer_format


@answer_format
class ShortText(AnswerFormat):
    """One unit, compared by meaning and graded by the data set's rule, as `AnswerFormat` does by default."""

    name = "text"

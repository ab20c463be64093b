"""Which corrector suits an answer."""

from vse.answers.base.corrections import Corrector
from vse.answers.base.format import AnswerFormat
from vse.answers.json_fields.corrections import JsonCorrector
from vse.answers.json_fields.format import JsonFields


def corrector_of(answer_format: AnswerFormat, answer: str) -> Corrector:
    return (JsonCorrector if isinstance(answer_format, JsonFields) else Corrector)(answer_format, answer)

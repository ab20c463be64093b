"""Which corrector suits an answer."""

from vse.answers.base.corrections import Corrector
from vse.answers.base.format import AnswerFormat
from vse.answers.json_fields.corrections import JsonCorrector
from vse.answers.json_fields.format import JsonFields


def corrector_of(answer_format: AnswerFormat, answer: str | None) -> Corrector:
    """The answer is None where samples were scored without one."""
    is_data = isinstance(answer_format, JsonFields) and answer is not None
    return (JsonCorrector if is_data else Corrector)(answer_format, answer or "")

"""Limits on what users and models may send, and the check of a question."""

from vse.records.errors import InputError

MAX_SAMPLES = 256
MAX_QUESTION_CHARACTERS = 20_000
MAX_ANSWER_CHARACTERS = 200_000
MAX_IMAGES = 32
MAX_PAGES_TO_READ = 500
"""Of one item at which no model looks."""
MAX_PAGES = 10_000
MAX_PDF_MEMORY_BYTES = 900 * 2**20
MAX_CLAIMS = 10_000
MAX_VALUES_IN_SAMPLES = 60_000
MAX_PAIRS = 700_000
"""Of distinct values within each field, over all fields."""
MAX_PAIRS_OF_TEXTS = (MAX_SAMPLES + 1) ** 2
"""Those of them that a distance model may have to read."""


def check_question(question: object) -> str:
    if not isinstance(question, str):
        raise InputError(f"The question must be text, not {type(question).__name__}.")
    if not question.strip():
        raise InputError("The question is empty.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"The question has {len(question):,} characters; the limit is {MAX_QUESTION_CHARACTERS:,}.")
    try:
        question.encode()
    except UnicodeEncodeError:
        raise InputError("The question is not valid Unicode; check its encoding.") from None
    return question

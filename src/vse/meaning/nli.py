"""Compare answers with a natural-language-inference model."""

from collections.abc import Sequence
from functools import cache

from vse.meaning.contract import Relations
from vse.meaning.pieces import Pair, compare_in_pieces
from vse.meaning.text_model import TextModel
from vse.records.arrays import Floats
from vse.records.errors import ModelError

LABELS = ("entailment", "neutral", "contradiction")
SPARE_TOKENS = 8
MIN_QUESTION_TOKENS = 32


class NliModel:
    def __init__(self, text_model: TextModel, template: str) -> None:
        self._text_model = text_model
        self._template = template
        columns = {str(label).lower(): int(index) for index, label in text_model.labels.items()}
        if not set(LABELS) <= set(columns):
            raise ModelError(
                f"{text_model.name!r} is not an NLI model: its config must name the labels {', '.join(LABELS)}, "
                f"but has {', '.join(list(columns)[:4])}."
            )
        self._columns = [columns[label] for label in LABELS]
        self._room = text_model.window // 2 - text_model.length(self._sentence("", "")) - SPARE_TOKENS

    def compare(self, question: str, pairs: Sequence[tuple[str, str]]) -> Relations:
        text_model = self._text_model
        question = " ".join(question.split()) if "{question}" in self._template else ""
        answer_room = self._room - min(text_model.length(question), MIN_QUESTION_TOKENS)
        asked: dict[int, str] = {}

        def relations_of(pieces: list[Pair]) -> Floats:
            # A long question gives way to the answers. Its end is kept, where it tends to do its asking.
            rooms = [self._room - max(map(text_model.length, pair)) for pair in pieces]
            asked.update({room: text_model.end_of(question, room) for room in set(rooms)})
            premises, hypotheses = (
                [self._sentence(asked[room], pair[side]) for pair, room in zip(pieces, rooms, strict=True)]
                for side in (0, 1)
            )
            return text_model.classify(premises, hypotheses)[:, self._columns]

        fits = cache(lambda text: text_model.length(text) <= answer_room)
        relations = compare_in_pieces(pairs, fits, relations_of)
        is_whole = all(fits(text) for pair in pairs for text in pair) and set(asked.values()) <= {question}
        return Relations(relations, shortened=not is_whole)

    def _sentence(self, question: str, answer: str) -> str:
        # Not str.format: templates, questions and answers may all hold braces.
        return answer.join(part.replace("{question}", question) for part in self._template.split("{answer}"))

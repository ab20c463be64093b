"""Compare answers by their embeddings. A similarity s stands in as entailment s and contradiction 1 - s."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache

import numpy as np

from vse.meaning.contract import DEFAULT_MODELS, Relations
from vse.meaning.pieces import Pair, compare_in_pieces
from vse.meaning.text_model import TextModel
from vse.records.arrays import Floats

# BERTScore's authors publish, for each model, the best layer and the F1 of unrelated sentences.
BERTSCORE_LAYER_AND_BASELINE = {DEFAULT_MODELS["bertscore"]: (10, 0.814463)}
SPARE_TOKENS = 4


class _EmbeddingModel(ABC):
    layer = -1

    def __init__(self, text_model: TextModel) -> None:
        self._text_model = text_model

    @abstractmethod
    def similarity(self, first: Floats, second: Floats) -> float:
        """How alike two texts are, from a vector for each of their tokens."""

    def compare(self, question: str, pairs: Sequence[tuple[str, str]]) -> Relations:
        fits = cache(lambda text: self._text_model.length(text) <= self._text_model.window - SPARE_TOKENS)
        relations = compare_in_pieces(pairs, fits, self._relations_of)
        return Relations(relations, shortened=not all(fits(text) for pair in pairs for text in pair))

    def _relations_of(self, pairs: list[Pair]) -> Floats:
        texts = sorted({text for pair in pairs for text in pair})
        vectors = self._text_model.token_states(texts, self.layer)
        tokens = dict(zip(texts, vectors, strict=True))
        alike = np.clip([self.similarity(tokens[first], tokens[second]) for first, second in pairs], 0, 1)
        return np.column_stack([alike, np.zeros_like(alike), 1 - alike])


class CosineModel(_EmbeddingModel):
    def similarity(self, first: Floats, second: Floats) -> float:
        return float(_unit(first.mean(axis=0)) @ _unit(second.mean(axis=0)))


class BertScoreModel(_EmbeddingModel):
    def __init__(self, text_model: TextModel) -> None:
        super().__init__(text_model)
        self.layer, self._baseline = BERTSCORE_LAYER_AND_BASELINE.get(text_model.name, (-1, 0.0))

    def similarity(self, first: Floats, second: Floats) -> float:
        cosines = _unit(first) @ _unit(second).T
        # The first and last tokens are markers: they can be matched, but are not averaged over.
        if min(cosines.shape) <= 2:
            return 0.0
        precision, recall = cosines.max(axis=1)[1:-1].mean(), cosines.max(axis=0)[1:-1].mean()
        return float((2 * precision * recall / (precision + recall) - self._baseline) / (1 - self._baseline))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))

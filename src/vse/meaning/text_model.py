"""What the distances need of a text encoder, whichever library runs it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from vse.records.arrays import Floats


class TextModel(ABC):
    name: str
    labels: Mapping[int, str]
    """For a classifier: the name of each output."""
    window: int
    """The most tokens that it reads."""

    @abstractmethod
    def length(self, text: str) -> int:
        """The number of a text's tokens, without the markers around them."""

    @abstractmethod
    def classify(self, firsts: Sequence[str], seconds: Sequence[str]) -> Floats:
        """A row for each pair of texts, with the probability of each label."""

    @abstractmethod
    def token_states(self, texts: Sequence[str], layer: int) -> list[Floats]:
        """For each text, a row for each of its tokens, after this many layers. -1 means all."""

    def end_of(self, text: str, tokens: int) -> str:
        """As much of a text's end as fits in so many tokens."""
        while (length := self.length(text)) > tokens:
            text = text[len(text) - len(text) * tokens // length :]
        return text

"""The items of a data set, and the evidence that is gathered about them."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

Status = Literal["ok", "truncated", "empty", "unfinished", "refused", "invalid", "failed"]

ANSWER = "answer"
"""The key, in an item's evidence, of the answer under test."""
OTHERS = "others"
"""That of the answers which other systems gave."""
ANY_QUESTION = "Read it."
"""The question for a JSON answer that came with none."""


def is_enough(valid: int, total: int) -> bool:
    """Whether so many valid samples can carry a score: at least one, and at least half."""
    return valid > 0 and 2 * valid >= total


class Record(BaseModel):
    """Base of everything that is printed or stored. JSON has no NaN, so no record may."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


Box = tuple[float, float, float, float]


class PrintedText(Record):
    """Words that stand together on a page."""

    page: int
    """Counted from 1."""
    box: Box
    """Left, top, right and bottom, as shares of the page."""
    text: str
    """As it is printed."""


class PrintedLine(PrintedText):
    """A line or a cell, as it was read. Its box is on the page turned upright for it."""

    angle: float = 0
    """The direction of its writing on the page as it is shown, in degrees clockwise."""
    words: list[float] = []
    """The left and the right edge of each word in turn."""
    sureness: str = ""
    """For recognised text, a digit for each character: 3 for a probability of 0.9, 6 for 0.99 and 9 for 0.999."""


class PictureKind(Record):
    is_drawing: bool = False


class PrintedPages(Record):
    """What is printed on an item's pages."""

    lines: list[PrintedLine] = []
    aspects: dict[int, float] = {}
    """The width of each page over its height."""
    engines: list[str] = []
    """What read them, with its version."""
    recognised: list[int] = []
    """The pages on which OCR read the text, or a large picture."""
    unread: list[int] = []
    """The pages that may have more text in a picture, which no OCR was there to read."""


class Sample(Record):
    """One reply of a model."""

    text: str = ""
    """The answer, without any reasoning that came before it."""
    raw: str | None = None
    """The whole reply, where it held more than the answer."""
    status: Status = "ok"
    """Only `ok` and `truncated` replies are answers."""
    problem: str | None = None
    """Why this is no answer, and what to try."""
    logprobs: list[Annotated[float, Field(le=0)]] | None = None
    """The log-probability of each token of the answer, at temperature 1."""
    entropies: list[Annotated[float, Field(ge=0)]] | None = None
    """The entropy in nats of the distribution that each token came from."""
    tokens: list[str] | None = None
    """The text of each token of a JSON reply, so that a field can be scored by its own."""
    probabilities: dict[str, float] | None = None
    """With choices and a local model: the probability of each, at temperature 1, under this sample's view."""
    hidden_states: dict[str, str] | None = None
    """By layer, the model's state at the reply's last token, as `pack_vector` writes it. Only where a probe asked."""

    @property
    def valid(self) -> bool:
        return self.status in ("ok", "truncated")


TokenCount = Annotated[int, AfterValidator(lambda count: count if 0 <= count < 2**53 else 0)]
"""A count that no table could hold is as good as none."""


class Usage(Record):
    """What was spent. Requests include retries; tokens are 0 where the model does not count them."""

    requests: int = 0
    """Calls to models."""
    prompt_tokens: TokenCount = 0
    """Tokens that the models read."""
    completion_tokens: TokenCount = 0
    """Tokens that they wrote."""

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> "Usage":
        listed = list(parts)
        return cls(**{name: sum(getattr(part, name) for part in listed) for name in cls.model_fields})


class Notice(Record):
    """A warning. Programs match on the code; the message is for people and may be reworded."""

    code: str
    """Such as no-score or truncated."""
    message: str
    """What happened, and what to try."""


class Draws(Record):
    """All that one probe gathered about one item."""

    samples: list[Sample]
    prompts: list[str] = []
    """The distinct last messages that were sent."""
    topics: list[list[str]] = []
    """For each request, what it asked about, where the probe said so."""
    observed: JsonValue = None
    """What a reader found. It has no samples, unless one that says why it failed."""
    constrained: bool = False
    """Whether the replies had to follow the answer format, and were checked against it."""
    scored: bool = False
    """Whether the replies were given to the model to score, and not written by it."""
    views: int = 0
    """How many perturbed images the model looked at."""
    perturbation: str | None = None
    """The kind and strength of the first of them. Probes with the same one share their views."""
    view_numbers: list[int | None] = []
    """The view behind each sample; None for the clean image. Empty if all are from the clean image."""
    image_sizes: list[tuple[int, int]] = []
    """Width and height of each image when it was perturbed and sent."""
    built_on: list[str] = []
    """The probes whose evidence went into the prompts."""
    usage: Usage = Usage()
    notices: list[Notice] = []

    @property
    def valid_samples(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.valid]

    @property
    def is_usable(self) -> bool:
        return is_enough(len(self.valid_samples), len(self.samples))

    @property
    def failure(self) -> str | None:
        """The problem of the first request that failed, if any did. Another try may mend it."""
        return next((sample.problem for sample in self.samples if sample.status == "failed"), None)

    def by_request(self) -> list[tuple[list[str], list[Sample]]]:
        """The topics of each request with its samples, of which all requests have as many."""
        size = len(self.samples) // max(1, len(self.topics))
        return [(topics, self.samples[place * size : (place + 1) * size]) for place, topics in enumerate(self.topics)]

    def by_view(self) -> dict[int | None, list[Sample]]:
        """The samples by the number of their view. The clean image's is None."""
        groups: dict[int | None, list[Sample]] = {}
        for number, sample in zip(self.view_numbers or [None] * len(self.samples), self.samples, strict=True):
            groups.setdefault(number, []).append(sample)
        return groups


class Comparisons(Record):
    """Cached outputs of a distance model for one item, kept apart from the evidence."""

    texts: list[str] = []
    pairs: list[tuple[int, int, float, float, float]] = []
    """Two indices into `texts`, then the probabilities of entailment, neutral and contradiction."""
    shortened: bool = False
    """Whether any text had to be cut to fit the model."""


class Item(Record):
    """One question of a data set."""

    id: str
    question: str
    images: list[str]
    """Absolute paths. Nearly always one."""
    references: list[str] = []
    """The true answers, where they are known."""
    choices: list[str] = []
    """The only answers allowed, where each item has its own."""
    extra: dict[str, JsonValue] = {}
    """The user's other columns."""
    answer: str | None = None
    """The answer under test, where the user gave it."""
    others: dict[str, str] = {}
    """Other systems' answers, by the name of their column."""
    page: int | None = None
    """Where the item is one page of a document: its number, counted from 1."""


class ModelCard(Record):
    """Which model really answered."""

    name: str
    backend: str
    revision: str | None = None
    device: str | None = None
    dtype: str | None = None
    encoder: str | None = None
    """How the image encoder ran, where it was not in torch."""
    left_out: list[str] = []
    """Request fields that this kind of server is never sent."""

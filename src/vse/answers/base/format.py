"""The one object that knows an answer format. No code outside `answers` asks which one it has."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from vse.answers.base.units import WHOLE, AnswerPart, Claim, Constrained, UnitGrade, UnitName, ValueToFind
from vse.config.groups import SHORT_ANSWER_INSTRUCTION
from vse.records.evidence import Draws, Item, Sample
from vse.records.results import PartKind

GIVEN_SAMPLE_KEYS = ("text", "logprobs", "entropies")
"""The keys of an object that wraps a given sample's text with its token statistics."""


@dataclass(frozen=True)
class FormatOption:
    """The keyword argument, and the flag, that chooses a format."""

    name: str
    help: str
    is_switch: bool = False
    """Whether it is only on or off. Otherwise the flag takes a text."""
    least_max_tokens: int = 0
    """Raises the default of --max-tokens, for a format with long replies."""


@dataclass(frozen=True)
class Constraint:
    """What a model that takes constraints is held to while it writes."""

    choices: tuple[str, ...] = ()
    schema: str | None = None


@dataclass(frozen=True)
class FormatGrading:
    """How a format's own grading is named in tables and policies."""

    name: str
    description: str


class BadReply(Exception):
    """A reply does not follow the format. The message says how."""


class AnswerFormat:
    """The defaults suit an answer that is one unit of free text. A format overrides what differs."""

    name: ClassVar[str]
    option: ClassVar[FormatOption | None] = None
    """None for the format that applies when the user chooses none."""
    grading: ClassVar[FormatGrading | None] = None
    """None leaves grading to the data set's rule for texts. Otherwise `grade` is used."""
    part_kind: ClassVar[PartKind | None] = None
    """What `units` gives, if not the whole answer."""
    own_method: ClassVar[str | None] = None
    """The default method of a format whose units the usual methods cannot score. Others must then name the format."""
    uses_distance_model: ClassVar[bool] = True
    is_read_from_pages: ClassVar[bool] = False
    """Whether such answers are mostly copied from documents, so that a given one is checked against the page."""

    def __init__(self, value: Any = None) -> None:
        self.value = value
        """That of the option, as `read_option` returned it."""

    @property
    def plural(self) -> str:
        """What messages call its units."""
        return f"{self.part_kind or 'answer'}s"

    # The option.

    @classmethod
    def read_option(cls, given: object) -> Any:
        """The value to store, as JSON, for what the user gave. Raises `InputError`."""
        return given

    @classmethod
    def names_a_file(cls, written: str) -> bool:
        """Whether a text given for the option is the path of a file that holds its value."""
        return False

    # Asking.

    def instruction(self, question: str) -> str:
        """The line that tells the model the format."""
        return ""

    @property
    def constraint(self) -> Constraint:
        return Constraint()

    @property
    def validates_replies(self) -> bool:
        """Whether replies are checked against the format. Only the default one has nothing to check."""
        return self.option is not None

    def closing(self, question: str, user_instruction: str) -> str:
        """All that follows the question in the prompt."""
        own = self.instruction(question)
        # The usual instruction asks for a word or phrase, which would contradict the format's own.
        is_replaced = own and user_instruction == SHORT_ANSWER_INSTRUCTION
        return "\n".join(filter(None, (own, "" if is_replaced else user_instruction)))

    # Reading replies.

    def read(self, sample: Sample, prompt: str) -> Sample:
        """A valid sample in the form in which it is kept. Raises `BadReply`."""
        return sample

    def read_under_test(self, sample: Sample, prompt: str) -> Sample:
        """Like `read`, but it lets pass what `constraints_on` will report."""
        return self.read(sample, prompt)

    def checked(self, sample: Sample, prompt: str, *, is_under_test: bool = False) -> Sample:
        """The sample as `read` gives it, or marked invalid if it breaks the format."""
        try:
            return (self.read_under_test if is_under_test else self.read)(sample, prompt) if sample.valid else sample
        except BadReply as problem:
            advice = "; it was cut off, so raise --max-tokens" if sample.status == "truncated" else ""
            return Sample(raw=sample.raw or sample.text, status="invalid", problem=f"{problem}{advice}")

    def takes_as_data(self, given: object) -> bool:
        """Whether a Python value, given in place of a text, is itself an answer in this format."""
        return False

    def spellings(self, question: str, answer: str) -> list[str]:
        """The replies that a model would write if it meant this answer. Empty where a constraint already tells."""
        return [answer]

    # Scoring.

    @property
    def literals(self) -> Collection[str]:
        """Whole answers that mean the same only as themselves."""
        return ()

    def units(self, question: str, answer: Sample | None, replies: Sequence[str]) -> Iterable[AnswerPart]:
        """What gets a score. `replies` are the distinct valid ones, the answer's first. Raises `NoUnits`."""
        return [AnswerPart(WHOLE, question, self.literals, stated=self.values_in(answer.text)[0] if answer else None)]

    def values_in(self, answer: str) -> list[ValueToFind]:
        """Each value of an answer, and each that its format asks for and it lacks."""
        return [ValueToFind(answer, is_printed=False if self.literals else None)]

    def constraints_on(self, answer: str, rules: Sequence[str]) -> Iterable[Constrained]:
        """How an answer fares under its format's constraints and the user's rules."""
        return ()

    def check_rules(self, rules: Sequence[str]) -> None:
        """Raises `InputError` for a rule that cannot apply to answers in this format."""

    def is_meant_to_be_short(self, instruction: str) -> bool:
        """Whether a reply that hit the limit on tokens cannot have been the answer that was asked for."""
        return False

    def units_in(self, answer: str) -> list[UnitName]:
        """The units that an answer has itself, as opposed to those that only other samples have."""
        return [unit.name for unit in self.units("", Sample(text=answer), [answer])]

    def claims_in(self, answer: str) -> list[Claim]:
        """What an answer says about the image, where the format checks that."""
        return []

    def more_results(self, answer: str | None, samples: Draws | None) -> dict[str, Any]:
        """Values for the fields of `Assessment` that only this format fills."""
        return {}

    # Grading.

    def grade(self, item: Item, answer: str) -> dict[UnitName, UnitGrade]:
        """A grade for each unit that the item's references speak of."""
        return {}

    def warn_of_unclear(self, places: Sequence[str]) -> str:
        """The warning about references that do not fit the format, given where they are."""
        return f"{len(places)} references do not fit the answer format, such as that of {places[0]}."


FORMATS: dict[str, type[AnswerFormat]] = {}
FormatClass = TypeVar("FormatClass", bound=type[AnswerFormat])


def answer_format(format_class: FormatClass) -> FormatClass:
    """Register a format. Its option then is a keyword argument and a flag."""
    FORMATS[format_class.name] = format_class
    return format_class


def formats_by_option() -> dict[str, type[AnswerFormat]]:
    return {each.option.name: each for each in FORMATS.values() if each.option is not None}

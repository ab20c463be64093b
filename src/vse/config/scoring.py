"""How evidence becomes scores. These may change without asking any vision model again."""

from typing import Annotated, Literal

from pydantic import Field

from vse.config.group import SettingsGroup

AUTO = "auto"

Distance = Literal["nli", "cosine", "bertscore", "exact"]
NliRule = Literal["mean", "max", "min"]
Linkage = Literal["average", "complete"]


class ScoringSettings(SettingsGroup):
    method: str = AUTO
    """The method that is reported as the uncertainty. 'auto' picks the best measured one for the models at hand, and
    'vse' is the paper's."""
    methods: str | list[str] = []
    """More methods to compute, separated by commas, or 'all'."""
    distance: Distance = "nli"
    """How the meanings of two answers are compared."""
    distance_model: str | None = None
    """A hub id or folder to use in place of the distance's own model."""
    multilingual: bool = False
    """Trust the distance model with scripts other than Latin."""
    nli_template: Annotated[str, Field(pattern=r"\{answer\}", max_length=300)] = (
        'The answer to "{question}" is {answer}.'
    )
    """The sentence in which the NLI model reads an answer."""
    nli_rule: NliRule = "mean"
    """The NLI distance is 1 minus this function of the entailment probabilities in the two directions."""
    linkage: Linkage = "average"
    """The distance between two clusters."""
    cut: Annotated[float | None, Field(ge=0, lt=1)] = None
    """Clusters this close or closer are one meaning. By default, chosen for the distance."""

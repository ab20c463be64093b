"""What is asked of a model, and how its samples are drawn."""

from typing import Annotated, Literal

from pydantic import Field

from vse.config.group import SettingsGroup
from vse.core.limits import MAX_QUESTION_CHARACTERS, MAX_SAMPLES

SHORT_ANSWER_INSTRUCTION = "Answer the question using a single word or phrase."
Perturbation = Literal["noise", "blur", "affine", "colour", "mask", "feature-noise", "noise-inside", "noise-outside"]


class SamplingSettings(SettingsGroup):
    views: Annotated[int, Field(ge=2, le=MAX_SAMPLES)] = 10
    """With --method vse: how many perturbed views, and so samples, to take."""
    adaptive: bool = False
    """With --method vse: take two samples from each view, and stop once more would hardly change the score."""
    cascade: bool = False
    """Ask the witness, or take more views, only where the cheap evidence leaves doubt. It implies --method auto."""
    perturbation: Perturbation = "noise"
    """How views differ from the image."""
    sigma: Annotated[float, Field(ge=0, le=1000)] = 20
    """The standard deviation of the noise, on pixel values of 0 to 255."""
    mask_ratio: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The share of patches that the mask perturbation hides."""
    feature_noise: Annotated[float, Field(ge=0, le=10)] = 0.05
    """The strength of feature-noise, as a share of the visual tokens' standard deviation."""
    regions: Annotated[str, Field(min_length=1)] = "google/owlvit-base-patch32"
    """For noise-inside and noise-outside: a mask, a folder of masks named like the images, or an OWL-ViT detector."""
    temperature: Annotated[float, Field(ge=0, le=10)] = 1
    """The temperature of the samples. The answer itself is greedy."""
    max_tokens: Annotated[int, Field(ge=1, le=65_536)] = 32
    """The longest reply, in tokens. With a schema, 1,024 by default."""
    instruction: Annotated[str, Field(max_length=MAX_QUESTION_CHARACTERS)] = SHORT_ANSWER_INSTRUCTION
    """The line that follows the question. An empty string turns it off."""
    seed: int = 0
    """Fixes the views and the samples."""
    answers_given: bool = False
    """Whether the user gives the answers under test, so that the vision model only checks them."""

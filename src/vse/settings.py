"""Everything that can be set. The command line's options are made from these fields."""

import json
import os
import re
import warnings
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from vse.errors import InputError, first_problem, one_line
from vse.structured.choices import check_choices
from vse.structured.schemas import check_schema
from vse.text_files import read_text

# `schema` is the natural name, and pydantic has only a deprecated method by it.
warnings.filterwarnings("ignore", 'Field name "schema" in "Settings"')

MAX_SAMPLES = 256
MAX_QUESTION_CHARACTERS = 20_000
MAX_ANSWER_CHARACTERS = 200_000
JSON_MAX_TOKENS = 1024
MAX_OPTION_FILE_BYTES = 4 * 2**20

FUNCTION_PREFIX = "function:"
SHORT_ANSWER_INSTRUCTION = "Answer the question using a single word or phrase."

Perturbation = Literal["noise", "blur", "affine", "colour", "mask", "feature-noise", "noise-inside", "noise-outside"]
Distance = Literal["nli", "cosine", "bertscore", "exact"]
NliRule = Literal["mean", "max", "min"]
Linkage = Literal["average", "complete"]
Server = Literal["openai", "gemini", "anthropic", "vllm", "sglang", "llama.cpp", "ollama", "transformers", "generic"]


class Role(Enum):
    """What a setting changes, which decides whether a run may be resumed with another value."""

    SAMPLING = "Sampling"
    SCORING = "Scoring"
    MACHINE = "Machine and server"


SAMPLING, SCORING, MACHINE = Role.SAMPLING, Role.SCORING, Role.MACHINE


class Settings(BaseModel):
    """The keyword arguments of `ask`, `score` and `Assessor`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    model: Annotated[str, SAMPLING, Field(min_length=1)] = "HuggingFaceTB/SmolVLM-500M-Instruct"
    """A hub id, a folder, a short name such as qwen2.5-vl, or the server's name for its model."""
    revision: Annotated[str | None, SAMPLING] = None
    """The branch, tag or commit of a hub model."""
    views: Annotated[int, SAMPLING, Field(ge=2, le=MAX_SAMPLES)] = 10
    """How many perturbed views, and so samples, to take."""
    adaptive: Annotated[bool, SAMPLING] = False
    """Take two samples from each view, and stop before --views once more would hardly change the score."""
    perturbation: Annotated[Perturbation, SAMPLING] = "noise"
    """How views differ from the image."""
    sigma: Annotated[float, SAMPLING, Field(ge=0, le=1000)] = 20
    """The standard deviation of the noise, on pixel values of 0 to 255."""
    mask_ratio: Annotated[float, SAMPLING, Field(gt=0, lt=1)] = 0.2
    """The share of patches that the mask perturbation hides."""
    feature_noise: Annotated[float, SAMPLING, Field(ge=0, le=10)] = 0.05
    """The strength of feature-noise, as a share of the visual tokens' standard deviation."""
    regions: Annotated[str, SAMPLING, Field(min_length=1)] = "google/owlvit-base-patch32"
    """For noise-inside and noise-outside: a mask, a folder of masks named like the images, or an OWL-ViT detector."""
    temperature: Annotated[float, SAMPLING, Field(ge=0, le=10)] = 1
    """The temperature of the samples. The answer itself is greedy."""
    max_tokens: Annotated[int, SAMPLING, Field(ge=1, le=65_536)] = 32
    """The longest reply, in tokens. With a schema, 1,024 by default."""
    max_side: Annotated[int | None, SAMPLING, Field(ge=32, le=8192)] = None
    """The longer side of the image as the model gets it. Raise it for more detail. By default, chosen for the model."""
    instruction: Annotated[str, SAMPLING, Field(max_length=MAX_QUESTION_CHARACTERS)] = SHORT_ANSWER_INSTRUCTION
    """The line that follows the question. An empty string turns it off."""
    choices: Annotated[list[str] | None, SAMPLING] = None
    """The only answers allowed: a,b,c, or a file with one on each line."""
    schema: Annotated[dict[str, JsonValue] | None, SAMPLING] = None  # type: ignore[assignment]
    """A JSON Schema file. The answer follows it, and each field is scored."""
    seed: Annotated[int, SAMPLING] = 0
    """Fixes the views and the samples."""
    helper_model: Annotated[str, SAMPLING, Field(min_length=1)] = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    """The language model that rewords and judges, for the methods that need one."""
    extra_body: Annotated[dict[str, JsonValue], SAMPLING] = {}
    """A JSON object of fields to add to each request to a server. A null leaves a field out."""

    method: Annotated[str, SCORING] = "vse"
    """The method that is reported as the uncertainty."""
    methods: Annotated[str | list[str], SCORING] = []
    """More methods to compute, separated by commas, or 'all'."""
    distance: Annotated[Distance, SCORING] = "nli"
    """How the meanings of two answers are compared."""
    distance_model: Annotated[str | None, SCORING] = None
    """A hub id or folder to use in place of the distance's own model."""
    multilingual: Annotated[bool, SCORING] = False
    """Trust the distance model with scripts other than Latin."""
    nli_template: Annotated[str, SCORING, Field(pattern=r"\{answer\}", max_length=300)] = (
        'The answer to "{question}" is {answer}.'
    )
    """The sentence in which the NLI model reads an answer."""
    nli_rule: Annotated[NliRule, SCORING] = "mean"
    """The NLI distance is 1 minus this function of the entailment probabilities in the two directions."""
    linkage: Annotated[Linkage, SCORING] = "average"
    """The distance between two clusters."""
    cut: Annotated[float | None, SCORING, Field(ge=0, lt=1)] = None
    """Clusters this close or closer are one meaning. By default, chosen for the distance."""

    base_url: Annotated[str | None, MACHINE] = Field(default=None, repr=False)
    """The address of an OpenAI-compatible server. Its key is read from OPENAI_API_KEY."""
    server: Annotated[Server | None, MACHINE] = None
    """The kind of server at that address. By default, detected."""
    helper_base_url: Annotated[str | None, MACHINE] = Field(default=None, repr=False)
    """The address of a server for the helper model. Its key is read from VSE_HELPER_API_KEY."""
    concurrency: Annotated[int | None, MACHINE, Field(ge=1, le=1024)] = None
    """The most requests in flight to a server. By default, chosen for its kind."""
    timeout: Annotated[float, MACHINE, Field(gt=0, le=86_400)] = 120
    """Seconds to wait for a server's reply."""
    retries: Annotated[int, MACHINE, Field(ge=0, le=20)] = 4
    """How often to repeat a request that failed for a passing reason."""
    device: Annotated[str | None, MACHINE] = None
    """cpu, mps, cuda or cuda:N. By default, the fastest that is present."""
    dtype: Annotated[Literal["float32", "bfloat16", "float16"] | None, MACHINE] = None
    """The precision of local models. By default bfloat16 where the hardware has it, otherwise float32."""
    plain_encoder: Annotated[bool, MACHINE] = False
    """Run the image encoder in torch, where it would be compiled for the CPU."""
    batch_size: Annotated[int, MACHINE, Field(ge=1, le=1024)] = 16
    """The most prompts that a local model takes at once."""
    trust_remote_code: Annotated[bool, MACHINE] = False
    """Run the Python code that comes with a checkpoint."""

    @property
    def is_local(self) -> bool:
        """Whether the vision model is a checkpoint on this machine, and not a server or a function."""
        return self.base_url is None and not self.model.startswith(FUNCTION_PREFIX)

    def with_role(self, *roles: Role) -> dict[str, Any]:
        return self.model_dump(include={name for name in Settings.model_fields if role_of(name) in roles})


# Spelled out in full, so that a later change of a default cannot move results made with the preset.
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "views": 10,
        "adaptive": False,
        "perturbation": "noise",
        "sigma": 20,
        "temperature": 1,
        "max_tokens": 32,
        "instruction": SHORT_ANSWER_INSTRUCTION,
        "seed": 0,
        "helper_model": "Qwen/Qwen2.5-3B-Instruct",
        "method": "vse",
        "distance": "nli",
        "distance_model": "microsoft/deberta-v2-xlarge-mnli",
        "nli_template": 'The answer to "{question}" is {answer}.',
        "nli_rule": "mean",
        "linkage": "average",
        "cut": 0.5,
    }
}


def role_of(name: str) -> Role:
    return next(mark for mark in Settings.model_fields[name].metadata if isinstance(mark, Role))


def option_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def differs(setting: str, old: object, new: object) -> bool:
    """The order of a schema's keys is the order in which the model writes the fields."""
    return json.dumps(old) != json.dumps(new) if setting == "schema" else old != new


def change_of(setting: str, old: object, new: object) -> str:
    if setting == "schema" and old is not None and new is not None:
        return "--schema is another one"
    return f"{option_name(setting)} was {one_line(repr(old), 100)} and is now {one_line(repr(new), 100)}"


def make_settings(options: Mapping[str, Any], base: Mapping[str, Any] | None = None) -> Settings:
    """Lay the options over their `preset`, and that over `base`."""
    given = {name: os.fspath(each) if isinstance(each, os.PathLike) else each for name, each in options.items()}
    preset = given.pop("preset", None)
    if preset is not None and preset not in PRESETS:
        raise InputError(f"Unknown preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    values = {**(base or {}), **PRESETS.get(preset, {})}
    if given.get("distance", values.get("distance")) != values.get("distance"):
        # A model and a cut belong to the distance that they were chosen for.
        values.update(distance_model=None, cut=None)
    if "instruction" in given and given["instruction"] is None:
        given["instruction"] = ""
    if given.get("choices") is not None:
        given["choices"] = check_choices(given["choices"])
    if given.get("schema") is not None:
        given["schema"] = check_schema(given["schema"])
        if values.get("schema") is None:
            values["max_tokens"] = max(JSON_MAX_TOKENS, values.get("max_tokens", 0))
    try:
        settings = Settings(**values | given)
    except ValidationError as error:
        raise InputError(f"Bad setting {first_problem(error)}.") from None
    if settings.choices and settings.schema is not None:
        raise InputError("Give choices or a schema, not both; a schema can hold choices as an enum.")
    return settings


def read_files_named(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with a file that `choices` or `schema` names replaced by its text. Not for a server's requests."""
    read = dict(options)
    for name in ("choices", "schema"):
        value = read.get(name)
        is_path = isinstance(value, os.PathLike) or (isinstance(value, str) and _names_a_file(name, value))
        if is_path:
            read[name] = read_text(Path(read[name]).expanduser(), MAX_OPTION_FILE_BYTES)
    return read


def _names_a_file(setting: str, value: str) -> bool:
    if setting == "schema":
        return not value.lstrip().startswith("{")
    return os.path.exists(value) or re.fullmatch(r"[^,;|\n]+\.(?:txt|csv|json)", value) is not None  # noqa: PTH110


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

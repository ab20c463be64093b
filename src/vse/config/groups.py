"""The settings, in groups: the machine, the models, sampling and scoring."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from vse.records.limits import MAX_QUESTION_CHARACTERS, MAX_SAMPLES


class SettingsGroup(BaseModel):
    """Each field is a keyword argument and a flag, and its docstring is the flag's help."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


VISION, HELPER = "vision", "helper"
"""The built-in roles: the model under test, and a language model that reads only text."""

WITNESS = "witness"
"""The role of the first witness. Further ones are witness-2, witness-3 and so on."""
MAX_WITNESSES = 8

PAGE = "printed-text"
"""The role that --ocr fills, with the reader of what is printed on each page."""
READER = "reader"
"""What stands for the role of any other reader, which asks no model."""
OPTIONS_OF_ROLES = {VISION: "--model", HELPER: "--helper-model", PAGE: "--ocr"}

FUNCTION_PREFIX, FINGERPRINT_MARK = "function:", "#"

Server = Literal[
    "openai",
    "gemini",
    "anthropic",
    "openrouter",
    "vllm",
    "sglang",
    "llama.cpp",
    "ollama",
    "lmstudio",
    "transformers",
    "generic",
]


class MachineSettings(SettingsGroup):
    """Where and how fast models run. These may hold secrets and are never stored, so a run may resume with others."""

    base_url: str | None = Field(default=None, repr=False)
    """The address of an OpenAI-compatible server. Its key is read from OPENAI_API_KEY."""
    server: Server | None = None
    """The kind of server at that address. By default, detected."""
    helper_base_url: str | None = Field(default=None, repr=False)
    """The address of a server for the helper model. Its key is read from VSE_HELPER_API_KEY."""
    concurrency: Annotated[int | None, Field(ge=1, le=1024)] = None
    """The most requests in flight to a server or a function. By default, chosen for its kind."""
    timeout: Annotated[float, Field(gt=0, le=86_400)] = 120
    """Seconds in which a server's whole reply must have arrived."""
    retries: Annotated[int, Field(ge=0, le=20)] = 4
    """How often to repeat a request that failed for a passing reason."""
    device: str | None = None
    """cpu, mps, cuda or cuda:N; or auto, which spreads a large model. By default, the fastest that is present."""
    max_memory: Annotated[str | None, Field(pattern=r"^((\d+|cpu|mps)=\d+(\.\d+)?[KMG]i?B(,|$))+$")] = None
    """Spread a model within these limits, such as 0=20GiB,1=20GiB,cpu=60GiB. What does not fit goes to the disk."""
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    """The precision of local models. By default bfloat16 where the hardware has it, otherwise float32."""
    plain_encoder: bool = False
    """Run the image encoder in torch, where it would be compiled for the CPU."""
    batch_size: Annotated[int, Field(ge=1, le=1024)] = 16
    """The most prompts that a local model takes at once."""
    trust_remote_code: bool = False
    """Run the Python code that comes with a checkpoint."""
    role_base_urls: dict[str, str] = Field(default={}, repr=False)
    """The addresses that were given in `roles`, as MODEL@URL."""


class ModelSettings(MachineSettings):
    """Adds which models they are, and what they are sent. That shapes the evidence, and is stored."""

    model: Annotated[str, Field(min_length=1)] = "HuggingFaceTB/SmolVLM-500M-Instruct"
    """A hub id, a folder, a short name such as qwen2.5-vl, or the server's name for its model."""
    revision: str | None = None
    """The branch, tag or commit of a hub model."""
    max_side: Annotated[int | None, Field(ge=32, le=8192)] = None
    """The longer side of the image as the model gets it. By default chosen for the model, and for the print."""
    helper_model: Annotated[str, Field(min_length=1)] = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    """The language model that rewords and judges, for the methods that need one."""
    extra_body: dict[str, JsonValue] = {}
    """A JSON object of fields to add to each request to a server. A null leaves a field out."""
    roles: dict[str, Annotated[str, Field(min_length=1)]] = {}
    """NAME=MODEL or NAME=MODEL@URL: the model for a role that a plug-in asks. Its key is read from VSE_NAME_API_KEY."""
    ocr: bool = False
    """Read each page's printed text as evidence: a PDF's own, or else by OCR. A check of JSON does so anyway."""

    @property
    def witnesses(self) -> list[str]:
        """The roles that witnesses fill."""
        return sorted(filter(is_witness, self.roles))

    @property
    def is_local(self) -> bool:
        """Whether the vision model is a checkpoint on this machine, and not a server or a function."""
        return self.base_url is None and not self.model.startswith(FUNCTION_PREFIX)


def witness_role(number: int) -> str:
    return WITNESS if number == 1 else f"{WITNESS}-{number}"


def is_witness(role: str) -> bool:
    return re.fullmatch(rf"{WITNESS}(-\d+)?", role) is not None


def is_same_model(stored: object, present: object) -> bool:
    """Whether two names are one model's. A function's name that was stored with no fingerprint matches any."""
    is_function = isinstance(present, str) and present.startswith(FUNCTION_PREFIX)
    return stored == present or (is_function and stored == str(present).partition(FINGERPRINT_MARK)[0])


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
    is_model_named: bool = True
    """False where the answers are given and the user named no model, so that the default one is only a last resort."""


AUTO = "auto"

Distance = Literal["nli", "cosine", "bertscore", "exact"]
NliRule = Literal["mean", "max", "min"]
Linkage = Literal["average", "complete"]


class FieldProfile(BaseModel):
    """What the values of one field look like in a batch."""

    shapes: dict[str, int]
    """How many have each of the commonest shapes."""
    classes: dict[str, int]
    """How many have letters, digits, both, or nothing."""
    size: float
    spread: float
    """The median and the spread of the logarithms of their lengths or magnitudes."""
    differing: float = 0
    """The share of them that another system read otherwise."""


class ScoringSettings(SettingsGroup):
    method: str = AUTO
    """The method that is reported as the uncertainty. 'auto' picks the best measured one for the models at hand, and
    'vse' is the paper's."""
    methods: str | list[str] = []
    """More methods to compute, separated by commas, or 'all'."""
    sources: list[str] = []
    """The plug-in sources that join the default methods."""
    rules: Annotated[list[str], Field(max_length=200)] = []
    """What must hold between fields, such as 'net + tax == total'; repeat it for more."""
    others: Annotated[list[str], Field(max_length=MAX_WITNESSES)] = []
    """The names of the other systems whose answers are given."""
    batch: dict[str, FieldProfile] = {}
    """By field, what its values look like in the run, or in the one that a policy was fitted on."""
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

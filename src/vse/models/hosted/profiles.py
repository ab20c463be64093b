"""What each kind of OpenAI-compatible server must be sent, and must not."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from vse.answers.choices.replies import CHOICE_KEY
from vse.config.groups import Server
from vse.media.images import Picture
from vse.media.views import Size, shrink_to, side_for
from vse.models.capabilities import Capabilities, Capability
from vse.models.contract import Request
from vse.models.hosted.image_limits import ImageLimits, anthropic_limits, no_limits, openai_limits
from vse.models.hosted.response_format import response_format
from vse.models.hosted.unsupported_fields import ONLY_ABLE_PROVIDERS
from vse.models.specs import HostedSpec

TOP_LOGPROBS = 20
# A self-hosted model resizes images in its own way. No family in the paper shrinks an image of this size.
SELF_HOSTED_MAX_SIDE = 672
SMOLVLM_TILE = 512
FIRST_GEMINI_WITH_FIXED_SAMPLING = 3.5


@dataclass(frozen=True)
class Profile:
    neutral: dict[str, Any] = field(default_factory=dict)
    """Fields that turn off the server's own top-k, top-p and penalties."""
    left_out: tuple[str, ...] = ()
    """Fields that it refuses or ignores."""
    length_field: str = "max_tokens"
    max_side: int | None = None
    image_limits: Callable[[str], ImageLimits] = no_limits
    """By the model's name in lower case. They bound the default size, and never the user's."""
    max_temperature: float = math.inf
    concurrency: int = 16
    caveat: str | None = None
    takes_grammars: bool = False
    may_take_n: bool = True
    """Whether to try `n`, which draws several samples in one request. A server that then ignores or refuses it is
    asked for each sample by itself."""
    starts_with_one_request: bool = False
    """For a service whose models differ in the fields that they refuse, so that each refusal is met once."""

    def fit(self, picture: Picture, model: str, max_side: int | None) -> Size:
        usual = self.max_side or (SMOLVLM_TILE if "smolvlm" in model.lower() else SELF_HOSTED_MAX_SIDE)
        if max_side is not None:
            return shrink_to(picture.size, max_side)
        return self.image_limits(model.lower()).fit(picture.size, side_for([picture], None, usual))

    def capabilities(self, extra_body: Mapping[str, Any]) -> Capabilities:
        """Each rests on a field of the request, which the user may add or leave out."""
        rests_on = {Capability.TOKEN_PROBABILITIES: "logprobs", Capability.CONSTRAINTS: "response_format"}
        return frozenset(each for each, name in rests_on.items() if extra_body.get(name, name not in self.left_out))

    def draws_together(self, extra_body: Mapping[str, Any]) -> bool:
        return self.may_take_n and "n" not in extra_body

    def fields(self, request: Request, seed: int) -> dict[str, Any]:
        """The body of a request, without its model and messages."""
        fields = {
            "temperature": request.temperature,
            self.length_field: request.max_tokens + _room_for(request.choices),
            "response_format": request.schema and response_format(json.loads(request.schema)),
            "seed": seed,
            "logprobs": True,
            "top_logprobs": TOP_LOGPROBS,
            **self.neutral,
        }
        return {name: value for name, value in fields.items() if name not in self.left_out}

    def constrained(self, choices: Sequence[str]) -> dict[str, Any]:
        """The fields that allow no reply but a choice. Empty if the server has none."""
        if self.takes_grammars:
            spellings = dict.fromkeys(each for choice in choices for each in (choice, choice[0].upper() + choice[1:]))
            alternatives = " | ".join(json.dumps(spelling, ensure_ascii=False) for spelling in spellings)
            return {"grammar": f'root ::= " "? ({alternatives}) "."?'}
        properties = {CHOICE_KEY: {"type": "string", "enum": list(choices)}}
        schema = {"type": "object", "properties": properties, "required": [CHOICE_KEY], "additionalProperties": False}
        return {} if "response_format" in self.left_out else {"response_format": response_format(schema)}

    def told_of_constraint(self, messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """A model that must write JSON, and was not asked to, writes nonsense into it."""
        if self.takes_grammars:
            return messages
        content, line = messages[-1]["content"], f'Reply in JSON: {{"{CHOICE_KEY}": "your choice"}}'
        told = f"{content}\n{line}" if isinstance(content, str) else [*content, {"type": "text", "text": line}]
        return [*messages[:-1], messages[-1] | {"content": told}]


def _room_for(choices: Sequence[str]) -> int:
    """Tokens for the longest choice and the object around it. A token is a byte at least."""
    return max((len(json.dumps({CHOICE_KEY: choice})) for choice in choices), default=0)


_NO_LOGPROBS = ("logprobs", "top_logprobs")
_VLLM_NEUTRAL = {"top_k": -1, "top_p": 1, "min_p": 0, "repetition_penalty": 1}  # SGLang refuses a top_k of 0.
_LLAMA_NEUTRAL = {"top_k": 0, "top_p": 1, "min_p": 0, "repeat_penalty": 1}
_NO_PENALTIES = {"presence_penalty": 0, "frequency_penalty": 0}
# A temperature alone does not turn sampling on there; a temperature of 0 does turn it off.
_TRANSFORMERS_NEUTRAL = json.dumps({"do_sample": True, "top_k": 0, "top_p": 1.0, "repetition_penalty": 1.0})

PROFILES: dict[Server, Profile] = {
    "openai": Profile(
        length_field="max_completion_tokens",
        max_side=1024,
        image_limits=openai_limits,
        max_temperature=2,
        starts_with_one_request=True,
    ),
    "gemini": Profile(
        left_out=("seed", "top_k"), neutral={"top_p": 1}, max_side=768, max_temperature=2, starts_with_one_request=True
    ),
    "anthropic": Profile(
        left_out=("seed", "top_p", *_NO_LOGPROBS),
        max_side=1568,
        image_limits=anthropic_limits,
        max_temperature=1,
        may_take_n=False,
    ),
    "openrouter": Profile(neutral={"provider": ONLY_ABLE_PROVIDERS}, may_take_n=False, starts_with_one_request=True),
    "vllm": Profile(neutral=_VLLM_NEUTRAL),
    "sglang": Profile(neutral=_VLLM_NEUTRAL),
    # Its `n` is bounded by its slots, and it keeps a prompt between requests anyway.
    "llama.cpp": Profile(neutral=_LLAMA_NEUTRAL, concurrency=4, takes_grammars=True, may_take_n=False),
    "lmstudio": Profile(neutral={**_LLAMA_NEUTRAL, **_NO_PENALTIES}, concurrency=4, may_take_n=False),
    "ollama": Profile(
        neutral={"top_p": 1, **_NO_PENALTIES},
        left_out=("top_k", "repeat_penalty"),
        concurrency=4,
        may_take_n=False,
        caveat="Ollama's top-k cannot be turned off by a request; set 'PARAMETER top_k 0' in the model's Modelfile.",
    ),
    "transformers": Profile(
        neutral={"generation_config": _TRANSFORMERS_NEUTRAL},
        left_out=(*_NO_LOGPROBS, "response_format"),
        concurrency=2,
        may_take_n=False,
    ),
    "generic": Profile(),
}


HOSTS: dict[str | None, Server] = {
    "api.openai.com": "openai",
    "generativelanguage.googleapis.com": "gemini",
    "api.anthropic.com": "anthropic",
    "openrouter.ai": "openrouter",
}


def ignores_temperature(model: str) -> bool:
    """By the name, since such a model may be reached through any server."""
    version = re.search(r"gemini-(?:(\d+(?:\.\d+)?)|[\w-]*latest)", model.lower())
    return version is not None and (version[1] is None or float(version[1]) >= FIRST_GEMINI_WITH_FIXED_SAMPLING)


def known_server(spec: HostedSpec) -> Server | None:
    """The kind of server, where the user or the address says it."""
    with suppress(ValueError):  # A bad address gets its message when the model is loaded.
        return spec.server or HOSTS.get(urlsplit(spec.base_url).hostname)
    return None


def expected_profile(spec: HostedSpec) -> Profile:
    """Before the server is reached."""
    return PROFILES[known_server(spec) or "generic"]


def expected_capabilities(spec: HostedSpec) -> Capabilities:
    return expected_profile(spec).capabilities(spec.extra_body)

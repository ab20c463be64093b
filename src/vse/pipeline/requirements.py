"""What a method needs of the models and the answer format, and the reason when it cannot have it."""

from collections.abc import Mapping
from dataclasses import dataclass

from vse.answers.base.format import AnswerFormat
from vse.config.models import VISION
from vse.config.sampling import SamplingSettings
from vse.core.errors import InputError
from vse.media.views import FEATURE_NOISE
from vse.methods.base.estimators import TOKEN_PROBABILITIES, Method, probes_of
from vse.methods.base.probes import probe_named
from vse.models.backends import capabilities_of
from vse.models.capabilities import Capability
from vse.models.specs import FunctionSpec, ModelSpec


@dataclass(frozen=True)
class Requirement:
    needed_by: str
    """The method or the setting to name in a refusal."""
    role: str
    capability: Capability
    reason: str | None = None
    """What to say in a refusal, where naming the capability would not help."""

    def refusal(self, spec: ModelSpec) -> InputError:
        model = "a model function" if isinstance(spec, FunctionSpec) else f"the {self.role} model {spec.name!r}"
        return InputError(f"{self.needed_by} is not available: {self.reason or f'{model} {self.capability.lack}'}.")


def requirements_of_probes(method: Method) -> list[Requirement]:
    """Without these, the method's evidence cannot even be gathered."""
    probes = [each for each in map(probe_named, probes_of(method)) if not each.optional]
    return [Requirement(method.name, each.asks, capability) for each in probes for capability in sorted(each.requires)]


def requirements_of(main: Method, sampling: SamplingSettings) -> list[Requirement]:
    """All that must hold before any model call is paid for. Other methods may go without a score."""
    requirements = requirements_of_probes(main)
    if TOKEN_PROBABILITIES in main.needs:
        requirements.append(Requirement(main.name, VISION, Capability.TOKEN_PROBABILITIES))
    if sampling.perturbation == FEATURE_NOISE:
        reason = "it needs the inside of a local model"
        requirements.append(Requirement(FEATURE_NOISE, VISION, Capability.HIDDEN_STATES, reason))
    return requirements


def missing_roles(method: Method, models: Mapping[str, ModelSpec]) -> list[str]:
    return [role for name in probes_of(method) if (role := probe_named(name).asks) not in models]


def suits(method: Method, answer_format: AnswerFormat) -> bool:
    formats = method.entry.formats
    return answer_format.name in formats if formats or answer_format.own_method else True


def format_misfit(method: Method, answer_format: AnswerFormat) -> str:
    if not method.entry.formats:
        return f"it cannot score {answer_format.name}, as {answer_format.own_method} does"
    return f"it scores answers in the format {' or '.join(method.entry.formats)}, not {answer_format.name}"


def can_gather(method: Method, answer_format: AnswerFormat, models: Mapping[str, ModelSpec]) -> bool:
    """Whether `--methods all` takes the method."""
    if missing_roles(method, models) or not suits(method, answer_format):
        return False
    return all(each.capability in capabilities_of(models[each.role]) for each in requirements_of_probes(method))

"""Views under other settings than the run's own, so that one run can hold a whole sweep."""

from vse.config.groups import SamplingSettings
from vse.models.contract import Request
from vse.records.evidence import ANSWER
from vse.sources.base.probes import PROBES, probe
from vse.sources.base.subject import Subject, usual_strength


@probe("varied", calls="views", needs=[ANSWER], answers=True)
def varied(
    subject: Subject, *, kind: str = "noise", strength: float = 20, temperature: float = 1, block: int = 0
) -> list[Request]:
    """Like `perturbed`, with settings of its own. Each block is a further --views views."""
    numbers = range(block * subject.settings.views, (block + 1) * subject.settings.views)
    return [subject.request(view=subject.view(number, kind, strength), temperature=temperature) for number in numbers]


def probe_for(settings: SamplingSettings, kind: str, strength: float, temperature: float, block: int = 0) -> str:
    """`perturbed` where that holds the same, since any run has it already."""
    usual = (settings.perturbation, usual_strength(settings.perturbation, settings), settings.temperature, 0)
    if (kind, strength, temperature, block) == usual:
        return "perturbed"
    return PROBES.resolve(f"varied:kind={kind}:strength={strength}:temperature={temperature}:block={block}").name

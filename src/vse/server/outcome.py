"""What a reply of our own says, whichever of OpenAI's two shapes it then takes."""

import uuid
from dataclasses import dataclass

from vse.records.evidence import Notice, Usage
from vse.records.results import Assessment
from vse.records.units import Reason

REFUSAL = "The answer is withheld: it is too uncertain for this server's policy."
REFUSAL_UNJUDGED = "The answer is withheld: this server's policy cannot judge it."


@dataclass(frozen=True)
class Outcome:
    result: Assessment
    model: str
    usage: Usage
    is_stream: bool = False
    streams_usage: bool = False
    is_cut_off: bool = False
    is_withheld: bool = False
    called: str | None = None
    """The name of the function whose arguments the answer is."""
    id: str | None = None

    @property
    def refusal(self) -> str | None:
        if not self.is_withheld:
            return None
        return REFUSAL_UNJUDGED if self.result.uncertainty is None else REFUSAL


def unchecked(reason: str, method: str, *, answer: str | None = None, abstain: bool | None = None) -> Assessment:
    """The result of a reply that was not scored."""
    return Assessment(
        answer=answer,
        method=method,
        uncertainty=None,
        verdict="unchecked",
        reasons=[Reason(source="server", text=reason, verdict="unchecked")],
        answer_support=None,
        scores={method: None},
        meanings=[],
        samples=[],
        samples_valid=0,
        views_used=0,
        seconds=0,
        warnings=[Notice(code="no-score", message=reason)],
        abstain=abstain,
    )


def new_id(prefix: str) -> str:
    return prefix + uuid.uuid4().hex


def score_headers(result: Assessment) -> dict[str, str]:
    """For clients that drop the fields that they do not know. What has no value has no header."""
    values = {
        "Verdict": result.verdict,
        "Uncertainty": result.uncertainty,
        "P-Wrong": result.p_wrong,
        "Abstain": result.abstain,
    }
    return {f"X-VSE-{name}": str(value).lower() for name, value in values.items() if value is not None}

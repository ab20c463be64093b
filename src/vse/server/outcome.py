"""What a reply says, whichever of OpenAI's two shapes it then takes."""

import uuid
from dataclasses import dataclass

from vse.pipeline.case import Case
from vse.records.results import Assessment
from vse.server.tools import Function

REFUSAL = "The answer is withheld: it is too uncertain for this server's policy."


@dataclass(frozen=True)
class Outcome:
    result: Assessment
    model: str
    is_cut_off: bool
    refusal: str | None
    called: str | None
    """The name of the function whose arguments the answer is."""

    @classmethod
    def of(cls, case: Case, result: Assessment, model: str, forced: Function | None, *, may_refuse: bool) -> "Outcome":
        if may_refuse and result.abstain:
            return cls(result, model, False, REFUSAL, None)
        is_cut_off = case.answer is not None and case.answer.status == "truncated"
        return cls(result, model, is_cut_off, None, forced.name if forced else None)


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

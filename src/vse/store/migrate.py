"""Read what earlier releases stored. Nothing else knows their formats.

Format 2 only added keys to format 1, each with a default. Format 3 keeps a result's fields and claims as units with
verdicts, printed text as a reader's observation, and the questions about claims beside their replies.
"""

import re
from typing import Any

from vse.models.replies import read_again
from vse.records.evidence import Comparisons, Draws
from vse.records.rule_versions import RULES_VERSION
from vse.records.units import WHOLE_ANSWER, Finding, Rival, Unit, claim_name
from vse.sources.base.evidence import quoted
from vse.sources.joining import Judgement, no_score_reason, reasons_of_answer, settle, verdict_of_answer

Stored = dict[str, Any]
_QUESTION_IN_A_LIST = re.compile(r"^\d+\. (.+)$", re.MULTILINE)
_SINGLE_OPENING = "Answer yes or no. In the image, "


def upgraded_record(record: Stored) -> Stored:
    """A line of records*.jsonl in format 1 or 2, as format 3 has it. It keeps its `format_version`."""
    if record.get("result"):
        record["result"] = _upgraded_result(record["result"])
    return record | {"evidence": upgraded_evidence(record.get("evidence", {}))}


def upgraded_evidence(evidence: Stored) -> Stored:
    for name, draws in evidence.items():
        if name == "printed-text" and draws["samples"] and draws["samples"][0].get("status") != "failed":
            draws.update(samples=[], observed={"lines": draws["samples"][0].get("lines") or []})
        elif name.partition(":")[0] == "claim-questions":
            draws["topics"] = list(map(_questions_in, draws.get("prompts", [])))
    return evidence


def evidence_under_present_rules(
    evidence: dict[str, Draws], comparisons: dict[str, Comparisons], rules_version: int
) -> tuple[dict[str, Draws], dict[str, Comparisons]]:
    """Replies as they would be read today, and the comparisons that still hold."""
    if rules_version >= RULES_VERSION:
        return evidence, comparisons
    # Under older rules, the ends of long answers went unread.
    whole = {key: cached for key, cached in comparisons.items() if not cached.shortened}
    return {name: _read_again(draws) for name, draws in evidence.items()}, whole


def _read_again(draws: Draws) -> Draws:
    samples = draws.samples if draws.constrained or draws.scored else list(map(read_again, draws.samples))
    return draws if samples == draws.samples else draws.model_copy(update={"samples": samples})


def _questions_in(prompt: str) -> list[str]:
    if not prompt.startswith(_SINGLE_OPENING):
        return _QUESTION_IN_A_LIST.findall(prompt)
    question = prompt.removeprefix(_SINGLE_OPENING)
    return [question[:1].upper() + question[1:]]


def _upgraded_result(result: Stored) -> Stored:
    method, part_kind, units = result["method"], None, [_whole_answer(result)]
    if (fields := result.pop("fields", None)) is not None:
        part_kind, units = "field", [Unit(name=name, kind="field", **field) for name, field in fields.items()]
    if (claims := result.pop("claims", None)) is not None:
        part_kind, units = "claim", [_claim(place, claim) for place, claim in enumerate(claims)]
    problem = next((note["message"] for note in result["warnings"] if note["code"] == "no-score"), "none was stored")
    for unit in units:
        settle(unit, method, {method: _judgement(unit, method, problem.partition(": ")[2].rstrip(".") or problem)})
        # A value that the page was not searched for had a score of 0.
        if method == "on-page" and unit.uncertainty == 0 and unit.source is None and part_kind:
            unit.verdict, unit.reasons = "unchecked", [no_score_reason(method, "the value was not looked for")]
    reasons = reasons_of_answer(units, method, part_kind) or [no_score_reason(method, problem)]
    return result | {"part_kind": part_kind, "units": units, "verdict": verdict_of_answer(units), "reasons": reasons}


def _whole_answer(result: Stored) -> Unit:
    support, meanings = result["answer_support"], result["meanings"]
    own = next((meaning for meaning in meanings if meaning["weight"] == support), None)
    rivals = [Rival(value=meaning["text"], weight=meaning["weight"]) for meaning in meanings if meaning is not own]
    kept = {key: result[key] for key in ("uncertainty", "scores")}
    return Unit(name=WHOLE_ANSWER, kind="answer", value=result["answer"], support=support, rivals=rivals, **kept)


def _claim(place: int, claim: Stored) -> Unit:
    return Unit(
        name=claim_name(claim["kind"], place), value=claim["text"], span=(claim["start"], claim["end"]), **claim
    )


def _judgement(unit: Unit, method: str, problem: str) -> Judgement:
    """No reasons were stored, so there is only what the result itself shows."""
    if unit.uncertainty is None:
        return Judgement(problem=problem)
    if unit.source is None or (doubt := unit.scores.get("on-page")) is None:
        return Judgement(unit.uncertainty, [(method, None)])
    printed = Finding(doubt=doubt, text=f"The page has {quoted(unit.source.text)}.", place=unit.source)
    return Judgement(unit.uncertainty, [(method, None), ("on-page", printed)])

"""A certificate in plain words."""

import json
from collections.abc import Iterator

from vse.records.certificates import Certificate, UnitToSee
from vse.records.errors import one_line
from vse.records.units import WHOLE_ANSWER

SHOWN = 10
POLICY_VERDICTS = {
    "kept": "The run's policy keeps its promise on this batch.",
    "broken": "The run's policy does not keep its promise on this batch. Calibrate again, or use --ignore-policy.",
    "undecided": "The labels show neither that the run's policy keeps its promise on this batch, nor that it does not.",
}


def in_plain_words(certificate: Certificate) -> str:
    return "\n".join(_lines(certificate))


def _lines(found: Certificate) -> Iterator[str]:
    promise = f"{100 * found.confidence:g}% confidence"
    if found.certified:
        yield (
            f"Certified: {found.accepted:,} of {found.total:,} {found.counted} ({found.accepted / found.total:.0%}) "
            f"are accepted. With {promise}, at most {100 * found.max_error:g}% of those are wrong."
        )
    else:
        yield f"Nothing of {found.total:,} {found.counted} is certified at {100 * found.max_error:g}% and {promise}."
    if found.accepted_doubted:
        yield f"That allows for {found.accepted_doubted:,} doubted ones. Reviewing them too would leave fewer errors."
    if found.policy:
        yield POLICY_VERDICTS[found.policy]
    yield (
        f"{found.labels_used:,} {found.counted} were drawn at random, and {found.labels_wrong:,} of them were wrong "
        "or skipped."
    )
    if found.labels_reused:
        yield f"{found.labels_reused:,} of the draws had a label from before, which was taken as it was."
    yield {
        "all": "All that has a score is covered."
        if found.policy is None
        else "All that the policy accepts is covered.",
        "max-labels": f"More labels may certify more: go on with, say, --max-labels {3 * found.max_labels}.",
        "no-gain": "More labels are unlikely to certify more.",
        "waiting": "The audit is not finished. The same command goes on, once it has the labels.",
    }[found.ending]
    rule = f" Accepted: {found.method} at most {found.threshold:.4g}." if found.certified and not found.policy else ""
    yield f"Audit {found.number} of the answers {found.batch}, begun {found.started:%Y-%m-%d %H:%M} UTC.{rule}"
    if found.ending == "waiting" and found.wanted:
        yield "\nNext to label:"
        yield from map(_listed, found.wanted[:SHOWN])
    if found.left and (found.certified or found.ending != "waiting"):
        yield f"\nLeft for people to look at: {len(found.left):,} {found.counted}, the most doubtful first."
        yield from map(_listed, found.left[:SHOWN])
        if len(found.left) > SHOWN:
            yield f"  and {len(found.left) - SHOWN:,} more. vse review goes through them, and --json lists them."


def _listed(entry: UnitToSee) -> str:
    name = "" if entry.unit == WHOLE_ANSWER else f"  {one_line(entry.unit, 40)}"
    value = f"  {one_line(json.dumps(entry.value, ensure_ascii=False), 50)}" if name or entry.value else ""
    return f"  {one_line(entry.id, 40)}{name}{value}"

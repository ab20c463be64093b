"""Check that all that was recorded is still there, with the same value. What has been added since does not count.

An object may gain keys. A list must stay as it is, except under two kinds of key:

- `..._include`: the recorded entries must be among the present ones, in the same order.
- `terminal`: the same for lines, and within each line for the cells of a table.
"""

import math
import re

# Room for the last digits, in which processors differ.
TOLERANCE = 1e-6
# Where the release kept silent and should not have. A line or a warning that starts so does not count.
MESSAGES_ADDED_ON_PURPOSE = (
    "The column 'answer' is read as the true answer.",  # People took it for the answers to be checked.
    "No sample supports the value of ",  # vse gives such a field 0, which passed for trust.
    "The rules of scoring have changed",
    "The policy was fitted under version 1 of the scoring rules",
    "The ending .table names no format",
)
# The release said the first under every method, and the second however few the labels were.
CORRECTED_SENTENCES = re.compile(
    r" The \S+ score does not see this\.|(?<= on \d\d labels\.) .*|(?<= on \d labels\.) .*"
)
_PREFIX = re.compile(r"^Warning: (?:runs/[\w-]+: )?")


def differences(recorded, present, path=""):
    """A sentence for each thing that is gone or has changed."""
    if isinstance(recorded, dict) and isinstance(present, dict):
        for key, value in recorded.items():
            if key in present:
                yield from differences(value, present[key], f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif isinstance(recorded, list) and isinstance(present, list):
        yield from _list_differences(recorded, present, path)
    elif not _same_value(recorded, present):
        yield f"{path} was {recorded!r} and is now {present!r}"


def assert_kept(recorded, present):
    found = list(differences(recorded, present))
    assert not found, "\n".join([f"{len(found)} differences from the release:", *(each[:600] for each in found[:30])])


def _list_differences(recorded, present, path):
    present = [entry for entry in present if not _is_added_on_purpose(entry)]
    if path.endswith(("_include", "/terminal")):
        matches = _line_kept if path.endswith("/terminal") else _same_value
        for entry in _missing(recorded, present, matches):
            yield f"{path} no longer has {entry!r} in its place; it has {present!r}"
    elif len(recorded) != len(present):
        yield f"{path} had {len(recorded)} entries and now has {len(present)}: {present!r}"
    else:
        for place, pair in enumerate(zip(recorded, present, strict=True)):
            yield from differences(*pair, f"{path}/{place}")


def _is_added_on_purpose(entry):
    message = entry.get("message") if isinstance(entry, dict) else entry
    return isinstance(message, str) and _PREFIX.sub("", message).startswith(MESSAGES_ADDED_ON_PURPOSE)


def _missing(recorded, present, matches):
    missing, start = [], 0
    for entry in recorded:
        place = next((place for place in range(start, len(present)) if matches(entry, present[place])), None)
        if place is None:
            missing.append(entry)
        else:
            start = place + 1
    return missing


def _line_kept(recorded, present):
    return not _missing(recorded.split("  "), present.split("  "), _same_value)


def _same_value(recorded, present):
    if type(recorded) in (int, float) and type(present) in (int, float):
        return math.isclose(recorded, present, rel_tol=0, abs_tol=TOLERANCE)
    if isinstance(recorded, str) and isinstance(present, str):
        return CORRECTED_SENTENCES.sub("", recorded) == CORRECTED_SENTENCES.sub("", present)
    return type(recorded) is type(present) and recorded == present

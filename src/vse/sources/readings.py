"""Other readings of the same document as a source. Where they differ from the answer, the page decides."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib import util

from pydantic import JsonValue
from rapidfuzz.distance import Levenshtein

from vse.answers.base.units import AnswerPart, Reading, ValueToFind
from vse.config.groups import PAGE, READER, VISION, WITNESS
from vse.meaning.spelling import letters_and_digits, squeezed
from vse.models.contract import Request
from vse.records.evidence import ANSWER, OTHERS, PrintedPages
from vse.records.units import NEW_ROW, WHOLE_ANSWER, Finding
from vse.sources.base.estimators import source
from vse.sources.base.evidence import Answer, NoScore, quoted
from vse.sources.base.probes import probe
from vse.sources.base.subject import Subject
from vse.sources.page.finding import OTHER_ACCENTS, Finder, as_quantity
from vse.sources.page.index import index_of
from vse.sources.page.marks import marks_differ
from vse.sources.page.sightings import may_be_derived

SECOND_READING = "second-reading"
CLEARLY_NEARER = 0.15


@probe(OTHERS, calls=0, needs=[ANSWER], asks=READER)
def given_readings(subject: Subject) -> list[Request]:
    """The answers of other systems, which the user gives."""
    return []


def _has_no_text(subject: Subject) -> bool:
    pages = subject.observed(PAGE, PrintedPages)
    return (
        pages is not None and not pages.unread and not index_of(pages).is_a_document and bool(util.find_spec("torch"))
    )


@probe(SECOND_READING, calls=1, needs=[ANSWER, PAGE], answers=True, only_if=_has_no_text)
def second_reading(subject: Subject) -> list[Request]:
    """The default model's own answer, for a picture with no text to check against."""
    return [subject.request(temperature=0)]


@dataclass(frozen=True)
class Reader:
    name: str
    replies: list[str]
    """Its answer, and then any samples that show how sure it is."""


@source("others", needs=[OTHERS], formats=["json"], default=False, listed=False)
def stored_readings(answer: Answer) -> Iterator[Finding]:
    """Whether other systems read the same values."""
    draws = answer.draws(OTHERS)
    for (name, *_), sample in zip(draws.topics, draws.samples, strict=True):
        if sample.valid:
            yield from _compared(answer, Reader(name, [sample.text]))


@source("reading", needs=["witness:role={role}"], formats=["json"], default=False, listed=False)
def witness_reading(answer: Answer, *, role: str = WITNESS) -> Iterator[Finding]:
    """Whether a model that is asked now reads the same values."""
    evidence = answer.evidence(WHOLE_ANSWER)
    evidence.samples(f"witness:role={role}")  # Too few valid replies are a failure.
    replies = [sample.text for sample in answer.draws(f"witness:role={role}").valid_samples]
    yield from _compared(answer, Reader(evidence.model_name(role), replies))


@source(SECOND_READING, needs=[SECOND_READING], formats=["json"], default=False, listed=False)
def default_models_reading(answer: Answer) -> Iterator[Finding]:
    """Whether the default model reads the same values, in a picture with no text."""
    for sample in answer.draws(SECOND_READING).valid_samples:
        yield from _compared(answer, Reader(answer.evidence(WHOLE_ANSWER).model_name(VISION), [sample.text]))


def _compared(answer: Answer, reader: Reader) -> Iterator[Finding]:
    pages = PrintedPages()
    with suppress(NoScore):
        pages = answer.observed(PAGE, PrintedPages)
    index = index_of(pages)
    finder, lacking = index.finder, dict[tuple[str, int], dict[str, JsonValue]]()
    for part in answer.parts.values():
        if part.stated is None or answer.text is None:
            continue
        if not part.stated.is_in_other_row:
            yield from filter(
                None,
                [
                    _about_a_value(
                        part,
                        part.stated,
                        answer.text,
                        reader,
                        finder,
                        partial(_mean_the_same, answer, index.is_a_document),
                    )
                ],
            )
        elif (value := part.readings[reader.replies[0]].value) is not None:
            lacking.setdefault((part.stated.table or "", part.stated.row), {})[part.stated.column] = value
    for (table, _), row in lacking.items():
        places = [found[0] for value in row.values() if (found := finder.matches(value))]
        is_printed = 2 * len(places) > len(row)
        place = (
            finder.layout.place_of(max(places, key=lambda match: len(finder.layout.text_of(match.spans))).spans)
            if is_printed
            else None
        )
        yield Finding(
            units=[table.removeprefix("$") + NEW_ROW],
            signals={"row-read-by-other": 1, **({"other-nearer": 1} if is_printed else {})},
            text=f"{reader.name} read a row that the answer lacks: {quoted(list(row.values()))}.",
            place=place,
            value_at=place,
            suggestion=row.get("", row),
        )


def _about_a_value(
    part: AnswerPart,
    stated: ValueToFind,
    answer: str,
    reader: Reader,
    finder: Finder,
    mean_the_same: Callable[[str, Reading, Reading], bool | None],
) -> Finding | None:
    own, (other, *samples) = part.readings[answer], [part.readings[reply] for reply in reader.replies]
    sureness = (1 + sum(_are_alike(other, sample) for sample in samples)) / len(reader.replies)
    theirs, said = replace(stated, value=other.value), f"{reader.name} read {quoted(other.value)}"

    def finding(signals: dict[str, float], text: str, suggestion: JsonValue = None) -> Finding:
        weighed = {name: strength * sureness for name, strength in signals.items()}
        return Finding(units=[stated.name], signals=weighed, text=text, suggestion=suggestion)

    if not stated.has_value and not theirs.has_value:
        return finding({"both-empty": 1}, f"{said} too.") if stated.is_in_answer else None
    if (is_same := _are_alike(own, other) or mean_the_same(stated.name, own, other)) is None:
        return finding({}, f"{said}, and two summaries need not have the same words.")
    if is_same:
        return finding({"read-alike": 1}, f"{said} too.")
    if not theirs.has_value:
        return finding({"other-empty": 1}, f"{said}.")
    their_gap = _gap_to_print(finder, other.value)
    if not stated.has_value:
        return finding({"only-other-has-it": 1 - their_gap / 2}, f"{said}.", other.value if their_gap < 0.5 else None)
    lead = _gap_to_print(finder, own.value) - their_gap
    if lead >= CLEARLY_NEARER:
        return finding(
            {"read-otherwise": 1, "other-nearer": lead}, f"{said}, which is nearer to the print.", other.value
        )
    if lead <= -CLEARLY_NEARER:
        return finding({"read-otherwise": 1, "own-nearer": -lead}, f"{said}, which is further from the print.")
    ours, others = squeezed(str(own.value)), squeezed(str(other.value))
    if ours == others or not isinstance(own.value, str) or not (ours in others or others in ours):
        return finding({"read-otherwise": 1}, f"{said}.", other.value)
    if ours in others:
        return finding({"other-has-more": 1}, f"{said}.", other.value if _is_a_fragment(finder, own.value) else None)
    if _is_a_fragment(finder, other.value):
        return finding({"other-has-a-fragment": 1}, f"{said}, which is only a part of what is printed.")
    return finding({"other-has-less": 1}, f"{said}.", other.value)


def _mean_the_same(answer: Answer, is_a_document: bool, unit: str, own: Reading, other: Reading) -> bool | None:
    """About a photograph, other words may mean the same. From a document, all but a summary is copied."""
    if not (own.is_prose and other.is_prose):
        return False
    if not is_a_document:
        return bool(answer.evidence(unit).same_meaning([other.text], [own.text]).all())
    are_summaries = all(len(reading.text.split()) > 3 and may_be_derived(reading.value) for reading in (own, other))
    finder = index_of(answer.observed(PAGE, PrintedPages)).finder
    return (
        None
        if are_summaries and min(_gap_to_print(finder, reading.value) for reading in (own, other)) >= 0.5
        else False
    )


def _is_a_fragment(finder: Finder, value: JsonValue) -> bool:
    found = finder.matches(value) or list(filter(None, [finder.nearest(value)]))
    return bool(found) and all(map(finder.runs_on, found))


def _are_alike(first: Reading, second: Reading) -> bool:
    if first.text == second.text:
        return True
    if not (isinstance(first.value, str) and isinstance(second.value, str)) or (
        as_quantity(first.value) and as_quantity(second.value)
    ):
        return False
    is_spelled_alike = letters_and_digits(first.value) == letters_and_digits(second.value) != ""
    return is_spelled_alike and not marks_differ(first.value, "", second.value.strip(), "")


def _gap_to_print(finder: Finder, value: JsonValue) -> float:
    """From 0 for a value that is printed as it is to 1 for one that is like nothing on the page."""
    if matches := finder.matches(value):
        return {None: 0.0, OTHER_ACCENTS: 0.2}.get(matches[0].flaw, 0.4)
    if (near := finder.nearest(value)) is not None:
        printed = letters_and_digits(finder.layout.text_of(near.spans))
        edits = sum(0.5 + sureness / 2 for sureness in near.misread)
        if isinstance(value, str):  # Accents count too, though for less.
            edits += 0.7 * max(0, Levenshtein.distance(letters_and_digits(value), printed) - len(near.misread))
        return 1 - 0.8 * 0.7**edits
    return 0.5 if isinstance(value, str) and finder.pieces(value) else 1

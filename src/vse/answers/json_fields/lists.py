"""Match the rows of lists by what they hold, so that one path names the same row in every answer."""

import json
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, Final, cast

import numpy as np
from pydantic import JsonValue

from vse.answers.json_fields.schema_parts import Schema, is_ordered, schemas_at
from vse.meaning.dates import as_instant
from vse.meaning.money import read_amount
from vse.records.json_values import Step, leaves
from vse.system.tasks import until_cancelled

NO_ROW: Final = cast(JsonValue, object())
"""Holds the place of a row that only other answers have."""

MAX_PAIRS_TO_WEIGH = 40_000
"""Beyond this, the rows that have no equal are paired in their order."""
COMPARED_CHARACTERS = 100
# An equal value counts for more than a similar one, and a row's place only breaks ties.
WEIGHT_OF_SIMILARITY, WEIGHT_OF_PLACE = 0.5, 1e-6

Contents = dict[tuple[str, ...], str]


def with_rows_matched(answers: Sequence[JsonValue], schema: Schema, path: tuple[Step, ...] = ()) -> list[JsonValue]:
    """The first answer stays as it is. Rows that it lacks come after its own, with `NO_ROW` in any gap."""
    matched: list[Any] = list(answers)
    objects = {place: dict(answer) for place, answer in enumerate(answers) if isinstance(answer, dict)}
    lists = {place: list(answer) for place, answer in enumerate(answers) if isinstance(answer, list)}
    if len(lists) > 1 and not is_ordered(schemas_at(schema, path)):
        lists = dict(zip(lists, _in_one_order(list(lists.values())), strict=True))
    holders: dict[Step, list[Any]] = defaultdict(list)
    for place, container in {**objects, **lists}.items():
        matched[place] = container
    for container in (each for each in matched if isinstance(each, dict | list)):
        for step, inner in container.items() if isinstance(container, dict) else enumerate(container):
            if isinstance(inner, dict | list):
                holders[step].append(container)
    for step, containers in holders.items():
        inner_values = with_rows_matched([container[step] for container in containers], schema, (*path, step))
        for container, inner in zip(containers, inner_values, strict=True):
            container[step] = inner
    return matched


def without_gaps(value: JsonValue) -> JsonValue:
    if isinstance(value, list):
        return [without_gaps(each) for each in value if each is not NO_ROW]
    return {key: without_gaps(each) for key, each in value.items()} if isinstance(value, dict) else value


def _in_one_order(lists: list[list[JsonValue]]) -> list[list[JsonValue]]:
    known: list[Contents] = []
    ordered = []
    for rows in until_cancelled(lists):
        contents = [_contents(row) for row in rows]
        places = _pair(contents, known)
        for number, content in enumerate(contents):
            if number not in places:
                places[number] = len(known)
                known.append(content)
        by_place = {place: rows[number] for number, place in places.items()}
        ordered.append([by_place.get(place, NO_ROW) for place in range(max(by_place, default=-1) + 1)])
    return ordered


def _pair(rows: Sequence[Contents], known: Sequence[Contents]) -> dict[int, int]:
    """The place among the known rows of as many rows as can have one."""
    # Of several equal rows, each keeps its own place where it can.
    pairs = {place: place for place, (row, other) in enumerate(zip(rows, known, strict=False)) if row == other}
    free: dict[object, deque[int]] = defaultdict(deque)
    for place, content in enumerate(known):
        if place not in pairs:
            free[frozenset(content.items())].append(place)
    for number, content in enumerate(rows):
        if number not in pairs and (equal := free[frozenset(content.items())]):
            pairs[number] = equal.popleft()
    numbers = [number for number in range(len(rows)) if number not in pairs]
    places = sorted(place for each in free.values() for place in each)
    if not 1 < len(numbers) * len(places) <= MAX_PAIRS_TO_WEIGH:
        return pairs | dict(zip(numbers, places, strict=False))
    from lap import lapjv

    likeness = _likeness([rows[number] for number in numbers], [known[place] for place in places])
    likeness -= WEIGHT_OF_PLACE * np.subtract.outer(numbers, places) ** 2 / len(known)
    _, columns, _ = lapjv(-likeness, extend_cost=True)
    return pairs | {numbers[row]: places[column] for row, column in enumerate(columns) if column >= 0}


def _likeness(rows: Sequence[Contents], others: Sequence[Contents]) -> Any:
    from rapidfuzz.distance import Indel
    from rapidfuzz.process import cdist

    likeness = np.zeros((len(rows), len(others)))
    ours, theirs = _by_key(rows), _by_key(others)
    for key in sorted(ours.keys() & theirs.keys()):
        similarity = cdist(list(ours[key].values()), list(theirs[key].values()), scorer=Indel.normalized_similarity)
        cells = np.ix_(list(ours[key]), list(theirs[key]))
        likeness[cells] += np.where(similarity == 1, 1, WEIGHT_OF_SIMILARITY * similarity)
    return likeness


def _by_key(rows: Sequence[Contents]) -> dict[tuple[str, ...], dict[int, str]]:
    texts: dict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
    for number, contents in enumerate(rows):
        for key, text in contents.items():
            texts[key][number] = text[:COMPARED_CHARACTERS]
    return texts


def _contents(row: JsonValue) -> Contents:
    """A text for each of a row's keys. The values of a list inside it are joined, in no order of their own."""
    texts = defaultdict(list)
    for path, value in leaves(row):
        if value is not None:
            texts[tuple(step for step in path if isinstance(step, str))].append(_plain(value))
    return {key: " ".join(sorted(text)) for key, text in texts.items()}


def _plain(value: JsonValue) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    if amount := read_amount(text):
        return f"{amount.value.normalize():f}"
    return as_instant(text, is_known_as_date=False) or " ".join(text.casefold().split())

"""Plant one error of a given kind in a true answer."""

import copy
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from vse.answers.json_fields.paths import Path, path_name
from vse.records.json_values import leaves


@dataclass(frozen=True)
class Planted:
    answer: Any
    wrong: list[str]
    """The units of which one must be doubted. One that ends in [+ or in a dot stands for all that start so."""

    def covers(self, name: str) -> bool:
        return any(name.startswith(own) if own.endswith(("[+", ".")) else name == own for own in self.wrong)


def _at(data: Any, path: Path) -> Any:
    for step in path:
        data = data[step]
    return data


def _with(truth: Any, changes: dict[Path, Any]) -> Planted:
    answer = copy.deepcopy(truth)
    for path, value in changes.items():
        _at(answer, path[:-1])[path[-1]] = value
    return Planted(answer, list(map(path_name, changes)))


def _values(truth: Any) -> dict[Path, Any]:
    return {path: value for path, value in leaves(truth) if type(value) in (str, int, float) and value != ""}


def _is_in_a_row(path: Path) -> bool:
    return len(path) > 1 and isinstance(path[-2], int)


def _are_swappable(first: Any, second: Any) -> bool:
    return isinstance(first, str) == isinstance(second, str) and first != second


def _tables(truth: Any) -> list[Path]:
    return list(dict.fromkeys(path[:-2] for path in _values(truth) if _is_in_a_row(path)))


def _any_row(rows: list[Any], chance: random.Random) -> int:
    return chance.choice([place for place, row in enumerate(rows) if row])


def digit(truth: Any, chance: random.Random) -> Planted | None:
    path, value = chance.choice([entry for entry in _values(truth).items() if re.search("[0-9]", str(entry[1]))])
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    place = chance.choice([found.start() for found in re.finditer("[0-9]", text)])
    changed = text[:place] + chance.choice([other for other in "123456789" if other != text[place]]) + text[place + 1 :]
    return _with(truth, {path: type(value)(changed)})


def sign(truth: Any, chance: random.Random) -> Planted | None:
    numbers = [entry for entry in _values(truth).items() if not isinstance(entry[1], str) and entry[1]]
    return _with(truth, {path: -value for path, value in chance.sample(numbers, 1)}) if numbers else None


def null(truth: Any, chance: random.Random) -> Planted | None:
    return _with(truth, {chance.choice([path for path, value in _values(truth).items() if value]): None})


def _swapped(truth: Any, pairs: list[tuple[Path, Path]], chance: random.Random) -> Planted | None:
    pairs = [pair for pair in pairs if _are_swappable(*(_at(truth, path) for path in pair))]
    if not pairs:
        return None
    first, second = chance.choice(pairs)
    return _with(truth, {first: _at(truth, second), second: _at(truth, first)})


def fields_swapped(truth: Any, chance: random.Random) -> Planted | None:
    alone = [path for path in _values(truth) if not any(isinstance(step, int) for step in path)]
    return _swapped(truth, list(combinations(alone, 2)), chance)


def wrong_row_or_column(truth: Any, chance: random.Random) -> Planted | None:
    """A value is replaced by the one above it, under it or beside it."""
    cells = {path: value for path, value in _values(truth).items() if _is_in_a_row(path)}
    pairs = [
        (path, other)
        for path in cells
        for other in cells
        if path[:-2] == other[:-2] and _are_swappable(cells[path], cells[other])
        if path[-2] == other[-2] or (abs(path[-2] - other[-2]) == 1 and path[-1] == other[-1])
    ]
    return _with(truth, {path: cells[other] for path, other in chance.sample(pairs, 1)}) if pairs else None


def row_dropped(truth: Any, chance: random.Random) -> Planted | None:
    if not (tables := _tables(truth)):
        return None
    answer, table = copy.deepcopy(truth), chance.choice(tables)
    _at(answer, table).pop(_any_row(_at(answer, table), chance))
    return Planted(answer, [f"{path_name(table)}[+", path_name(table)])


def row_doubled(truth: Any, chance: random.Random) -> Planted | None:
    if not (tables := _tables(truth)):
        return None
    answer, table = copy.deepcopy(truth), chance.choice(tables)
    rows = _at(answer, table)
    rows.insert(place := _any_row(rows, chance), copy.deepcopy(rows[place]))
    return Planted(answer, [f"{path_name((*table, number))}." for number, row in enumerate(rows) if row == rows[place]])


KINDS: dict[str, Callable[[Any, random.Random], Planted | None]] = {
    plant.__name__.replace("_", " "): plant
    for plant in (digit, sign, null, fields_swapped, wrong_row_or_column, row_dropped, row_doubled)
}

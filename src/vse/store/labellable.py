"""An answered item as labels see it: what each name stands for, and which labels are still about it."""

import getpass
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, get_args

from pydantic import JsonValue

from vse.answers.base.corrections import Corrector, Place
from vse.answers.corrections import corrector_of
from vse.answers.selection import format_of, format_options_in, own_format
from vse.records.digests import digest_of
from vse.records.errors import InputError, one_line
from vse.records.evidence import Item
from vse.records.labels import Label, Mark
from vse.records.results import ScoredAnswer
from vse.records.units import NEW_ROW, WHOLE_ANSWER

MAX_NAME_CHARACTERS = 100


class Labellable:
    def __init__(
        self, settings: Mapping[str, Any], item: Item, image_digest: str | None, result: ScoredAnswer[Any]
    ) -> None:
        """`settings` are the run's, and `image_digest` is that of the item's record."""
        self.id, self.result = item.id, result
        self._settings, self._item, self._image_digest = settings, item, image_digest

    @cached_property
    def corrector(self) -> Corrector:
        answer_format = format_of(format_options_in(self._settings) or own_format(self._item))
        return corrector_of(answer_format, self.result.answer)

    def place(self, unit: str) -> Place:
        """Raises `InputError` for a name that means nothing in this answer."""
        if (place := self.corrector.place(unit)) is not None:
            return place
        if unit not in self.result.parts:
            raise InputError(f"The answer of {one_line(self.id, 60)!r} has no {one_line(unit, 60)!r} to label.")
        return Place(self.result.parts[unit].value)

    def is_subject_of(self, label: Label) -> bool:
        """Whether the value is still the one that was judged, and its row still mostly the same."""
        try:
            place = self.place(label.unit)
        except InputError:
            return False
        same = sum(place.beside.get(column) == value for column, value in label.beside.items())
        is_same_row = len(label.beside) < 2 or 2 * same >= len(label.beside)
        return is_same_row and label.key == self._key(label.unit, place.value)

    def standing(self, labels: Iterable[Label]) -> dict[str, Label]:
        """By name, the last of these labels. A skip hides none, and the units of a removed row have the row's."""
        standing: dict[str, Label] = {}
        for label in labels:
            if label.mark != "skipped" or label.unit not in standing or standing[label.unit].mark == "skipped":
                standing.pop(label.unit, None)
                standing[label.unit] = label
        if removed := {name: label for name, label in standing.items() if label.mark == "removed"}:
            rows = ((name, row) for name in self.result.parts for row in self.place(name).rows)
            standing |= {name: removed[row] for name, row in rows if row in removed}
        return standing

    @cached_property
    def deciding_units(self) -> list[str]:
        """Those that decide whether the item is right: the critical ones, or else all."""
        names = [unit.name for unit in self.result.units]
        return [unit.name for unit in self.result.units if unit.is_critical] or names or [WHOLE_ANSWER]

    def decides(self, name: str) -> bool:
        """Whether an error under a name, which need not be that of a unit, makes the item wrong."""
        if name == WHOLE_ANSWER or not any(unit.is_critical for unit in self.result.units):
            return True
        return self.result.parts[name].is_critical if name in self.result.parts else self.corrector.is_critical(name)

    def new_label(
        self,
        unit: str,
        mark: Mark,
        correction: JsonValue = None,
        *,
        by: str | None = None,
        taken: Iterable[str] = (),
        **origin: Any,
    ) -> Label:
        """A label with its correction read and checked. A new row gets a number that is not among the names `taken`."""
        if mark not in get_args(Mark):
            raise InputError(f"A mark is one of {', '.join(get_args(Mark))}; not {mark!r}.")
        place = self.place(unit)
        if place.is_new_row and mark == "corrected":
            mark = "added"
        if mark == "added" and not place.is_new_row:
            raise InputError(f"A row is added under its list's name, as in items{NEW_ROW}.")
        if mark == "removed" and (unit == WHOLE_ANSWER or place.is_new_row):
            raise InputError("Only a row, a field or a claim of the answer can be removed.")
        if unit.endswith(NEW_ROW):
            used = {*taken, *self.result.parts}
            unit = next(name for number in range(1, len(used) + 2) if (name := f"{unit[:-1]}{number}]") not in used)
        correction = self.corrector.read(unit, correction) if mark in ("corrected", "added") else None
        if mark == "corrected" and _is_same(correction, place.value):
            mark, correction = "right", None
        return Label(
            id=os.urandom(8).hex(),
            item=self.id,
            unit=unit,
            key=self._key(unit, place.value),
            mark=mark,
            value=None if place.is_new_row else place.value,
            beside=place.beside,
            correction=correction,
            by=one_line(by or user_name(), MAX_NAME_CHARACTERS),
            at=datetime.now(UTC).replace(microsecond=0),
            **origin,
        )

    def _key(self, unit: str, value: JsonValue) -> str:
        number = int(value) if isinstance(value, float) and value.is_integer() else value
        return digest_of(self.id, self._item.question, self._image_digest, unit, number)


def _is_same(first: JsonValue, second: JsonValue) -> bool:
    return first == second and isinstance(first, bool) == isinstance(second, bool)


def user_name() -> str:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return "unknown"

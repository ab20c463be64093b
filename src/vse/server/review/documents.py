"""An item as the page's script needs it. For an audit, nothing that we think of it is put in."""

import json
from collections.abc import Container, Mapping
from dataclasses import asdict
from typing import Any

from pydantic import JsonValue

from vse.answers.base.units import ValueToFind
from vse.answers.selection import format_of, format_options_in, own_format
from vse.records.errors import InputError
from vse.records.evidence import PrintedText
from vse.records.labels import Label
from vse.records.results import Assessment
from vse.records.units import MISSING, NEW_ROW, WHOLE_ANSWER, Unit
from vse.server.review.hints import description_of, places_of_suggestions
from vse.server.review.pages import PageHead, Pages
from vse.store.contents import RunContents
from vse.store.formats import RecordWithResult
from vse.store.labellable import Labellable
from vse.store.resuming import image_has_changed
from vse.views.places import A4_ASPECT, picture_index
from vse.views.units import blind_unit_for_scripts, name_of, unit_for_scripts, value_of, value_text

Json = dict[str, Any]
MOST_OFFERS = 9
"""One for each digit."""
CHANGED_PICTURE = "This picture has changed since the run. The answer is about the old one."


def full_result(run: RunContents, item_id: str) -> Assessment:
    record = run.index[item_id].read(RecordWithResult)
    if record.id != item_id or (result := run.decided(record)) is None:
        raise InputError("The run's files are being rewritten. Try again in a moment.")
    return result


def key_of(run: RunContents, item_id: str) -> str:
    """Before the dot it follows the answer, and after the dot what is known of it."""
    return f"{run.answer_key(item_id)}.{run.index[item_id].summary.revision}"


def document(run: RunContents, item_id: str, pages: Pages, *, only_drawn: Container[str] | None) -> Json:
    """`only_drawn` makes it blind. A missing unit stands for a doubt, so it is then listed only if drawn."""
    item, answer, result = run.by_id[item_id], run.labellable(item_id), full_result(run, item_id)
    try:
        heads = pages.heads(item)
        problem = CHANGED_PICTURE if image_has_changed(item, run.index[item_id].summary) else None
    except InputError as error:
        heads, problem = [], str(error)
    answer_format = format_of(format_options_in(run.manifest.settings) or own_format(item))
    stated = {value.name: value for value in answer_format.values_in(result.answer or "")} if result.paths else {}
    units, is_blind = result.units, only_drawn is not None
    if only_drawn is not None and result.paths:
        own = {name for name, value in stated.items() if value.is_in_answer}
        units = [unit for unit in units if unit.name in own or unit.name in only_drawn]
    listed = {unit.name for unit in units}
    absent = [Unit(name=name, kind=MISSING) for name, value in stated.items() if not (name in listed or value.table)]
    suggested = {} if is_blind else places_of_suggestions(run, item_id, units)
    choices = list(answer_format.literals)
    return {
        "id": item_id,
        "key": key_of(run, item_id),
        "question": item.question,
        "text": result.answer if result.part_kind == "claim" else None,
        "choices": choices,
        "pages": list(map(asdict, heads)),
        "problem": problem,
        "lists": _lists(answer, stated),
        "units": [
            _view(unit, heads, suggested.get(unit.name), is_bare=is_blind or unit.name not in listed)
            | {"description": description_of(unit, run.manifest.settings)}
            | _how_to_edit(unit, answer, stated.get(unit.name))
            | _offers(unit, choices, is_blind=is_blind)
            for unit in (*units, *absent)
        ],
    }


def marks(labels: Mapping[str, Label]) -> Json:
    """By the unit's name, what stands on it."""
    return {
        name: {
            "id": label.id,
            "mark": label.mark,
            "by": label.by,
            "shown": value_text(label.correction) if label.mark in ("corrected", "added") else None,
            "typed": _as_typed(label.correction) if label.mark in ("corrected", "added") else None,
        }
        for name, label in labels.items()
    }


def _view(unit: Unit, heads: list[PageHead], also: PrintedText | None, *, is_bare: bool) -> Json:
    page = unit.source.page if unit.source else 1
    index = picture_index(page, len(heads))
    aspect = heads[index].width / heads[index].height if index < len(heads) else A4_ASPECT
    view = blind_unit_for_scripts(unit, aspect) if is_bare else unit_for_scripts(unit, aspect, also)
    return view | {"title": name_of(unit), "value": value_of(unit), "is_missing": unit.kind == MISSING}


def _how_to_edit(unit: Unit, answer: Labellable, stated: ValueToFind | None) -> Json:
    place = answer.place(unit.name)
    if place.is_new_row:
        return {"list": unit.name.rpartition("[+")[0] + NEW_ROW, "is_new_row": True, "typed": "", "removal": None}
    if unit.sentence:
        sentence = (answer.result.answer or "")[slice(*unit.sentence)]
        removal = {"unit": unit.name, "what": "sentence"}
        return {"span": unit.span, "sentence": unit.sentence[0], "typed": sentence, "removal": removal}
    removals = (
        {"unit": place.rows[-1], "what": "row"}
        if place.rows
        else {"unit": unit.name, "what": "field"}
        if stated and stated.is_in_answer and unit.name != WHOLE_ANSWER
        else None
    )
    table = stated and (stated.name if stated.expected_kind == "list" else stated.table)
    return {"list": table and _new_row_of(table), "typed": _as_typed(unit.value), "removal": removals}


def _offers(unit: Unit, choices: list[str], *, is_blind: bool) -> Json:
    """The values that one key takes. They go as JSON text, because JavaScript would round a long integer."""
    rivals: list[JsonValue] = [] if is_blind else [rival.value for rival in unit.rivals if rival.value is not None]
    others: list[JsonValue] = [*choices] if 0 < len(choices) <= MOST_OFFERS else rivals[:3]
    offers: Json = {"offers": [_offer(value) for value in others if choices or value != unit.suggestion]}
    return offers if is_blind or unit.suggestion is None else offers | {"suggestion": _offer(unit.suggestion)}


def _offer(value: JsonValue) -> Json:
    return {"shown": value_text(value), "json": json.dumps(value), "typed": _as_typed(value)}


def _lists(answer: Labellable, stated: Mapping[str, ValueToFind]) -> dict[str, list[str]]:
    """By the name of a new row in each of the answer's lists, its columns."""
    tables = [value.name if value.expected_kind == "list" else value.table for value in stated.values()]
    return {_new_row_of(table): answer.corrector.columns(table) for table in dict.fromkeys(filter(None, tables))}


def _new_row_of(table: str) -> str:
    return table.removeprefix(WHOLE_ANSWER) + NEW_ROW


def _as_typed(value: JsonValue) -> str | dict[str, str]:
    """What a person would type for a value, and for a row what they would type in each cell."""
    if isinstance(value, dict) and value:
        return {key: _as_text(cell) for key, cell in value.items()}
    return _as_text(value)


def _as_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)

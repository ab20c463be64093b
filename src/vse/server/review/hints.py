"""What helps a person to judge a unit, beyond what its sources said."""

from collections.abc import Mapping, Sequence
from typing import Any

from vse.answers.json_fields.corrections import path_named
from vse.answers.json_fields.schema_parts import schemas_at
from vse.config.groups import PAGE
from vse.records.errors import one_line
from vse.records.evidence import PrintedPages, PrintedText
from vse.records.units import Unit
from vse.sources.page.index import index_of
from vse.store.contents import RunContents
from vse.store.formats import ItemRecord

MOST_SEARCHES = 50
MOST_MATCHES = 2
"""A value that is printed more often, such as a 1, has no one place."""
LONGEST_DESCRIPTION = 300


def places_of_suggestions(run: RunContents, item_id: str, units: Sequence[Unit]) -> dict[str, PrintedText]:
    """Where the page has the value that another reading suggests, for the units whose reasons point to nothing else."""
    wanted = [unit for unit in units if unit.suggestion is not None and not _points_elsewhere(unit)][:MOST_SEARCHES]
    draws = run.index[item_id].read(ItemRecord).evidence.get(PAGE) if wanted else None
    if draws is None or draws.observed is None:
        return {}
    index = index_of(PrintedPages.model_validate(draws.observed))
    found = {unit.name: index.finder.matches(unit.suggestion) for unit in wanted}
    return {name: index.layout.place_of(own[0].spans) for name, own in found.items() if 0 < len(own) <= MOST_MATCHES}


def description_of(unit: Unit, settings: Mapping[str, Any]) -> str | None:
    """What the schema says that a field, or the list of a missing row, should hold."""
    if not settings.get("schema"):
        return None
    parts = schemas_at(settings["schema"], path_named(unit.name)[0])
    texts = (part["description"] for part in parts if isinstance(part.get("description"), str))
    return next((one_line(text, LONGEST_DESCRIPTION) for text in texts if text.strip()), None)


def _points_elsewhere(unit: Unit) -> bool:
    return any(reason.box and not (unit.source and reason.box == unit.source.box) for reason in unit.reasons)

"""The objects that a description names, and which of them are invented, by the rule of CHAIR (Rohrbach et al. 2018).

This is for grading only. The product knows nothing of these words.
"""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from benchmarks.common import SHARED

CAPTIONS = SHARED / "data" / "captions"
IRREGULAR_PLURALS = {"man": "men", "woman": "women", "child": "children", "person": "people", "knife": "knives"}


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    is_invented: bool

    def covering(self, claims: Sequence[Any]) -> Any | None:
        """The claim of the kind `object` whose words include this mention's, if there is one."""
        spanning = (each for each in claims if each.start <= self.start and self.end <= each.end)
        return next((each for each in spanning if each.kind == "object"), None)


@cache
def _objects_by_name() -> tuple[dict[str, str], re.Pattern[str]]:
    written = json.loads((CAPTIONS / "object_names.json").read_text(encoding="utf-8"))
    names = {name.lower(): thing for name, thing in written.items()}
    plurals = {
        plural: thing
        for name, thing in names.items()
        for plural in (IRREGULAR_PLURALS.get(name, name + "s"), name + "es", re.sub("y$", "ies", name))
    }
    objects = plurals | names
    return objects, re.compile(rf"\b(?:{'|'.join(sorted(objects, key=len, reverse=True))})\b", re.IGNORECASE)


def mentions_in(text: str, labelled: Collection[str]) -> list[Mention]:
    objects, pattern = _objects_by_name()
    return [Mention(*found.span(), objects[found[0].lower()] not in labelled) for found in pattern.finditer(text)]

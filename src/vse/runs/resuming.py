"""What may differ from one command to the next on the same run, and what is still to do."""

import os
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

from vse.answers.selection import format_of
from vse.config.changes import changes_between, for_roles
from vse.config.models import VISION, is_witness
from vse.config.scoring import ScoringSettings
from vse.config.settings import Settings
from vse.core.errors import InputError, ModelError
from vse.core.hashing import digest_bytes, digest_of
from vse.core.records import ANSWER, Item, ModelCard
from vse.core.rules import RULES_VERSION, changes_between_rules
from vse.media.addresses import local_file
from vse.media.images import read_image_file
from vse.methods.base.estimators import Method
from vse.pipeline.plan import Stage
from vse.runs.formats import Manifest, RecordHead

LIBRARIES = ("visual-semantic-entropy", "torch", "transformers", "pillow", "numpy", "scipy", "openai")


def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in LIBRARIES}


def scoring_digest(settings: Mapping[str, Any]) -> str:
    shaping = ScoringSettings.model_fields.keys() - {"method", "methods"}
    # Only what is there, so that a setting added in a later release leaves an old run's digest as it was.
    shaping_values = {name: settings[name] for name in shaping if name in settings}
    # Scores that joined other witnesses are on another scale.
    witnesses = {role: model for role, model in settings.get("roles", {}).items() if is_witness(role)}
    return digest_of(shaping_values | witnesses)


def question_digest(item: Item) -> str:
    if item.answer is not None:
        return digest_of(item.question, item.choices, item.answer)
    return digest_of(item.question, item.choices) if item.choices else digest_bytes(item.question.encode())


def image_stamp(item: Item) -> str | None:
    with suppress(OSError, ValueError):
        return " ".join([f"{each.st_size}:{each.st_mtime_ns}:{each.st_ino}" for each in map(os.stat, item.images)])
    return None


def image_digest(item: Item) -> str | None:
    with suppress(OSError, ValueError):
        files = [
            _file_digest(file, file.stat().st_mtime_ns, image_stamp(item)) for file in map(local_file, item.images)
        ]
        return digest_of(files) if item.page is None else digest_of(files, item.page)
    return None


@lru_cache(maxsize=4)
def _file_digest(path: Path, *_stamps: object) -> str:
    """A document is read once, and not once for each page."""
    return digest_bytes(read_image_file(path))


def has_older_rules(record: RecordHead, settings: Settings) -> bool:
    """Whether scoring its evidence again could give another result."""
    return bool(changes_between_rules(record.rules_version, RULES_VERSION, format_of(settings.format_options).name))


def check_pages(item: Item, recorded: Container[str]) -> None:
    """A document must not be in a run both whole and page by page."""
    if item.page is not None and item.id.rpartition("#")[0] in recorded:
        raise InputError("This run was made without --per-page. Leave it out, or choose a new --out.")
    if item.page is None and item.id not in recorded and f"{item.id}#1" in recorded:
        raise InputError("This run was made with --per-page. Give it again, or choose a new --out.")


def check_settings(manifest: Manifest, settings: Settings) -> None:
    def fixed(values: Mapping[str, Any]) -> dict[str, Any]:
        # The revision is checked as a commit, once the model is loaded.
        free = {"revision", *ScoringSettings.model_fields}
        return {name: value for name, value in for_roles(values, manifest.models).items() if name not in free}

    if changes := changes_between(fixed(Settings().stored() | manifest.settings), fixed(settings.stored())):
        raise InputError(f"This run cannot go on: {'; '.join(changes)}. Set that back, or choose a new --out.")


def image_has_changed(item: Item, record: RecordHead) -> bool:
    is_known = record.image_digest is not None or bool(record.probes)
    return (
        is_known and image_stamp(item) != record.image_stamp and image_digest(item) not in (record.image_digest, None)
    )


def check_item(item: Item, record: RecordHead) -> None:
    """Refuse an item that is not the one that the evidence is about. Its references and other columns may change."""
    changed = None
    if record.question_digest != question_digest(item):
        changed = "question or the list of choices" if item.answer is None else "question, answer or list of choices"
    elif image_has_changed(item, record):
        changed = "image"
    if changed:
        raise InputError(f"The {changed} of the item {item.id!r} has changed. Give it a new id, or choose a new --out.")


def add_models(manifest: Manifest, cards: Mapping[str, ModelCard]) -> None:
    for role, card in cards.items():
        known = manifest.models.setdefault(role, [])
        old = next((each.revision for each in known if each.revision not in (None, card.revision)), None)
        if old and card.revision:
            advice = f"Go on with --revision {old}, or choose" if role == VISION else "Choose"
            raise ModelError(f"This run used revision {old} of {card.name}, not {card.revision}. {advice} a new --out.")
        if card not in known:
            known.append(card)


def is_done(record: RecordHead | None, stage: Stage, methods: Sequence[Method], scored_with: str) -> bool:
    """Whether the stage has nothing to add. A failed item is done until the user asks to retry it."""
    if record is not None and record.error is not None:
        return True
    if record is None or (ANSWER not in record.probes and not stage.probes):
        return not stage.probes  # With no answer there is nothing to score.
    if not set(record.probes).issuperset(stage.probes):
        return False
    return not stage.scores or (
        record.scored_with == scored_with
        and record.methods[:1] == [methods[0].name]
        and all(method.name in record.methods for method in methods)
    )

"""What may differ from one command to the next on the same run, and what is still to do."""

import os
from collections.abc import Collection, Container, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

from vse.answers.selection import format_of
from vse.config.changes import changes_between, for_roles
from vse.config.groups import VISION, ScoringSettings, is_witness
from vse.config.settings import Settings
from vse.media.addresses import is_address, local_file, without_secrets
from vse.media.documents import count_pages
from vse.media.images import read_image_file
from vse.pipeline.plan import Stage
from vse.records.digests import digest_bytes, digest_of
from vse.records.errors import InputError, ModelError
from vse.records.evidence import ANSWER, Item, ModelCard
from vse.records.rule_versions import RULES_VERSION, changes_between_rules
from vse.sources.base.estimators import Method
from vse.sources.base.probes import probe_named
from vse.store.formats import ItemRecord, Manifest, RecordHead
from vse.system.discovery import DISTRIBUTIONS

LIBRARIES = (*DISTRIBUTIONS, "torch", "transformers", "pillow", "numpy", "scipy", "openai", "pypdfium2", "rapidocr")


def library_versions() -> dict[str, str]:
    """Of those that are installed."""
    return {name: found.version for name in LIBRARIES for found in metadata.distributions(name=name)}


def scoring_digest(settings: Mapping[str, Any]) -> str:
    shaping = ScoringSettings.model_fields.keys() - {"method", "methods"}
    # Only what is there, so that a setting added in a later release leaves an old run's digest as it was.
    shaping_values = {name: settings[name] for name in shaping if settings.get(name, []) not in ([], {})}
    # Scores that joined other witnesses are on another scale.
    witnesses = {role: model for role, model in settings.get("roles", {}).items() if is_witness(role)}
    return digest_of(shaping_values | witnesses)


def question_digest(item: Item) -> str:
    if item.answer is not None:
        return digest_of(item.question, item.choices, item.answer)
    return digest_of(item.question, item.choices) if item.choices else digest_bytes(item.question.encode())


def others_digest(item: Item) -> str | None:
    return digest_of(item.others) if item.others else None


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
        free = {"revision", "is_model_named", *ScoringSettings.model_fields}
        if manifest.models and VISION not in manifest.models and settings.answers_given:
            free.add("model")  # It has not been asked yet.
        return {name: value for name, value in for_roles(values, manifest.models).items() if name not in free}

    if changes := changes_between(fixed(Settings().stored() | manifest.settings), fixed(settings.stored())):
        raise InputError(f"This run cannot go on: {'; '.join(changes)}. Set that back, or choose a new --out.")


def image_has_changed(item: Item, record: RecordHead) -> bool:
    """An address has no stamp, so its image is fetched to find out."""
    is_known = record.image_digest is not None or bool(record.probes)
    may_differ = any(map(is_address, item.images)) or image_stamp(item) != record.image_stamp
    return is_known and may_differ and image_digest(item) not in (record.image_digest, None)


def check_item(item: Item, record: RecordHead, *, needs_evidence: bool) -> None:
    """Refuse an item that is not the one that the evidence is about. Its references and other columns may change."""
    is_worth_a_look = needs_evidence or not any(map(is_address, item.images))
    changed = None
    if record.question_digest != question_digest(item):
        changed = "question or the list of choices" if item.answer is None else "question, answer or list of choices"
    elif is_worth_a_look and image_has_changed(item, record):
        changed = "image"
    if changed:
        raise InputError(f"The {changed} of the item {item.id!r} has changed. Give it a new id, or choose a new --out.")


def check_pages_seen(item: Item, record: ItemRecord) -> None:
    """Refuse to join evidence about all pages of a document to evidence about its first, as format 1 may hold."""
    if item.page is None and any(len(draws.image_sizes) == len(item.images) for draws in record.evidence.values()):
        try:
            has_more_pages = any((count_pages(path) or 1) > 1 for path in item.images)
        except InputError:
            return  # The item gets its own error when it is opened.
        if has_more_pages:
            raise InputError(f"The evidence on the item {item.id!r} is about its first page alone. Choose a new --out.")


def check_ids(recorded: Collection[str], items: Sequence[Item]) -> None:
    """Refuse a run that has an item under its whole address, since it would get the item a second time."""
    cut_down = {
        without_secrets(key) for key in recorded if is_address(key) and without_secrets(key) != key.partition("#")[0]
    }
    if cut_down and any(item.id.partition("#")[0] in cut_down and item.id not in recorded for item in items):
        raise InputError("This run's ids are addresses with their queries, which may hold keys. Choose a new --out.")


def add_models(manifest: Manifest, cards: Mapping[str, ModelCard]) -> None:
    for role, card in cards.items():
        known = manifest.models.setdefault(role, [])
        old = next((entry.revision for entry in known if entry.revision not in (None, card.revision)), None)
        if old and card.revision:
            advice = f"Go on with --revision {old}, or choose" if role == VISION else "Choose"
            raise ModelError(f"This run used revision {old} of {card.name}, not {card.revision}. {advice} a new --out.")
        if card not in known:
            known.append(card)


def has_evidence(record: RecordHead, probes: Sequence[str], methods: Sequence[Method]) -> bool:
    """An item that was scored before an optional reader existed is not reopened for it."""
    missing = [probe_named(name) for name in probes if name not in record.probes]
    is_scored = all(method.name in record.methods for method in methods)
    return all(is_scored and probe.optional and probe.returns for probe in missing)


def is_done(record: RecordHead | None, stage: Stage, methods: Sequence[Method], scored_with: str) -> bool:
    """Whether the stage has nothing to add. A failed item is done until the user asks to retry it."""
    if record is not None and record.error is not None:
        return True
    if record is None or (ANSWER not in record.probes and not stage.probes):
        return not stage.probes  # With no answer there is nothing to score.
    if not has_evidence(record, stage.probes, methods):
        return False
    return not stage.scores or (
        record.scored_with == scored_with
        and record.methods[:1] == [methods[0].name]
        and all(method.name in record.methods for method in methods)
    )

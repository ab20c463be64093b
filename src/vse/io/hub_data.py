"""A Hugging Face data set: by its name on the hub, or as its files on the disk."""

import re
from dataclasses import dataclass
from pathlib import Path

from vse.records.errors import InputError

USUAL_SPLIT = "train"
_NAME = re.compile(r"(?P<scheme>hf://datasets/)?(?P<id>(?P<owner>[\w.-]+)/[\w.-]+)(?::(?P<config>[\w.-]+))?")
_SHARD = re.compile(r"(.+)-\d{5}-of-\d{5}.*")
_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


@dataclass(frozen=True)
class HubName:
    id: str
    config: str | None


@dataclass(frozen=True)
class HubFiles:
    files: list[Path]
    notes: list[str]


def hub_name(written: str, *, may_be_bare: bool) -> HubName | None:
    """For `hf://datasets/owner/name:config`. Bare `owner/name` must not look like a mistyped path, which stays here."""
    found = _NAME.fullmatch(written)
    if found is None:
        return None
    looks_like_path = Path(found["owner"]).exists() or re.search(r"\.[a-zA-Z]{2,8}$", found["id"])
    return HubName(found["id"], found["config"]) if found["scheme"] or (may_be_bare and not looks_like_path) else None


def hub_files(folder: Path, split: str | None) -> HubFiles | None:
    """One split of a clone, of what `save_to_disk` wrote, or of a folder of images with a metadata file."""
    splits: dict[str, list[Path]] = {}
    tables = ("data-*.arrow", "*/data-*.arrow", "*-of-*.parquet", "*/*.parquet")
    patterns = [*(f"{inner}{name}" for inner in ("", "*/") for name in _METADATA), *tables]
    for pattern in patterns:
        for file in sorted(folder.glob(pattern)):
            splits.setdefault(_split_of(file, folder), []).append(file)
        if splits:
            break
    if not splits:
        return None
    if split is not None and split not in splits:
        raise InputError(f"{folder} has no split {split!r}, only {', '.join(map(repr, splits))}.")
    chosen = split or (USUAL_SPLIT if USUAL_SPLIT in splits else next(iter(splits)))
    if len(parents := sorted({file.parent.name for file in splits[chosen]})) > 1:
        raise InputError(f"{folder} holds several data sets; name one of its subfolders: {', '.join(parents)}.")
    others = ", ".join(repr(name) for name in splits if name != chosen and split is None)
    return HubFiles(splits[chosen], [f"Only the split {chosen!r} is read, not {others}. See --split."] * bool(others))


def _split_of(file: Path, folder: Path) -> str:
    if file.suffix == ".parquet" and file.name not in _METADATA:
        shard = _SHARD.fullmatch(file.stem)
        return shard[1] if shard else file.parent.name if file.stem.isdecimal() else file.stem
    return USUAL_SPLIT if file.parent == folder else file.parent.name

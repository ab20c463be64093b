"""Keep what models gave besides replies: distances, entropies, embeddings and regions."""

from pathlib import Path
from typing import Any

from vse.analysis.formats import FORMAT_VERSION, Measure
from vse.core.files import replacing
from vse.core.hashing import digest_of
from vse.runs.lines import as_line, parse


class Measures:
    """A key is a kind and then all that the value depends on, so that no value can be out of date."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: tuple[Any, ...]) -> Any:
        """None if it is not there, or damaged."""
        path = self._path(key)
        stored = parse(path.read_bytes(), Measure, path, newest=FORMAT_VERSION) if path.is_file() else None
        return stored and stored.value

    def put(self, key: tuple[Any, ...], value: Any) -> None:
        with replacing(self._path(key)) as file:
            file.write(as_line(Measure(format_version=FORMAT_VERSION, value=value)))

    def _path(self, key: tuple[Any, ...]) -> Path:
        return self._folder / f"{key[0]}-{digest_of(*key)}.json"

"""Put files inside the page, so that it needs nothing beside it."""

import base64
import hashlib
from dataclasses import dataclass
from importlib import resources


@dataclass(frozen=True)
class Inline:
    text: str

    @property
    def permit(self) -> str:
        """What lets this text, and no other, through the page's content security policy."""
        return f"'sha256-{base64.b64encode(hashlib.sha256(self.text.encode()).digest()).decode()}'"


def asset(*names: str) -> Inline:
    """Each is the report's own, or names its package, as `media/boxes.js` does."""
    places = (name.rpartition("/") for name in names)
    files = (resources.files(f"vse.{package or 'report'}") / "assets" / name for package, _, name in places)
    return Inline("\n".join(file.read_text(encoding="utf-8") for file in files))


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"

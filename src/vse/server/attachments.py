"""The files that a request carries or names. No address is ever fetched, and no path is ever read."""

import binascii
import re
from contextlib import suppress

from vse.media.documents import open_pages
from vse.media.images import open_header
from vse.media.pdf.client import HEADER_BYTES, is_pdf
from vse.server.errors import FieldError

_DATA_URL = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_REMOTE = re.compile(r"(?:https?|gs|s3)://", re.IGNORECASE)
_JPEG_START, _JPEG_SCAN, _JPEG_END, _PNG_START = b"\xff\xd8", b"\xff\xda", b"\xff\xd9", b"\x89PNG"


def is_remote(address: str) -> bool:
    """Whether it names something that a model's service would fetch, and not read from its own disk."""
    return _REMOTE.match(address) is not None


def decoded(address: str, place: str, *, may_be_bare: bool = False) -> bytes:
    """The bytes in a data: URL or, if allowed, in bare base64. `place` names the field in an error."""
    if header := _DATA_URL.match(address):
        try:
            return binascii.a2b_base64(address[header.end() :])
        except ValueError:
            raise FieldError(place, "the data is not valid base64") from None
    if may_be_bare:
        with suppress(ValueError):
            return binascii.a2b_base64("".join(address.split()), strict_mode=True)
    raise FieldError(place, "addresses and files are never read; send a base64 data: URL")


def check_is_whole(content: bytes) -> None:
    """Raises `InputError` for an image that is cut short or damaged. The usual kinds are not decoded for that."""
    if not (is_pdf(content[:HEADER_BYTES]) or _looks_whole(content)):
        open_pages([content])


def _looks_whole(content: bytes) -> bool:
    if content.startswith(_JPEG_START):
        return content.rfind(_JPEG_END) > content.rfind(_JPEG_SCAN) > 0
    if content.startswith(_PNG_START):
        with suppress(OSError, SyntaxError, ValueError, IndexError):
            open_header(content).verify()
            return True
    return False

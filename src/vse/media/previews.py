"""Small copies of pictures, to show to a person."""

import base64
import io
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial

from PIL import Image

from vse.media.images import Picture
from vse.media.views import shrink_to
from vse.records.evidence import Box

PREVIEW_SIDE = 512
CROP_SIDE = 1100


@dataclass(frozen=True)
class Preview:
    image: str
    """A data: URL."""
    width: int
    height: int


def preview_of(pixels: Image.Image, side: int = PREVIEW_SIDE) -> Preview:
    copy = pixels.resize(shrink_to(pixels.size, side), Image.Resampling.BILINEAR, reducing_gap=2)
    return Preview(jpeg_url(copy), *copy.size)


def preview_when_needed(picture: Picture) -> Callable[[], Preview]:
    """A page that nobody has drawn is left so. Any other picture is shrunk now, so that its pixels can go."""
    if picture.pdf is not None and "pixels" not in vars(picture):
        return partial(_preview_of_page, picture.draw)
    return partial(Preview, **asdict(preview_of(picture.glance())))


def _preview_of_page(draw: Callable[[], Image.Image]) -> Preview:
    return preview_of(draw())


def crop_of(pixels: Image.Image, region: Box) -> Image.Image:
    """A region, given in shares of the picture, as sharp as a screen can show it."""
    left, top, right, bottom = (share * side for share, side in zip(region, 2 * pixels.size, strict=True))
    size = shrink_to((max(1, round(right - left)), max(1, round(bottom - top))), CROP_SIDE)
    return pixels.resize(size, Image.Resampling.LANCZOS, (left, top, right, bottom))


def jpeg_url(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=80)
    return data_url("image/jpeg", buffer.getvalue())


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"

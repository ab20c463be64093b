"""Open an image as people have it, and return upright 8-bit RGB."""

import io
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from vse.media.addresses import file_name, local_file, without_secrets
from vse.media.legibility import letter_height
from vse.media.pdf.client import Pdf
from vse.records.digests import digest_bytes, digest_of
from vse.records.errors import InputError, import_extra, one_line
from vse.system.quiet import no_warnings

MAX_PIXELS = 175_000_000
SEPARATE_PLANES = 2  # As TIFF numbers it.
MAX_FILE_BYTES = 512 * 2**20
# A closed list: some of Pillow's other formats start outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "PPM", "HEIF")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif", ".ppm", ".pgm"),
    *(".heic", ".heif", ".hif"),
)

ImageSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]


@dataclass(frozen=True, eq=False)
class Picture:
    """An image, or a page that is drawn when it is first looked at. Two are equal when their pixels are."""

    size: tuple[int, int]
    """That of its pixels. Asking for it draws nothing."""
    draw: Callable[[], Image.Image] = field(repr=False)
    """Gives the pixels without keeping them. Raises `InputError`."""
    name: str = ""
    """The name of its file, if it came from one."""
    page: int = 1
    """Its number in that file."""
    pdf: Pdf | None = None
    """That file, if it is a PDF."""
    _resized: dict[tuple[int, int], Image.Image] = field(default_factory=dict, init=False, repr=False)
    _resizing: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    @classmethod
    def of(cls, pixels: Image.Image, **facts: Any) -> "Picture":
        return cls(pixels.size, lambda: pixels, **facts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Picture) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def pixels(self) -> Image.Image:
        """They are kept from then on, which takes 15 MB for a page. `glance` and `resized` keep less."""
        return self.draw()

    @cached_property
    def digest(self) -> str:
        pixels = self.glance()
        return digest_of(pixels.size, digest_bytes(pixels.tobytes()))

    def glance(self) -> Image.Image:
        """The pixels, for one who needs them only once."""
        return self.pixels if "pixels" in vars(self) else self.draw()

    @cached_property
    def letter_height(self) -> float | None:
        """In pixels, if the picture is a page of text."""
        return letter_height(self.glance())

    def resized(self, size: tuple[int, int]) -> Image.Image:
        """A copy at this size. All views start from it, so it is computed once."""
        with self._resizing:  # Views are made on several threads, each of which would draw the page.
            if size not in self._resized:
                self._resized[size] = self.glance().resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
        return self._resized[size].copy()


def open_picture(source: ImageSource) -> Picture:
    """One image. Of a file with several, the first."""
    with reading(source):
        return Picture.of(_flatten(_decode(source)), name=name_of(source))


def pixels_of_frame(image: Image.Image, content: Callable[[], bytes]) -> Image.Image:
    """The frame that an open file is at. `content` gives the file's bytes, which only deep colour needs."""
    return _flatten(_decode_frame(image, content))


def size_of_frame(image: Image.Image) -> tuple[int, int]:
    """That of `pixels_of_frame` for a TIFF, whose header Pillow has already turned upright."""
    across, down = _stretch_to_square_pixels(image)
    return round(image.width * across), round(image.height * down)


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Turns whatever goes wrong with a file into one line that names it."""
    label = f"the image {without_secrets(os.fspath(source))}" if isinstance(source, str | os.PathLike) else "the image"
    try:
        with no_warnings():  # Pillow warns of large images and odd tags; our own limit decides.
            yield
    except InputError:
        raise
    except UnidentifiedImageError:
        raise InputError(f"Cannot read {label}: it is damaged or not one of {', '.join(FORMATS)}, PDF.") from None
    except Image.DecompressionBombError:
        raise InputError(f"Cannot read {label}: it is over the limit of {MAX_PIXELS:,} pixels.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, KeyError) as error:
        reason = one_line(getattr(error, "strerror", None) or error)
        raise InputError(f"Cannot read {label}: {reason.rstrip('.')}.") from None


def name_of(source: object) -> str:
    return file_name(os.fspath(source)) if isinstance(source, str | os.PathLike) else ""


def open_header(file: Path | bytes) -> Image.Image:
    """Reads no pixels yet."""
    pillow_heif.register_heif_opener()
    return Image.open(file if isinstance(file, Path) else io.BytesIO(file), formats=FORMATS)


def read_image_file(path: Path) -> bytes:
    with path.open("rb") as file:
        check_file_size(os.fstat(file.fileno()).st_size)
        return file.read() if path.is_file() else file.read(MAX_FILE_BYTES + 1)


def _decode(source: ImageSource) -> Image.Image:
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, Image.Image):
        _check_pixels(*source.size)
        return ImageOps.exif_transpose(source)
    if isinstance(source, str | os.PathLike):
        source = read_image_file(local_file(source))
    if not isinstance(source, bytes | bytearray):
        raise ValueError(f"give a path, bytes, a PIL image or an array, not {type(source).__name__}")
    check_file_size(len(source))
    content = source
    return _decode_frame(open_header(content), lambda: content)


def _decode_frame(image: Image.Image, content: Callable[[], bytes]) -> Image.Image:
    _check_pixels(*image.size)
    across, down = _stretch_to_square_pixels(image)
    if _has_deep_colour(image):
        image = _decode_deep_colour(content(), image)
    ImageOps.exif_transpose(image, in_place=True)
    if across == down:
        return image
    _check_pixels(*(size := (round(image.width * across), round(image.height * down))))
    return _flatten(image).resize(size, Image.Resampling.BICUBIC)


def _stretch_to_square_pixels(image: Image.Image) -> tuple[float, float]:
    """The factors for the width and the height as it is shown. A fax has half as many dots down as across."""
    across, down = map(float, image.info.get("dpi") or (1, 1))
    if not (across > 0 and down > 0 and 1.3 < max(across, down) / min(across, down) < 4.5):
        return 1, 1
    factors = max(1, down / across), max(1, across / down)
    return factors[::-1] if image.getexif().get(ExifTags.Base.Orientation, 1) > 4 else factors


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"it is over the limit of {MAX_FILE_BYTES // 2**20} MiB")


def _check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if width * height == 0:
        raise ValueError("it has no pixels")


def _has_deep_colour(image: Any) -> bool:
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return 16 in image.tag_v2.get(ExifTags.Base.BitsPerSample, ())
    return image.format == "PNG" and any(";16" in str(tile.args) for tile in image.tile)


def _decode_deep_colour(content: bytes, header: Image.Image) -> Image.Image:
    """Read all 16 bits. Pillow keeps only the high byte, which leaves 12-bit data nearly black."""
    decode = getattr(import_extra("imagecodecs", "images"), f"{str(header.format).lower()}_decode")
    orientation = header.getexif().get(ExifTags.Base.Orientation, 1)  # Loading a TIFF removes it.
    header.copy()  # Pillow refuses a file with parts missing, which the other library would fill in.
    samples = decode(content)
    is_in_planes = getattr(header, "tag_v2", {}).get(ExifTags.Base.PlanarConfiguration) == SEPARATE_PLANES
    image = _from_array(np.moveaxis(samples, 0, 2) if is_in_planes else samples)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return image


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] > 4 >= array.shape[0]:
        array = np.moveaxis(array, 0, 2)
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or not 1 <= array.shape[2] <= 4 or array.dtype.kind not in "buif":
        raise ValueError(f"expected numbers of shape (height, width[, 1 to 4]), not {array.dtype} {array.shape}")
    _check_pixels(array.shape[1], array.shape[0])
    colours = 3 if array.shape[2] >= 3 else 1
    planes = [_to_bytes(array[..., :colours])]
    if array.shape[2] > colours:
        alpha = array[..., colours:]
        planes.append((alpha >> 8).astype(np.uint8) if alpha.dtype == np.uint16 else _to_bytes(alpha))
    joined = np.concatenate(planes, axis=2)
    return Image.fromarray(joined[..., 0] if joined.shape[2] == 1 else joined)


def _to_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Keep a scale that the values evidently have (0 to 1, 0 to 255); stretch any other to the range it uses."""
    if values.dtype == np.uint8:
        return values
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        raise ValueError("it holds values that are not finite")
    if values.dtype.kind in "bf" and low >= 0 and high <= 1:
        low, high = 0, 1
    elif not (values.dtype.kind == "u" and values.dtype.itemsize == 2) and low >= 0 and high <= 255:
        low, high = 0, 255
    elif low == high:
        low, high = min(low, 0), max(high, 65_535)
    return np.rint((values.astype(np.float32) - low) * (255 / (high - low))).astype(np.uint8)


def _flatten(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _from_array(np.asarray(image))
    if image.has_transparency_data:
        # Dropping alpha would show whatever colour hides under the clear pixels.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    flat = image.convert("RGB")
    flat.info.clear()  # Tags and profiles must not reach a server on the clean view only.
    return flat

"""Read all 16 bits of a colour PNG or TIFF. Pillow keeps only the high byte, which leaves 12-bit data nearly black.

Pillow still does the decoding, twice: told that the bytes are in the other order, it keeps the low one.
"""

import io
import struct
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

Tag = ExifTags.Base
Tags = dict[Tag, tuple[int, ...]]

OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
OFFSET_TAGS = (Tag.StripOffsets, Tag.TileOffsets)
CHUNK_TAGS = (*OFFSET_TAGS, Tag.StripByteCounts, Tag.TileByteCounts)
SHAPE_TAGS = (Tag.ImageWidth, Tag.ImageLength, Tag.RowsPerStrip, Tag.TileWidth, Tag.TileLength)
# Values that the TIFF specification gives to its tags.
GREY, RGB, SEPARATE_PLANES, PLAIN_ALPHA, LONG = 1, 2, 2, 2, 4


def read_deep_colour(content: bytes, image: Image.Image) -> NDArray[np.uint16]:
    """The samples as stored, in the shape (height, width, channels). `image` is `content`, opened but not loaded."""
    return _read_png(content, image) if image.format == "PNG" else _read_tiff(content, image)


def _read_png(content: bytes, image: Any) -> NDArray[np.uint16]:
    if image.tile[0].args == "LA;16B":
        # Grey with alpha is four bytes a pixel, which one pass can keep.
        image.tile = [tile._replace(args="RGBA") for tile in image.tile]
        return np.asarray(image).view(">u2").astype(np.uint16)
    samples = _join_bytes(image, Image.open(io.BytesIO(content), formats=["PNG"]))
    if (clear_colour := image.info.get("transparency")) is None:
        return samples
    return np.dstack([samples, (samples != clear_colour).any(axis=2) * np.uint16(65_535)])


def _read_tiff(content: bytes, image: Any) -> NDArray[np.uint16]:
    """Under tags of our own, so that Pillow neither turns the image nor divides single bytes by their alpha."""
    stored = image.tag_v2
    channels = stored.get(Tag.SamplesPerPixel)
    if channels not in (3, 4):
        raise ValueError(f"it has {channels} channels of 16 bits, not 3 or 4")
    tags: Tags = {
        tag: stored[tag] if isinstance(stored[tag], tuple) else (stored[tag],)
        for tag in (*SHAPE_TAGS, *CHUNK_TAGS, Tag.Compression, Tag.Predictor)
        if tag in stored
    }
    if not all(isinstance(value, int) and 0 <= value < 2**32 for values in tags.values() for value in values):
        raise ValueError("its tags are damaged")
    if stored.get(Tag.PlanarConfiguration) == SEPARATE_PLANES:
        # Pillow cannot be made to keep the low byte of a plane, but it reads a grey image in full.
        planes = (_tags_of_plane(tags, plane, channels) for plane in range(channels))
        return np.dstack([np.asarray(_open_with_tags(content, plane), dtype=np.uint16) for plane in planes])
    tags |= {
        Tag.PhotometricInterpretation: (RGB,),
        Tag.SamplesPerPixel: (channels,),
        Tag.BitsPerSample: (16,) * channels,
    }
    if channels == 4:
        tags[Tag.ExtraSamples] = (PLAIN_ALPHA,)
    return _join_bytes(_open_with_tags(content, tags), _open_with_tags(content, tags))


def _tags_of_plane(tags: Tags, plane: int, planes: int) -> Tags:
    own: Tags = {Tag.PhotometricInterpretation: (GREY,), Tag.BitsPerSample: (16,)}
    for tag in tags.keys() & CHUNK_TAGS:
        chunks, left_over = divmod(len(tags[tag]), planes)
        if left_over or not chunks:
            raise ValueError("its tags are damaged")
        own[tag] = tags[tag][plane * chunks : (plane + 1) * chunks]
    return tags | own


def _open_with_tags(content: bytes, tags: Tags) -> Image.Image:
    """Open a TIFF that is a new header and directory, followed by the whole old file for them to point into."""
    order = "<" if content.startswith(b"II") else ">"
    lists_start = 8 + 2 + 12 * len(tags) + 4  # The header, the count, the entries, and the link to a next directory.
    content_start = lists_start + sum(4 * len(values) for values in tags.values() if len(values) > 1)
    entries, lists = b"", b""
    for tag, values in sorted(tags.items()):
        if tag in OFFSET_TAGS:
            values = tuple(content_start + min(offset, len(content)) for offset in values)
        entries += struct.pack(f"{order}HHI", tag, LONG, len(values))
        entries += struct.pack(f"{order}I", values[0] if len(values) == 1 else lists_start + len(lists))
        if len(values) > 1:
            lists += struct.pack(f"{order}{len(values)}I", *values)
    header = content[:2] + struct.pack(f"{order}HIH", 42, 8, len(tags))
    return Image.open(io.BytesIO(b"".join([header, entries, bytes(4), lists, content])), formats=["TIFF"])


def _join_bytes(high: Image.Image, low: Any) -> NDArray[np.uint16]:
    """From two unloaded images of the same file."""
    low.tile = [tile._replace(args=_in_other_byte_order(tile.args)) for tile in low.tile]
    samples = np.asarray(high).astype(np.uint16)
    samples <<= 8
    samples |= np.asarray(low)
    return samples


def _in_other_byte_order(arguments: Any) -> Any:
    """A decoder's arguments are, or start with, a raw mode such as 'RGB;16B'."""
    if isinstance(arguments, str):
        return arguments[:-1] + OTHER_BYTE_ORDER[arguments[-1]]
    return (_in_other_byte_order(arguments[0]), *arguments[1:])

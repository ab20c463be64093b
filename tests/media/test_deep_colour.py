"""16-bit colour files, written by libpng and libtiff through imagecodecs, which the product does not need."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import ExifTags

import vse
from vse.media.images import open_picture


def samples(channels):
    """12-bit colour, which is lost without the low bytes, and alpha over all 16 bits."""
    values = np.random.default_rng(0).integers(2**12, size=(37, 53, channels), dtype=np.uint16)
    if channels in (2, 4):
        values[..., -1] *= 16
    return values


def tiff(values, planar=False, **options):
    if values.shape[2] == 4:
        options.setdefault("extrasample", "unassalpha")
    stored = np.ascontiguousarray(np.moveaxis(values, 2, 0)) if planar else values
    return imagecodecs.tiff_encode(
        stored, photometric="rgb", planarconfig="separate" if planar else "contig", **options
    )


def with_chunk(png, kind, body):
    after_header = 33
    chunk = struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
    return png[:after_header] + chunk + png[after_header:]


def with_tag(content, tag, value):
    """A little-endian TIFF with one short tag set, in a new directory at its end."""
    (start,) = struct.unpack_from("<I", content, 4)
    (count,) = struct.unpack_from("<H", content, start)
    entries = {
        struct.unpack_from("<H", content, at)[0]: content[at : at + 12]
        for at in range(start + 2, start + 2 + 12 * count, 12)
    }
    entries[tag] = struct.pack("<HHII", tag, 3, 1, value)
    directory = struct.pack("<H", len(entries)) + b"".join(entries[each] for each in sorted(entries)) + bytes(4)
    return content[:4] + struct.pack("<I", len(content)) + content[8:] + directory


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_a_png_opens_as_its_samples_do(channels):
    assert open_picture(imagecodecs.png_encode(samples(channels))) == open_picture(samples(channels))


def test_the_clear_colour_of_a_png_is_white():
    content = with_chunk(imagecodecs.png_encode(samples(3)), b"tRNS", samples(3)[0, 0].astype(">u2").tobytes())
    assert open_picture(content).pixels.getpixel((0, 0)) == (255, 255, 255)
    assert open_picture(content) == open_picture(imagecodecs.png_decode(content))


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("planar", [False, True], ids=["interleaved", "planar"])
@pytest.mark.parametrize("byteorder", ["<", ">"])
@pytest.mark.parametrize("compression", ["none", "lzw", "deflate"])
def test_a_tiff_opens_as_its_samples_do(channels, planar, byteorder, compression):
    for layout in ({}, {"rowsperstrip": 5, "predictor": compression != "none"}, {"tile": (16, 32)}):
        content = tiff(samples(channels), planar, byteorder=byteorder, compression=compression, **layout)
        assert content[:2] == {"<": b"II", ">": b"MM"}[byteorder]
        assert open_picture(content) == open_picture(samples(channels)), layout


@pytest.mark.parametrize("options", [{"bigtiff": True}, {"extrasample": "assocalpha"}, {"compression": "packbits"}])
def test_rarer_tiffs_open_as_libtiff_reads_them(options):
    content = tiff(samples(4), **options)
    assert open_picture(content) == open_picture(imagecodecs.tiff_decode(content))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_orientation_is_applied_once(orientation):
    sideways = open_picture(samples(3)).pixels
    exif = sideways.getexif()
    exif[ExifTags.Base.Orientation] = orientation
    png = with_chunk(imagecodecs.png_encode(samples(3)), b"eXIf", exif.tobytes().removeprefix(b"Exif\0\0"))
    tiffs = [tiff(samples(3), planar, byteorder="<", compression="lzw") for planar in (False, True)]
    for content in (png, *(with_tag(each, ExifTags.Base.Orientation, orientation) for each in tiffs)):
        assert open_picture(content) == open_picture(sideways)


@pytest.mark.parametrize(
    "content",
    [
        imagecodecs.png_encode(samples(3))[:3000],
        with_tag(tiff(samples(3), byteorder="<", compression="none"), ExifTags.Base.StripOffsets, 60_000),
    ],
    ids=["cut png", "strip beyond the end"],
)
def test_a_damaged_file_is_refused(content):
    with pytest.raises(vse.InputError, match="Cannot read the image"):
        open_picture(content)

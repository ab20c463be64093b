import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image

import vse
from vse.media import images
from vse.media.images import open_picture

RAMP = np.tile(np.arange(256, dtype=np.uint16), (5, 1))


def encoded(image, form, **options):
    buffer = io.BytesIO()
    image.save(buffer, form, **options)
    return buffer.getvalue()


def pixels(source):
    return np.asarray(open_picture(source).pixels)


def seen_by_model(source):
    seen = []
    vse.ask(
        source, "What?", model=lambda image, *_: seen.append(image) or "cat", distance="exact", method="vse", views=2
    )
    return seen


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"])
def test_each_format_opens(form):
    assert pixels(encoded(Image.new("RGB", (9, 7), (200, 40, 40)), form))[3, 3].tolist() == pytest.approx(
        [200, 40, 40], abs=3
    )


def test_the_same_pixels_are_the_same_picture_from_any_source(photo):
    array = np.asarray(Image.open(photo))
    sources = [photo, str(photo), photo.read_bytes(), Image.open(photo), array, array / 255, array.astype(int)]
    assert len({open_picture(source) for source in [*sources, np.moveaxis(array, 2, 0)]}) == 1


def test_a_sideways_photo_is_upright_in_every_view():
    exif = Image.Exif()
    exif[0x0112] = 6
    content = encoded(Image.new("RGB", (48, 32)), "JPEG", exif=exif)
    for source in (content, Image.open(io.BytesIO(content))):
        assert [image.size for image in seen_by_model(source)] == [(32, 48)] * 3


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "1"])
def test_transparency_is_flattened_on_white(mode):
    image = Image.new(mode, (4, 1), 1 if mode == "1" else 0)
    image.putpixel((0, 0), {"RGBA": (0, 0, 0, 255), "LA": (0, 255), "P": 1, "1": 0}[mode])
    if mode == "P":
        image.putpalette([0] * 6)
        image.info["transparency"] = 0
    assert pixels(encoded(image, "PNG"))[0, :2].tolist() == [[0, 0, 0], [255, 255, 255]]


def test_cmyk_becomes_rgb():
    content = encoded(Image.new("CMYK", (32, 32), (0, 255, 255, 0)), "JPEG")
    assert seen_by_model(content)[0].getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=3)


@pytest.mark.parametrize("step", [257, 16], ids=["16-bit", "12-bit"])
@pytest.mark.parametrize(
    "encode",
    [
        lambda ramp: encoded(Image.fromarray(ramp), "PNG"),
        lambda ramp: encoded(Image.frombytes("I;16B", (256, 5), ramp.astype(">u2").tobytes()), "TIFF"),
        lambda ramp: imagecodecs.png_encode(np.dstack([ramp] * 3)),
        lambda ramp: imagecodecs.png_encode(np.dstack([ramp, np.full_like(ramp, 65535)])),
        lambda ramp: imagecodecs.tiff_encode(np.dstack([ramp] * 3), photometric="rgb"),
        lambda ramp: ramp,
    ],
    ids=["png", "big-endian tiff", "colour png", "png with alpha", "colour tiff", "array"],
)
def test_deep_images_keep_their_steps(encode, step):
    assert pixels(encode(RAMP * step))[0, :, 1].tolist() == list(range(256))


def test_a_50_megapixel_photo_is_shrunk_before_the_noise():
    clean, noisy, _ = seen_by_model(encoded(Image.new("L", (8700, 5800), 128), "JPEG"))
    assert clean.size == noisy.size == (1024, 682)
    assert np.asarray(noisy).std() == pytest.approx(20, abs=0.2)


NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8))


@pytest.mark.parametrize(
    ("content", "word"),
    [
        (None, "No such file"),
        (b"", "not one of"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not one of"),
        (encoded(NOISE, "JPEG")[:1500], "truncated"),
        (encoded(NOISE, "PNG")[:1500], "truncated"),
        (b"P5 14000 12600 255 ", "175,000,000 pixels"),
        (b"P5 90000 90000 255 ", "175,000,000 pixels"),
    ],
    ids=["missing", "empty", "eps", "cut jpeg", "cut png", "too many pixels", "far too many"],
)
def test_a_bad_file_gets_one_line_before_any_model_loads(cli, tmp_path, content, word):
    path = tmp_path / "bad.png"
    if content is not None:
        path.write_bytes(content)
    assert cli("ask", path, "What?", "--model", "./never-loaded").is_one_error("bad.png", word)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.png").open("wb") as file:
        file.truncate(images.MAX_FILE_BYTES + 1)
    with pytest.raises(vse.InputError, match="512 MiB"):
        open_picture(tmp_path / "huge.png")


@pytest.mark.parametrize("source", [None, 3, np.zeros(5), np.zeros((0, 4)), np.full((4, 4), np.nan), "http://"])
def test_what_is_no_image_is_refused(source):
    with pytest.raises(vse.InputError, match="Cannot read the image"):
        open_picture(source)

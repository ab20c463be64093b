import io
import zlib

import pillow_heif
import pytest
from PIL import Image, TiffImagePlugin
from reportlab.pdfgen.canvas import Canvas
from sklearn.datasets import load_sample_image

import vse
from tests.support.documents import HEIGHT, INVOICE, WIDTH, pdf_of, saved, scan_of
from vse.media.documents import Page, count_pages, open_pages
from vse.media.pdf import client
from vse.sources.page.layout import Layout, Span
from vse.sources.page.reader import PageReader

RED, BLUE = (200, 30, 30), (30, 30, 200)


def colours(pictures):
    return [each.pixels.getpixel((2, 2)) for each in pictures]


def raw_pdf(content, page=b"", catalog=b""):
    """One page. PDFium finds the objects without a table of them."""
    packed = zlib.compress(content, 1)
    return b"".join(
        [
            b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R%b>>endobj\n" % catalog,
            b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n",
            b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R%b>>endobj\n" % page,
            b"4 0 obj<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream endobj\n" % (len(packed), packed),
            b"trailer<</Root 1 0 R>>",
        ]
    )


def own_lines(page):
    return page.pdf.own_text(page.page).lines


def test_a_pdf_gives_each_page_with_its_text_where_it_was_drawn(tmp_path):
    content = pdf_of([(40, 100, "First page"), (300, 100, "9.50")], [(40, 400, "Second page")])
    first, second = open_pages([saved(tmp_path / "a.pdf", content)])
    assert [line.text for page in (first, second) for line in own_lines(page)] == ["First page", "9.50", "Second page"]
    left, top, _, bottom = own_lines(second)[0].box
    assert left == pytest.approx(40 / WIDTH, abs=0.005)
    assert top < 395 / HEIGHT < bottom
    assert open_pages([content]) == (first, second)
    assert open_pages([Page(str(tmp_path / "a.pdf"), 2)]) == (second,)


def test_the_box_of_a_turned_page_lies_on_its_ink():
    (page,) = open_pages([pdf_of([(40, 300, "Sideways")], rotate=90)])
    ink = page.pixels.convert("L").point(lambda level: level < 128).getbbox()
    shares = [edge / side for edge, side in zip(ink, 2 * page.pixels.size, strict=True)]
    assert Layout(PageReader().read([page])).place_of([Span(0, 0, 8)]).box == pytest.approx(shares, abs=0.012)


def test_what_was_typed_into_a_form_is_part_of_the_text():
    canvas = Canvas(buffer := io.BytesIO())
    canvas.acroForm.textfield(name="who", value="Ada Lovelace", x=50, y=500)
    canvas.showPage()
    canvas.save()
    assert [line.text for line in own_lines(*open_pages([buffer.getvalue()]))] == ["Ada Lovelace"]


def test_a_pdfs_scripts_and_links_are_left_alone(server):
    address = server.url.encode()
    script = b"/OpenAction<</S/JavaScript/JS(app.launchURL('%b'))/Next<</S/URI/URI(%b)>>>>" % (address, address)
    assert len(open_pages([raw_pdf(b"", catalog=script)])) == 1
    assert server.fetched == server.bodies == []


def test_a_tiff_gives_its_pages_and_not_its_previews(tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for colour, kind in ((RED, 0), ((0, 0, 0), 1), (BLUE, 2)):
            Image.new("RGB", (9, 9), colour).save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    assert colours(open_pages([tmp_path / "a.tif"])) == [RED, BLUE]
    assert count_pages(str(tmp_path / "a.tif")) == 2


def test_a_phone_photo_opens_upright():
    image, exif = Image.new("RGB", (64, 32), RED), Image.Exif()
    exif[274] = 6
    pillow_heif.from_pillow(image).save(buffer := io.BytesIO(), exif=exif.tobytes())
    (picture,) = open_pages([buffer.getvalue()])
    assert picture.pixels.size == (32, 64)
    assert colours([picture])[0] == pytest.approx(RED, abs=6)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: pdf_of([], encrypt="secret"), "encrypted"),
        (lambda: pdf_of(INVOICE)[:300], "damaged"),
        (lambda: pdf_of(*[[]] * 33), "33 pages.*--per-page"),
        (lambda: pdf_of([], pagesize=(20_000, 100)), "200 inches"),
        (lambda: b"II*\0" + bytes(20), "damaged"),
    ],
)
def test_a_bad_document_says_what_is_wrong(make, reason):
    with pytest.raises(vse.InputError, match=reason):
        open_pages([make()])[0].draw()


def test_a_pdf_that_takes_long_to_draw_is_given_up(monkeypatch):
    slow, sound = raw_pdf(b"0 0 200 200 re f " * 2_000_000), pdf_of(INVOICE)
    with monkeypatch.context() as patched:
        patched.setattr(client, "SECONDS_FOR_A_REQUEST", 0.5)
        for ask in (client.Pdf(slow).draw, client.Pdf(slow).own_text):
            with pytest.raises(ValueError, match=r"limit of 0\.5 s"):
                ask(1)
    assert client.Pdf(sound).own_text(1).lines[0].text == INVOICE[0][2]


def test_ask_takes_several_images_and_documents(cli, server, photo, tmp_path):
    document = saved(tmp_path / "a.pdf", pdf_of([], []))
    assert cli("check", photo, document, "What is it?", "cat", *server.flags).status == 0
    assert {len(body["messages"][0]["content"]) for body in server.bodies} == {3 + 1}
    result = vse.ask([photo, document], "How many?", model=lambda images, *_: str(len(images)), distance="exact")
    assert result.answer == "3"


@pytest.mark.parametrize(
    ("is_a_page", "max_side", "warns"), [(True, 448, True), (True, 2048, False), (False, 128, False)]
)
def test_only_a_page_that_is_shrunk_too_far_gets_a_warning(is_a_page, max_side, warns):
    image = scan_of(INVOICE, scale=4) if is_a_page else load_sample_image("china.jpg")
    result = vse.ask(image, "What?", model=lambda *_: "x", distance="exact", views=2, max_side=max_side)
    assert ["--max-side 1024" in each.message for each in result.warnings] == [True] * warns

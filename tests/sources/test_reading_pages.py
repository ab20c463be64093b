"""What a person sees on a page is evidence, and nothing else is."""

import io
import re

import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

import vse
from tests.support.documents import INVOICE, SANS, doubted, on_a_page, pdf_of, scan_of
from vse.media.ocr import Ocr

HEAD = ["Wren Joinery Ltd", "Thank you for your order."]


def verdict(page, **answer):
    return vse.check(page, answer=answer, method="on-page").verdict


def picture_of(text):
    image = Image.new("RGB", (640, 80), "white")
    ImageDraw.Draw(image).text((20, 20), text, "black", ImageFont.truetype(SANS, 32))
    return ImageReader(image)


def covered(canvas, text):
    canvas.drawString(50, 600, text)
    canvas.setFillGray(1)
    canvas.rect(40, 590, 250, 24, stroke=0, fill=1)


def typed_over(canvas, text):
    covered(canvas, text)
    canvas.setFillGray(0)
    canvas.drawString(50, 600, "Fee 11.20")


def under_a_picture(canvas, text):
    canvas.drawString(50, 600, text)
    canvas.drawImage(ImageReader(Image.new("RGB", (8, 8), "beige")), 40, 590, 250, 24)


def white_on_white(canvas, text):
    canvas.setFillGray(1)
    canvas.drawString(50, 600, text)


def black_on_black(canvas, text):
    canvas.rect(40, 590, 250, 24, stroke=0, fill=1)
    canvas.drawString(50, 600, text)


def off_the_page(canvas, text):
    canvas.drawString(700, 600, text)


def invisible(canvas, text):
    canvas.drawString(50, 600, text, mode=3)


def transparent(canvas, text):
    canvas.setFillAlpha(0)
    canvas.drawString(50, 600, text)


def clipped(canvas, text):
    path = canvas.beginPath()
    path.rect(0, 0, 20, 20)
    canvas.clipPath(path, stroke=0)
    canvas.drawString(50, 600, text)


HIDDEN = [covered, typed_over, under_a_picture, white_on_white, black_on_black, off_the_page, invisible, transparent]


@pytest.mark.parametrize("font", ["Sans", "Helvetica"])
@pytest.mark.parametrize("hide", [*HIDDEN, clipped])
def test_text_that_nobody_sees_backs_nothing(hide, font):
    assert verdict(on_a_page(HEAD, font, draw=lambda canvas: hide(canvas, "Fee 73.45")), fee=73.45) == "doubted"


def test_what_is_typed_over_a_cover_and_white_text_on_black_count():
    def white_on_black(canvas):
        canvas.rect(40, 590, 250, 24, stroke=0, fill=1)
        white_on_white(canvas, "Fee 11.20")

    for draw in (white_on_black, lambda canvas: typed_over(canvas, "Fee 73.45")):
        assert verdict(on_a_page(HEAD, draw=draw), fee=11.2) == "backed"


@pytest.mark.parametrize("hide", [covered, white_on_white, invisible])
def test_a_font_that_cannot_be_drawn_counts_unless_it_is_hidden(hide):
    assert verdict(on_a_page(["青禾贸易有限公司"], "STSong-Light"), seller="青禾贸易有限公司") == "backed"
    page = on_a_page(["收据 合计 3600元"], "STSong-Light", draw=lambda canvas: hide(canvas, "青禾贸易有限公司"))
    assert verdict(page, seller="青禾贸易有限公司") == "doubted"


def written_by_hand(content, catalog="", page="", more=""):
    font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
    content = f"BT /F 12 Tf 50 300 Td (Wren Joinery Ltd) Tj ET {content}"
    return (
        f"%PDF-1.7\n1 0 obj << /Type /Catalog /Pages 2 0 R {catalog} >> endobj\n"
        "2 0 obj << /Type /Pages /Kids [3 0 R] /Count 1 >> endobj\n"
        f"3 0 obj << /Type /Page /Parent 2 0 R /MediaBox [0 0 400 400] /Contents 4 0 R {page} "
        f"/Resources << {font} /Properties << /L 5 0 R >> >> >> endobj\n"
        f"4 0 obj << /Length {len(content)} >> stream\n{content}\nendstream endobj\n"
        f"5 0 obj << /Type /OCG /Name (layer) >> endobj\n{more.replace('FONT', font)}\ntrailer << /Root 1 0 R >>"
    ).encode()


@pytest.mark.parametrize(("state", "expected"), [("ON", "backed"), ("OFF", "doubted")])
def test_a_layer_counts_while_it_is_shown(state, expected):
    catalog = f"/OCProperties << /OCGs [5 0 R] /D << /{state} [5 0 R] >> >>"
    page = written_by_hand("/OC /L BDC BT /F 12 Tf 50 200 Td (Fee 73.45) Tj ET EMC", catalog)
    assert verdict(page, fee=73.45) == expected


@pytest.mark.parametrize(("flags", "expected"), [(4, "backed"), (2, "doubted")])
def test_a_stamp_counts_unless_it_is_hidden(flags, expected):
    look = "BT /F 14 Tf 5 10 Td (Fee 73.45) Tj ET"
    stamp = f"/Annots [<< /Type /Annot /Subtype /Stamp /F {flags} /Rect [50 100 200 130] /AP << /N 6 0 R >> >>]"
    form = f"<< /Subtype /Form /BBox [0 0 150 30] /Resources << FONT >> /Length {len(look)} >>"
    page = written_by_hand("", page=stamp, more=f"6 0 obj {form} stream\n{look}\nendstream endobj")
    assert verdict(page, fee=73.45) == expected


def test_a_picture_beside_text_is_read_only_when_a_value_needs_it(monkeypatch):
    page = on_a_page(HEAD, draw=lambda canvas: canvas.drawImage(picture_of("Fee 73.45"), 50, 600, 240, 30))
    with monkeypatch.context() as patched:
        patched.setattr(Ocr, "_detect", lambda *_: 1 / 0)
        assert verdict(page, seller="Wren Joinery Ltd") == "backed"
    assert [verdict(page, fee=fee) for fee in (73.45, 78.45)] == ["backed", "doubted"]


def test_a_font_whose_letters_are_mapped_to_other_letters_is_read_by_ocr():
    buffer = io.BytesIO()
    canvas = Canvas(buffer, pageCompression=0)
    canvas.setFont("Sans", 12)
    canvas.drawString(50, 700, "juniper freight limited")
    canvas.save()
    rotated = lambda found: b"%s%04X>" % (found[1], 0x61 + (int(found[2], 16) - 0x61 + 13) % 26)  # noqa: E731
    page = re.sub(rb"(<[0-9A-F]{2}> <)(006[1-9A-F]|007[0-9A])>", rotated, buffer.getvalue())
    assert "juniper" not in pypdfium2.PdfDocument(page)[0].get_textpage().get_text_range()
    assert verdict(page, seller="Juniper Freight Limited") == "backed"


def holds_ink(image, box):
    edges = [round(edge * side) for edge, side in zip(box, image.size * 2, strict=True)]
    return image.convert("L").crop(edges).getextrema()[0] < 100


def total_on(page):
    result = vse.check(page, answer={"total": 1234.5, "due_date": "2024-04-24"}, method="on-page")
    assert doubted(result) == {"total": 1481.4}
    return result.fields["total"].reasons[0].box


@pytest.mark.parametrize("angle", [90, 180, 270, 3, -4])
def test_a_scan_is_read_any_way_up_with_boxes_as_it_is_shown(angle):
    only_total = [(327, 290, "1,481.40")]
    scan, alone = (
        scan_of(lines).rotate(angle, Image.BICUBIC, True, fillcolor="white") for lines in (INVOICE, only_total)
    )
    box = total_on(scan)
    assert holds_ink(alone, box)
    assert (box[2] - box[0]) * (box[3] - box[1]) < 0.01


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_turned_pdf_is_read_with_boxes_as_it_is_shown(angle):
    page, alone = (pdf_of(lines, rotate=angle, pagesize=(500, 500)) for lines in (INVOICE, [(329, 290, "1,481.40")]))
    assert holds_ink(pypdfium2.PdfDocument(alone)[0].render().to_pil(), total_on(page))


def test_a_fax_with_half_as_many_rows_is_read():
    scan, buffer = scan_of(INVOICE, 3), io.BytesIO()
    scan.resize((scan.width, scan.height // 2)).convert("1", dither=0).save(buffer, "TIFF", dpi=(204, 98))
    assert holds_ink(scan_of([(327, 290, "1,481.40")]), total_on(buffer.getvalue()))


@pytest.mark.parametrize(
    ("printed", "right", "wrong"),
    [
        ("平成31年4月30日", "2019-04-30", "2031-04-30"),
        ("令和元年５月１日", "2019-05-01", "2019-05-02"),
        ("R6.3.18", "2024-03-18", "2018-03-06"),
        ("▲1,200円", -1200, 1200),
        ("株式会社さくら商事御中", "株式会社さくら商事", "株式会社もみじ物産"),
    ],
)
def test_japanese(printed, right, wrong):
    page = on_a_page([printed], "HeiseiMin-W3")
    assert [verdict(page, x=value) for value in (right, wrong)] == ["backed", "doubted"]


def test_korean_has_its_dates_and_its_absences():
    page = on_a_page(["한빛상사에서 2024년 3월 18일 발행", "합계 12,800원"], "HYSMyeongJo-Medium")
    assert verdict(page, seller="한빛상사", date="2024-03-18", total=12800) == "backed"
    assert verdict(page, seller="대한무역회사") == "doubted"


@pytest.mark.parametrize(
    ("left_to_right", "right", "wrong"),
    [
        ("חברת האור הגדול"[::-1], "חברת האור", "האור חברה אחרת לגמרי"),
        ("2024 " + "במרץ"[::-1] + " 18", "2024-03-18", "2024-04-18"),
        ("٢٠٢٤/٠٣/١٨", "2024-03-18", "2024-03-19"),
        ("٤٧٥٫٥٠", 475.5, 457.5),
        ("12.50 -", -12.5, 12.5),
        ("3. - 7.11.2019", "2019-11-03", "2019-11-04"),
        ("March 3 - 7, 2019", "2019-03-07", "2019-03-05"),
        ("18 . 03 . 2024", "2024-03-18", "2024-08-13"),
        ("04/03/2024 and 25/03/2024", "2024-03-04", "2024-04-03"),
        ("1.250 of 3,50 and 4,20 and 5,10", 1250.0, 1.25),
    ],
)
def test_other_conventions(left_to_right, right, wrong):
    page = on_a_page([left_to_right])
    assert [verdict(page, x=value) for value in (right, wrong)] == ["backed", "doubted"]


def test_a_script_that_ocr_cannot_read_is_unchecked_and_the_result_says_why():
    unit = vse.check(scan_of(INVOICE), answer={"seller": "חברת האור"}).units[0]
    assert (unit.verdict, "script" in unit.reasons[0].text) == ("unchecked", True)


def test_a_model_gets_a_page_at_a_size_that_it_can_read_and_a_photograph_as_before():
    sizes = []

    def model(image, *_):
        sizes.append(max(image.size))
        return "x"

    page = on_a_page(["The quick brown fox jumps over the lazy dog, 1234567890."] * 30)
    for image, options in ((page, {}), (Image.new("RGB", (3000, 2000)), {}), (page, {"max_side": 300})):
        result = vse.ask(image, "What?", model=model, distance="exact", **options)
    assert sizes[0] > 1300
    assert list(dict.fromkeys(sizes))[1:] == [1024, 300]
    assert "text-too-small" in [warning.code for warning in result.warnings]

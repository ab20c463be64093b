"""PDFs and scans with known text at known places."""

import io

import matplotlib
from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

import vse

SANS = matplotlib.get_data_path() + "/fonts/ttf/DejaVuSans.ttf"
pdfmetrics.registerFont(TTFont("Sans", SANS))
for name in ("HeiseiMin-W3", "STSong-Light", "HYSMyeongJo-Medium"):
    pdfmetrics.registerFont(UnicodeCIDFont(name))
WIDTH, HEIGHT = 400, 500
INVOICE = [
    (40, 40, "Northwind Trading Company"),
    (40, 60, "12 Harbour Road,"),
    (40, 74, "Portsmouth PO1 3AX"),
    (40, 110, "Invoice date: 25 March 2024"),
    (40, 126, "Due date: 24 April 2024"),
    *[(40, 170, "Green tea"), (300, 170, "4.50"), (40, 220, "Currant bun"), (300, 220, "1,230.00")],
    *[(200, 270, "Subtotal"), (300, 270, "1,234.50"), (200, 290, "Total"), (300, 290, "USD 1,481.40")],
]


def pdf_of(*pages, rotate=0, **options):
    """Each page is a list of left, top and text, in points."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer, **{"pagesize": (WIDTH, HEIGHT)} | options)
    for lines in pages:
        canvas.setPageRotation(rotate)
        for left, top, text in lines:
            canvas.drawString(left, HEIGHT - top, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def scan_of(lines, scale=2):
    image = Image.new("RGB", (WIDTH * scale, HEIGHT * scale), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(12 * scale)
    for left, top, text in lines:
        pen.text((left * scale, top * scale), text, "black", font, "ls")
    return image


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def on_a_page(rows, font="Sans", step=18, draw=None):
    """An A4 PDF. Each row is a text, or a list of cells that stand 110 points apart. `draw` gets the canvas last."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer)
    for number, row in enumerate(rows):
        if number and number % 40 == 0:
            canvas.showPage()
        canvas.setFont(font, 10)
        for column, text in enumerate([row] if isinstance(row, str) else row):
            canvas.drawString(50 + 110 * column, 780 - step * (number % 40), text)
    if draw:
        draw(canvas)
    canvas.save()
    return buffer.getvalue()


def checked_on(rows, answer, **options):
    return vse.check(on_a_page(rows), answer=answer, **options)


def doubted(result):
    """The doubted units, each with its suggestion."""
    return {unit.name: unit.suggestion for unit in result.units if unit.verdict == "doubted"}

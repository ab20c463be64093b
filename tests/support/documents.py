"""PDFs and scans with known text at known places."""

import io

from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas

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

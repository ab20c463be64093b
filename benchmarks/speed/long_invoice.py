"""A made-up invoice of any length, as a text PDF, with its true values."""

import random
from decimal import Decimal
from pathlib import Path
from typing import Any

from reportlab.pdfgen.canvas import Canvas

ROWS_A_PAGE = 50
THINGS = ("Hex bolt", "Washer", "Copper pipe", "Cable tie", "Wall plug", "Hinge", "Bracket", "Gasket", "Wood screw")


def write_invoice(path: Path, line_items: int, seed: int = 0) -> dict[str, Any]:
    chance = random.Random(f"{seed} {line_items}")
    rows = []
    for _ in range(line_items):
        quantity, price = chance.randint(1, 12), Decimal(chance.randint(100, 9999)) / 100
        rows.append((f"{chance.choice(THINGS)} {chance.randint(10, 999)} mm", quantity, price, quantity * price))
    number, total = f"INV-{chance.randint(10_000, 99_999)}", sum(row[-1] for row in rows)

    canvas = Canvas(str(path))
    for first in range(0, line_items, ROWS_A_PAGE):
        canvas.setFont("Helvetica", 9)
        canvas.drawString(50, 800, "Larch Hardware Ltd")
        canvas.drawString(350, 800, f"Invoice number: {number}")
        canvas.drawString(350, 786, "Invoice date: 18 March 2024")
        _draw_row(canvas, 760, ("Description", "Quantity", "Unit price", "Amount"))
        for place, (name, quantity, price, amount) in enumerate(rows[first : first + ROWS_A_PAGE]):
            _draw_row(canvas, 744 - 13 * place, (name, str(quantity), f"{price:,.2f}", f"{amount:,.2f}"))
        if first + ROWS_A_PAGE >= line_items:
            _draw_row(canvas, 70, ("", "", "Total", f"{total:,.2f}"))
        canvas.showPage()
    canvas.save()
    items = [
        {"description": name, "quantity": quantity, "unit_price": float(price), "amount": float(amount)}
        for name, quantity, price, amount in rows
    ]
    return {"invoice_number": number, "invoice_date": "2024-03-18", "total": float(total), "items": items}


def _draw_row(canvas: Canvas, height: float, cells: tuple[str, ...]) -> None:
    canvas.drawString(50, height, cells[0])
    for right, text in zip((350, 450, 540), cells[1:], strict=True):
        canvas.drawRightString(right, height, text)

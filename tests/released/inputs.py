"""The pictures, tables and labels that the samples were made from."""

import csv
import json
from pathlib import Path

PICTURES = 12
FIRST_WIDTH, HEIGHT = 32, 24
ANIMALS = ("cat", "dog", "bird")
SHOPS = ("Oak", "Elm", "Ash")
QUESTION = "What animal is this?"
REFUSED_QUESTION = "Who is the owner?"
RECEIPT_SCHEMA = {
    "type": "object",
    "properties": {
        "shop": {"type": "string"},
        "total": {"type": "number"},
        "goods": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["shop", "total", "goods"],
    "additionalProperties": False,
}


def true_animal(number):
    return ANIMALS[number % len(ANIMALS)]


def true_receipt(number):
    return {"shop": SHOPS[number % len(SHOPS)], "total": 10.5 + number, "goods": ["tea"]}


def write_inputs(folder: Path):
    numbers = range(PICTURES)
    for number in numbers:
        _write_picture(folder / f"{number}.ppm", FIRST_WIDTH + number, HEIGHT)
    (folder / "receipt.json").write_text(json.dumps(RECEIPT_SCHEMA))

    animals = [(f"a{n}", f"{n}.ppm", QUESTION, true_animal(n), ("barn", "=yard")[n % 2]) for n in numbers]
    failing = [("refused", "0.ppm", REFUSED_QUESTION, "Ann", "barn"), ("absent", "absent.ppm", QUESTION, "cat", "barn")]
    _write_table(folder / "animals.csv", "id,image,question,answer,place", animals + failing)

    options = [(f"o{n}", f"{n}.ppm", QUESTION, true_animal(n), f"fox{n}, {true_animal(n)}") for n in numbers[:4]]
    options.append(("lettered", "4.ppm", f"{QUESTION}\nA. cat\nB. dog", "B", "A, B"))
    _write_table(folder / "options.csv", "id,image,question,answer,options", options)

    receipts = [(f"r{n}", f"{n}.ppm", json.dumps(true_receipt(n))) for n in numbers]
    _write_table(folder / "receipts.csv", "id,image,answer", [*receipts, ("absent", "absent.ppm", "")])

    said = [true_receipt(n) | ({"total": 1} if n % 3 == 0 else {}) for n in numbers]
    given = [(f"r{n}", f"{n}.ppm", json.dumps(said[n]), json.dumps(true_receipt(n))) for n in numbers]
    _write_table(folder / "given.csv", "id,image,said,reference", given)
    invoices = [
        (f"i{n}", "invoice.pdf", json.dumps({"shop": "Oak Stores", "total": 10.5 + n, "goods": []})) for n in (0, 1)
    ]
    _write_table(folder / "invoices.csv", "id,image,said", invoices)

    # The labels call picture 6 wrong, which no reference does, so a result shows which of the two was used.
    marks = {n: "no" if n in (3, 6, 7, 11) else "yes" for n in numbers}
    _write_table(folder / "animal-labels.csv", "id,correct", [(f"a{n}", marks[n]) for n in numbers])


def _write_picture(path, width, height):
    """As PPM, which needs no encoder: a stored run resumes only if its pictures have the very same bytes."""
    pixels = bytes(value % 256 for y in range(height) for x in range(width) for value in (7 * x, 11 * y, x * y + width))
    path.write_bytes(b"P6 %d %d 255\n" % (width, height) + pixels)


def _write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])

"""The pictures, tables and labels that every scenario starts with."""

import csv
import json
from pathlib import Path

PICTURES = 12
FIRST_WIDTH, HEIGHT = 32, 24
ANIMALS = ("cat", "dog", "bird")
SHOPS = ("Oak", "Elm", "Ash")
QUESTION = "What animal is this?"
REFUSED_QUESTION = "Who is the owner?"
RECEIPT_QUESTION = "Read the receipt."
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


def picture_number(width):
    """Each picture has a width of its own, so the model can tell it under any perturbation."""
    return (width - FIRST_WIDTH) % PICTURES


def true_animal(number):
    return ANIMALS[number % len(ANIMALS)]


def true_receipt(number):
    return {"shop": SHOPS[number % len(SHOPS)], "total": 10.5 + number, "goods": ["tea"]}


def write_inputs(folder: Path):
    numbers = range(PICTURES)
    for number in numbers:
        _write_picture(folder / f"{number}.ppm", FIRST_WIDTH + number, HEIGHT)
    _write_picture(folder / "wide.ppm", 800, 40)
    (folder / "mask.ppm").write_bytes(b"P6 4 3 255\n" + (b"\xff" * 6 + b"\0" * 6) * 3)
    (folder / "receipt.json").write_text(json.dumps(RECEIPT_SCHEMA))

    animals = [(f"a{n}", f"{n}.ppm", QUESTION, true_animal(n), ("barn", "=yard")[n % 2]) for n in numbers]
    failing = [("refused", "0.ppm", REFUSED_QUESTION, "Ann", "barn"), ("absent", "absent.ppm", QUESTION, "cat", "barn")]
    _write_table(folder / "animals.csv", "id,image,question,answer,place", animals + failing)

    options = [(f"o{n}", f"{n}.ppm", QUESTION, true_animal(n), f"fox{n}, {true_animal(n)}") for n in numbers[:4]]
    options.append(("lettered", "4.ppm", f"{QUESTION}\nA. cat\nB. dog", "B", "A, B"))
    _write_table(folder / "options.csv", "id,image,question,answer,options", options)

    receipts = [(f"r{n}", f"{n}.ppm", json.dumps(true_receipt(n))) for n in numbers]
    _write_table(folder / "receipts.csv", "id,image,answer", [*receipts, ("absent", "absent.ppm", "")])

    # The labels call picture 6 wrong, which no reference does, so a result shows which of the two was used.
    marks = {n: "no" if n in (3, 6, 7, 11) else "yes" for n in numbers}
    _write_table(folder / "animal-labels.csv", "id,correct", [(f"a{n}", marks[n]) for n in numbers])
    _write_table(folder / "receipt-labels.csv", "id,correct", [(f"r{n}", marks[n]) for n in numbers])
    by_field = [(f"r{n}", field, marks[n]) for n in numbers for field in ("shop", "total")]
    by_field += [(f"r{n}", "goods[0]", "yes") for n in numbers]
    _write_table(folder / "field-labels.csv", "id,field,correct", by_field)


def _write_picture(path, width, height):
    """As PPM, which needs no encoder: a stored run resumes only if its pictures have the very same bytes."""
    pixels = bytes(value % 256 for y in range(height) for x in range(width) for value in (7 * x, 11 * y, x * y + width))
    path.write_bytes(b"P6 %d %d 255\n" % (width, height) + pixels)


def _write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])

"""Draw shelves of bottles, with a table of questions and true answers, into drawn/. Try: python draw_shelves.py"""

import csv
import random
from pathlib import Path

from PIL import Image, ImageDraw

SHELVES = 120
MOST_BOTTLES = 7
COLOURS = ("#2e7d46", "#82471a", "#2a66b0", "#b12a30", "#e0b028")


def draw_shelf(bottles: int, chance: random.Random) -> Image.Image:
    image = Image.new("RGB", (512, 384), "#ebe5d5")
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 315, 512, 337), "#a07044")
    for place in range(bottles):
        middle = 512 * (place + 1) // (bottles + 1) + chance.randint(-4, 4)
        top, colour = chance.randint(50, 95), chance.choice(COLOURS)
        pen.rectangle((middle - 8, top, middle + 8, top + 100), colour)
        pen.rounded_rectangle((middle - 22, top + 80, middle + 22, 314), 16, colour)
        pen.rounded_rectangle((middle - 10, top - 4, middle + 10, top + 12), 3, "#3c3c40")
        pen.rectangle((middle - 22, 215, middle + 22, 265), "#faf8ee")
    return image


folder = Path("drawn")
folder.mkdir(exist_ok=True)
chance = random.Random(0)
with (folder / "questions.csv").open("w", newline="", encoding="utf-8") as file:
    table = csv.writer(file)
    table.writerow(["id", "image", "question", "answer"])
    for number in range(SHELVES):
        bottles = chance.randint(1, MOST_BOTTLES)
        draw_shelf(bottles, chance).save(folder / f"{number}.png")
        table.writerow([f"shelf-{number}", f"{number}.png", "How many bottles are there?", bottles])
print(f"Drew {SHELVES} shelves. The table is {folder / 'questions.csv'}.")

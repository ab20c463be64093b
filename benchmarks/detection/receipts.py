"""How well the default model reads drawn receipts, and how well each score finds the fields that it reads wrongly."""

import argparse
import json
import random
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFilter, ImageFont

import vse
from benchmarks.common import mean_with_interval, save
from benchmarks.detection import RESULTS
from vse.core.cache import cache_path
from vse.grading.comparison import Outcome, compare

RECEIPTS = 60
SHOPS = ("Corner Market", "Blue Bakery", "Hill Books", "Sunny Cafe", "River Deli", "Oak Pharmacy", "City Garden")
GOODS = ("Bread", "Coffee", "Apples", "Soap", "Cheese", "Pens", "Juice", "Rice", "Candles", "Tea")
QUESTION = "What are the shop's name, the date and the total on this receipt?"
SCHEMA = {
    "type": "object",
    "properties": {
        "shop": {"type": "string"},
        "date": {"type": "string", "format": "date"},
        "total": {"type": "number"},
    },
    "required": ["shop", "date", "total"],
}
# vse on two views reuses the two perturbed views of vse-plus.
OPTIONS = {"method": "vse-plus", "methods": "vse,max-prob,avg-entropy", "views": 2, "max_tokens": 48}
BLUR_RADII = (3.0, 8.0)


def draw_receipt(seed: int) -> tuple[Image.Image, dict[str, Any], str | None]:
    """The image, its true values, and the field that is smudged: one in turn on each odd seed."""
    chance = random.Random(seed)
    prices = {name: chance.randrange(95, 2500) for name in chance.sample(GOODS, chance.randint(2, 4))}
    day = date(2021, 1, 1) + timedelta(chance.randrange(1460))
    truth = {"shop": chance.choice(SHOPS), "date": day.isoformat(), "total": sum(prices.values()) / 100}
    image = Image.new("RGB", (512, 512), (250, 248, 240))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(28)

    def line(y: int, label: str, value: str) -> Any:
        pen.text((70, y), label, "black", font)
        pen.text((442, y), value, "black", font, "ra")
        return pen.textbbox((442, y), value, font, "ra")

    pen.text((256, 40), truth["shop"], "black", font, "ma")
    boxes = {"shop": pen.textbbox((256, 40), truth["shop"], font, "ma"), "date": line(110, "Date", truth["date"])}
    for place, (name, cents) in enumerate(prices.items()):
        line(190 + 45 * place, name, f"{cents / 100:.2f}")
    pen.line((70, 390, 442, 390), "black", 2)
    boxes["total"] = line(410, "TOTAL", f"{truth['total']:.2f}")

    smudged = list(boxes)[seed // 2 % len(boxes)] if seed % 2 else None
    if smudged:
        left, top, right, bottom = boxes[smudged]
        box = (left - 12, top - 12, right + 12, bottom + 12)
        image.paste(image.crop(box).filter(ImageFilter.GaussianBlur(chance.uniform(*BLUR_RADII))), box)
    return image, truth, smudged


def write_receipts(folder: Path, seeds: range) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for seed in seeds:
        image, truth, smudged = draw_receipt(seed)
        image.save(folder / f"{seed}.png")
        lines.append(json.dumps({"id": seed, "image": f"{seed}.png", "reference": truth, "smudged": smudged}) + "\n")
    (folder / "receipts.jsonl").write_text("".join(lines), encoding="utf-8")
    return folder / "receipts.jsonl"


def _compared(fields: list[dict[str, Any]]) -> dict[str, Any]:
    outcomes = [Outcome(each["id"], each["correct"], each["correct"], each["scores"], {}) for each in fields]
    return compare(outcomes, "vse-plus").model_dump()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=cache_path("benchmarks", "receipts"), help="To resume from.")
    folder = parser.parse_args().folder
    table = write_receipts(folder / "data", range(RECEIPTS))
    run = vse.run(table, folder / "run", question=QUESTION, schema=SCHEMA, **OPTIONS)
    evaluation = run.evaluate(baseline="vse-plus").model_dump(exclude={"run"})
    rows = list(run.rows())
    fields = [
        {"id": row["id"], "field": name, "smudged": name == row["extra"]["smudged"]}
        | {key: result[key] for key in ("value", "reference", "correct", "scores")}
        for row in rows
        for name, result in (row["fields"] or {}).items()
    ]
    parts = {
        name: _compared([each for each in fields if each["smudged"] == smudged])
        for name, smudged in (("smudged", True), ("clear", False))
    }
    whole = mean_with_interval([bool(row["correct"]) for row in rows])
    save(
        RESULTS,
        "receipts",
        {"options": OPTIONS, "all_fields_right": whole, "evaluation": evaluation, **parts, "fields": fields},
    )


if __name__ == "__main__":
    main()

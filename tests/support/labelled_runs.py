"""Runs of given answers that need no model, for tests of labels, corrections and audits."""

import json

from PIL import Image

import vse

ROW = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "qty": {"type": "integer", "minimum": 1}, "price": {"type": "number"}},
    "required": ["name", "qty"],
}
SCHEMA = {
    "type": "object",
    "properties": {
        "number": {"type": "string", "x-critical": True},
        "date": {"type": "string", "format": "date"},
        "currency": {"enum": ["EUR", "USD"]},
        "paid": {"type": "boolean"},
        "total": {"type": "number", "x-critical": True},
        "items": {"type": "array", "items": ROW},
    },
}
INVOICE = {
    "number": "007",
    "date": "2024-03-05",
    "currency": "EUR",
    "total": 19.5,
    "items": [{"name": "Tea", "qty": 1, "price": 4.5}, {"name": "Cake", "qty": 1, "price": 15}],
}


def run_of(folder, answers, others=None, name="run", **options):
    """The run `folder / name` with the ids d0, d1 and so on. A witness says `others`, by default the same."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for number, (said, other) in enumerate(zip(answers, others or answers, strict=True)):
        image = folder / f"d{number}.png"
        if not image.exists():
            Image.new("RGB", (8, 8), (number % 256, number // 256, 0)).save(image)
        rows.append({"id": f"d{number}", "image": image.name, "question": "What?", "said": said, "other": other})
    table = folder / f"{name}-items.jsonl"
    table.write_text("\n".join(map(json.dumps, rows)))
    options = {"distance": "exact"} | options
    vse.run(table, folder / name, answer_column="said", witness_column="other", **options)
    return folder / name

"""How the rows of a user's table, or of a known benchmark, become items."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from vse.answers.choices.lists import choice_text, split_choices
from vse.io.cells import Cells, as_images, as_list, as_question, as_references, as_text, cache_image, from_base64
from vse.io.tables import Row, read_table
from vse.records.errors import InputError
from vse.records.evidence import Item

Placed = tuple[str, Item]
REFERENCE_COLUMNS = ("reference", "references", "answers", "answer")
# In VLMEvalKit's files a cell this short is the index of the row that holds the image.
MAX_INDEX_LENGTH = 64


@dataclass(frozen=True)
class Source:
    """Where a table came from, and what the user said about it."""

    path: Path | None
    image_folder: Path
    question: str | None = None
    id_column: str | None = None
    image_column: str | None = None
    question_column: str | None = None
    reference_column: str | None = None
    choices_column: str | None = None


@dataclass(frozen=True)
class Layout:
    name: str
    read: Callable[[Iterable[Cells], Source], Iterator[Placed]]
    grading: str = "match"
    settings: dict[str, Any] = field(default_factory=dict)
    """Defaults that suit its questions. The user's options win."""


def _item(row: Cells, key: object, question: object, images: list[str], references: list[str]) -> Placed:
    if not as_text(key):
        raise InputError(f"{row.place}: the id is empty.")
    item = Item(
        id=as_text(key),
        question=as_question(question, row.place),
        images=images,
        references=references,
        extra=row.rest(),
    )
    return row.place, item


def _table(rows: Iterable[Cells], source: Source) -> Iterator[Placed]:
    for number, row in enumerate(rows, 1):
        image = row.need(source.image_column or "image", "--image-column")
        question = source.question or row.need(source.question_column or "question", "--question-column")
        named_id = source.id_column or ("id" if row.has("id") else None)
        key = row.need(named_id, "--id-column") if named_id else number
        truth = row.need(source.reference_column) if source.reference_column else row.take(*REFERENCE_COLUMNS)
        yield _item(row, key, question, as_images(image, source.image_folder), as_references(truth))


def _coco_image(row: Cells, source: Source, split: str, prefix: str = "") -> list[str]:
    if row.has("image"):
        return as_images(row.take("image"), source.image_folder)
    name = f"{prefix}{as_text(row.need('image_id')).zfill(12)}.jpg"
    return _first_file(source, f"{split}/{name}", f"coco/{split}/{name}", f"images/{name}", name)


def _first_file(source: Source, *names: str) -> list[str]:
    paths = [source.image_folder / name for name in names]
    return [str(next((path for path in paths if path.is_file()), paths[0]))]


def _aokvqa(rows: Iterable[Cells], source: Source) -> Iterator[Placed]:
    for row in rows:
        images = _coco_image(row, source, f"{row.peek('split') or 'val'}2017")
        truth = as_references(row.take("direct_answers"))
        yield _item(row, row.need("question_id"), row.need("question"), images, truth)


def _okvqa(rows: Iterable[Cells], source: Source) -> Iterator[Placed]:
    name = source.path.name if source.path else ""
    split = "train2014" if "train2014" in name else "val2014"
    annotations = source.path and source.path.with_name(f"mscoco_{split}_annotations.json")
    annotated = read_table(annotations, ()) if annotations and name.endswith(".json") and annotations.is_file() else ()
    answers = {as_text(row.cells.get("question_id")): row.cells.get("answers") for row in annotated}
    for row in rows:
        key = as_text(row.need("question_id"))
        listed = as_list(row.take("answers") or answers.get(key))
        # `answer` is stemmed ("race" for "racing"); `raw_answer` is what people wrote. Both count.
        written = [entry.get("raw_answer") or entry if isinstance(entry, dict) else entry for entry in listed]
        images = _coco_image(row, source, split, f"COCO_{split}_")
        place, item = _item(row, key, row.need("question"), images, as_references(written))
        if (stemmed := as_references(listed)) != item.references:
            item.extra["stemmed_references"] = list(stemmed)
        yield place, item


def _mmvet(rows: Iterable[Cells], source: Source) -> Iterator[Placed]:
    for row in rows:
        name = as_text(row.take("imagename"))
        embedded = as_images(row.take("image"), source.image_folder)
        images = embedded or (_first_file(source, f"images/{name}", name) if name else [])
        truth = as_text(row.take("answer"))
        yield _item(row, row.take("question_id", "id"), row.need("question"), images, [truth] if truth else [])


def _vilp(rows: Iterable[Cells], source: Source) -> Iterator[Placed]:
    for number, row in enumerate(rows):
        pairs = [(pair, row.need(f"image{pair}"), row.need(f"answer{pair}")) for pair in (1, 2, 3)]
        for pair, image, truth in pairs:
            images = as_images(image, source.image_folder)
            place, item = _item(row, f"{number}-{pair}", row.need("question"), images, as_references(truth))
            item.extra["part"] = "easy" if pair == 1 else "adversarial"
            yield place, item


def _biased(rows: Iterable[Cells], source: Source) -> Iterator[Placed]:
    for row in rows:
        images = as_images(row.take("image", "image_path"), source.image_folder)
        yield _item(row, row.need("ID"), row.need("prompt"), images, as_references(row.take("ground_truth")))


def _vlmevalkit(rows: Iterable[Cells], source: Source) -> Iterator[Placed]:
    placed, borrowed = [], {}
    for row in rows:
        key = as_text(row.take("index"))
        cell = as_text(row.take("image"))
        if not row.has("image"):
            folder = source.image_folder / "images" / (source.path.stem if source.path else "")
            images = as_images(row.need("image_path"), folder if folder.is_dir() else source.image_folder)
        elif len(cell) <= MAX_INDEX_LENGTH:
            images, borrowed[key] = [], cell
        else:
            images = [cache_image(from_base64(text)) for text in as_list(cell)]
        options = {letter: text for letter in ascii_uppercase if (text := as_text(row.peek(letter)))}
        question, truth = _vlmevalkit_question(row, options)
        place, item = _item(row, key, question, images, truth)
        item.choices = list(options) if len(options) > 1 else []
        placed.append((place, item))
    by_index = {item.id: item.images for _, item in placed}
    for place, item in placed:
        if item.id in borrowed:
            item.images = by_index.get(borrowed[item.id]) or as_images(borrowed[item.id], source.image_folder)
        yield place, item


def _vlmevalkit_question(row: Cells, options: dict[str, str]) -> tuple[str, list[str]]:
    question, truth = as_text(row.need("question")), as_references(row.take("answer"))
    if not options:
        return question, truth
    hint = [f"Hint: {text}"] if (text := as_text(row.peek("hint"))) else []
    lines = [*hint, f"Question: {question}", "Options:", *(f"{letter}. {text}" for letter, text in options.items())]
    # The option's text is as right as its letter.
    texts = [options[letter] for letter in truth if len(options.get(letter, "")) > 1]
    return "\n".join([*lines, "Please select the correct answer from the options above."]), [*truth, *texts]


def with_choices(placed: Placed, source: Source) -> Placed:
    """Move the named column into the item's choices. A-OKVQA's index of the right one becomes the reference."""
    place, item = placed
    row = Cells(Row(place, item.extra))
    cell = row.take(source.choices_column or "")
    try:
        listed = [choice_text(each) for each in (split_choices(cell) if isinstance(cell, str) else as_list(cell))]
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    right = as_text(row.peek("correct_choice_idx"))
    if right.isdecimal() and int(right) < len(listed) and not source.reference_column:
        item.references = [listed[int(right)]]
    # A row with no choices keeps an empty one, so that it fails and is not asked as an open question.
    item.choices = list(dict.fromkeys(filter(None, listed))) or [""]
    item.extra = row.rest()
    return place, item


TABLE = Layout("table", _table)
AOKVQA = Layout("aokvqa", _aokvqa, "aokvqa")
OKVQA = Layout("okvqa", _okvqa, "vqa")
MMVET = Layout("mmvet", _mmvet, "mmvet", {"instruction": "", "max_tokens": 256})
VILP = Layout("vilp", _vilp, "vilp")
BIASED = Layout("vlms-are-biased", _biased, "braces", {"instruction": ""})
VLMEVALKIT = Layout("vlmevalkit", _vlmevalkit)

_SIGNATURES = (
    (AOKVQA, ("question_id", "question", "direct_answers")),
    (MMVET, ("question", "answer", "capability", "imagename")),
    (MMVET, ("question_id", "question", "answer", "capability")),
    (VILP, ("question", "image1", "answer1", "image3")),
    (BIASED, ("id", "prompt", "ground_truth", "expected_bias")),
    (OKVQA, ("question_id", "question", "answers", "question_type")),
)
HEADER_WORDS = frozenset(
    {
        "id",
        "index",
        "image",
        "image_path",
        "conversations",
        "messages",
        *REFERENCE_COLUMNS,
        *(name for _, names in _SIGNATURES for name in names),
    }
)


def recognise(row: Cells, source: Source) -> Layout:
    """The layout that a table's first row belongs to."""
    if source.question or source.id_column or source.image_column or source.question_column or source.reference_column:
        return TABLE
    is_tsv = source.path is not None and source.path.suffix.lower() == ".tsv"
    if is_tsv and row.has("index", "question") and not row.has("id") and (row.has("image") or row.has("image_path")):
        return VLMEVALKIT
    if row.has("question_id", "image_id", "question") and not row.has("image") and not row.has("choices"):
        return OKVQA
    return next((layout for layout, columns in _SIGNATURES if row.has(*columns)), TABLE)

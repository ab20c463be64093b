"""From what the user names to a checked list of items."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from vse.answers.selection import check_format_options, format_shown_by, own_format
from vse.io.benchmarks import BENCHMARKS, Benchmark, find_benchmark, hub_rows
from vse.io.cells import Cells, as_answer
from vse.io.documents import folder_items, page_by_page
from vse.io.hub_data import USUAL_SPLIT, hub_files, hub_name
from vse.io.layouts import HEADER_WORDS, REFERENCE_COLUMNS, TABLE, Layout, Placed, Source, recognise, with_choices
from vse.io.nested_rows import plain_rows
from vse.io.own_labels import (
    class_folder_rows,
    coco_rows,
    format_for,
    image_column_in,
    is_caption_column,
    is_class_column,
    is_coco,
    one_caption_each,
    usual_question,
)
from vse.io.tables import Row, SheetChoice, read_table
from vse.media.addresses import is_address, without_keys, without_secrets
from vse.records.digests import digest_of
from vse.records.errors import InputError
from vse.records.evidence import ANY_QUESTION, Item
from vse.records.limits import check_question
from vse.system.user_text import column_key

ANSWER_AS_REFERENCE = (
    "The column 'answer' is read as the true answer. To check those answers against the images, "
    "give --answer-column answer."
)


@dataclass(frozen=True)
class DataSet:
    name: str
    items: list[Item]
    grading: str
    settings: dict[str, Any] = field(default_factory=dict)
    """Defaults that suit its questions."""
    flaws: list[str] = field(default_factory=list)
    """Rows that will get an error record, each with its place and the reason."""
    notes: list[str] = field(default_factory=list)
    """How the table was read, where the user may have meant otherwise."""
    passed_over: list[str] = field(default_factory=list)
    """What the data holds that is not among the items. It is said every time."""
    table: Path | None = None
    sheet: str | None = None


def load_data(
    data: str | os.PathLike[str],
    *,
    source: str | None = None,
    split: str | None = None,
    images: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    question: str | None = None,
    answer_column: str | None = None,
    witness_columns: Sequence[str] = (),
    per_page: bool = False,
    sheet: str | SheetChoice | None = None,
    **columns: str | None,
) -> DataSet:
    """Read all of a table, a folder, a data set or a named benchmark. `columns` are `Source`'s `*_column`s."""
    written, path = os.fspath(data), Path(data).expanduser()
    benchmark = find_benchmark(written) if source or split or not path.exists() else None
    if benchmark is None and source:
        raise InputError(f"--source goes with the name of a benchmark: {', '.join(BENCHMARKS)}.")
    if question is not None:
        check_question(question)
    choice = sheet if isinstance(sheet, SheetChoice) else SheetChoice(sheet)
    named = {column_key(name) for name in (*columns.values(), answer_column, *witness_columns) if name}
    reading = _Reading(HEADER_WORDS | named, encoding, choice, Path(images).expanduser() if images else None, split)
    if benchmark is not None:
        opened = _open_benchmark(benchmark, source, reading)
    elif not path.exists():
        opened = _open_on_hub(written, split, may_be_bare=bool(answer_column))
    elif not path.is_dir():
        opened = _open_file(path, reading, answer_column)
    elif question is None or answer_column:
        opened = _open_folder(path, reading, answer_column)
    else:
        if columns.get("choices_column"):
            raise InputError("A folder of images has no columns; give the choices with --choices.")
        if witness_columns or split:
            raise InputError("A folder of images has no columns or splits; --witness-column and --split need a table.")
        placed, notes = folder_items(path.absolute(), question)
        if not placed:
            raise InputError(" ".join([f"There are no images in {path.resolve().name}.", *notes]))
        return replace(_checked(path.resolve().name, TABLE, placed, per_page), passed_over=notes)

    file = opened.file
    folder = reading.images or opened.folder or (file.parent if file else Path())
    told = Source(file, folder.resolve(), question, **columns)
    read = _read(written, opened, told, benchmark, answer_column, witness_columns, per_page)
    return replace(read, table=file and file.resolve(), sheet=choice.name, passed_over=[*opened.notes, *choice.notes])


@dataclass(frozen=True)
class _Reading:
    """What the user said about how to read the files."""

    header_words: frozenset[str]
    encoding: str | None
    sheet: SheetChoice
    images: Path | None
    split: str | None

    def rows(self, file: Path) -> Iterator[Row]:
        return read_table(file, self.header_words, self.encoding, self.sheet)


@dataclass(frozen=True)
class _Opened:
    rows: Iterator[Row]
    file: Path | None = None
    name: str | None = None
    """Of a data set, which is no user's table: its columns are known by their names even if there is a question."""
    folder: Path | None = None
    notes: list[str] = field(default_factory=list)


def _open_benchmark(benchmark: Benchmark, source: str | None, reading: _Reading) -> _Opened:
    if (file := _local_copy(benchmark, source)) is not None:
        return _Opened(reading.rows(file), file)
    return _Opened(hub_rows(source or benchmark.hub_id, reading.split or benchmark.split))


def _open_on_hub(written: str, split: str | None, *, may_be_bare: bool) -> _Opened:
    if (name := hub_name(written, may_be_bare=may_be_bare)) is None:
        raise InputError(
            f"There is no file or folder {Path(written).expanduser()}, and it is none of {', '.join(BENCHMARKS)}."
        )
    return _Opened(hub_rows(name.id, split or USUAL_SPLIT, name.config), name=name.id)


def _open_file(file: Path, reading: _Reading, answer_column: str | None) -> _Opened:
    if reading.split:
        raise InputError(f"{file} is one table, so it has no splits; leave out --split.")
    rows = reading.rows(file)
    first = list(islice(rows, 1))
    if not (first and file.suffix.lower() == ".json" and is_coco(first[0])) or Cells(first[0]).has("question"):
        return _Opened(chain(first, rows), file)
    if answer_column is None:
        raise InputError(f"{file} is in COCO's format. To check its captions, give --answer-column caption.")
    return _Opened(coco_rows(first[0], file, reading.images), name=file.stem, folder=file.parent)


def _open_folder(folder: Path, reading: _Reading, answer_column: str | None) -> _Opened:
    patterns = ["items.*", *(benchmark.original_file for benchmark in BENCHMARKS.values())]
    if table := next((file for pattern in patterns for file in sorted(folder.glob(pattern))), None):
        return _open_file(table, reading, answer_column)
    name = folder.resolve().name
    if found := hub_files(folder, reading.split):
        rows = (row for file in found.files for row in reading.rows(file))
        return _Opened(rows, name=name, folder=found.files[0].parent, notes=found.notes)
    if answer_column is None:
        raise InputError(
            f"{folder} is a folder: give --question to ask it of every image, --answer-column label if its subfolders "
            "are named by class, or name a table."
        )
    listed, notes = class_folder_rows(folder.absolute(), answer_column, reading.split)
    return _Opened(iter(listed), name=name, notes=notes)


def _read(
    written: str,
    opened: _Opened,
    source: Source,
    benchmark: Benchmark | None,
    answer_column: str | None,
    witness_columns: Sequence[str],
    per_page: bool,
) -> DataSet:
    answers: dict[str, dict[str, str]] = {}
    options = dict.fromkeys(witness_columns, "--witness-column") | (
        {answer_column: "--answer-column"} if answer_column else {}
    )
    if answer_column and column_key(answer_column) in map(column_key, witness_columns):
        raise InputError(f"The column {answer_column!r} cannot be its own witness.")
    rows = plain_rows(opened.rows, source.question_column)
    if (head := next(rows, None)) is None:
        raise InputError(f"{source.path or written} has no rows.")
    rows = chain([head], rows)
    own_column = answer_column if _holds_own_labels(opened, source, head, answer_column) else None
    if own_column or opened.name:
        source = replace(source, image_column=source.image_column or image_column_in(head))
    if own_column and is_caption_column(own_column):
        rows = one_caption_each(rows, own_column, source.id_column)
    cells = map(Cells, _without_answers(rows, options, answers) if options else rows)
    if (first := next(cells, None)) is None:
        raise InputError(f"{source.path or written} has no captions.")
    if source.choices_column and not first.has(source.choices_column):
        first.need(source.choices_column, "--choices-column")
    if answer_column and _has_no_question(source, first) and format_shown_by([answers[first.place][answer_column]]):
        source, own_column = replace(source, question=ANY_QUESTION), None
    if own_column:
        source = replace(source, question=source.question or usual_question(own_column))
    layout = benchmark.layout if benchmark else recognise(first, source)
    placed: Iterable[Placed] = layout.read(chain([first], cells), source)
    if benchmark and benchmark.part:
        placed = (entry for entry in placed if entry[1].extra["part"] == benchmark.part)
    if source.choices_column:
        placed = (with_choices(entry, source) for entry in placed)
    if options:
        placed = ((place, _with_answers(item, answers[place], answer_column)) for place, item in placed)
    name = written if benchmark else opened.name or layout.name
    if source.path is not None and name in ("table", "vlmevalkit"):
        name = source.path.resolve().parent.name if source.path.stem == "items" else source.path.stem
    data = _checked(name, layout, placed, per_page)
    if own_column and not source.choices_column:
        settings, notes = format_for(own_column, [item.answer or "" for item in data.items])
        return replace(data, settings=settings, notes=notes)
    if layout is TABLE and not answer_column and not source.reference_column and _answer_is_reference(first):
        return replace(data, notes=[ANSWER_AS_REFERENCE])
    return data


def _has_no_question(source: Source, row: Cells) -> bool:
    return source.question is None and not source.question_column and not row.has("question")


def _holds_own_labels(opened: _Opened, source: Source, head: Row, column: str | None) -> bool:
    """Whether the answers are a data set's labels or captions. A table with a question has its format from the user."""
    if column is None or not (is_class_column(column) or is_caption_column(column)):
        return False
    return _has_no_question(source, Cells(head)) or (opened.name is not None and source.question is not None)


def _without_answers(rows: Iterator[Row], options: dict[str, str], answers: dict[str, dict[str, str]]) -> Iterator[Row]:
    """Moves each row's given answers into `answers`, by its place, so that no layout takes one for a reference."""
    keys = set(map(column_key, options))
    for number, row in enumerate(rows):
        # A JSON row may leave out an empty cell, so only the first must have the column.
        cells = Cells(row)
        answers[row.place] = {
            column: as_answer(cells.need(column, option) if number == 0 else cells.peek(column))
            for column, option in options.items()
        }
        yield Row(row.place, {name: cell for name, cell in row.cells.items() if column_key(name) not in keys})


def _with_answers(item: Item, answers: dict[str, str], answer_column: str | None) -> Item:
    others = {column: answer for column, answer in answers.items() if column != answer_column}
    return item.model_copy(update={"answer": answers.get(answer_column or ""), "others": others})


def _answer_is_reference(row: Cells) -> bool:
    return next((column for column in REFERENCE_COLUMNS if row.has(column)), None) == "answer"


def _local_copy(benchmark: Benchmark, source: str | None) -> Path | None:
    """The benchmark's own file. None leaves it to the `datasets` library: the hub, or a clone of the hub's files."""
    if source is None:
        return None
    path = Path(source).expanduser()
    return path if path.is_file() else next(iter(sorted(path.glob(benchmark.original_file))), None)


def _checked(name: str, layout: Layout, placed: Iterable[Placed], per_page: bool) -> DataSet:
    places: dict[str, str] = {}
    items, flaws = [], []
    placed = _without_keys(list(placed))
    for place, item in page_by_page(placed) if per_page else placed:
        if item.id in places:
            raise InputError(f"{place}: the id {item.id!r} is already used at {places[item.id]}.")
        places[item.id] = place
        items.append(item)
        if (flaw := _flaw(item)) is not None:
            flaws.append(f"{place}: {flaw}")
    if not items:
        raise InputError(f"There are no images in {name}.")
    if len(flaws) == len(items):
        raise InputError(f"No row can be used. {flaws[0]}")
    return DataSet(name, items, layout.grading, layout.settings, flaws)


def _without_keys(placed: list[Placed]) -> list[Placed]:
    """Take the password and the query off an image's address where it is also the id or another column."""

    def storable(text: str, item: Item) -> str:
        return without_secrets(text) if text in item.images else without_keys(text)

    counts = Counter(storable(item.id, item) for _, item in placed)
    for _, item in placed:
        if (plain := storable(item.id, item)) != item.id:
            item.id = plain if counts[plain] == 1 else f"{plain}#{digest_of(item.id)[:8]}"
        item.extra = {
            name: storable(cell, item) if isinstance(cell, str) else cell for name, cell in item.extra.items()
        }
    return placed


def _flaw(item: Item) -> str | None:
    try:
        check_question(item.question)
        check_format_options(own_format(item))
    except InputError as error:
        return str(error)
    if item.answer == "":
        return "The answer is empty."
    if not item.images:
        return "There is no image."
    missing = next((path for path in item.images if not (is_address(path) or os.path.isfile(path))), None)  # noqa: PTH113
    return missing and f"There is no file {missing[:300]} (paths are relative to the table, or to --images)."

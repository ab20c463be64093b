"""From what the user names to a checked list of items."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from vse.answers.selection import check_format_options, format_shown_by, own_format
from vse.io.benchmarks import BENCHMARKS, Benchmark, find_benchmark, hub_rows
from vse.io.cells import Cells, as_answer
from vse.io.documents import folder_items, page_by_page
from vse.io.layouts import HEADER_WORDS, REFERENCE_COLUMNS, TABLE, Layout, Placed, Source, recognise, with_choices
from vse.io.nested_rows import plain_rows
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
    """Read all of a table, a folder of images or a named benchmark. `columns` are `Source`'s `*_column`s."""
    path = Path(data).expanduser()
    benchmark = find_benchmark(os.fspath(data)) if source or split or not path.exists() else None
    if benchmark is None and (source or split):
        raise InputError(f"--source and --split go with the name of a benchmark: {', '.join(BENCHMARKS)}.")
    if benchmark is None and not path.exists():
        raise InputError(f"There is no file or folder {path}, and it is none of {', '.join(BENCHMARKS)}.")
    if question is not None:
        check_question(question)
        if path.is_dir() and columns.get("choices_column"):
            raise InputError("A folder of images has no columns; give the choices with --choices.")
        if path.is_dir() and (answer_column or witness_columns):
            raise InputError("A folder of images has no columns; --answer-column and --witness-column need a table.")
        if path.is_dir():
            placed, notes = folder_items(path.absolute(), question)
            if not placed:
                raise InputError(" ".join([f"There are no images in {path.resolve().name}.", *notes]))
            return replace(_checked(path.resolve().name, TABLE, placed, per_page), passed_over=notes)

    file = _table_in(path) if benchmark is None else _local_copy(benchmark, source)
    folder = Path(images).expanduser() if images else file.parent if file else Path()
    told = Source(file, folder.resolve(), question, **columns)
    choice = sheet if isinstance(sheet, SheetChoice) else SheetChoice(sheet)
    if file is not None:
        named = {column_key(name) for name in (*columns.values(), answer_column, *witness_columns) if name}
        rows = plain_rows(read_table(file, HEADER_WORDS | named, encoding, choice), told.question_column)
    else:
        assert benchmark is not None
        rows = hub_rows(source or benchmark.hub_id, split or benchmark.split)
    read = _read(os.fspath(data), rows, told, benchmark, answer_column, witness_columns, per_page)
    return replace(read, table=file and file.resolve(), sheet=choice.name, passed_over=choice.notes)


def _read(
    written: str,
    rows: Iterator[Row],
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
    cells = map(Cells, _without_answers(rows, options, answers) if options else rows)
    first = next(cells, None)
    if first is None:
        raise InputError(f"{source.path or written} has no rows.")
    if source.choices_column and not first.has(source.choices_column):
        first.need(source.choices_column, "--choices-column")
    has_no_question = source.question is None and not source.question_column and not first.has("question")
    if answer_column and has_no_question and format_shown_by([answers[first.place][answer_column]]):
        source = replace(source, question=ANY_QUESTION)
    layout = benchmark.layout if benchmark else recognise(first, source)
    placed: Iterable[Placed] = layout.read(chain([first], cells), source)
    if benchmark and benchmark.part:
        placed = (entry for entry in placed if entry[1].extra["part"] == benchmark.part)
    if source.choices_column:
        placed = (with_choices(entry, source) for entry in placed)
    if options:
        placed = ((place, _with_answers(item, answers[place], answer_column)) for place, item in placed)
    name = written if benchmark else layout.name
    if source.path is not None and name in ("table", "vlmevalkit"):
        name = source.path.resolve().parent.name if source.path.stem == "items" else source.path.stem
    data = _checked(name, layout, placed, per_page)
    if layout is TABLE and not answer_column and not source.reference_column and _answer_is_reference(first):
        return replace(data, notes=[ANSWER_AS_REFERENCE])
    return data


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


def _table_in(path: Path) -> Path:
    if not path.is_dir():
        return path
    patterns = ["items.*", *(benchmark.original_file for benchmark in BENCHMARKS.values())]
    found = next((file for pattern in patterns for file in sorted(path.glob(pattern))), None)
    if found is None:
        raise InputError(f"{path} is a folder: give --question to ask it of every image, or name a table.")
    return found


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

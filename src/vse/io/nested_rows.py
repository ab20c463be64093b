"""Turn rows that hold a chat, or a task of Label Studio, into plain ones with a question and a reference."""

import json
import re
from collections.abc import Iterable, Iterator
from statistics import multimode
from typing import Any

from vse.answers.json_fields.corrections import answer_with
from vse.io.cells import Cells, as_answer, as_list, as_text
from vse.io.label_studio import OUR_ANSWER, OUR_ID, flat_annotation_as_row, is_task, last_text_in, task_as_row
from vse.io.tables import Row
from vse.records.errors import InputError
from vse.system.user_text import column_key

CHAT_COLUMNS = ("conversations", "conversation", "messages")
ASKERS, ANSWERERS = ("human", "user"), ("gpt", "assistant", "model")
_IMAGE_MARK = re.compile(r"<image(?:[_ ]?\d+)?>")


def plain_rows(rows: Iterable[Row], question_column: str | None) -> Iterator[Row]:
    """Our own tasks are one for each field or claim. Those of a document become one row, at the end."""
    parts_by_id: dict[str, list[Row]] = {}
    for row in rows:
        if is_task(row.cells) or OUR_ID in row.cells:
            task = Row(row.place, (task_as_row if is_task(row.cells) else flat_annotation_as_row)(row.cells))
            if OUR_ID in task.cells and task.cells.keys() & {"field", "claim"}:
                parts_by_id.setdefault(as_text(task.cells[OUR_ID]), []).append(task)
            else:
                yield task
            continue
        cells = Cells(row)
        columns = [question_column] if question_column else () if cells.has("question") else CHAT_COLUMNS
        column = next((column for column in columns if cells.has(column)), None)
        if column and (exchanges := list(_exchanges(as_list(cells.peek(column))))):
            yield from _rows_of_chat(row, column, exchanges, question_column or "question")
        else:
            yield row
    yield from (_as_one_document(item_id, tasks) for item_id, tasks in parts_by_id.items())


def _as_one_document(item_id: str, tasks: list[Row]) -> Row:
    """Its reference has each field on which the annotators agree. Claims give none."""
    said: dict[str, list[str]] = {}
    for task in tasks:
        if name := as_text(task.cells.get("field")):
            texts = task.cells.get("reference") or [last_text_in(task.cells.get(OUR_ANSWER))]
            said.setdefault(name, []).extend(filter(None, map(as_answer, texts)))
    agreed = {name: commonest[0] for name, texts in said.items() if len(commonest := multimode(texts)) == 1}
    try:
        reference = {"reference": json.dumps(answer_with(agreed), ensure_ascii=False)} if agreed else {}
    except InputError as problem:
        raise InputError(f"{tasks[0].place}: {problem}") from None
    shared: dict[str, Any] = {key: tasks[0].cells[key] for key in ("image", "question") if key in tasks[0].cells}
    return Row(tasks[0].place, {"id": item_id, **shared, **reference})


def _rows_of_chat(row: Row, column: str, exchanges: list[dict[str, Any]], question_column: str) -> Iterator[Row]:
    """Each question of a longer chat is asked by itself, without the earlier ones."""
    cells = Cells(row)
    images = cells.peek("image") or cells.peek("images") or [each for turn in exchanges for each in turn["images"]]
    taken = (column_key(column), "image", "images", "id")
    others = {name: cell for name, cell in row.cells.items() if column_key(name) not in taken}
    for number, exchange in enumerate(exchanges, 1):
        suffix = f"-{number}" if len(exchanges) > 1 else ""
        own = {"id": as_text(cells.peek("id")) + suffix} if cells.has("id") else {}
        own |= {question_column: exchange["question"]} | ({"reference": exchange["said"]} if "said" in exchange else {})
        yield Row(row.place + f", question {number}" * bool(suffix), {**own, "image": images, **others})


def _exchanges(turns: list[Any]) -> Iterator[dict[str, Any]]:
    exchange: dict[str, Any] = {}
    for turn in (turn for turn in turns if isinstance(turn, dict)):
        role = str(turn.get("from") or turn.get("role")).lower()
        text, images = _content(turn.get("value", turn.get("content")))
        if role in ASKERS:
            yield from filter(None, [exchange])
            exchange = {"question": _IMAGE_MARK.sub("", text).strip(), "images": images}
        elif role in ANSWERERS and exchange:
            exchange.setdefault("said", text)
    yield from filter(None, [exchange])


def _content(content: object) -> tuple[str, list[Any]]:
    if not isinstance(content, list):
        return as_answer(content), []
    parts = [each if isinstance(each, dict) else {"text": each} for each in content]
    images = (next(filter(None, map(part.get, ("image", "image_url", "url", "path"))), None) for part in parts)
    return (
        "\n".join(as_text(part["text"]) for part in parts if part.get("text")),
        [image.get("url", image) if isinstance(image, dict) else image for image in images if image],
    )

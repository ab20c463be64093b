"""What keeps a long document cheap must not change what is seen in it."""

import gc
import io
import threading

import pytest
from PIL import ExifTags, Image
from reportlab.pdfgen.canvas import Canvas

import vse
from tests.support.documents import pdf_of
from vse.media.documents import draw_all, open_pages
from vse.media.images import Picture
from vse.system.garbage import collector_paused


def table_of(rows):
    buffer = io.BytesIO()
    canvas = Canvas(buffer)
    for number, row in enumerate([("Description", "Quantity", "Amount"), *rows]):
        canvas.setFont("Helvetica", 9)
        for left, cell in zip((50, 300, 450), row, strict=True):
            canvas.drawString(left, 800 - 13 * (number % 55), str(cell))
        if number % 55 == 54:
            canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def doubted_in(printed, read):
    items = [{"description": name, "quantity": count, "amount": float(amount)} for name, count, amount in read]
    result = vse.check(table_of(printed), answer={"items": items}, method="on-page")
    return [unit.name for unit in result.units if unit.verdict != "backed"]


def test_rows_whose_every_value_is_common_are_all_found_and_one_too_many_is_not():
    rows = [(f"Widget {'AB'[number % 2]}", number % 3 + 1, f"{number % 5 + 4}.25") for number in range(450)]
    assert doubted_in(rows, rows) == []
    assert {name.partition(".")[0] for name in doubted_in(rows, [*rows, rows[0]])} == {"items[450]"}


def test_a_name_and_the_quantity_beside_it_do_not_spell_another_rows_name():
    rows = [("Item 16", 1, "11.00"), ("Item 17", 2, "24.00"), ("Item 161", 1, "16.00"), ("Item 5", 3, "16.00")]
    assert doubted_in(rows, rows) == []


def test_the_pages_of_a_long_document_are_not_kept_and_shrink_as_kept_ones_do():
    file = pdf_of(*([(40, 40, f"Page {number}")] for number in range(6)))
    pages, (kept,) = open_pages([file]), open_pages([file])[4:5]
    draw_all(pages)
    draw_all([kept])
    assert (pages[4].resized((50, 60)), pages[4].digest) == (kept.resized((50, 60)), kept.digest)
    assert ["pixels" in vars(page) for page in (*pages, kept)] == [False] * 6 + [True]


def test_threads_that_shrink_a_page_draw_it_once():
    drawn, gate = [], threading.Barrier(4)

    def draw():
        drawn.append(threading.Event().wait(0.05))
        return Image.new("RGB", (40, 40))

    page = Picture((40, 40), draw)
    threads = [threading.Thread(target=lambda: (gate.wait(), page.resized((9, 9)))) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert len(drawn) == 1


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
@pytest.mark.parametrize("dpi", [(200, 200), (204, 98), (98, 204)])
def test_a_tiffs_size_is_that_of_its_pixels(orientation, dpi):
    buffer = io.BytesIO()
    Image.new("L", (61, 37)).save(buffer, "TIFF", dpi=dpi, tiffinfo={ExifTags.Base.Orientation: orientation})
    (page,) = open_pages([buffer.getvalue()])
    assert page.size == page.pixels.size


@pytest.mark.parametrize("size", [(595.28, 841.89), (612, 792), (100.1, 33.3), (3000, 2000)])
@pytest.mark.parametrize("rotate", [0, 90])
def test_a_pdfs_size_is_that_of_its_pixels(size, rotate):
    (page,) = open_pages([pdf_of([], rotate=rotate, pagesize=size)])
    assert page.size == page.pixels.size


def test_the_collector_is_left_as_it_was_found():
    with pytest.raises(ZeroDivisionError), collector_paused():
        with collector_paused():
            pass
        assert not gc.isenabled()
        raise ZeroDivisionError
    assert gc.isenabled()

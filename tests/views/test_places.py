import io

from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from tests.support.documents import checked_on
from vse.cli import terminal
from vse.records.evidence import PrintedText
from vse.records.units import Reason, Unit
from vse.views.places import places_of
from vse.views.units import UnitView

edges = st.lists(st.integers(0, 1000).map(lambda edge: edge / 1000), min_size=2, max_size=2).map(sorted)
boxes = st.tuples(edges, edges).map(lambda both: (both[0][0], both[1][0], both[0][1], both[1][1]))


def unit_at(own, *pointed_to):
    reasons = [Reason(source="page", text="", verdict="doubted", page=page, box=box) for page, box in pointed_to]
    return Unit(name="total", kind="field", reasons=reasons, source=PrintedText(page=1, box=own, text=""))


@given(boxes, st.lists(st.tuples(st.integers(1, 2), boxes), max_size=3), st.floats(0.1, 10))
def test_a_crop_lies_on_its_page_and_holds_its_boxes_whole(own, others, aspect):
    places = places_of(unit_at(own, *others), aspect)
    assert (places[0].page, places[0].value_box is None) == (1, False)
    for place in places:
        left, top, right, bottom = place.region
        assert 0 <= left < right <= 1
        assert 0 <= top < bottom <= 1
        for box in filter(None, (place.value_box, *place.reason_boxes)):
            assert min(box[0] - left, box[1] - top, right - box[2], bottom - box[3]) > -1e-4


def test_near_boxes_share_a_crop_and_part_of_a_word_becomes_the_whole():
    digits, word, above, far = (
        (0.62, 0.5, 0.7, 0.51),
        (0.6, 0.5, 0.7, 0.51),
        (0.6, 0.48, 0.7, 0.49),
        (0.1, 0.9, 0.2, 0.91),
    )
    first, second = places_of(unit_at(digits, (1, word), (1, above), (1, far)))
    assert (first.value_box, first.reason_boxes) == (word, [above])
    assert (second.value_box, second.reason_boxes) == (None, [far])


@given(st.text("ab1\n", max_size=12), st.text("ab1\n", max_size=12))
def test_marking_the_difference_loses_no_letter(value, suggestion):
    pieces = UnitView.of(Unit(name="a", kind="field", value=value, suggestion=suggestion)).differences
    assert ["".join(text for text, _ in own) for own in pieces] == [f'"{value}"', f'"{suggestion}"']


def test_a_narrow_terminal_breaks_no_name_or_amount_and_gives_the_page(monkeypatch):
    rows = [["Invoice number", "INV-20417"], *[""] * 45, ["Total", "1,284.50"]]
    result = checked_on(rows, {"the_number_of_the_invoice": "INV-20417", "total": 1284.55})
    for width in (60, 80, 120):
        shown = io.StringIO()
        monkeypatch.setattr(terminal, "_console", lambda shown=shown, width=width: Console(file=shown, width=width))
        terminal.show_assessment(result)
        assert {"the_number_of_the_invoice", '"INV-20417"', "1284.55"} <= set(shown.getvalue().split())
        assert "page 2" in shown.getvalue()

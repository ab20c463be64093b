import random

from vse.store.contents import random_order
from vse.views.report.selection import GALLERY_SIZE, MAX_WITHOUT_SCORE, Selection


def selected(count, limit):
    chance, rows = random.Random(0), []
    for number in range(count):
        failed, unscored = number % 10 == 0, number % 10 == 1
        rows.append(
            {
                "id": f"q{number}",
                "method": None if failed else "vse",
                "error": "no image" if failed else None,
                "percentile": None if failed or unscored else round(chance.random(), 2),
                "part_kind": None,
                "verdict": chance.choice(["doubted", "unchecked", "backed"]),
                "abstain": None,
                "correct": None if failed else chance.choice([True, False, None]),
            }
        )
    selection = Selection(count, limit)
    for row in rows:
        selection.add(row)
    return rows, selection


def test_one_pass_finds_what_sorting_everything_would():
    rows, selection = selected(3000, limit=100)
    scored = [row for row in rows if row["percentile"] is not None]
    falling = sorted(scored, key=lambda row: -row["percentile"])
    assert selection.doubtful.rows() == falling[:50]
    answered = [row["id"] for row in rows if row["error"] is None]
    assert [row["id"] for row in selection.sample.rows()] == random_order(answered)[:50]
    for gallery, members in selection.galleries.items():
        kind = [
            row for row in rows if (row["correct"], row["verdict"] == "doubted") == (gallery.correct, gallery.doubtful)
        ]
        ranks = sorted((row["percentile"] for row in kind if row["percentile"] is not None), reverse=gallery.doubtful)
        assert ([row["percentile"] for row in members.rows()], members.seen) == (ranks[:GALLERY_SIZE], len(kind))
    assert (selection.failed.seen, len(selection.failed.rows())) == (300, MAX_WITHOUT_SCORE)


def test_a_run_within_the_limit_is_whole_and_what_has_no_score_comes_last():
    rows, selection = selected(1000, limit=1000)
    shown = selection.rows()
    assert sorted(row["id"] for row in shown) == sorted(row["id"] for row in rows)
    assert [(row["percentile"] is None, row["error"] is not None) for row in shown] == (
        [(False, False)] * 800 + [(True, False)] * 100 + [(True, True)] * 100
    )

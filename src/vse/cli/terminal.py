"""Show results to a person. Text from users and models is never read as markup."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from vse.cli.messages import printable, warn
from vse.records.errors import one_line
from vse.records.results import Assessment, Meaning
from vse.records.units import Unit
from vse.views.tables import Table
from vse.views.units import UnitView, decision_on, in_order_of_need, marked_pieces, score_text

BAR_WIDTH = 20
SHOWN_CHOICES = 10
SHOWN_PARTS = 30
LONGEST_CELL = 60
WIDTH_OF_THE_REST = 58
"""Of a table of units: the verdict, the score, the gaps, and 30 columns for the reasons."""
STYLES = {"doubted": "bold yellow", "unchecked": "dim", "backed": "cyan"}
PIPED_WIDTH = 200


def print_result(result: Assessment, *, as_json: bool) -> None:
    if not as_json:
        show_assessment(result)
        return
    print(result.model_dump_json())
    for notice in result.warnings:
        warn(notice.message)


def show_assessment(result: Assessment, question: str | None = None) -> None:
    console = _console()
    parts = list(result.parts.values())
    pieces = marked_pieces(result.answer or "", parts)
    facts: dict[str, str | Text | None] = {
        "Question": question,
        "Verdict": Text(result.verdict, style=STYLES[result.verdict]),
        "Why": "\n".join(reason.text for reason in (result.reasons[:1] if parts else result.reasons)),
        "Answer": _marked(pieces) if pieces else None if parts else result.answer,
        "Uncertainty": f"{score_text(result.uncertainty)} ({result.method})",
        "Decision": decision_on(result.p_wrong, result.abstain),
    }
    if result.answer_support is not None:
        facts["Support"] = f"{result.answer_support:.0%} of {result.samples_valid} samples mean the same as the answer"
    facts["Accepted text"] = "(none)" if result.accepted_text == "" else result.accepted_text
    grid = RichTable.grid(padding=(0, 2))
    for label, value in facts.items():
        if value is not None:
            grid.add_row(Text(label, style="bold"), value if isinstance(value, Text) else Text(printable(value)))
    for name, score in result.scores.items():
        if name != result.method:
            grid.add_row(f"  {name}", score_text(score))
    console.print(grid)

    if parts:
        console.print()
        console.print(Group(*_parts(parts, str(result.part_kind), console.width)))
    elif result.meanings or result.probabilities:
        shares = [(meaning.weight, _wordings(meaning)) for meaning in result.meanings]
        if result.probabilities:
            likeliest = Counter(result.probabilities).most_common(SHOWN_CHOICES)
            shares = [(probability, Text(printable(choice))) for choice, probability in likeliest]
        console.print()
        console.print(_bars(shares, ascii_only=console.options.ascii_only))
    for notice in result.warnings:
        warn(notice.message)


def _bars(shares: Sequence[tuple[float, Text]], *, ascii_only: bool) -> RichTable:
    bars = RichTable.grid(padding=(0, 2))
    full, empty = ("#", ".") if ascii_only else ("█", "░")
    for share, label in shares:
        filled = max(share >= 0.005, round(BAR_WIDTH * share))
        bar = Text.assemble((full * filled, "cyan"), (empty * (BAR_WIDTH - filled), "dim"), f" {share:4.0%}")
        bars.add_row(bar, label)
    return bars


def _parts(parts: Sequence[Unit], kind: str, width: int) -> Iterator[RenderableType]:
    """A row for each, those that need a look first. Of the backed ones, only the first few.

    Where a table would have to break a name or a value, each unit's reasons go below it.
    """
    views = list(map(UnitView.of, in_order_of_need(parts)))
    shown = views[: max(SHOWN_PARTS, sum(view.is_marked or view.verdict != "backed" for view in views))]
    has_pages = any(view.page not in (None, 1) for view in views)
    rows = [
        (*(Text(printable(one_line(cell, LONGEST_CELL))) for cell in (view.name, view.value)), _why(view, has_pages))
        for view in shown
    ]
    rest = Text(f"and {len(views) - len(shown)} more" * (len(views) > len(shown)), style="dim")
    if sum(max(row[column].cell_len for row in rows) for column in (0, 1)) + WIDTH_OF_THE_REST > width:
        for view, (name, value, why) in zip(shown, rows, strict=True):
            yield Text("  ").join([name, value, Text(view.verdict, STYLES[view.verdict]), Text(view.score)])
            yield Padding(why, (0, 0, 0, 4), expand=False)
        yield from [rest + " backed"] if rest else []
        return
    whole = [Column(heading, no_wrap=True) for heading in (kind.title(), "Value", "Verdict", "Uncertainty")]
    table = RichTable(*whole, Column("Why", overflow="fold"), box=None, pad_edge=False)
    for view, (name, value, why) in zip(shown, rows, strict=True):
        table.add_row(name, value, Text(view.verdict, STYLES[view.verdict]), view.score, why)
    if rest:
        table.add_row("", rest, "backed")
    yield table


def _why(view: UnitView, with_page: bool) -> Text:
    lines = [reason.text for reason in view.reasons]
    figures = [*([f"page {view.page}"] if with_page and view.page else []), *view.figures]
    lines += filter(None, (view.suggestion and f"Suggestion: {one_line(view.suggestion, 300)}", "; ".join(figures)))
    return Text(printable("\n".join(lines)))


def _marked(pieces: Sequence[tuple[str, bool]]) -> Text:
    """The answer with its doubtful words in colour, and in brackets for where colour does not show."""
    return Text.assemble(
        *((f"[{printable(text)}?]", STYLES["doubted"]) if is_marked else printable(text) for text, is_marked in pieces)
    )


def show_table(table: Table) -> None:
    console = _console()
    shown = RichTable(box=None, pad_edge=False)
    for heading in table.header:
        shown.add_column(Text(printable(heading)), overflow="fold")
    for row in table.rows:
        shown.add_row(*(Text(printable(cell)) for cell in row))
    console.print(
        Text(printable(table.title), style="bold"),
        shown,
        "",
        *(Text(printable(note)) for note in table.notes),
        sep="\n",
    )


def _console() -> Console:
    return Console(highlight=False, width=None if sys.stdout.isatty() else PIPED_WIDTH)


def _wordings(meaning: Meaning) -> Text:
    others = [one_line(text, 40) for text, _ in Counter(meaning.members).most_common() if text != meaning.text]
    also = f"  (also: {' | '.join(others[:4])})" if others else ""
    return Text.assemble(printable(one_line(meaning.text, 160)), (printable(also), "dim"))

"""Show results to a person. Text from users and models is never read as markup."""

import json
import sys
from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from vse.cli.messages import printable, warn
from vse.core.errors import one_line
from vse.core.marking import in_pieces, is_doubtful
from vse.core.records import Assessment, ClaimResult, FieldResult, Meaning
from vse.grading.tables import Table

BAR_WIDTH = 20
SHOWN_CHOICES = 10
SHOWN_CLAIMS = 15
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
    facts: dict[str, str | Text | None] = {
        "Question": question,
        "Answer": _marked(result.answer or "", result.claims) if result.claims else result.answer,
        "Uncertainty": f"{_score(result.uncertainty)} ({result.method})",
    }
    if result.answer_support is not None:
        facts["Support"] = f"{result.answer_support:.0%} of {result.samples_valid} samples mean the same as the answer"
    if result.abstain is not None:
        chance = "" if result.p_wrong is None else f" ({result.p_wrong:.0%} likely to be wrong)"
        facts["Decision"] = ("abstain" if result.abstain else "accept") + chance
    facts["Accepted text"] = "(none)" if result.accepted_text == "" else result.accepted_text
    grid = RichTable.grid(padding=(0, 2))
    for label, value in facts.items():
        if value is not None:
            grid.add_row(Text(label, style="bold"), value if isinstance(value, Text) else Text(printable(value)))
    for name, score in result.scores.items():
        if name != result.method:
            grid.add_row(f"  {name}", _score(score))
    console.print(grid)

    if result.fields:
        console.print()
        console.print(_fields(result.fields))
    elif result.claims:
        console.print()
        console.print(_claims(result.claims))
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


def _fields(fields: dict[str, FieldResult]) -> RichTable:
    def written(value: object) -> str:
        return one_line(json.dumps(value, ensure_ascii=False), 40)

    table = RichTable("Field", "Value", "Uncertainty", "Support", "Rivals", box=None, pad_edge=False)
    has_sources = any(each.source for each in fields.values())
    if has_sources:
        table.add_column("Printed")
    for name, each in fields.items():
        doubt = _score(each.uncertainty) + " (abstain)" * bool(each.abstain)
        support = "" if each.support is None else f"{each.support:.0%}"
        rivals = ", ".join(f"{written(rival.value)} {rival.weight:.0%}" for rival in each.rivals[:3])
        source = [f"{written(each.source.text)} on page {each.source.page}"] if each.source else []
        table.add_row(*(Text(printable(cell)) for cell in (name, written(each.value), doubt, support, rivals, *source)))
    return table


def _marked(answer: str, claims: Sequence[ClaimResult]) -> Text:
    """Brackets too, which show where colour does not."""
    spans = [(each.start, each.end) for each in claims if is_doubtful(each.uncertainty, each.abstain)]
    return Text.assemble(
        *(
            (f"[{printable(piece)}?]", "bold yellow") if is_marked else printable(piece)
            for piece, is_marked in in_pieces(answer, spans)
        )
    )


def _claims(claims: Sequence[ClaimResult]) -> RichTable:
    """The most doubtful first, and each once."""
    distinct = list({each.text: each for each in claims}.values())
    distinct.sort(key=lambda each: (not each.abstain, -(1 if each.uncertainty is None else each.uncertainty)))
    table = RichTable("Uncertainty", "Kind", "Claim", box=None, pad_edge=False)
    for each in distinct[:SHOWN_CLAIMS]:
        doubt = _score(each.uncertainty) + " (abstain)" * bool(each.abstain)
        table.add_row(*(Text(printable(cell)) for cell in (doubt, each.kind, each.text)))
    if len(distinct) > SHOWN_CLAIMS:
        table.add_row("", "", Text(f"and {len(distinct) - SHOWN_CLAIMS} more; --json gives them all", style="dim"))
    return table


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
        *(Text(printable(each)) for each in table.notes),
        sep="\n",
    )


def _console() -> Console:
    return Console(highlight=False, width=None if sys.stdout.isatty() else PIPED_WIDTH)


def _score(score: float | None) -> str:
    return "no score" if score is None else f"{score:.3f}"


def _wordings(meaning: Meaning) -> Text:
    others = [one_line(text, 40) for text, _ in Counter(meaning.members).most_common() if text != meaning.text]
    also = f"  (also: {' | '.join(others[:4])})" if others else ""
    return Text.assemble(printable(one_line(meaning.text, 160)), (printable(also), "dim"))

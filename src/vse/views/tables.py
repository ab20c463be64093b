"""Lay evaluations out as tables of plain text, and write those as Markdown or LaTeX."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vse.evaluation.comparison import Comparison, Evaluation, Interval, MethodReport

FEW = 10
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"} | {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def tables_of(evaluations: Sequence[Evaluation]) -> Iterator[Table]:
    if len(evaluations) > 1:
        yield _across_runs(evaluations)
    for evaluation in evaluations:
        if len(evaluations) == 1:
            yield _of_methods(_label(evaluation), evaluation, _notes(evaluation))
        for value, group in evaluation.groups.items():
            yield _of_methods(f"{_label(evaluation)}, {evaluation.by} = {value}", group, [_counts(group)])


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\|<>*_`&#]|\](?=\())", r"\\\1", " ".join(text.split()))

    lines = [[escaped(cell) for cell in row] for row in (table.header, *table.rows)]
    lines.insert(1, ["---"] * len(table.header))
    body = "\n".join("| " + " | ".join(line) + " |" for line in lines)
    return "\n\n".join([f"**{escaped(table.title)}**", body, *map(escaped, table.notes)])


def as_latex(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\~^<>|\[&%$#_{}]", lambda mark: _LATEX.get(mark[0], "\\" + mark[0]), " ".join(text.split()))

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in (table.header, *table.rows))
    caption = escaped(" ".join([f"{table.title}.", *table.notes]))
    opening = [r"\begin{table}", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}"]
    return "\n".join([*opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", r"\end{table}"])


def _of_methods(title: str, comparison: Comparison, notes: list[str]) -> Table:
    rows = [
        [
            name,
            _figure(report.auroc, report.ci),
            _difference(report),
            _figure(report.auprc, report.auprc_ci),
            _figure(report.aurc, report.aurc_ci),
            "" if report.calls is None else f"{report.calls:.1f}".removesuffix(".0"),
            str(report.missing),
        ]
        for name, report in comparison.methods.items()
    ]
    header = ["Method", "AUROC", f"Against {comparison.baseline or 'baseline'}", "AUPRC", "AURC", "Calls", "Missing"]
    return Table(title, header, rows, notes)


def _across_runs(evaluations: Sequence[Evaluation]) -> Table:
    labels = [_label(evaluation) for evaluation in evaluations]
    labels = [
        f"{label} ({each.run})" if labels.count(label) > 1 else label
        for label, each in zip(labels, evaluations, strict=True)
    ]

    def cell(report: MethodReport | None) -> str:
        return "" if report is None else _figure(report.auroc, report.ci) + " *" * _is_clear(report)

    names = dict.fromkeys(name for evaluation in evaluations for name in evaluation.methods)
    rows = [[name, *(cell(evaluation.methods.get(name)) for evaluation in evaluations)] for name in names]
    notes = [f"{label}: {_counts(each)} {_grading(each)}" for label, each in zip(labels, evaluations, strict=True)]
    return Table("AUROC for finding wrong answers", ["Method", *labels], rows, [*notes, _legend(evaluations[0])])


def _label(evaluation: Evaluation) -> str:
    label = f"{evaluation.model.rstrip('/').rpartition('/')[2]} on {evaluation.data}"
    return label if evaluation.unit == "answers" else f"{label}, {evaluation.unit}"


def _notes(evaluation: Evaluation) -> list[str]:
    return [_counts(evaluation), _grading(evaluation), _legend(evaluation)]


def _counts(comparison: Comparison) -> str:
    accuracy = _figure(comparison.accuracy, comparison.accuracy_ci)
    counts = f"{comparison.n} graded: {comparison.right} right, {comparison.wrong} wrong; accuracy {accuracy}."
    rarer = min(comparison.right, comparison.wrong)
    if rarer == 0:
        return f"{counts} AUROC is undefined with only one kind."
    return counts if rarer >= FEW else f"{counts} With under {FEW} of one kind, the intervals are too narrow to trust."


def _grading(evaluation: Evaluation) -> str:
    grading = evaluation.grading
    return (
        f"Graded by {grading.rule} ({grading.description}); right from {grading.cutoff:g}. Left out: "
        f"{evaluation.ungraded} ungraded, {evaluation.failed} failed, {evaluation.pending} not yet run."
    )


def _legend(comparison: Comparison) -> str:
    return (
        "Wrong answers are the positive class. Brackets hold 95 % bootstrap intervals, resampled by image. "
        f"A * marks a paired difference from {comparison.baseline or 'the baseline'} whose interval leaves out 0."
    )


def _figure(value: float | None, ci: Interval | None, sign: str = "") -> str:
    if value is None:
        return "undefined"
    return f"{value:{sign}.3f}" + (f" [{ci[0]:{sign}.2f}, {ci[1]:{sign}.2f}]" if ci else "")


def _difference(report: MethodReport) -> str:
    if report.difference is None:
        return ""
    return _figure(report.difference.auroc, report.difference.ci, "+") + " *" * _is_clear(report)


def _is_clear(report: MethodReport) -> bool:
    ci = report.difference.ci if report.difference else None
    return ci is not None and (ci[0] > 0 or ci[1] < 0)

"""Sums and products that hold on documents, found by the fields' names or by what most rows keep to."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations, pairwise, permutations, product

from vse.answers.base.units import ValueToFind
from vse.meaning.labels import NARROWING, Terms, terms_of
from vse.meaning.money import read_amount
from vse.records.units import Finding
from vse.sources.page.quantities import Quantities
from vse.sources.page.tables import Row

CENT = 0.0101
MOST_ROWS, LEAST_ROWS = 0.6, 3
MAX_COLUMNS, MAX_EXTRAS, ROWS_TO_TRY = 8, 6, 20
LARGEST = 1e15
_NO_AMOUNTS = frozenset({"number", "date", "time", "phone", "postcode", "page", "year"})
_BESIDE_A_SUM = frozenset({"discount", "shipping", "fee", "tip", "rounding", "tax", "credit", "paid", "opening"})


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    terms: Terms


Figures = Mapping[str, Figure]


@dataclass(frozen=True)
class Relation:
    """The last of some columns follows from the others."""

    keys: tuple[str, ...]
    sign: str
    work_out: Callable[[float, float], float]


class Arithmetic:
    def __init__(self, alone: Sequence[ValueToFind], printed: Quantities) -> None:
        self._alone, self._printed = list(filter(None, map(_figure, alone))), printed
        self._rates = {float(spot.number) for spot in printed if spot.is_percentage}
        self._rates |= {figure.value for figure in self._alone if "rate" in figure.terms}
        amounts = [figure for figure in self._alone if "rate" not in figure.terms]
        self._net = _named(amounts, {"net"}, {"amount", "base"})
        self._tax = _named(amounts, {"tax"}, set())
        self._total = _named(amounts, {"total"}, set()) or _named(amounts, {"gross"}, set())
        self._empty = [
            Figure(stated.name, 0, terms_of(stated.names[0]))
            for stated in alone
            if stated.names and not stated.has_value
        ]

    def findings(self, tables: Iterable[Sequence[Row]]) -> Iterator[Finding]:
        tables = list(tables)
        for table in tables:
            rows = [{key: figure for key, stated in row.items() if (figure := _figure(stated))} for row in table]
            keys = list(dict.fromkeys(key for row in rows for key in row))[:MAX_COLUMNS]
            yield from self._within_rows(rows, keys)
            yield from _running_balance(rows, keys)
            yield from self._down_columns(rows, keys, is_only_table=len(tables) == 1)
        yield from self._totals()
        yield from self._left_out()

    def _left_out(self) -> Iterator[Finding]:
        """An empty one of net, tax and total, where the other two give an amount that is printed."""
        parts = ((self._net, "net", 1), (self._tax, "tax", 1), (self._total, "total", -1))
        gap = sum(figure.value * sign for figure, _, sign in parts if figure)
        lacking = [(idea, sign) for figure, idea, sign in parts if figure is None]
        if len(lacking) == 1 and gap and Decimal(f"{abs(gap):.2f}") in self._printed.of_value:
            (idea, sign), *_ = lacking
            if empty := _named(self._empty, {idea}, set()):
                value = round(-gap * sign, 2)
                text = f"The other amounts give {_spelled(value)}, which is printed."
                yield Finding(units=[empty.name], signals={"left-out": 0.8}, text=text, suggestion=value)

    def _within_rows(self, rows: Sequence[Figures], keys: list[str]) -> Iterator[Finding]:
        relation = _named_product(rows, keys) or _usual_relation(rows, keys)
        full = [row for row in rows if relation and all(key in row for key in relation.keys)]
        outcomes = [self._holds_in(row, relation) for row in full if relation]
        if relation is None or (len(full) >= LEAST_ROWS and outcomes.count(False) > len(full) / 2):
            return
        for row, holds in zip(full, outcomes, strict=True):
            first, second, result = (row[key] for key in relation.keys)
            worked_out = round(relation.work_out(first.value, second.value), 4)
            if holds is not None:
                text = f"{_spelled(first.value)} {relation.sign} {_spelled(second.value)}"
                yield _finding([result, first, second], text, worked_out, holds, "row-fails")

    def _holds_in(self, row: Figures, relation: Relation) -> bool | None:
        """None where a printed discount or tax would explain the gap."""
        first, second, result = (row[key].value for key in relation.keys)
        base, slack = relation.work_out(first, second), CENT + (0.005 * abs(first) if relation.sign == "×" else 0)
        others = [figure.value for key, figure in row.items() if key not in relation.keys and figure.value]
        variants = [base]
        for other in others[:3]:
            factors = (
                1 - other / 100,
                1 + other / 100,
                1 / (1 + other / 100) if other > 0 else 1,
                1 - other,
                1 + other,
            )
            variants += [
                changed
                for known in variants
                for changed in (known - other, known + other, *(known * factor for factor in factors))
            ]
        if any(abs(variant - result) <= slack for variant in variants):
            return True
        return None if self._is_explained(result - base, base) else False

    def _down_columns(self, rows: Sequence[Figures], keys: list[str], *, is_only_table: bool) -> Iterator[Finding]:
        for key in keys:
            column = [row[key] for row in rows if key in row]
            whole, slack = sum(figure.value for figure in column), CENT + 0.005 * min(len(column), 10)
            text = f"The sum of {len(column)} row{'s' * (len(column) > 1)}"
            equal = [figure for figure in self._alone if abs(figure.value - whole) <= slack and whole]
            if equal and len(column) > 1:
                yield _finding([equal[0], *column], text, round(whole, 4), True, "")
            target = self._net or self._total
            if equal or not target or not is_only_table or key != _key_of_amounts(rows, keys):
                continue
            ends = [figure for figure in (self._net, self._total) if figure]
            if not any(self._closes(end.value - whole, whole, slack) is not False for end in ends):
                yield _finding([target, *column], text, round(whole, 4), False, "column-fails")

    def _totals(self) -> Iterator[Finding]:
        net, tax, total = self._net, self._tax, self._total
        if net and tax and total:
            holds = self._closes(total.value - net.value - tax.value, net.value, CENT, tax)
            is_tax_included = abs(total.value - net.value) <= CENT and abs(tax.value) < 0.3 * abs(net.value)
            text = f"{_spelled(net.value)} + {_spelled(tax.value)}"
            if abs(tax.value) > abs(net.value) > 0:
                yield Finding(
                    units=[tax.name, net.name], signals={"tax-over-net": 1}, text="The tax is more than the net amount."
                )
            elif holds is not None and not (is_tax_included and not holds):
                exact = abs(total.value - net.value - tax.value) <= CENT
                text += "" if exact or not holds else ", with the other amounts,"
                yield _finding([total, net, tax], text, round(net.value + tax.value, 4), holds, "total-fails")

    def _closes(self, gap: float, base: float, slack: float, *used: Figure) -> bool | None:
        """Whether the answer's other amounts close a gap. None if only something printed would."""
        extras = [figure for figure in self._alone if figure not in used and figure not in (self._net, self._total)]
        extras.sort(key=lambda figure: not figure.terms & _BESIDE_A_SUM)
        values = [figure.value for figure in extras if figure.value][:MAX_EXTRAS]
        for signs in product((0, 1, -1), repeat=len(values)):
            if abs(gap - sum(sign * value for sign, value in zip(signs, values, strict=True))) <= slack:
                return True
        return None if self._is_explained(gap, base) else False

    def _is_explained(self, gap: float, base: float) -> bool:
        """By a printed amount that the answer was not asked for, such as postage, or by a printed rate."""
        is_printed = Decimal(f"{abs(gap):.2f}") in self._printed.of_value if abs(gap) < LARGEST else False
        is_own = any(abs(abs(gap) - abs(figure.value) * times) <= CENT for figure in self._alone for times in (1, 2))
        shares = (share for rate in self._rates if rate > 0 for share in (rate / 100, rate / (100 + rate)))
        return (is_printed and not is_own) or any(abs(abs(gap) - abs(base) * share) <= 2 * CENT for share in shares)


def _figure(stated: ValueToFind) -> Figure | None:
    value, terms = stated.value, terms_of(stated.names[0]) if stated.names else frozenset()
    if terms & _NO_AMOUNTS or isinstance(value, bool):
        return None
    number = amount.value if isinstance(value, str) and (amount := read_amount(value)) else value
    if not isinstance(number, int | float | Decimal) or not -LARGEST < number < LARGEST:
        return None
    return Figure(stated.name, float(number), terms)


def _named(figures: Sequence[Figure], ideas: set[str], also: set[str]) -> Figure | None:
    """The one figure whose name has these ideas, and no others that would narrow it."""
    found = [
        figure
        for figure in figures
        if ideas <= figure.terms and not (figure.terms & NARROWING) - ideas - also - {"due", "order"}
    ]
    plain = [
        figure
        for figure in found
        if figure.terms <= {*ideas, *also, "total", "amount", "gross", "invoice", "order", "sale"}
    ]
    return plain[0] if len(plain) == 1 else None


def _key_with(rows: Sequence[Figures], keys: list[str], is_it: Callable[[Terms], object]) -> str | None:
    return next((key for key in keys if is_it(next(row[key].terms for row in rows if key in row))), None)


def _key_of_amounts(rows: Sequence[Figures], keys: list[str]) -> str | None:
    amounts = _key_with(rows, keys, lambda terms: "amount" in terms and not terms & NARROWING - {"item", "net"})
    has_quantities = _key_with(rows, keys, lambda terms: "quantity" in terms)
    return amounts or (None if has_quantities else _key_with(rows, keys, lambda terms: terms == {"price"}))


def _named_product(rows: Sequence[Figures], keys: list[str]) -> Relation | None:
    quantity = _key_with(rows, keys, lambda terms: "quantity" in terms)
    amount = _key_of_amounts(rows, keys)
    price = _key_with(rows, keys, lambda terms: ("price" in terms and "total" not in terms) or terms == {"rate"})
    return (
        Relation((quantity, price, amount), "×", float.__mul__)
        if quantity and price and amount and price != amount
        else None
    )


def _usual_relation(rows: Sequence[Figures], keys: list[str]) -> Relation | None:
    """One that most rows keep to, and not only by a 0 or a 1."""
    for (first, second), result in (
        (pair, result) for pair in combinations(keys, 2) for result in keys if result not in pair
    ):
        triples = [
            [row[key].value for key in (first, second, result)]
            for row in rows[:ROWS_TO_TRY]
            if {first, second, result} <= row.keys()
        ]
        for sign, work_out, neutral in (("×", float.__mul__, 1), ("+", float.__add__, 0)):
            kept = [triple for triple in triples if abs(work_out(*triple[:2]) - triple[2]) <= CENT]
            telling = [triple for triple in kept if not {0, neutral} & set(triple)]
            if len(telling) >= 2 and len(kept) >= MOST_ROWS * len(triples):
                return Relation((first, second, result), sign, work_out)
    return None


def _running_balance(rows: Sequence[Figures], keys: list[str]) -> Iterator[Finding]:
    """A column that grows from row to row by one other column, or by one less another. The newest row may be first."""
    for balance, order in product(keys, (rows, rows[::-1])) if len(rows) > LEAST_ROWS else ():
        steps = [(before, row) for before, row in pairwise(order) if balance in before and balance in row]
        others: list[str | None] = [key for key in keys if key != balance]
        for more, less in permutations([*others, None], 2):

            def expected(
                before: Figures, row: Figures, balance: str = balance, more: str | None = more, less: str | None = less
            ) -> float:
                added, taken = (row[key].value if key and key in row else 0 for key in (more, less))
                return before[balance].value + added - (abs(taken) if more else taken)

            kept = [
                abs(expected(*step) - step[1][balance].value) <= CENT
                and step[0][balance].value != step[1][balance].value
                for step in steps[:ROWS_TO_TRY]
            ]
            if sum(kept) >= 2 and sum(kept) >= 0.5 * len(kept):
                for before, row in steps:
                    used = [row[balance], *(row[key] for key in (more, less) if key and key in row), before[balance]]
                    holds = abs(expected(before, row) - row[balance].value) <= CENT
                    yield _finding(
                        used, "The balance before, with this row,", round(expected(before, row), 4), holds, "row-fails"
                    )
                return


def _finding(figures: Sequence[Figure], what: str, worked_out: float, holds: bool, signal: str) -> Finding:
    names, result = [figure.name for figure in figures], _spelled(figures[0].value)
    if holds:
        return Finding(units=names, signals={"adds-up": 1}, text=f"{what} comes to {result}.")
    text = f"{what} comes to {_spelled(worked_out)}, not {result}."
    return Finding(units=names, signals={signal: 1}, text=text, suggestion=round(worked_out, 2))


def _spelled(number: float) -> str:
    return f"{number:.4f}".rstrip("0").rstrip(".")

"""Compare answers that state a value: a formula, a date, an amount of money or a measure."""

import re
from collections.abc import Sequence

from vse.meaning.dates import possible_dates
from vse.meaning.formulas import compare_formulas
from vse.meaning.money import read_amount
from vse.meaning.units import Measure, quantities_in

_STATES_A_VALUE = re.compile(r"[\d\\^√π]")
_BESIDE_A_NUMBER = re.compile(r"[^\d\s.,-]")


def compare_values(first: str, second: str) -> bool | None:
    """Whether two canonical answers state the same value. None where that does not settle it."""
    if not (_STATES_A_VALUE.search(first) and _STATES_A_VALUE.search(second)):
        return None
    if (as_formulas := compare_formulas(first, second)) is not None:
        return as_formulas
    if len(days := possible_dates(first)) == len(other_days := possible_dates(second)) == 1:
        return days == other_days
    if not (_BESIDE_A_NUMBER.search(first) and _BESIDE_A_NUMBER.search(second)):
        return None
    if (amount := read_amount(first)) and (other := read_amount(second)) and amount.may_equal(other):
        return True
    return _compare_quantities(first, second)


def _compare_quantities(first: str, second: str) -> bool | None:
    if re.sub(r"[\d.,]", "", first) == re.sub(r"[\d.,]", "", second):  # The numbers alone tell, with no units to load.
        return None
    (quantities, rest), (others, other_rest) = quantities_in(first), quantities_in(second)
    if not (_are_among(quantities, others) or _are_among(others, quantities)):
        return False
    return True if quantities and rest == other_rest else None


def _are_among(few: Sequence[frozenset[Measure]], many: Sequence[frozenset[Measure]]) -> bool:
    return all(any(each & other for other in many) for each in few)

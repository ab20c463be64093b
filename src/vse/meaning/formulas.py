"""The value of a formula in LaTeX or plain notation. It is parsed by a grammar and worked out in floating point, so no
code is run and no formula can take long."""

import cmath
import math
import random
import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

MAX_CHARACTERS = 300
TRIALS = 3
_GRAMMAR = r"""
?sum: product | sum "+" product -> add | sum "-" product -> subtract
?product: signed | product _TIMES signed -> multiply | product _DIVIDED signed -> divide
?signed: joined | "-" signed -> negate | "+" signed
?joined: power | joined beside -> multiply
?power: beside | NUMBER -> number | NUMBER "^" exponent -> power_of_number
?beside: factor | factor "^" exponent -> power
?exponent: factor | NUMBER -> number | "-" exponent -> negate
?factor: "(" sum ")" | group | LETTER -> letter | _PI -> pi
    | _FRACTION argument argument -> divide
    | _ROOT radicand -> square_root | _ROOT "[" sum "]" radicand -> root
    | FUNCTION radicand -> function
?radicand: factor | NUMBER -> number
?argument: group | DIGIT -> number
?group: "{" sum "}"
_TIMES.2: "*" | "×" | "·" | "\\times" | "\\cdot"
_DIVIDED.2: "/" | "÷" | "\\div"
_FRACTION.2: /\\[dt]?frac/
_ROOT.2: /\\?sqrt|√/
_PI.2: /\\?pi|π/
FUNCTION.2: /\\?(sin|cos|tan|ln|exp)/
NUMBER: /\d+(\.\d+)?|\.\d+/
DIGIT: /\d/
LETTER: /[a-z](?![a-z]{2})/
%ignore /\s+|\\[,;! ]|\\left|\\right/
"""
_NOTATION = re.compile(r"[\\^√π×÷*]|sqrt|\d ?/ ?\d|\dpi\b")
_MIXED_NUMBER = re.compile(r"^(-?)(\d+)(?: (\d+/\d+)| ?(\\[dt]?frac\{\d+\}\{\d+\}))$")
_OPERATIONS: dict[str, Any] = {
    "add": lambda first, second: first + second,
    "subtract": lambda first, second: first - second,
    "multiply": lambda first, second: first * second,
    "divide": lambda first, second: first / second,
    "negate": lambda value: 0 - value,
    "power": pow,
    "power_of_number": lambda digits, exponent: complex(digits) ** exponent,
    "number": complex,
    "pi": lambda: math.pi,
    "square_root": cmath.sqrt,
    "root": lambda degree, value: value ** (1 / degree),
    "function": lambda name, value: getattr(cmath, name.lstrip("\\").replace("ln", "log"))(value),
}


def compare_formulas(first: str, second: str) -> bool | None:
    """Whether two canonical answers are equal as formulas. None unless both are, and one has more than plain digits."""
    if not (_NOTATION.search(first) or _NOTATION.search(second)):
        return None
    if all(re.fullmatch(r"\d+/\d+", each) for each in (first, second)):  # As likely two dates, or two scores.
        return None
    values, others = _values_of(first), _values_of(second)
    return all(map(_are_close, values, others)) if values and others else None


def _are_close(first: complex, second: complex) -> bool:
    """A decimal may have been rounded to six places."""
    is_rounded = cmath.isclose(first, second, rel_tol=1e-5) and abs(first - second) < 1e-6
    return is_rounded or cmath.isclose(first, second, rel_tol=1e-13)


@lru_cache(maxsize=4096)
def _values_of(text: str) -> tuple[complex, ...]:
    """Its value for a few values of its letters. Empty if it is no formula."""
    from lark import LarkError

    if len(text) <= MAX_CHARACTERS:
        with suppress(LarkError, ArithmeticError, ValueError, RecursionError):
            tree = _parser().parse(_MIXED_NUMBER.sub(r"\1(\2+\3\4)", text.replace("**", "^")))
            values = tuple(_value(tree, trial) for trial in range(TRIALS))
            return values if all(map(cmath.isfinite, values)) else ()
    return ()


def _value(node: Any, trial: int) -> Any:
    if isinstance(node, str):
        return str(node)
    if node.data == "letter":
        return complex(random.Random(f"{node.children[0]}{trial}").uniform(0.5, 2))
    return _OPERATIONS[node.data](*(_value(child, trial) for child in node.children))


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, start="sum", parser="lalr")

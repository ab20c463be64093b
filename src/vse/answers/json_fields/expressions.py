"""The user's rules, such as `net + tax == total`: a small part of Python's expressions, worked out in decimal."""

import ast
import difflib
import operator
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pydantic import JsonValue
from simpleeval import EvalWithCompoundTypes, InvalidExpression

from vse.answers.json_fields.paths import Path
from vse.answers.json_fields.schema_parts import RULES, Schema
from vse.meaning.money import read_amount
from vse.records.errors import one_line

MAX_RULE_CHARACTERS, MAX_STEPS = 1000, 200_000
_FUNCTIONS = ("abs", "all", "any", "len", "max", "min", "round", "sum")
_CONSTANTS = {"null": None, "true": True, "false": False}
_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_ARITHMETIC[ast.Mod] = operator.mod
_SYNTAX = (
    *(ast.Expression, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Call, ast.Constant, ast.Name),
    *(ast.Attribute, ast.Subscript, ast.List, ast.Tuple, ast.GeneratorExp, ast.ListComp, ast.comprehension),
    *(ast.expr_context, ast.boolop, ast.cmpop, ast.Not, ast.USub, ast.UAdd, *_ARITHMETIC),
)


@dataclass(frozen=True)
class Outcome:
    holds: bool | None
    paths: list[Path]
    """Of the values that the rule read."""
    problem: str = ""
    """Why it cannot be worked out."""


def rules_in(part: Schema) -> list[str]:
    return [rules] if isinstance(rules := part.get(RULES, []), str) else list(rules)


def check_rule(rule: str, keys: Collection[str]) -> None:
    """Raises ValueError. `keys` are those that the rule may name, or empty if any may occur."""
    try:
        tree = _parsed(rule)
        nodes = list(ast.walk(tree))
        own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        names = {node.id for node in nodes if isinstance(node, ast.Name)} - own - set(_CONSTANTS)
        called = {getattr(node.func, "id", "") for node in nodes if isinstance(node, ast.Call)}
        if not (names := names - called):
            raise ValueError("it names no field")
        for name in sorted(names - set(keys)) if keys else ():
            close = difflib.get_close_matches(name, keys, 1)
            raise ValueError(f"there is no field {name!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
    except ValueError as error:
        raise ValueError(f"the rule {one_line(rule, 80)!r} is bad: {error}") from None


def apply_rule(rule: str, data: dict[str, JsonValue], path: Path) -> Outcome:
    """`data` is the object at `path`, whose keys the rule names."""
    evaluator = _Evaluator(_Held(data, path))
    try:
        result = evaluator.eval(rule, _parsed(rule).body)
        return Outcome(bool(result), list(evaluator.read))
    except (TypeError, ArithmeticError, ValueError, LookupError, InvalidExpression) as error:
        problem = str(error) if isinstance(error, _CannotTell) else "a value is missing or of another kind"
        return Outcome(None, list(evaluator.read), problem)


@lru_cache(maxsize=256)
def _parsed(rule: str) -> ast.Expression:
    if len(rule) > MAX_RULE_CHARACTERS:
        raise ValueError(f"it is over the limit of {MAX_RULE_CHARACTERS:,} characters")
    try:
        tree = ast.parse(rule.strip().replace("[].", "."), mode="eval")
    except (SyntaxError, RecursionError, MemoryError):
        advice = "; write == for equal" if "=" in rule.replace("==", "") else ""
        raise ValueError(f"it is no expression{advice}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and (getattr(node.func, "id", "") not in _FUNCTIONS or node.keywords):
            raise ValueError(f"it can call only {', '.join(_FUNCTIONS)}")
        if not isinstance(node, _SYNTAX) or getattr(node, "attr", getattr(node, "id", "")).startswith("__"):
            raise ValueError("it can use only fields, + - * / %, comparisons, and, or, not, if and for")
    if sum(1 for _ in ast.walk(tree)) > 400:
        raise ValueError("it is over the limit of 400 parts")
    if isinstance(tree.body, ast.BinOp):
        raise ValueError("it compares nothing")
    return tree


class _CannotTell(ValueError):
    pass


@dataclass(frozen=True)
class _Held:
    """An object of the answer, which knows where it is."""

    data: dict[str, JsonValue]
    path: Path


class _Evaluator(EvalWithCompoundTypes):  # type: ignore[misc]
    """A name or an attribute is only ever a key of the answer. The key of a list is that of each of its rows."""

    def __init__(self, root: _Held) -> None:
        functions = {
            "abs": lambda value: abs(_number(value)),
            "all": all,
            "any": any,
            "len": len,
            "max": max,
            "min": min,
        }
        functions["sum"] = lambda values: sum((_number(value) for value in values if value is not None), Decimal(0))
        functions["round"] = lambda value, places=0: _number(value).quantize(Decimal(10) ** -places, "ROUND_HALF_UP")
        super().__init__(functions=functions, names={})
        self._root, self._steps = root, 0
        self.read: dict[Path, None] = {}
        self.operators |= {kind: _in_decimal(function) for kind, function in _ARITHMETIC.items()}
        for kind in (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE):
            self.operators[kind] = _comparing(self.operators[kind])
        self.nodes |= {
            ast.Name: lambda node: _CONSTANTS[node.id] if node.id in _CONSTANTS else self._inside(root, node.id),
            ast.Attribute: lambda node: self._inside(self._eval(node.value), node.attr),
            ast.Subscript: lambda node: self._inside(self._eval(node.value), self._eval(node.slice)),
            ast.Constant: lambda node: _plain(node.value),
        }

    def _eval(self, node: ast.AST) -> Any:
        self._count()
        return super()._eval(node)

    def _count(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise _CannotTell(f"it takes over {MAX_STEPS:,} steps")

    def _inside(self, container: Any, key: Any) -> Any:
        if isinstance(container, list):
            return [self._inside(row, key) for row in container] if isinstance(key, str) else container[int(key)]
        if not isinstance(container, _Held):
            raise TypeError
        return self._taken(container.data.get(key), (*container.path, str(key)))

    def _taken(self, value: JsonValue, path: Path) -> Any:
        self._count()
        if isinstance(value, dict):
            return _Held(value, path)
        if isinstance(value, list) and value:
            return list(self._rows(value, path))
        self.read[path] = None
        return _plain(value)

    def _rows(self, rows: list[JsonValue], path: Path) -> Iterator[Any]:
        return (self._taken(row, (*path, place)) for place, row in enumerate(rows))


def _plain(value: Any) -> Any:
    return Decimal(repr(value)) if type(value) in (int, float) else value


def _number(value: Any) -> Decimal:
    if isinstance(value, str) and (amount := read_amount(value)):
        return amount.value
    if not isinstance(value, Decimal | int):
        raise TypeError
    return Decimal(value)


def _in_decimal(function: Any) -> Any:
    return lambda first, second: function(_number(first), _number(second))


def _comparing(function: Any) -> Any:
    """Beside a number, a text is an amount."""

    def compare(first: Any, second: Any) -> Any:
        if None in (first, second) and function in (operator.eq, operator.ne):
            return function(first, second)
        has_number = isinstance(first, Decimal) or isinstance(second, Decimal)
        return function(_number(first), _number(second)) if has_number else function(first, second)

    return compare

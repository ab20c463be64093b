"""The name under which a run or a policy knows a model function."""

import dis
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from vse.config.groups import FINGERPRINT_MARK, FUNCTION_PREFIX
from vse.records.digests import digest_of

MAX_DEPTH = 4
_NAMING_ATTRIBUTES = ("model", "model_name", "model_id", "name")


def name_of(function: Callable[..., Any]) -> str:
    """A function's own name. Lambdas, closures, partials and objects share theirs, so they get a fingerprint too."""
    name = getattr(function, "__qualname__", type(function).__qualname__)
    if inspect.isfunction(function) and "<" not in name:
        return FUNCTION_PREFIX + name
    return f"{FUNCTION_PREFIX}{name}{FINGERPRINT_MARK}{digest_of(_description(function, 0))[:8]}"


def _description(value: object, depth: int) -> Any:
    """Code and constants, as JSON. What may change as the function is called, such as a list, is left out."""
    if value is None or isinstance(value, str | int | float):
        return value
    parts = _parts_of(value) if depth < MAX_DEPTH else []
    return [type(value).__name__, *(_description(part, depth + 1) for part in parts)]


def _parts_of(value: object) -> list[object]:
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, CodeType):
        return [value.co_code.hex(), *value.co_names, *value.co_consts]
    if isinstance(value, FunctionType):
        keywords = value.__kwdefaults__ or {}
        return [value.__code__, *(value.__defaults__ or ()), *keywords.values(), *_captured_by(value)]
    if isinstance(value, partial):
        return [value.func, *value.args, *(part for pair in sorted(value.keywords.items()) for part in pair)]
    owner = value.__self__ if inspect.ismethod(value) else value
    names = (inspect.getattr_static(owner, attribute, None) for attribute in _NAMING_ATTRIBUTES)
    return [name for name in names if isinstance(name, str)]


def _captured_by(function: FunctionType) -> list[object]:
    """The values of its closure, without the variables that it assigns itself, such as a count of calls."""
    assigned = {step.argval for step in dis.get_instructions(function) if step.opname == "STORE_DEREF"}
    values = []
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            values += [] if name in assigned else [cell.cell_contents]
    return values

"""What can go wrong. Every message is written for the user and fits on one line."""

import importlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import util
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class VseError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(VseError, ValueError):
    """An image, question, file or setting cannot be used."""


class ModelError(VseError):
    """A model cannot be loaded or reached, so no further question would fare better."""


class NoAnswerError(VseError):
    """The model gave no usable answer to one question."""


def one_line(message: object, limit: int = 400) -> str:
    """Squeeze someone else's message so that it can be quoted in one of ours."""
    # Half of a surrogate pair, as where a message was cut inside an emoji, could be neither printed nor stored.
    line = " ".join(str(message).encode(errors="replace").decode().split()) or type(message).__name__
    return line if len(line) <= limit else line[: limit - 1] + "…"


def first_problem(error: "ValidationError") -> str:
    """Name the first field that pydantic refused, and why."""
    problem = error.errors()[0]
    place = ".".join(str(step) for step in problem["loc"])
    reason = problem["msg"].removeprefix("Value error, ")
    return one_line(f"{place}: {reason}" if place else reason)


def check_format_version(error: "ValidationError", path: object, newest: int) -> None:
    """Raise if pydantic refused a stored file for its format version."""
    for problem in error.errors():
        if problem["loc"] == ("format_version",) and problem["type"] == "literal_error":
            raise InputError(
                f"{path} has format version {json.dumps(problem['input'])[:20]}, and this release reads up to "
                f"{newest}; upgrade visual-semantic-entropy."
            ) from None


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around imports of optional dependencies: say how to get them if they are missing."""
    try:
        yield
    except ImportError as error:
        folder = "." if util.find_spec("torch") else "./slim"
        raise InputError(
            f"This needs the '{extra}' extra: run pip install '{folder}[{extra}]' in a copy of the project."
        ) from error


def import_extra(module: str, extra: str) -> ModuleType:
    with needing_extra(extra):
        return importlib.import_module(module)


@contextmanager
def loading_model(name: str) -> Iterator[None]:
    """Turn the many ways in which a checkpoint fails to load into one line."""
    try:
        yield
    except VseError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and not Path(name).is_dir():
            advice = "It is not a folder, and the hub did not give it: check the name, your connection and your access."
            raise ModelError(f"Cannot load the model {name!r}. {advice} ({one_line(error, 160)})") from error
        if "trust_remote_code" in str(error):
            raise ModelError(f"The model {name!r} runs its own code; allow that with --trust-remote-code.") from error
        raise ModelError(f"Cannot load the model {name!r}: {one_line(error, 240)}") from error

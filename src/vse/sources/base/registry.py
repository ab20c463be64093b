"""Named functions whose keyword parameters can be written into the name, as in `se:views=perturbed`."""

import difflib
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from vse.records.errors import InputError, first_problem


@dataclass(frozen=True, kw_only=True)
class Entry:
    name: str
    function: Callable[..., Any]
    needs: tuple[str, ...]
    """Names of what must exist first. `{parameter}` stands for that parameter's value."""

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    @property
    def parameters(self) -> dict[str, inspect.Parameter]:
        signature = inspect.signature(self.function, eval_str=True)
        return {
            name: parameter
            for name, parameter in signature.parameters.items()
            if parameter.default is not parameter.empty
        }


EntryT = TypeVar("EntryT", bound=Entry)


@dataclass(frozen=True)
class Variant(Generic[EntryT]):
    """An entry with a value for each parameter."""

    name: str
    """Canonical: parameters are sorted, and those at their defaults are left out."""
    entry: EntryT
    arguments: dict[str, Any]

    @property
    def needs(self) -> list[str]:
        return [need.format(**self.arguments) for need in self.entry.needs]

    def __call__(self, subject: object) -> Any:
        return self.entry.function(subject, **self.arguments)


class Registry(Generic[EntryT]):
    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._entries: dict[str, EntryT] = {}
        self._variants: dict[str, Variant[EntryT]] = {}

    def __iter__(self) -> Iterator[EntryT]:
        return iter(self._entries.values())

    def add(self, entry: EntryT) -> None:
        if not entry.name.replace("-", "_").isidentifier() or entry.name != entry.name.lower():
            raise InputError(f"Name a {self._kind} with lower-case letters, digits and hyphens, not {entry.name!r}.")
        # The same module may define a name again, as a notebook cell does when it is run twice.
        if self._entries.get(entry.name, entry).function.__module__ != entry.function.__module__:
            raise InputError(f"There already is a {self._kind} named {entry.name!r}.")
        self._entries[entry.name] = entry
        self._variants.clear()

    def knows(self, written: str) -> bool:
        """A stored run may name what a plug-in defined, while the plug-in is not loaded."""
        try:
            self.resolve(written)
        except InputError:
            return False
        return True

    def resolve(self, written: str) -> Variant[EntryT]:
        if written not in self._variants:
            self._variants[written] = self._parse(written)
        return self._variants[written]

    def _parse(self, written: str) -> Variant[EntryT]:
        name, *assignments = (part.strip() for part in written.replace(",", ":").split(":"))
        entry = self._entries.get(name.lower())
        if entry is None:
            choices = difflib.get_close_matches(name.lower(), self._entries) or list(self._entries)
            raise InputError(f"Unknown {self._kind} {name!r}. Try: {', '.join(choices)}.")
        parameters = entry.parameters
        defaults = {key: parameter.default for key, parameter in parameters.items()}
        arguments = dict(defaults)
        for assignment in assignments:
            key, _, value = assignment.partition("=")
            if key not in parameters:
                known = ", ".join(parameters) or "none"
                raise InputError(f"The {self._kind} {entry.name} has no parameter {key!r}. It has: {known}.")
            annotation = parameters[key].annotation
            kind = type(defaults[key]) if annotation is inspect.Parameter.empty else annotation
            try:
                arguments[key] = TypeAdapter(kind).validate_python(value)
            except ValidationError as error:
                raise InputError(f"Bad value for {key} in {written!r}: {first_problem(error)}.") from None
        changed = [f"{key}={_spell(value)}" for key, value in sorted(arguments.items()) if value != defaults[key]]
        return Variant(":".join([entry.name, *changed]), entry, arguments)


def _spell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)

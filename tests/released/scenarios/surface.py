"""The names, arguments and flags that users type. The routes are in `serving`, the keyword settings in `extending`."""

import inspect
import re

import vse
from tests.released.harness.sandbox import terminal_lines

# Users get the other classes from the package, and never make one.
MADE_BY_USERS = ("Assessor", "Run")


def python_names(sandbox):
    return {name: _describe(name, getattr(vse, name)) for name in vse.__all__}


def commands(sandbox):
    main_help = sandbox.run("--help").out
    names = [cells[0] for cells in _help_rows(main_help, "Commands")]
    return {"vse": _usage(main_help)} | {name: _usage(sandbox.run(f"{name} --help").out) for name in names}


def method_list(sandbox):
    (listed,) = sandbox.run("methods --json").rows
    facts = ("needs", "parameters", "model_calls", "helper_calls", "range", "summary")
    return {
        "listed": {each["name"]: {fact: each[fact] for fact in facts} for each in listed},
        "printed": sandbox.run("methods --views 4").as_text(),
    }


def _describe(name, public):
    if not inspect.isclass(public):
        return _signature(public)
    if issubclass(public, Exception):
        return {"bases_include": [each.__name__ for each in public.__mro__]}
    described = dict.fromkeys(getattr(public, "model_fields", ()), "field")
    if name in MADE_BY_USERS:
        described["__init__"] = _signature(public)
    for member_name, member in inspect.getmembers(
        public, lambda each: inspect.isfunction(each) or isinstance(each, property)
    ):
        is_public = not member_name.startswith("_") or member_name in ("__iter__", "__len__")
        if is_public and not _comes_from_a_library(member):
            described[member_name] = "field" if isinstance(member, property) else _signature(member)
    return described


def _comes_from_a_library(member):
    function = member.fget if isinstance(member, property) else member
    return not function.__module__.startswith("vse")


def _signature(function):
    """Without annotations, which may widen. A new parameter passes if it has a default and moves no other."""
    described = {"required": []}
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            described["*" if each.kind is each.VAR_POSITIONAL else "**"] = "taken"
        elif each.name != "self":
            how = "by keyword" if each.kind is each.KEYWORD_ONLY else f"in place {place}"
            described[each.name] = how if each.default is each.empty else f"{how}, by default {each.default!r}"
            described["required"] += [each.name] * (each.default is each.empty)
    return described


def _usage(help_text):
    arguments = list(_help_rows(help_text, "Arguments"))
    options = [cells for cells in _help_rows(help_text) if cells[0].startswith("--")]
    return {
        "arguments": [cells[0] for cells in arguments],
        "required": [cells[0] for cells in options if "[required]" in cells[-1]],
        **{cells[0]: _option(cells) for cells in options},
    }


def _option(cells):
    described = {}
    kind = next((cell for cell in cells[1:] if re.match(r"<|\[\S+\|", cell)), None)
    if kind and "|" in kind:
        described["choices_include"] = kind.strip("<>[]").split("|")
    else:
        described["takes"] = kind and re.search(r"\w+", kind)[0]
    if default := re.search(r"\[default: \(?(.*?)\)?\]$", cells[-1]):
        described["default"] = default[1]
    return described


def _help_rows(help_text, panel=""):
    """The cells of each row in the help's panels, or in the one with this title."""
    title = ""
    for line in terminal_lines(help_text):
        if line.startswith("╭"):
            title = line
        elif line.startswith("│") and panel in title:
            yield line.strip("│* ").split("  ")


SCENARIOS = (python_names, commands, method_list)

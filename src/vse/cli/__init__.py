"""The `vse` command."""

import importlib
import io
import logging
import os
import sys
from typing import Annotated

import typer

from vse.cli.messages import say
from vse.records.errors import InputError, VseError, one_line
from vse.system.discovery import own_version

# Each command is the function of the same name in its module, which is imported only when it is the one called.
COMMANDS = {
    "demo": ("demo", "Ask two questions about a built-in photograph, and check a caption."),
    "ask": ("ask", "Ask one question about an image, and see how far to doubt the answer."),
    "check": ("check", "Check an answer from anywhere against its image."),
    "score": ("score", "Score answers that you already have, or a run's stored evidence, with no vision model."),
    "run": ("run", "Assess many questions into a folder. The same command resumes."),
    "export": ("export", "Write a row for each item of a run."),
    "eval": ("evaluate", "Compare how well the methods find wrong answers, with intervals."),
    "calibrate": ("calibrate", "Fit a policy that abstains, with a guaranteed error rate on the answers it accepts."),
    "review": ("review", "Mark and correct a run's answers on a local page."),
    "audit": ("audit", "Certify a run's answers: find those among which few are wrong, from few labels."),
    "import": ("import_labels", "Bring labels and corrections into a run from files."),
    "report": ("report", "Write one HTML file that shows a run, to send to someone."),
    "serve": ("serve", "Serve an OpenAI-compatible API that adds uncertainty, and a page to try it."),
    "analyze": ("analyze", "Run one of the paper's studies on your model and data."),
    "methods": ("methods", "List the methods, with what each needs, its cost and its range."),
}


def main() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    logging.getLogger("vse").addHandler(logging.StreamHandler())
    logging.getLogger("vse").setLevel(logging.INFO)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Results are UTF-8, whatever the system's own code page.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    sys.exit(execute(sys.argv[1:] or ["--help"]))


def execute(arguments: list[str]) -> int:
    """Run a command and return its exit status, with one line on standard error for what went wrong."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, callback=_root)
    try:
        for name, (module, summary) in COMMANDS.items():
            called = name in arguments[:2]
            app.command(name, help=summary)(
                getattr(importlib.import_module(f"vse.cli.{module}"), module) if called else lambda: None
            )
        return int(app(arguments, prog_name="vse", standalone_mode=False) or 0)
    except VseError as error:
        say(f"Error: {error}")
        return 2 if isinstance(error, InputError) else 1
    except typer.TyperException as error:
        say(f"Error: {_message_of(error)}")
        return 2
    except OSError as error:
        say(f"Error: {one_line(error)}")
        return 1


def _message_of(error: typer.TyperException) -> str:
    # Arguments are filled from the right, so the parser blames a list of images for whichever one is missing.
    if isinstance(error, typer.BadParameter) and error.ctx and error.param and error.param.nargs < 0:
        names = [param.name for param in error.ctx.command.params if param.param_type_name == "argument"]
        if len(names) > 1:
            return f"An argument is missing. Give these in order: {', '.join(map(str, names))}."
    return one_line(error.format_message())


def _print_version(wanted: bool) -> None:
    if wanted:
        print(own_version())
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Tells you when a vision-language model's answer about an image should not be trusted."""

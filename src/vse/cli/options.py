"""Options that several commands share. Those for settings are made from their fields, and from the answer formats."""

import functools
import importlib
import inspect
import json
import runpy
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from vse.answers.base.format import formats_by_option
from vse.config.groups import MachineSettings, ModelSettings, SamplingSettings, ScoringSettings, SettingsGroup
from vse.config.settings import INTERNAL_SETTINGS, Settings, option_name
from vse.records.errors import InputError, VseError, one_line

Command = Callable[..., Any]

# The first group that has a setting gives its heading in the help.
_HEADINGS: dict[type[SettingsGroup], str] = {
    MachineSettings: "Machine and server",
    ModelSettings: "Models",
    SamplingSettings: "Sampling",
    ScoringSettings: "Scoring",
}
# Settings that are typed in another form than they are kept in.
_TYPED_AS: dict[str, Any] = {"methods": str, "extra_body": str, "roles": list[str]}

FIRST_OPTIONS = ("model", "base_url", "witness", *formats_by_option(), "rules", "ocr", "method")
"""What a newcomer needs. The help has these at its top, and all others under headings."""
ALL_SETTINGS = (
    *FIRST_OPTIONS,
    *(name for name in Settings.model_fields if name not in (*INTERNAL_SETTINGS, *FIRST_OPTIONS)),
)
MORE = "Policies, presets and plug-ins"
SCORING_SETTINGS = (
    *(name for name in ScoringSettings.model_fields if name not in INTERNAL_SETTINGS),
    "device",
    "trust_remote_code",
)
JUDGE_SETTINGS = ("helper_model", "helper_base_url")

Force = Annotated[bool, typer.Option("--force", help="Replace --out even if it was edited, or is not our output.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Preset = Annotated[
    str | None, typer.Option(help="'paper' pins the paper's settings. Other options override it.", rich_help_panel=MORE)
]
Encoding = Annotated[
    str | None, typer.Option(help="The file's encoding, if not Unicode. Excel on Windows often uses cp1252.")
]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook. By default, the active one that fits.")]
Plugins = Annotated[
    list[str] | None,
    typer.Option("--plugin", help="A Python file or module that adds sources or methods.", rich_help_panel=MORE),
]
PolicyFile = Annotated[
    Path | None,
    typer.Option("--policy", help="A file from vse calibrate. Adds p_wrong and abstain.", rich_help_panel=MORE),
]
Witnesses = Annotated[
    list[str] | None,
    typer.Option(
        "--witness",
        help="Another model that looks at the same image, such as smolvlm2; repeat it for more. One on a server is "
        "MODEL@URL, with its key in VSE_WITNESS_API_KEY.",
    ),
]
Grading = Annotated[
    str | None,
    typer.Option(help="match, vqa, vqa-verbatim, aokvqa, vilp, braces, mmvet or judge. By default, the data's own."),
]
Cutoff = Annotated[float | None, typer.Option(help="The least score of the rule that counts as right.")]
ScoreColumns = Annotated[
    list[str] | None,
    typer.Option("--score-column", help="A column with scores of your own, higher for less trustworthy."),
]
Labels = Annotated[Path | None, typer.Option(help="A table of 'id' and 'correct', to use in place of a rule.")]


def _data(text: str, kind: Any = str) -> Any:
    return Annotated[kind | None, typer.Option(help=text, rich_help_panel="Data")]


DATA_OPTIONS = {
    "encoding": Encoding,
    "sheet": Sheet,
    "question": _data("One question for every image."),
    "images": _data("The folder that image paths start from. By default, the table's.", Path),
    "id_column": _data("The column of ids, if not 'id'."),
    "image_column": _data("The column of images, if not 'image'."),
    "question_column": _data("The column of questions, if not 'question'."),
    "reference_column": _data("The column of true answers."),
    "choices_column": _data("The column that holds each row's own choices."),
    "source": _data("For a benchmark: its download on disk, or another hub id."),
    "split": _data("The split of a Hugging Face data set, of folders named by class, or of a benchmark."),
}


def with_settings(names: Iterable[str], more: Mapping[str, Any] | None = None) -> Callable[[Command], Command]:
    """Give a command an option for each setting, and `more`. It gets those that the user gave as `**settings`."""
    annotations = {**(more or {}), **{name: _annotation(name) for name in names}}
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [parameter for parameter in signature.parameters.values() if parameter.kind is not parameter.VAR_KEYWORD]

        @functools.wraps(command)
        def wrapper(**arguments: Any) -> Any:
            given = {
                parameter.name: value for parameter in added if (value := arguments.pop(parameter.name)) is not None
            }
            if "extra_body" in given:
                given["extra_body"] = _parse_json(given["extra_body"])
            if "roles" in given:
                given["roles"] = dict(map(_role_and_model, given["roles"]))
            return command(**arguments, **given)

        wrapper.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
        return wrapper

    return decorate


def load_plugins(plugins: list[str] | None) -> None:
    for plugin in plugins or ():
        try:
            if plugin.endswith(".py"):
                runpy.run_path(plugin, run_name=f"plugin_{Path(plugin).stem}")
            else:
                sys.path.append("")  # As `python -m` would, find a module in the current folder.
                importlib.import_module(plugin)
        except VseError:
            raise
        except Exception as error:
            raise InputError(f"Cannot load the plugin {plugin}: {type(error).__name__}: {one_line(error)}") from error


def _annotation(name: str) -> Any:
    kind: Any
    if name == "witness":  # It is kept as roles, and so has no field of its own.
        return Witnesses
    if (answer_format := formats_by_option().get(name)) is not None and answer_format.option is not None:
        kind = bool if answer_format.option.is_switch else str
        option = typer.Option(option_name(name), help=answer_format.option.help)
        return Annotated[kind | None, option]
    field = Settings.model_fields[name]
    heading = next(heading for group, heading in _HEADINGS.items() if name in group.model_fields)
    kind = _TYPED_AS.get(name, field.annotation)
    option = typer.Option(
        option_name(name),
        help=field.description,
        show_default=str(field.default) if field.default or (field.default == 0 and kind is not bool) else False,
        rich_help_panel=None if name in FIRST_OPTIONS else heading,
    )
    return Annotated[kind | None, option]


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"--extra-body is not valid JSON: {one_line(error)}.") from None


def _role_and_model(written: str) -> tuple[str, str]:
    role, _, model = (part.strip() for part in written.partition("="))
    if not model or "@" in role:  # The text is not quoted, since an address may hold a key.
        raise InputError("--role takes NAME=MODEL or NAME=MODEL@URL, such as verifier=smolvlm.")
    return role, model

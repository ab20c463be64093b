"""Which format applies: the one that the user's options choose, an item's own, or the one that samples are in."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vse.answers.base.format import AnswerFormat, formats_by_option
from vse.answers.json_fields.format import ANY_JSON, JsonFields, is_meant_as_json
from vse.answers.json_fields.schemas import schema_like
from vse.answers.short_text import ShortText
from vse.config.groups import AUTO
from vse.config.options import defaults_under, is_set, make_settings
from vse.config.settings import Settings, option_name
from vse.records.errors import InputError
from vse.records.evidence import Item, Sample
from vse.records.json_values import parse_json
from vse.system.user_text import read_text

MAX_OPTION_FILE_BYTES = 4 * 2**20
JSON_WITH_NO_SCHEMA: dict[str, Any] = {"schema": ANY_JSON}


def read_settings(options: Mapping[str, Any], base: Mapping[str, Any] | None = None) -> Settings:
    """Lay the options over their `preset`, and that over `base`. Each format checks the value of its own option."""
    defaults, checked = defaults_under(options, base or {}), check_format_options(options)
    for name in checked:
        chosen = formats_by_option()[name]
        if chosen.option is None or is_set(defaults.get(name)):
            continue
        if chosen.option.least_max_tokens:
            defaults["max_tokens"] = max(chosen.option.least_max_tokens, defaults.get("max_tokens", 0))
        if chosen.own_method is not None:  # A preset's method cannot score this format.
            defaults["method"] = AUTO
    settings = make_settings({**options, **checked}, defaults, formats_by_option())
    _refuse_two_formats(set(settings.format_options))
    if settings.rules:
        if not (answer_format := format_of(settings.format_options or JSON_WITH_NO_SCHEMA)).is_read_from_pages:
            raise InputError("--rule is about the fields of JSON answers.")
        answer_format.check_rules(settings.rules)
    return settings


def read_files_named(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with a file that a format's option names replaced by its text. Not for a server's requests."""
    read = dict(options)
    for name, value in format_options_in(options).items():
        if isinstance(value, os.PathLike) or (isinstance(value, str) and formats_by_option()[name].names_a_file(value)):
            read[name] = read_text(Path(value).expanduser(), MAX_OPTION_FILE_BYTES)
    return read


def format_options_in(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in formats_by_option() if is_set(options.get(name))}


def check_format_options(options: Mapping[str, Any]) -> dict[str, Any]:
    chosen = format_options_in(options).items()
    return {
        name: value if value is ANY_JSON else formats_by_option()[name].read_option(value) for name, value in chosen
    }


def format_of(options: Mapping[str, Any]) -> AnswerFormat:
    """The format that checked or stored options choose."""
    chosen = (formats_by_option()[name](value) for name, value in format_options_in(options).items())
    return next(chosen, ShortText())


def own_format(item: Item) -> dict[str, Any]:
    """The format option that an item brings along. One that the user chose for all items comes first."""
    return {"choices": item.choices} if item.choices else {}


def format_shown_by(texts: Sequence[str]) -> dict[str, Any]:
    """The format option for given answers or samples. JSON is scored by field."""
    return JSON_WITH_NO_SCHEMA if 2 * sum(map(is_meant_as_json, texts)) > len(texts) else {}


def format_like(answer: str) -> dict[str, Any]:
    """The format option for a given answer. Raises `InputError` for broken JSON."""
    if not is_meant_as_json(answer):
        return {}
    if problem := JsonFields(ANY_JSON).checked(Sample(text=answer), "", is_under_test=True).problem:
        raise InputError(f"The answer cannot be checked: {problem}.")
    return JSON_WITH_NO_SCHEMA


def with_keys_of(answer: Sample | None, settings: Settings) -> Settings:
    """Where given JSON has no schema, a checker is asked for the keys that this answer has."""
    if answer is None or not answer.valid or settings.format_options != JSON_WITH_NO_SCHEMA:
        return settings
    return settings.model_copy(update={"format_options": {"schema": schema_like(parse_json(answer.text))}})


def _refuse_two_formats(names: set[str]) -> None:
    if names == {"choices", "schema"}:
        raise InputError("Give choices or a schema, not both; a schema can hold choices as an enum.")
    if len(names) > 1:
        raise InputError(f"Give one answer format, not {' and '.join(map(option_name, sorted(names)))}.")

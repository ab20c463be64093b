"""From a user's flat options to settings: presets, defaults and the spelling of roles."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vse.config.groups import MAX_WITNESSES, OPTIONS_OF_ROLES, SHORT_ANSWER_INSTRUCTION, is_witness, witness_role
from vse.config.settings import INTERNAL_SETTINGS, Settings
from vse.records.errors import InputError, first_problem, one_line

# Spelled out in full, so that a later change of a default cannot move results made with the preset.
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "views": 10,
        "adaptive": False,
        "perturbation": "noise",
        "sigma": 20,
        "temperature": 1,
        "max_tokens": 32,
        "instruction": SHORT_ANSWER_INSTRUCTION,
        "seed": 0,
        "helper_model": "Qwen/Qwen2.5-3B-Instruct",
        "method": "vse",
        "distance": "nli",
        "distance_model": "microsoft/deberta-v2-xlarge-mnli",
        "nli_template": 'The answer to "{question}" is {answer}.',
        "nli_rule": "mean",
        "linkage": "average",
        "cut": 0.5,
    }
}
_HOSTED_MODEL = re.compile(r"(?P<name>.*?)@(?P<address>\w+://.*)")
_ROLE_NAME = re.compile(r"[a-z][a-z0-9-]*")


def defaults_under(options: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    """The values that the options are laid over: their `preset`, and under that `base`."""
    preset = options.get("preset")
    if preset is not None and preset not in PRESETS:
        raise InputError(f"Unknown preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    defaults = {**base, **PRESETS.get(preset or "", {})}
    if defaults.get("model", "") is None:  # A run or a policy that asked no vision model names none.
        del defaults["model"]
    if options.get("distance", defaults.get("distance")) != defaults.get("distance"):
        # A model and a cut belong to the distance that they were chosen for.
        defaults.update(distance_model=None, cut=None)
    return defaults


def make_settings(options: Mapping[str, Any], defaults: Mapping[str, Any], format_names: Collection[str]) -> Settings:
    """`format_names` are the options that choose an answer format, whose values have been checked already."""
    if internal := options.keys() & set(INTERNAL_SETTINGS):
        raise InputError(f"There is no setting {min(internal)}.")
    given = {name: _as_text_if_path(value) for name, value in options.items() if name != "preset"}
    if "rules" in given:
        given["rules"] = [given["rules"]] if isinstance(given["rules"], str) else given["rules"] or []
    if "instruction" in given and given["instruction"] is None:
        given["instruction"] = ""
    roles = _roles(given.pop("roles", None) or {}, given.pop("witness", None) or [], defaults)
    values = {**defaults, **given, **roles}
    format_options = {name: value for name in format_names if is_set(value := values.pop(name, None))}
    try:
        return Settings(**values, format_options=format_options)
    except ValidationError as error:
        raise InputError(f"Bad setting {first_problem(error)}.") from None


def is_set(value: object) -> bool:
    """Whether the value of a format's option chooses that format. An empty schema does."""
    return value is not None and value is not False


def check_role_name(role: object) -> None:
    if not (isinstance(role, str) and _ROLE_NAME.fullmatch(role)):
        raise InputError(f"Name a role with lower-case letters, digits and hyphens, not {one_line(repr(role), 60)}.")


def _roles(given: object, witnesses: object, defaults: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Addresses are split off only from what the user gave, so that no stored file can name a server."""
    stored = defaults.get("roles", {})
    if not (isinstance(given, Mapping) and isinstance(stored, Mapping)):
        raise InputError("The roles must map names to models, such as {'verifier': 'smolvlm'}.")
    if given_witnesses := _witness_roles(witnesses):
        stored = {role: model for role, model in stored.items() if not is_witness(role)}
    given = {**given, **given_witnesses}
    names = {**stored, **{role: _as_text_if_path(model) for role, model in given.items()}}
    addresses = {role: each for role, each in defaults.get("role_base_urls", {}).items() if role not in given}
    for role, model in names.items():
        check_role_name(role)
        if role in OPTIONS_OF_ROLES:
            raise InputError(f"The {role} role is filled by {OPTIONS_OF_ROLES[role]}.")
        if role in given and isinstance(model, str):
            names[role], address = _name_and_address(model)
            addresses |= {role: address} if address else {}
    return {"roles": names, "role_base_urls": addresses}


def _name_and_address(model: str) -> tuple[str, str | None]:
    """A name is stored and an address may hold a key, so a miswritten address must neither pass nor be quoted."""
    hosted = _HOSTED_MODEL.fullmatch(model)
    name = hosted["name"] if hosted else model
    if not name or "://" in name or (not hosted and "@" in name and not Path(name).expanduser().is_dir()):
        raise InputError("Write a model as its name, or as NAME@URL, such as my-model@http://localhost:8000/v1.")
    return name, hosted["address"] if hosted else None


def as_list_of_models(models: object) -> list[Any]:
    return list(models) if isinstance(models, list | tuple) else [models]


def _witness_roles(witnesses: object) -> dict[str, object]:
    listed = as_list_of_models(witnesses)
    if len(listed) > MAX_WITNESSES:
        raise InputError(f"The limit is {MAX_WITNESSES} witnesses, not {len(listed)}.")
    return {witness_role(number): model for number, model in enumerate(listed, 1)}


def _as_text_if_path(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value

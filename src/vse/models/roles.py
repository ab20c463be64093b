"""Which model fills each role."""

import os
import re
from collections.abc import Mapping
from typing import Any

from vse.config.groups import (
    FUNCTION_PREFIX,
    HELPER,
    OPTIONS_OF_ROLES,
    PAGE,
    READER,
    VISION,
    ModelSettings,
    is_witness,
    witness_role,
)
from vse.config.options import as_list_of_models
from vse.models.function_names import name_of
from vse.models.specs import FunctionSpec, HostedSpec, LocalSpec, ModelFunction, ModelSpec

VISION_KEY_VARIABLE, WITNESS_KEY_VARIABLE = "OPENAI_API_KEY", "VSE_WITNESS_API_KEY"


def specs_by_role(
    settings: ModelSettings, temperature: float, functions: Mapping[str, ModelFunction]
) -> dict[str, ModelSpec]:
    """A description for each role that has a model. `functions` are the models that are Python functions, by role."""
    names = {VISION: settings.model, HELPER: settings.helper_model, **settings.roles}
    addresses = {VISION: settings.base_url, HELPER: settings.helper_base_url, **settings.role_base_urls}
    specs: dict[str, ModelSpec] = {}
    for role, name in names.items():
        common: dict[str, Any] = {"name": name, "sees_images": sees_images(role), "max_side": settings.max_side}
        if role in functions or name.startswith(FUNCTION_PREFIX):
            specs[role] = FunctionSpec(**common, function=functions.get(role), concurrency=settings.concurrency)
        elif (address := addresses.get(role)) is not None:
            specs[role] = HostedSpec(**common, **_connection(role, address, settings), temperature=temperature)
        else:
            machine = settings.model_dump(
                include={"device", "dtype", "plain_encoder", "trust_remote_code", "batch_size"}
            )
            limits = tuple(re.findall(r"(\w+)=([^,]+)", settings.max_memory or ""))
            specs[role] = LocalSpec(
                **common, **machine, max_memory=limits, revision=settings.revision if role == VISION else None
            )
    return specs


def filled_roles(settings: ModelSettings) -> set[str]:
    """The roles that probes can ask, and those of the readers that are turned on."""
    return {VISION, HELPER, READER, *settings.roles, *([PAGE] if settings.ocr else [])}


def sees_images(role: str) -> bool:
    return role != HELPER


def take_functions(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, ModelFunction]]:
    """The options with each model function replaced by its name, and those functions by role."""
    named, roles = dict(options), options.get("roles")
    functions = {}
    if isinstance(roles, Mapping):
        functions = {role: model for role, model in roles.items() if callable(model)}
        named["roles"] = {**roles, **{role: name_of(function) for role, function in functions.items()}}
    if witnesses := as_list_of_models(options.get("witness") or []):
        functions |= {witness_role(number): witness for number, witness in enumerate(witnesses, 1) if callable(witness)}
        named["witness"] = [name_of(witness) if callable(witness) else witness for witness in witnesses]
    if callable(options.get("model")):
        functions[VISION], named["model"] = options["model"], name_of(options["model"])
    return named, functions


def _connection(role: str, address: str, settings: ModelSettings) -> dict[str, Any]:
    """One provider's key, and the fields that are meant for it, must never be sent to another."""
    is_vision_server = address == settings.base_url
    own_key = f"VSE_{role.upper().replace('-', '_')}_API_KEY"
    if is_witness(role) and own_key not in os.environ and _is_on_first_witness_server(role, settings):
        own_key = WITNESS_KEY_VARIABLE
    shares_key = role == VISION or (is_vision_server and own_key not in os.environ)
    return {
        "base_url": address,
        "key_variable": VISION_KEY_VARIABLE if shares_key else own_key,
        "server": settings.server if is_vision_server else None,
        "extra_body": settings.extra_body if is_vision_server else {},
        **settings.model_dump(include={"concurrency", "timeout", "retries"}),
    }


def _is_on_first_witness_server(role: str, settings: ModelSettings) -> bool:
    """Whether a witness has the same scheme, host and port as the first witness that is on a server."""
    servers = {
        name: settings.role_base_urls[name].split("/")[:3]
        for name in settings.witnesses
        if name in settings.role_base_urls
    }
    return servers[role] == next(iter(servers.values()))


def how_to_fill(role: str) -> str:
    return "--witness MODEL" if is_witness(role) else OPTIONS_OF_ROLES.get(role, f"--role {role}=MODEL")

"""Where the user names a server and no model, the model is the one that the server has."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from vse.config.groups import VISION, ModelSettings
from vse.models.roles import specs_by_role
from vse.models.specs import HostedSpec
from vse.records.errors import VseError


def served_name(options: Mapping[str, Any]) -> str | None:
    """None if the options name a model, or the server has several or does not say."""
    if not isinstance(options.get("base_url"), str) or options.get("model") or options.get("policy"):
        return None
    from vse.models.hosted.connection import client_options  # The client takes half a second to import.
    from vse.models.hosted.detect import only_model, public_address

    spec = specs_by_role(ModelSettings(base_url=options["base_url"]), 1, {})[VISION]
    assert isinstance(spec, HostedSpec)
    with suppress(VseError):  # A bad address gets its message when the model is loaded.
        return only_model(public_address(spec.base_url), client_options(spec))
    return None


def with_served_name(options: Mapping[str, Any]) -> Mapping[str, Any]:
    """The options, with the model's name if the server had to be asked for it."""
    return {**options, "model": name} if (name := served_name(options)) else options

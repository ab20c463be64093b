"""Compare stored settings with those in force, for a run that resumes or a policy that is applied."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from vse.config.groups import HELPER, PAGE, is_same_model, is_witness
from vse.config.secrets import with_secrets_hidden
from vse.config.settings import option_name
from vse.records.errors import one_line

SETTINGS_OF_ROLES = {HELPER: "helper_model", PAGE: "ocr"}


def changes_between(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """A phrase for each setting that differs."""
    phrases = []
    old, new = with_secrets_hidden(old), with_secrets_hidden(new)
    for name in {**old, **new}:
        before, now = old.get(name), new.get(name)
        if name == "model" and (before is None or is_same_model(before, now)):
            continue
        if name == "schema" and before is not None and now is not None:
            # Compared as text, because the order of a schema's keys is the order in which the model writes the fields.
            if json.dumps(before) != json.dumps(now):
                phrases.append("--schema is another one")
        elif name == "answers_given" and before != now:
            phrases.append(
                "the answers were given and are now drawn" if before else "the answers were drawn and are now given"
            )
        elif name in ("ocr", "cascade") and before != now:
            phrases.append(f"--{name} was {'given and is now left out' if before else 'left out and is now given'}")
        elif name == "sources" and before != now:
            phrases.append(f"the plug-in sources were {before or 'none'} and are now {now or 'none'}")
        elif name == "others":
            if len(before or ()) != len(now or ()):
                phrases.append(f"each item had {len(before or ())} other answers and now has {len(now or ())}")
        elif name == "is_model_named" and before != now:
            phrases.append(f"--model was {'given and is now left out' if before else 'left out and is now given'}")
        elif name == "roles":
            phrases += _changed_roles(before or {}, now or {})
        elif before != now:
            was, is_now = (one_line(repr(value), 100) for value in (before, now))
            phrases.append(f"{option_name(name)} was {was} and is now {is_now}")
    return phrases


def for_roles(settings: Mapping[str, Any], roles: Collection[str]) -> dict[str, Any]:
    """The settings without the models of other roles. A model that was never asked is free to change."""
    unasked = [name for role, name in SETTINGS_OF_ROLES.items() if role not in roles]
    kept = {name: value for name, value in settings.items() if name not in ("roles", *unasked)}
    named = {role: model for role, model in settings.get("roles", {}).items() if role in roles}
    return kept | ({"roles": named} if named else {})


def _changed_roles(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    for role in {**old, **new}:
        if not is_same_model(old.get(role), new.get(role)):
            was, is_now = (one_line(repr(each[role]), 100) if role in each else "none" for each in (old, new))
            yield f"{'--witness' if is_witness(role) else f'--role {role}'} was {was} and is now {is_now}"

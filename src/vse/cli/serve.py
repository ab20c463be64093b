"""`vse serve`"""

import os
from collections.abc import Container
from typing import Annotated, Any

import typer

from vse.cli.messages import say, warn
from vse.cli.options import ALL_SETTINGS, Plugins, PolicyFile, Preset, load_plugins, with_settings
from vse.models.served_name import with_served_name
from vse.pipeline.plan import Plan, Plans
from vse.records.errors import InputError, import_extra

CHAT_MAX_TOKENS = 256


@with_settings(ALL_SETTINGS)
def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs a key in VSE_API_KEY, or --keyless.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")] = 8000,
    keyless: Annotated[bool, typer.Option("--keyless", help="Let anyone who can reach the server use it.")] = False,
    max_queue: Annotated[int, typer.Option(min=1, help="The most requests in hand. More get HTTP 429.")] = 16,
    max_body: Annotated[int, typer.Option(min=1, help="The largest request, in MiB. Larger get HTTP 413.")] = 32,
    policy: PolicyFile = None,
    refuse_abstentions: Annotated[
        bool, typer.Option("--refuse-abstentions", help="Under a policy, send a refusal in place of a rejected answer.")
    ] = False,
    preset: Preset = None,
    plugins: Plugins = None,
    **settings: Any,
) -> None:
    for module in ("fastapi", "prometheus_client", "python_multipart", "uvicorn"):
        import_extra(module, "serve")
    from vse.server.access import KEY_VARIABLE, Access, is_loopback
    from vse.server.app import make_app
    from vse.server.gate import Limits
    from vse.server.listening import Server, address_of, listen

    key = os.environ.get(KEY_VARIABLE, "").strip() or None
    if key and not (key.isascii() and key.isprintable()):
        raise InputError(f"{KEY_VARIABLE} must be printable ASCII.")
    if key and keyless:
        raise InputError(f"{KEY_VARIABLE} is set, and --keyless says that there is no key. Drop one of them.")
    if not (key or keyless or is_loopback(host)):
        raise InputError(f"Others could reach {host!r}. Set a key in {KEY_VARIABLE}, or pass --keyless.")
    if refuse_abstentions and policy is None:
        raise InputError("--refuse-abstentions needs a --policy.")
    load_plugins(plugins)
    plans = Plans(with_served_name({"policy": policy, "preset": preset, **settings}))
    plan = plans.first
    chat_plan = plan if policy or preset else _for_chat(plan, settings)
    with listen(host, port) as listener:
        say("Loading the models.")
        access, limits = Access(key, any_host=keyless), Limits(max_queue, max_body)
        app = make_app(plans, chat_plan, access, limits, refuse_abstentions=refuse_abstentions)
        if keyless:
            warn("There is no key: anyone who can reach this server can use its model.")
        address = address_of(listener)
        say(f"Serving {plan.settings.model} at {address} (for OpenAI clients, {address}/v1). Ctrl-C stops it.")
        Server(app).run([listener])


def _for_chat(plan: Plan, given: Container[str]) -> Plan:
    """A chat's prompt is its caller's own, and may ask for more than a phrase."""
    usual = {"instruction": "", "max_tokens": max(CHAT_MAX_TOKENS, plan.settings.max_tokens)}
    return plan.varied(**{name: value for name, value in usual.items() if name not in given})

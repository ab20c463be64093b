"""`vse serve`"""

import sys
from collections.abc import Container
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Any

import typer

from vse.cli.messages import say, warn
from vse.cli.options import ALL_SETTINGS, Plugins, PolicyFile, Preset, load_plugins, with_settings
from vse.models.backends import has_torch
from vse.models.pool import ModelPool
from vse.models.served_name import with_served_name
from vse.pipeline.plan import Plan, Plans
from vse.records.errors import InputError, import_extra
from vse.server.mode import Mode
from vse.server.scoring_process import ScoringProcess

CHAT_MAX_TOKENS = 256
USUAL_QUEUE = 16


@with_settings(ALL_SETTINGS)
def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs a key in VSE_API_KEY, or --keyless.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")] = 8000,
    keyless: Annotated[bool, typer.Option("--keyless", help="Let anyone who can reach the server use it.")] = False,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Reply at once, score afterwards, and never refuse.")
    ] = False,
    sample_rate: Annotated[float, typer.Option(help="The share of chat requests to score, from 0 to 1.")] = 1,
    stream_early: Annotated[
        bool,
        typer.Option("--stream-early", help="Pass a hosted model's stream on at once, with the result at its end."),
    ] = False,
    record: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Keep what is scored, with its images, in this run folder.")
    ] = None,
    max_record: Annotated[int, typer.Option(min=1, help="The most that --record puts on the disk, in MiB.")] = 1024,
    max_queue: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="The most requests that wait for a score: by default 16, beyond which they get HTTP 429, and under "
            "--shadow 256, beyond which they go unscored.",
        ),
    ] = None,
    max_body: Annotated[int, typer.Option(min=1, help="The largest request, in MiB. Larger get HTTP 413.")] = 32,
    policy: PolicyFile = None,
    refuse_abstentions: Annotated[
        bool | None,
        typer.Option(
            "--refuse-abstentions/--no-refuse-abstentions",
            help="Under a policy, send a refusal in place of an answer that it does not accept (the default), or only "
            "mark that answer.",
            show_default=False,
        ),
    ] = None,
    preset: Preset = None,
    plugins: Plugins = None,
    **settings: Any,
) -> None:
    if refuse_abstentions and policy is None:
        raise InputError("--refuse-abstentions needs a --policy.")
    refuses = policy is not None and refuse_abstentions is not False and not shadow
    mode = _checked(Mode(refuses, shadow, sample_rate, stream_early))
    for module in ("opentelemetry.trace", "prometheus_client", "python_multipart", "uvicorn"):
        import_extra(module, "serve")
    with ExitStack() as held:
        scorer = held.enter_context(closing(_scoring_process(plugins))) if shadow and "base_url" in settings else None
        import_extra("fastapi", "serve")
        from vse.runs.recording import Recording
        from vse.server.access import Access, key_for
        from vse.server.app import load_models, make_service
        from vse.server.gate import Limits
        from vse.server.listening import Server, address_of, listen

        access = Access(key_for(host, keyless=keyless), any_host=keyless)
        silence = settings.get("timeout", Limits.silence_seconds)
        limits = Limits(max_queue or USUAL_QUEUE, max_body, max_queue or Limits.shadow_queue, silence)
        load_plugins(plugins)
        plans = Plans(with_served_name({"policy": policy, "preset": preset, **settings}))
        plan = plans.first
        chat_plan = plan if policy or preset else _for_chat(plan, settings)
        listener = held.enter_context(listen(host, port))
        recording = held.enter_context(Recording(record, max_record, chat_plan)) if record else None
        say("Loading the models.")
        # With no torch there is no default model, and documents and given answers can still be checked.
        has_model = has_torch() or not plan.settings.is_local or "model" in settings or policy is not None
        pool = load_models(plan, only_to_pass_requests=scorer is not None) if has_model else ModelPool()
        service = make_service(
            plans, chat_plan, pool, access=access, limits=limits, mode=mode, recording=recording, scoring_process=scorer
        )
        if keyless:
            warn("There is no key: anyone who can reach this server can use its model.")
        if recording:
            say(f"Recording images, questions and answers in {record}, up to {max_record:,} MiB.")
        address, server = address_of(listener), Server(service.app)
        server.last_steps = service.last_steps
        served = plan.settings.model if has_model else "/check and /score, with no model,"
        say(f"Serving {served} at {address} (for OpenAI clients, {address}/v1). Ctrl-C stops it.")
        server.run([listener])


def _scoring_process(plugins: list[str] | None) -> ScoringProcess:
    start = f"from {__name__} import score_in_shadow; score_in_shadow()"
    return ScoringProcess([sys.executable, "-P", "-c", start, *(plugins or ())])


def score_in_shadow() -> None:
    """What the scoring process runs."""
    from vse.server.shadow_scorer import score_for_the_server

    score_for_the_server(lambda: load_plugins(sys.argv[1:]))


def _checked(mode: Mode) -> Mode:
    if not 0 <= mode.sample_rate <= 1:
        raise InputError(f"--sample-rate is a share from 0 to 1, such as 0.1 for 10%; not {mode.sample_rate:g}.")
    if mode.refuses and (mode.sample_rate < 1 or mode.streams_early):
        flag = "--stream-early" if mode.streams_early else "--sample-rate"
        raise InputError(
            f"{flag} would let answers out that the policy has not judged. Add --no-refuse-abstentions or --shadow."
        )
    return mode


def _for_chat(plan: Plan, given: Container[str]) -> Plan:
    """A chat's prompt is its caller's own, and may ask for more than a phrase."""
    usual = {"instruction": "", "max_tokens": max(CHAT_MAX_TOKENS, plan.settings.max_tokens)}
    return plan.varied(**{name: value for name, value in usual.items() if name not in given})

"""Put the server together."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from fastapi import FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from vse.config.groups import VISION
from vse.models.backends import has_torch
from vse.models.pool import ModelPool
from vse.models.specs import HostedSpec
from vse.pipeline.driver import Driver
from vse.pipeline.plan import Plan, Plans
from vse.records import evidence, results, units
from vse.runs.recording import Recording
from vse.server import api, errors, gallery
from vse.server.access import KEY_VARIABLE, Access
from vse.server.api import api_routes
from vse.server.chat_jobs import ChatJobs
from vse.server.chat_request import ChatRequest
from vse.server.chat_routes import PASSING_PATHS, hosted_routes, local_routes
from vse.server.descriptions import add_schemas, describe_fields
from vse.server.errors import ErrorReply, handle_errors
from vse.server.exchange import Exchange
from vse.server.gate import Gate, Limits, Places
from vse.server.judge import Judge
from vse.server.keeper import Keeper
from vse.server.local_chat import LocalChat
from vse.server.metrics import Counting, Metrics
from vse.server.mode import Mode
from vse.server.pages import add_pages
from vse.server.proxy import Proxy
from vse.server.reports import Report, Reports
from vse.server.responses_request import ResponsesRequest
from vse.server.scoring_process import ScoringProcess
from vse.server.shadow import ShadowQueue
from vse.server.shadow_scorer import RemoteJudge
from vse.server.upstream import Upstream
from vse.server.worker import Worker
from vse.system.discovery import own_version

COUNTED_ROUTES = {*PASSING_PATHS, "/v1/models", "/ask", "/check", "/score", "/health", "/metrics"}
MAX_SHADOW_THREADS = 128


@dataclass(frozen=True)
class Service:
    app: FastAPI
    last_steps: list[Callable[[], Awaitable[None]]] = field(default_factory=list)
    """To be run once the last request has been answered."""


def load_models(plan: Plan, *, only_to_pass_requests: bool) -> ModelPool:
    """A wrong name or revision should stop the command, not fail every request.

    The slim install leaves the default distance model, which is larger than all the rest, until it is needed.
    """
    pool, is_named = ModelPool(), plan.settings.distance_model is not None
    if not only_to_pass_requests:
        Driver(plan, pool).load(replace(plan.whole, scores=has_torch() or is_named))
    if isinstance(spec := plan.models[VISION], HostedSpec):  # Requests pass to it even if no method asks it.
        pool.model(VISION, spec)
    return pool


def make_service(
    plans: Plans,
    chat_plan: Plan,
    pool: ModelPool,
    *,
    access: Access,
    limits: Limits,
    mode: Mode,
    recording: Recording | None,
    scoring_process: ScoringProcess | None,
) -> Service:
    """`chat_plan` has the same models as `plans`, and the settings for chat completions.

    The `scoring_process` is for a hosted model under --shadow.
    """
    plan, metrics, spec = plans.first, Metrics(), plans.first.models[VISION]
    is_hosted, keep = isinstance(spec, HostedSpec), Keeper(recording, metrics).keep if recording else None
    worker = Worker(pool, keep, threads=limits.queue, hosted=is_hosted)
    judge, places = Judge(ChatJobs(chat_plan), worker), Places(limits.queue, worker.seconds_to_wait)
    metrics.waiting.set_function(lambda: places.in_hand)
    reports = Reports(metrics, plan.settings.model, pool.cards[VISION].backend if VISION in pool.cards else "none")
    # A local model takes the oldest request first, so more would keep applications waiting for their answers.
    threads = min(pool.model(VISION, spec).parallel_requests, MAX_SHADOW_THREADS) if is_hosted else 1
    queue = ShadowQueue(limits.shadow_queue, threads, metrics, judge.unchecked)
    service = Service(app := _new_app(), [queue.finish])
    if isinstance(spec, HostedSpec):
        upstream = Upstream(spec, access.key, limits.silence_seconds)
        service.last_steps.append(upstream.close)
        later = partial(_score_later, queue, RemoteJudge(scoring_process, chat_plan, keep)) if scoring_process else None
        app.include_router(hosted_routes(Proxy(upstream, judge, mode, places, reports, later), plan.settings.model))
    else:
        app.include_router(local_routes(plans, LocalChat(judge, mode, queue), reports))
    app.include_router(api_routes(plans, worker, reports))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the models are loaded, however busy they are."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def prometheus_metrics() -> Response:
        """Counts and timings, in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    add_pages(app, plan)
    handle_errors(app)
    app.add_middleware(Gate, access, limits, worker.seconds_to_wait, places, PASSING_PATHS if is_hosted else ())
    app.add_middleware(Counting, metrics, COUNTED_ROUTES)
    return service


def _score_later(queue: ShadowQueue, judge: RemoteJudge, exchange: Exchange, report: Report) -> None:
    queue.submit(partial(judge.result_of, exchange), len(exchange.asked) + len(exchange.replied), report)


def _new_app() -> FastAPI:
    app = FastAPI(
        title="Visual semantic entropy",
        version=own_version(),
        description=f"If the server has a key in {KEY_VARIABLE}, send it as 'Authorization: Bearer KEY'.",
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": ErrorReply}, "5XX": {"model": ErrorReply}},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    plain = app.openapi

    @cache
    def described() -> dict[str, Any]:
        """Made when it is first asked for, so that the server starts sooner."""
        add_schemas(description := plain(), ChatRequest, ResponsesRequest)
        describe_fields(description, evidence, units, results, api, errors, gallery)
        return description

    app.openapi = described  # type: ignore[method-assign]
    return app

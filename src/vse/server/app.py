"""Put the server together."""

from fastapi import FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from vse.models.pool import ModelPool
from vse.pipeline.driver import Driver
from vse.pipeline.plan import Plan, Plans
from vse.records import evidence, results, units
from vse.server import api, errors, gallery
from vse.server.access import KEY_VARIABLE, Access
from vse.server.api import api_routes
from vse.server.descriptions import describe_fields
from vse.server.errors import ErrorReply, handle_errors
from vse.server.gate import Gate, Limits
from vse.server.metrics import Counting, Metrics
from vse.server.pages import add_pages
from vse.server.worker import Worker
from vse.system.discovery import own_version


def make_app(
    plans: Plans, chat_plan: Plan, access: Access, limits: Limits, *, refuse_abstentions: bool = False
) -> FastAPI:
    """`chat_plan` has the same models as `plans`, and the settings for chat completions."""
    plan, pool = plans.first, ModelPool()
    Driver(plan, pool).load(plan.whole)  # A wrong name or revision should stop the command, not fail every request.
    metrics = Metrics()
    worker = Worker(pool, metrics.observe, threads=limits.queue, hosted=not plan.settings.is_local)
    metrics.waiting.set_function(worker.waiting)
    app = FastAPI(
        title="Visual semantic entropy",
        version=own_version(),
        description=f"If the server has a key in {KEY_VARIABLE}, send it as 'Authorization: Bearer KEY'.",
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": ErrorReply}, "5XX": {"model": ErrorReply}},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.include_router(api_routes(plans, chat_plan, worker, refuse_abstentions=refuse_abstentions))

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
    describe_fields(app.openapi(), evidence, units, results, api, errors, gallery)
    app.add_middleware(Gate, access, limits, worker.seconds_to_wait)
    app.add_middleware(Counting, metrics, set(app.openapi()["paths"]))
    return app

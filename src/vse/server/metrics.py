"""What Prometheus can read. No label comes from a request's own text."""

import time
from collections.abc import Container

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vse.records.results import Assessment

SECONDS = (0.01, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320)
SCORES = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 2, 4)


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("vse_requests", "Requests answered.", ["route", "status"], registry=registry)
        self.seconds = Histogram("vse_request_seconds", "Time to reply.", ["route"], buckets=SECONDS, registry=registry)
        self.waiting = Gauge("vse_requests_waiting", "Requests that wait for their result.", registry=registry)
        self._uncertainty = Histogram("vse_uncertainty", "The reported scores.", buckets=SCORES, registry=registry)
        self._results = Counter("vse_results", "Results, by what they say.", ["outcome"], registry=registry)
        self._verdicts = Counter("vse_verdicts", "Results, by their verdict.", ["verdict"], registry=registry)
        self.shadow_waiting = Gauge("vse_shadow_waiting", "Replies that are still to be scored.", registry=registry)
        self.shadow_dropped = Counter(
            "vse_shadow_dropped", "Replies that the queue had no room for.", registry=registry
        )
        self.recorded = Counter("vse_recorded", "Results that were to be recorded.", ["outcome"], registry=registry)
        self._calls = Counter("vse_model_calls", "Calls to models behind the results.", registry=registry)

    def observe(self, result: Assessment) -> None:
        self._calls.inc(result.usage.requests)
        self._verdicts.labels(result.verdict).inc()
        if result.uncertainty is not None:
            self._uncertainty.observe(result.uncertainty)
        outcome = "abstained" if result.abstain else "unscored" if result.uncertainty is None else "scored"
        self._results.labels(outcome).inc()


class Counting:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Container[str]) -> None:
        self._app, self._metrics, self._routes = app, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = scope["path"] if scope["path"] in self._routes else "other"
        status, started = 500, time.perf_counter()

        async def noting_the_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_the_status)
        finally:
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - started)

"""Tell the metrics, and OpenTelemetry if the user has set it up, how each request ended.

Spans follow OpenTelemetry's conventions for generative AI. With no tracer provider they cost nothing and go nowhere.
"""

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from opentelemetry import propagate, trace

from vse.records.errors import one_line
from vse.records.results import Assessment
from vse.server.metrics import Metrics
from vse.server.model_reply import ModelReply
from vse.system.discovery import own_version

CHAT = "chat"
EVALUATION_NAME, EVALUATION_EVENT = "vse.uncertainty", "gen_ai.evaluation.result"
CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


class Report:
    """On one request. It ends once, with a result or an error, on any thread."""

    def __init__(self, span: trace.Span, metrics: Metrics, *, has_content: bool) -> None:
        self._span, self._metrics, self._has_content = span, metrics, has_content
        self._has_ended = False
        self._replied_at: int | None = None
        self._response_id: str | None = None

    def note_reply(self, read: Callable[[], ModelReply]) -> None:
        """`read` is called only if the span goes anywhere."""
        if self._span.is_recording():
            reply = read()
            self._response_id = reply.id and one_line(reply.id, 200)
            self._set(
                {
                    "gen_ai.response.id": self._response_id,
                    "gen_ai.response.model": reply.model and one_line(reply.model, 200),
                    "gen_ai.response.finish_reasons": reply.finish_reason and [one_line(reply.finish_reason, 100)],
                    "gen_ai.usage.input_tokens": reply.usage.prompt_tokens or None,
                    "gen_ai.usage.output_tokens": reply.usage.completion_tokens or None,
                }
            )

    def stop_the_clock(self) -> None:
        """The reply is out, so the span lasts until now however late its result comes."""
        self._replied_at = time.time_ns()

    def finish(self, result: Assessment) -> None:
        if not self._has_ended:
            self._metrics.observe(result)
            if self._span.is_recording():
                self._note_result(result)
            self._end()

    def fail(self, kind: str) -> None:
        """An error's message may quote the request, so only its kind is kept."""
        if not self._has_ended:
            self._span.set_attribute("error.type", kind)
            self._span.set_status(trace.StatusCode.ERROR)
            self._end()

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self._replied_at is None:
                self.fail(type(error).__name__)
            raise

    def _note_result(self, result: Assessment) -> None:
        evaluation = {
            "gen_ai.evaluation.name": EVALUATION_NAME,
            "gen_ai.evaluation.score.label": result.verdict,
            "gen_ai.evaluation.score.value": result.uncertainty,
            "gen_ai.response.id": self._response_id,
        }
        if self._has_content:  # Reasons quote the answer.
            evaluation["gen_ai.evaluation.explanation"] = " ".join(reason.text for reason in result.reasons)
            message = {"role": "assistant", "parts": [{"type": "text", "content": result.answer}]}
            self._set({"gen_ai.output.messages": result.answer and json.dumps([message | {"finish_reason": "stop"}])})
        self._span.add_event(EVALUATION_EVENT, _known(evaluation), self._replied_at)
        # Also on the span, since most viewers can filter by a span's attributes and not by its events.
        self._set(evaluation)
        self._set(
            {
                "vse.verdict": result.verdict,
                "vse.uncertainty": result.uncertainty,
                "vse.method": result.method,
                "vse.p_wrong": result.p_wrong,
                "vse.abstain": result.abstain,
                "vse.model_calls": result.usage.requests,
            }
        )

    def _set(self, attributes: Mapping[str, Any]) -> None:
        self._span.set_attributes(_known(attributes))

    def _end(self) -> None:
        self._has_ended = True
        self._span.end(self._replied_at)


class Reports:
    def __init__(self, metrics: Metrics, model: str, provider: str) -> None:
        self._metrics, self._model, self._provider = metrics, model, provider
        self._tracer = trace.get_tracer("vse", own_version())
        self._has_content = os.environ.get(CONTENT_VARIABLE, "").lower() in ("true", "span_only", "span_and_event")

    def start(self, operation: str, headers: Mapping[str, str], model: object = None) -> Report:
        """The span is a child of the caller's, if the headers name one."""
        name = one_line(model, 200) if isinstance(model, str) else self._model
        attributes = {"gen_ai.operation.name": operation, "gen_ai.provider.name": self._provider}
        attributes |= {"gen_ai.request.model": name}
        attributes |= {"openinference.span.kind": "LLM" if operation == CHAT else "EVALUATOR"}  # For Phoenix.
        span = self._tracer.start_span(
            f"{operation} {name}", propagate.extract(headers), trace.SpanKind.CLIENT, attributes
        )
        return Report(span, self._metrics, has_content=self._has_content)


def _known(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}

"""The spans that OpenTelemetry's own SDK exports."""

import openai
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as gen_ai

from tests.server.service import is_ours, speaking
from tests.server.serving import SHADOW, until, user
from tests.support.server import Response

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


@pytest.fixture
def spans(server, monkeypatch):
    """Returns the exported spans, once there are so many."""
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)  # set_tracer_provider works once in a process.
    server.respond = speaking(lambda body: "wombat" if is_ours(body) else "quokka")

    def exported(count):
        until(lambda: len(exporter.get_finished_spans()) >= count)
        return exporter.get_finished_spans()

    return exported


@pytest.mark.parametrize("flags", [[], SHADOW])
@pytest.mark.parametrize("stream", [False, True])
def test_a_span_has_the_verdict_and_the_score_and_no_content(spans, serve, flags, stream):
    asked = {"model": "mock", "stream": stream, "stream_options": {"include_usage": True}}
    list(serve(*flags).chat("Which marsupial?", extra_headers={"traceparent": f"00-{TRACE}-{PARENT}-01"}, **asked))
    (span,) = spans(1)
    assert (span.name, span.context.trace_id, span.parent.span_id) == ("chat mock", int(TRACE, 16), int(PARENT, 16))
    evaluation = {
        gen_ai.GEN_AI_EVALUATION_NAME: "vse.uncertainty",
        gen_ai.GEN_AI_EVALUATION_SCORE_LABEL: "doubted",
        gen_ai.GEN_AI_EVALUATION_SCORE_VALUE: 1,
        gen_ai.GEN_AI_RESPONSE_ID: "chatcmpl-1",
    }
    assert [(event.name, dict(event.attributes)) for event in span.events] == [("gen_ai.evaluation.result", evaluation)]
    of_the_call = {
        gen_ai.GEN_AI_OPERATION_NAME: "chat",
        gen_ai.GEN_AI_REQUEST_MODEL: "mock",
        gen_ai.GEN_AI_USAGE_INPUT_TOKENS: 7,
        gen_ai.GEN_AI_USAGE_OUTPUT_TOKENS: 2,
    }
    assert (evaluation | of_the_call | {"vse.verdict": "doubted"}).items() <= dict(span.attributes).items()
    assert not [word for word in ("marsupial", "wombat", "quokka", "base64") if word in span.to_json()]


def test_content_is_added_on_request(spans, serve, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    reasons = serve().chat().uncertainty["reasons"]
    attributes = spans(1)[0].attributes
    assert "quokka" in attributes[gen_ai.GEN_AI_OUTPUT_MESSAGES]
    assert reasons[0]["text"] in attributes[gen_ai.GEN_AI_EVALUATION_EXPLANATION]


def test_what_is_unchecked_has_no_score_and_an_error_has_no_message(spans, serve, server):
    served = serve()
    served.chat(messages=[user("Hi")])
    served.ask()
    server.respond = lambda body: Response(429, {"error": {"message": "quokka"}})
    with pytest.raises(openai.RateLimitError):
        served.chat()
    unchecked, asked, failed = spans(3)
    assert (unchecked.attributes["vse.verdict"], "vse.uncertainty" in unchecked.attributes) == ("unchecked", False)
    assert (asked.name, asked.attributes["vse.verdict"]) == ("ask mock", "backed")
    assert (failed.attributes["error.type"], failed.status.is_ok, "quokka" in failed.to_json()) == ("429", False, False)


def test_a_policys_decision_is_on_the_span(spans, serve, policy):
    serve("--policy", policy).chat("Is it hard?")
    assert (spans(1)[0].attributes["vse.abstain"], spans(1)[0].attributes["vse.p_wrong"] > 0.5) == (True, True)

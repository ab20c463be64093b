"""Write an assessment as a chat completion, whole or as a stream."""

import json
import time
import uuid
from typing import Any

from fastapi import Response
from fastapi.responses import JSONResponse

from vse.core.records import Assessment
from vse.pipeline.case import Case
from vse.server.chat_request import ChatRequest


def chat_reply(asked: ChatRequest, model: str, case: Case, result: Assessment) -> Response:
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": model}
    message = {"role": "assistant", "content": result.answer, "refusal": None}
    reason = "length" if case.answer is not None and case.answer.status == "truncated" else "stop"
    usage = result.usage.model_dump(include={"prompt_tokens", "completion_tokens"})
    usage["total_tokens"] = sum(usage.values())
    ours = {"uncertainty": result.model_dump(mode="json")}
    if not asked.stream:
        choices = _choices(reason, message=message)
        return JSONResponse({**head, "object": "chat.completion", "choices": choices, "usage": usage, **ours})
    # The stream starts once the score is known: an error keeps its status, and no text goes out unassessed.
    chunks: list[dict[str, Any]] = [
        {"choices": _choices(None, delta=message)},
        {"choices": _choices(reason, delta={}), **ours},
    ]
    if asked.stream_options and asked.stream_options.include_usage:
        chunks.append({"choices": [], "usage": usage, **ours})
    events = [*(json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks), "[DONE]"]
    return Response("".join(f"data: {event}\n\n" for event in events), media_type="text/event-stream")


def _choices(finish_reason: str | None, **content: object) -> list[dict[str, object]]:
    return [{"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}]

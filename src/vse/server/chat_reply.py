"""Write an assessment as a chat completion, whole or as a stream."""

import json
import time
from typing import Any

from fastapi import Response
from fastapi.responses import JSONResponse

from vse.server.outcome import Outcome, new_id


def chat_reply(outcome: Outcome) -> Response:
    head = {"id": outcome.id or new_id("chatcmpl-"), "created": int(time.time()), "model": outcome.model}
    result = outcome.result
    message: dict[str, Any] = {"role": "assistant", "content": None, "refusal": outcome.refusal}
    if outcome.called:
        call = {
            "id": new_id("call_"),
            "type": "function",
            "function": {"name": outcome.called, "arguments": result.answer},
        }
        message["tool_calls"] = [call | {"index": 0} if outcome.is_stream else call]
    elif not outcome.refusal:
        message["content"] = result.answer
    reason = "length" if outcome.is_cut_off else "tool_calls" if outcome.called else "stop"
    usage = outcome.usage.model_dump(include={"prompt_tokens", "completion_tokens"})
    usage["total_tokens"] = sum(usage.values())
    ours = {"uncertainty": result.model_dump(mode="json")}
    if not outcome.is_stream:
        choices = _choices(reason, message=message)
        return JSONResponse({**head, "object": "chat.completion", "choices": choices, "usage": usage, **ours})
    # The stream starts once the score is known: an error keeps its status, and no text goes out unassessed.
    chunks: list[dict[str, Any]] = [
        {
            "choices": _choices(None, delta=message),
            **ours,
        },  # The stream helper of `openai` keeps the first one's fields.
        {"choices": _choices(reason, delta={}), **ours},
    ]
    if outcome.streams_usage:
        chunks.append({"choices": [], "usage": usage, **ours})
    events = [*(json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks), "[DONE]"]
    return Response("".join(f"data: {event}\n\n" for event in events), media_type="text/event-stream")


def _choices(finish_reason: str | None, **content: object) -> list[dict[str, object]]:
    return [{"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}]

"""Write an assessment as a response of /v1/responses, whole or as a stream."""

import json
import time
from collections.abc import Iterator

from fastapi import Response
from fastapi.responses import JSONResponse

from vse.server.events import Json
from vse.server.outcome import Outcome, new_id


def responses_reply(outcome: Outcome) -> Response:
    usage, status = outcome.usage, "incomplete" if outcome.is_cut_off else "completed"
    response = {
        "id": outcome.id or new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "model": outcome.model,
        "status": status,
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if outcome.is_cut_off else None,
        "output": [_item(outcome) | {"status": status}],
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": usage.prompt_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": usage.completion_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        },
        "uncertainty": outcome.result.model_dump(mode="json"),
    }
    if not outcome.is_stream:
        return JSONResponse(response)
    events = (
        {"type": f"response.{kind}", "sequence_number": number, **rest}
        for number, (kind, rest) in enumerate(_events(response))
    )
    lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response("".join(lines), media_type="text/event-stream")


def _item(outcome: Outcome) -> Json:
    answer = outcome.result.answer
    if outcome.called:
        ids = {"id": new_id("fc_"), "call_id": new_id("call_")}
        return {**ids, "type": "function_call", "name": outcome.called, "arguments": answer}
    text: Json = {"type": "output_text", "text": answer, "annotations": [], "logprobs": []}
    part = {"type": "refusal", "refusal": outcome.refusal} if outcome.refusal else text
    return {"id": new_id("msg_"), "type": "message", "role": "assistant", "content": [part]}


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    """Clients build the response up, so each thing comes empty, then its content, then whole."""
    (item,) = response["output"]
    place, begun = {"output_index": 0, "item_id": item["id"]}, {"status": "in_progress"}
    for kind in ("created", "in_progress"):
        yield kind, {"response": response | begun | {"output": [], "usage": None, "incomplete_details": None}}
    if item["type"] == "function_call":
        yield "output_item.added", {"output_index": 0, "item": item | begun | {"arguments": ""}}
        yield "function_call_arguments.delta", place | {"delta": item["arguments"]}
        yield "function_call_arguments.done", place | {"name": item["name"], "arguments": item["arguments"]}
    else:
        (part,), place = item["content"], place | {"content_index": 0}
        key = "refusal" if part["type"] == "refusal" else "text"
        yield "output_item.added", {"output_index": 0, "item": item | begun | {"content": []}}
        yield "content_part.added", place | {"part": part | {key: ""}}
        yield f"{part['type']}.delta", place | {"delta": part[key], "logprobs": []}
        yield f"{part['type']}.done", place | {key: part[key], "logprobs": []}
        yield "content_part.done", place | {"part": part}
    yield "output_item.done", {"output_index": 0, "item": item}
    yield response["status"], {"response": response}

"""What a model's service would send for a text, in each of the shapes that an application can ask for."""

import re

from tests.support.server import Response, Stream

DONE = b"data: [DONE]\n\n"
USAGE = {"prompt_tokens": 7, "completion_tokens": 2, "total_tokens": 9, "cost": 0.0004}
HEAD = {"id": "chatcmpl-1", "created": 1, "model": "mock", "system_fingerprint": "fp_1"}


def is_ours(body):
    """Whether the request is for a sample. No application in these tests asks for so many token probabilities."""
    return body.get("top_logprobs", 0) > 3


def speaking(text_for):
    """A `respond` for the mock. `text_for` takes a request's body, and gives a text or a whole response."""

    def respond(body):
        text = text_for(body)
        if not isinstance(text, str) or is_ours(body):
            return text
        return _response(body, text) if "input" in body else _completion(body, text)

    return respond


def chunk(delta, finish_reason=None, index=0, **more):
    choice = {"index": index, "delta": delta, "finish_reason": finish_reason, **more}
    return {**HEAD, "object": "chat.completion.chunk", "choices": [choice]}


def _pieces(text):
    return re.findall(r".{1,4}", text, re.DOTALL)


def _completion(body, text):
    for stop in body.get("stop") or ():
        text = text.partition(stop)[0]
    texts = [text, *(f"{text} {number}" for number in range(1, body.get("n", 1)))]
    has_result = body["messages"][-1]["role"] == "tool"
    tool = body["tools"][0]["function"]["name"] if body.get("tools") and not has_result else None
    reason = "tool_calls" if tool else "stop"

    def call(arguments, **head):
        return {
            "tool_calls": [{**head, "function": {**({"name": tool} if "id" in head else {}), "arguments": arguments}}]
        }

    def logprobs(said):
        tokens = [{"token": piece, "logprob": -0.25, "bytes": None, "top_logprobs": []} for piece in _pieces(said)]
        return {"content": tokens} if body.get("logprobs") else None

    def chunks():
        for index, said in enumerate(texts):
            opening = call("", index=0, id="call_1", type="function") if tool else {"content": ""}
            yield chunk({"role": "assistant", **opening}, index=index)
            for piece in _pieces(said):
                yield chunk(call(piece, index=0) if tool else {"content": piece}, index=index, logprobs=logprobs(piece))
            yield chunk({}, reason, index)
        if (body.get("stream_options") or {}).get("include_usage"):
            yield chunk({}) | {"choices": [], "usage": USAGE}
        yield DONE

    def choice(index, said):
        message = {"content": None, **call(said, id="call_1", type="function")} if tool else {"content": said}
        message["role"] = "assistant"
        return {"index": index, "message": message, "logprobs": logprobs(said), "finish_reason": reason}

    headers = {"X-Request-Id": "req-1"}
    if body.get("stream"):
        return Stream(chunks(), headers)
    choices = [choice(*pair) for pair in enumerate(texts)]
    return Response(200, {**HEAD, "object": "chat.completion", "choices": choices, "usage": USAGE}, headers)


def _response(body, text):
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": [part]}
    if body.get("tools"):
        item = {
            "id": "fc_1",
            "type": "function_call",
            "call_id": "c",
            "name": body["tools"][0]["name"],
            "arguments": text,
        }
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "mock", "status": "completed"}
    response |= {"output": [item], "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    if not body.get("stream"):
        return Response(200, response)
    events = [
        {"type": "response.created", "response": response | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    ]
    return Stream(event | {"sequence_number": number} for number, event in enumerate(events))

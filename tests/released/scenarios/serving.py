"""`vse serve` in front of the scripted model."""

import base64
import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx2

import vse
from tests.released.harness import sent
from tests.released.harness.inputs import QUESTION, RECEIPT_QUESTION, RECEIPT_SCHEMA, REFUSED_QUESTION
from tests.released.scenarios.scoring import RECEIPTS, TEXTS

CHAT = "/v1/chat/completions"


def server(sandbox):
    with _serving(sandbox, "MODEL --views 3") as client:

        def post(route, **request):
            return _post(sandbox, client, route, **request)

        def chat(question=QUESTION, **fields):
            return post(CHAT, json={"model": "any", "messages": [_asking(question)], **fields})

        receipt = {"type": "json_schema", "json_schema": {"name": "receipt", "schema": RECEIPT_SCHEMA}}
        earlier = [
            {"role": "system", "content": "Be brief."},
            _asking("Hello."),
            {"role": "assistant", "content": "Hi."},
        ]
        return {
            "ask": post("/ask", files=_uploads("3.ppm"), data={"question": QUESTION}),
            "ask with gallery": post("/ask", files=_uploads("2.ppm"), data={"question": QUESTION, "gallery": "true"}),
            "ask about two images": post("/ask", files=_uploads("1.ppm", "2.ppm"), data={"question": QUESTION}),
            "score": post("/score", json={"question": QUESTION, "samples": TEXTS, "answer": "cat"}),
            "score objects": post("/score", json={"question": RECEIPT_QUESTION, "samples": RECEIPTS[:2]}),
            "chat": chat(),
            "chat with settings": chat(seed=5, max_tokens=9, temperature=0.7),
            "chat with earlier turns": chat(messages=[*earlier, {"role": "user", "content": QUESTION}]),
            "chat streamed": chat(stream=True, stream_options={"include_usage": True}),
            "chat with a schema": chat(RECEIPT_QUESTION, response_format=receipt),
            "chat with any object": chat(RECEIPT_QUESTION, response_format={"type": "json_object"}),
            "chat refused": chat(REFUSED_QUESTION),
            "chat with an unknown field": chat(stop=["."]),
            "chat with no image": chat(messages=[{"role": "user", "content": QUESTION}]),
            "health": client.get("/health").json(),
            "models": client.get("/v1/models").json(),
            "pages": {page: client.get(page).headers["content-type"] for page in ("/", "/docs")},
            "metrics_include": sorted(re.findall(r"^# TYPE (vse_.*)", client.get("/metrics").text, re.MULTILINE)),
            "routes": _routes(client.get("/openapi.json").json()),
        }


def server_under_policy(sandbox):
    with _serving(sandbox, f"--base-url URL --policy {sandbox.unpack('policies/answers.json')}") as client:
        with_system = [{"role": "system", "content": "Be brief."}, _asking(QUESTION)]
        requests = {
            "ask": ("/ask", {"files": _uploads("0.ppm"), "data": {"question": QUESTION}}),
            "chat": (CHAT, {"json": {"messages": [_asking(QUESTION)]}}),
            "chat with a system prompt": (CHAT, {"json": {"messages": with_system}}),
            "score": ("/score", {"json": {"question": QUESTION, "samples": TEXTS[:2], "answer": "cat"}}),
        }
        return {name: _post(sandbox, client, route, **request) for name, (route, request) in requests.items()}


@contextlib.contextmanager
def _serving(sandbox, flags):
    command = [sys.executable, "-m", "vse", *sandbox.arguments(f"serve --host 127.0.0.1 --port 0 {flags}")]
    same_package = os.environ | {"PYTHONPATH": str(Path(vse.__file__).parents[1])}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=same_package) as process:
        try:
            with httpx2.Client(base_url=_announced_address(process), timeout=60, trust_env=False) as client:
                yield client
        finally:
            process.kill()


def _announced_address(process):
    said = ""
    for line in process.stderr:
        said += line
        if announced := re.search(r"Serving .* at (http://127\.0\.0\.1:\d+)", line):
            return announced[1]
    raise AssertionError(f"The server did not start:\n{said}")


def _uploads(*pictures):
    return [("image", (name, Path(name).read_bytes())) for name in pictures]


def _asking(question):
    url = "data:image/x-portable-pixmap;base64," + base64.b64encode(Path("3.ppm").read_bytes()).decode()
    content = [{"type": "text", "text": question}, {"type": "image_url", "image_url": {"url": url}}]
    return {"role": "user", "content": content}


def _post(sandbox, client, route, **request):
    response = client.post(route, **request)
    kind = response.headers["content-type"]
    if kind.startswith("text/event-stream"):
        events = [event.removeprefix("data: ") for event in response.text.split("\n\n")]
        body = [json.loads(event) if event.startswith("{") else event for event in events]
    else:
        body = response.json()
        for shown in body.get("gallery") or ():
            # Only the size: the pixels of a JPEG depend on the library that wrote it.
            shown["images"] = [[url.partition(";")[0], *sent.open_data_url(url).size] for url in shown["images"]]
    requests = sent.in_full(sandbox.take_requests())
    return {"status": response.status_code, "type": kind, "body": body, "requests": requests}


def _routes(api):
    routes = {}
    for path, operations in api["paths"].items():
        for verb, operation in operations.items():
            bodies = operation.get("requestBody", {}).get("content", {})
            routes[f"{verb.upper()} {path}"] = {kind: _fields(each["schema"], api) for kind, each in bodies.items()}
    return routes


def _fields(schema, api):
    """The names of a request's fields at every depth. Those that may be left out say so, with their default."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return {} if name == "JsonValue" else _fields(api["components"]["schemas"][name], api)
    fields = {}
    for inner in filter(None, [*schema.get("anyOf", ()), schema.get("items")]):
        fields |= _fields(inner, api)
    for name, field in schema.get("properties", {}).items():
        is_optional = name not in schema.get("required", ())
        fields[name] = ({"if left out": field.get("default")} if is_optional else {}) | _fields(field, api)
    return fields


SCENARIOS = (server, server_under_policy)

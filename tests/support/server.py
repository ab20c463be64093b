"""An OpenAI-compatible server on loopback, whose answers a test sets."""

import base64
import hashlib
import io
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

DROP, DRIP = object(), object()
ANIMALS = ("cat", "cat", "cat", "dog", "bird")


@dataclass
class Response:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Stream:
    """Server-sent events, each sent as soon as the iterable yields it. Bytes go out as they are."""

    events: object
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    path: str
    headers: object
    content: bytes


def completion(content, finish_reason="stop", logprobs=None, **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": content, **message}}
    choice |= {"finish_reason": finish_reason, "logprobs": None if logprobs is None else {"content": logprobs}}
    return Response(200, {"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 2}})


def by_content(body):
    """An answer that depends on the image, the prompt and the seed, and on nothing else."""
    digest = hashlib.sha256(json.dumps([body["messages"], body.get("seed")]).encode()).digest()
    return ANIMALS[digest[0] % len(ANIMALS)]


def image_in(body):
    header, data = body["messages"][0]["content"][0]["image_url"]["url"].split(",")
    assert header in ("data:image/png;base64", "data:image/jpeg;base64")
    return Image.open(io.BytesIO(base64.b64decode(data)))


def prompt_in(body):
    content = body["messages"][-1]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path)
        self.server.fetched.append(self.path)
        self.server.header_values.update(self.headers.values())
        self._send(page if page is DRIP or isinstance(page, Response) else Response(200 if page else 404, page or {}))

    def do_POST(self):
        with suppress(ValueError):  # The client was killed halfway through its request.
            body = json.loads(content := self.rfile.read(int(self.headers["Content-Length"])))
            if self.server.received is not None:
                self.server.received.append(Received(self.path, self.headers, content))
            self.server.keys.add(self.headers["Authorization"])
            self.server.header_values.update(self.headers.values())
            self.server.bodies.append(body)
            response = self.server.respond(body)
            if response is not DROP:
                self._send(completion(response) if isinstance(response, str) else response)

    def _send(self, response):
        if response is DRIP:
            self._drip()
            return
        if isinstance(response, Stream):
            self._stream(response)
            return
        content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        with suppress(ConnectionError):
            self.send_response(response.status)
            headers = {"Content-Type": "application/json", "Content-Length": len(content), **response.headers}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def _stream(self, stream):
        with suppress(ConnectionError):
            self.send_response(200)
            for name, value in {"Content-Type": "text/event-stream", **stream.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for event in stream.events:
                self.wfile.write(event if isinstance(event, bytes) else f"data: {json.dumps(event)}\n\n".encode())

    def _drip(self):
        """A reply that never ends, and is never silent for long."""
        with suppress(OSError):
            self.send_response(200)
            self.end_headers()
            while not self.server.is_closed.wait(0.05):
                self.wfile.write(b" ")
        self.server.hung_up.append(self.path)

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.pages, self.bodies, self.keys = by_content, {}, [], set()
        self.fetched, self.hung_up, self.is_closed = [], [], threading.Event()
        self.header_values = set()
        self.received = None
        """Make it a list to get each request as it arrived."""
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.options = {"base_url": self.url, "model": "mock", "distance": "exact"}
        self.flags = ["--base-url", self.url, "--model", "mock", "--distance", "exact"]
        # For tests that count on the paper's method: one request for the answer, and one for each view.
        self.vse_options, self.vse_flags = self.options | {"method": "vse"}, [*self.flags, "--method", "vse"]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.is_closed.set()
        self.shutdown()
        self.server_close()

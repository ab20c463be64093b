"""`vse serve` on loopback, and what its clients send."""

import base64
import io
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx2
import openai
import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from vse.cli import execute
from vse.server import listening

PATIENCE = 120
SHADOW = pytest.param(["--shadow"], marks=pytest.mark.slow)
"""As flags for a test. The server then starts a second process."""


class Served:
    def __init__(self, url):
        self.url, self.port = url, int(url.rpartition(":")[2])
        self.http = httpx2.Client(base_url=url, timeout=PATIENCE, trust_env=False)
        self.openai = openai.OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0, http_client=self.http)

    def chat(self, question="What is it?", **fields):
        fields = {"model": "any", "messages": [user(picture(), question)], **fields}
        return self.openai.chat.completions.create(**fields)

    def ask(self, question="What is it?", image=None, headers=None, **fields):
        files = {"image": ("photo.png", image or png())}
        return self.http.post("/ask", files=files, data={"question": question, **fields}, headers=headers)

    def start_chat(self, question):
        """A connection on which a request has been sent. Closing it is how a client goes away."""
        body = json.dumps({"messages": [user(picture(), question)]})
        head = "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        return connection

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@contextmanager
def in_thread(monkeypatch, *flags):
    made, start = [], listening.Server.__init__

    def noting_the_server(server, app):
        start(server, app)
        made.append(server)

    monkeypatch.setattr(listening.Server, "__init__", noting_the_server)
    thread = threading.Thread(target=execute, args=(["serve", "--port", "0", *map(str, flags)],), daemon=True)
    thread.start()
    until(lambda: (made and made[0].started) or not thread.is_alive())
    assert thread.is_alive()
    served = Served(listening.address_of(made[0].servers[0].sockets[0]))
    try:
        yield served
    finally:
        served.http.close()
        made[0].should_exit = True
        thread.join(PATIENCE)


@contextmanager
def in_process(*flags, **environment):
    command = [sys.executable, "-m", "vse", "serve", "--port", "0", *map(str, flags)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            said = ""
            while not (found := re.search(r"Serving .* at (\S+)", said)):
                said += (line := process.stderr.readline())
                assert line, said
            yield Served(found[1]), process
        finally:
            process.kill()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def png(colour=(120, 130, 140), size=(48, 32), mode="RGB"):
    buffer = io.BytesIO()
    Image.new(mode, size, colour).save(buffer, "PNG")
    return buffer.getvalue()


def picture(content=None, url=None):
    url = url or "data:image/png;base64," + base64.b64encode(content or png()).decode()
    return {"type": "image_url", "image_url": {"url": url}}


def user(*parts):
    content = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"role": "user", "content": content}


def image_of(url):
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


def error_of(response, status):
    assert response.status_code == status, response.text
    error = response.json()["error"]
    assert set(error) == {"message", "type", "param", "code"}
    assert "\n" not in error["message"]
    return error["message"]

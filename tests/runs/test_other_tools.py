"""What Pydantic, image servers, Label Studio and Ray expect of us."""

import json
import re
import subprocess
import sys
import threading
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest
from pydantic import BaseModel, Field

import vse
from tests.support.fakes import write_table
from tests.support.server import Response
from vse.media.documents import open_pages


class Bill(BaseModel):
    total: Decimal = Field(alias="Total")
    parts: list[Decimal]


@pytest.mark.parametrize("kind", [dict, Bill])
def test_a_decimal_is_a_number(photo, kind):
    answer = kind(Total=Decimal("12.50"), parts=[Decimal("0E-9")])
    schema = {"properties": {"Total": {"type": "number"}, "parts": {"items": {"type": "number"}}}}
    result = vse.check(photo, answer=answer, schema=schema, others=[answer], distance="exact")
    assert result.parsed == {"Total": 12.5, "parts": [0]}
    assert not any("type" in reason.text for unit in result.units for reason in unit.reasons)


class Replies(list):
    def get(self, path):
        return self.pop(0) if len(self) > 1 else self[0]


def test_an_image_on_a_busy_server_is_fetched_again_but_not_for_ever(server, photo):
    busy = Response(503, b"", {"Retry-After": "0"})
    server.pages = Replies([busy, busy, Response(200, photo.read_bytes())])
    assert open_pages([f"{server.url}/a.png"]) == open_pages([photo])
    server.pages = Replies([busy])
    with pytest.raises(vse.InputError, match="HTTP 503"):
        open_pages([f"{server.url}/b.png"])
    assert len(server.fetched) == 3 + 4


def test_label_studios_storage_lies_inside_its_document_root(cli, server, tmp_path):
    vse.run(write_table(tmp_path / "pictures", 2), tmp_path / "run", **server.options)
    said = cli("export", tmp_path / "run", "--format", "label-studio", "--out", tmp_path / "tasks.json").err
    storage, root = map(Path, re.search(r"add (.*) as the.*\n.*ROOT to (.*)\.", said).groups())
    tasks = json.loads((tmp_path / "tasks.json").read_text())
    assert root in storage.parents
    assert {root / task["data"]["image"].partition("?d=")[2] for task in tasks} == {
        storage / "0.png",
        storage / "1.png",
    }


ON_RAY = """
import sys, vse
vse.run(sys.argv[1], sys.argv[2], base_url=sys.argv[3], model="mock", method="avg-prob", ray=True, workers=1)
import ray.data
print(ray.data.DataContext.get_current().target_max_block_size)
"""


@pytest.mark.slow
def test_a_ray_actor_keeps_a_server_busy_and_leaves_the_callers_context(server, tmp_path):
    together = threading.Barrier(4, timeout=20)

    def respond(_):
        with suppress(threading.BrokenBarrierError):
            together.wait()
        return "cat"

    server.respond = respond
    command = [sys.executable, "-c", ON_RAY, write_table(tmp_path, 4), tmp_path / "run", server.url]
    block_size = subprocess.run(command, capture_output=True, text=True, check=True, timeout=400).stdout
    assert (together.broken, int(block_size) > 2**20) == (False, True)

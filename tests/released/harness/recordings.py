"""Play a scenario, take out what differs from one time to the next, and keep the rest as readable JSON."""

import json
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor

from tests.released.harness.sandbox import NEUTRAL_FOLDER, RELEASED, sandbox_in

RECORDINGS = RELEASED / "recordings"
VARYING_KEYS = ("seconds", "created")
VARYING_TEXT = {
    r"127\.0\.0\.1:\d+": "127.0.0.1:PORT",
    r"[\d.e-]+ s in this run": "SOME s in this run",
    r"chatcmpl-\w+": "chatcmpl-ID",
}
LINE_WIDTH = 240
SHORT_ENTRIES_ON_A_LINE = 10


def observe(scenario, folder):
    if getattr(scenario, "needs_own_process", False):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(_play, scenario, folder).result()
    return _play(scenario, folder)


def in_own_process(scenario):
    """For a scenario that registers methods: they cannot be taken back, and would join `all` in other tests."""
    scenario.needs_own_process = True
    return scenario


def steady(value, folder):
    """The value as plain JSON data, without timings, ports and the folder's path."""
    if hasattr(value, "model_dump"):
        value = value.model_dump(mode="json")
    if isinstance(value, dict):
        varying = {key: "varies" for key in VARYING_KEYS if value.get(key) is not None}
        return {str(key): steady(each, folder) for key, each in (value | varying).items()}
    if isinstance(value, list | tuple):
        return [steady(each, folder) for each in value]
    if isinstance(value, str):
        for pattern, replacement in VARYING_TEXT.items():
            value = re.sub(pattern, replacement, value)
        return value.replace(str(folder), NEUTRAL_FOLDER)
    return round(float(value), 7) if isinstance(value, float) else value


def read_recording(name):
    return json.loads((RECORDINGS / f"{name}.json").read_text(encoding="utf-8"))


def write_recording(name, observed):
    path = RECORDINGS / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_laid_out(observed) + "\n", encoding="utf-8")


def _play(scenario, folder):
    with sandbox_in(folder) as sandbox:
        return steady(scenario(sandbox), sandbox.folder)


def _laid_out(value, indent=""):
    """What fits on one line stays on one line."""
    flat, inner = json.dumps(value, ensure_ascii=False), indent + " "
    if len(flat) <= LINE_WIDTH or not isinstance(value, dict | list):
        return flat
    if isinstance(value, list) and all(len(json.dumps(each)) < 32 for each in value):
        rows = (
            value[start : start + SHORT_ENTRIES_ON_A_LINE] for start in range(0, len(value), SHORT_ENTRIES_ON_A_LINE)
        )
        return "[\n" + ",\n".join(inner + json.dumps(row, ensure_ascii=False)[1:-1] for row in rows) + f"\n{indent}]"
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _laid_out(each, inner) for each in value) + f"\n{indent}]"
    lines = (f"{inner}{json.dumps(key)}: {_laid_out(each, inner)}" for key, each in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"

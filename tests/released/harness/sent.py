"""Describe the requests that a model was sent, free of their order and of how a PNG happens to be packed."""

import base64
import hashlib
import io
import json
import re

from PIL import Image


def digest(content: str | bytes):
    return hashlib.sha256(content if isinstance(content, bytes) else content.encode()).hexdigest()[:8]


def open_data_url(url):
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


def describe_image(image):
    return f"{image.width}x{image.height} {image.mode} {digest(image.tobytes())}"


def images_in(body):
    parts = [
        part for message in body["messages"] if isinstance(message["content"], list) for part in message["content"]
    ]
    return [open_data_url(part["image_url"]["url"]) for part in parts if part["type"] == "image_url"]


def chat_in(body):
    return [f"{message['role']}: {_text_of(message['content'])}" for message in body["messages"]]


def as_released(body):
    """The release held every request for a choice to a JSON object, which could change a right answer.

    A request now goes without that at first. It is put back here, so that all else about it stays pinned.
    """
    prompt = chat_in(body)[-1]
    listed = re.search(r"Choose one of: (.*)\.", prompt)
    choices = listed[1].split(", ") if listed else re.findall(r"^([A-Z])[.)] ", prompt, re.MULTILINE)
    if not choices or "response_format" in body or "How confident" in prompt or not images_in(body):
        return body
    properties = {"answer": {"type": "string", "enum": choices}}
    schema = {"type": "object", "properties": properties, "required": ["answer"], "additionalProperties": False}
    named = {"name": "answer", "schema": schema, "strict": True}
    return body | {"response_format": {"type": "json_schema", "json_schema": named}}


def fingerprint(body):
    return digest(json.dumps([chat_in(body), _options_in(body), _draw_in(body)]))


def in_full(bodies):
    """Requests that differ only in their seed and their view are listed together."""
    groups = {}
    for body in bodies:
        groups.setdefault((tuple(chat_in(body)), _options_in(body)), []).append(_draw_in(body))
    return [
        {"chat": list(chat), "options": options, "draws": sorted(draws)}
        for (chat, options), draws in sorted(groups.items())
    ]


def in_brief(bodies):
    """As exact as `in_full`, for requests that are too many to read."""
    return f"{len(bodies)} requests, digest {digest(' '.join(sorted(map(fingerprint, bodies))))}"


def _text_of(content):
    if isinstance(content, str):
        return content
    return "".join(
        f"[{part['text']}]" if part["type"] == "text" else f"[{part['image_url']['url'].partition(';')[0]}]"
        for part in content
    )


def _options_in(body):
    """As one text, so that an added field counts as a change, and so does a new order of a schema's keys."""
    body = as_released(body)
    names = sorted(body.keys() - {"messages", "seed"})
    return " ".join(f"{name}={json.dumps(body[name], separators=(',', ':'))}" for name in names).replace('"', "'")


def _draw_in(body):
    return " ".join([*map(describe_image, images_in(body)), f"seed={body.get('seed')}"])

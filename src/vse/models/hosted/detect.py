"""Find out, before any question is sent, whether a server is there and of what kind."""

import asyncio
import os
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from vse.config.groups import Server
from vse.media.addresses import trusted_certificates
from vse.records.errors import InputError, ModelError, one_line
from vse.system.tasks import on_own_loop

PROBE_SECONDS = 5
OWNERS: dict[str, Server] = {
    "vllm": "vllm",
    "sglang": "sglang",
    "llamacpp": "llama.cpp",
    "library": "ollama",
    "organization_owner": "lmstudio",
}


def public_address(base_url: str) -> str:
    """The address without a password or a query, either of which may be a secret."""
    try:
        parts = urlsplit(base_url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InputError("The server's address must look like http://localhost:8000/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def new_client(options: Mapping[str, Any], timeout: float | None) -> Any:
    own = dict(options)
    hooks = [] if own.pop("sends_openai_headers") else [partial(_remove_openai_headers, own["api_key"])]
    transport = openai.DefaultAsyncHttpxClient(verify=trusted_certificates(), event_hooks={"request": hooks})
    return openai.AsyncOpenAI(**own, timeout=timeout, http_client=transport)


async def _remove_openai_headers(key: str, request: Any) -> None:
    """The client adds headers from the OPENAI_ variables, which are meant for the server of OPENAI_API_KEY alone."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    for name in ("openai-organization", "openai-project", *(line.partition(":")[0].strip().lower() for line in lines)):
        if request.headers.pop(name, None) is not None and name == "authorization":
            request.headers[name] = f"Bearer {key}"


def unreachable(error: Exception, address: str) -> ModelError | None:
    if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
        return ModelError(f"Cannot reach the server at {address}: {one_line(error.__cause__)}.")
    return None


def detect_server(address: str, client_options: Mapping[str, Any], known: Server | None) -> Server:
    """Even a server of a `known` kind is asked for its models, to find out whether it is there."""
    listed = _models(address, client_options)
    if known:
        return known
    for model in listed:
        if str(model.get("owned_by")) in OWNERS:
            return OWNERS[model["owned_by"]]
    root = address.rstrip("/").removesuffix("/v1")
    if "/load_model" in str(_get(client_options, f"{root}/openapi.json", address).get("paths")):
        return "transformers"
    return "ollama" if list(_get(client_options, f"{root}/api/version", address)) == ["version"] else "generic"


def only_model(address: str, client_options: Mapping[str, Any]) -> str | None:
    """The name of the model, if the server has just one."""
    names = [name for model in _models(address, client_options) if isinstance(name := model.get("id"), str)]
    # `transformers serve` lists what it has downloaded, and loads whichever model it is asked for.
    is_only_one = len(names) == 1 and detect_server(address, client_options, None) != "transformers"
    return one_line(names[0]) if is_only_one and names[0].strip() else None


def _models(address: str, client_options: Mapping[str, Any]) -> list[dict[str, Any]]:
    listed = _get(client_options, "models", address).get("data")
    return [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []


def _get(client_options: Mapping[str, Any], path: str, address: str) -> dict[str, Any]:
    """Only an address that takes no connection is an error: a good key may still be barred from these pages."""

    async def fetch() -> Any:
        async with (
            new_client(client_options, PROBE_SECONDS) as client,
            asyncio.timeout(2 * PROBE_SECONDS),
        ):
            return (await client.get(path, cast_to=httpx2.Response)).json()

    try:
        page = on_own_loop(fetch())
    except (openai.APIError, ValueError, TimeoutError) as error:
        if no_server := unreachable(error, address):
            raise no_server from None
        return {}
    return page if isinstance(page, dict) else {}

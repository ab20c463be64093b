"""Find out, before any question is sent, whether a server is there and of what kind."""

from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from vse.config.models import Server
from vse.core.errors import InputError, ModelError, one_line

PROBE_SECONDS = 5
OWNERS: dict[str, Server] = {"vllm": "vllm", "sglang": "sglang", "llamacpp": "llama.cpp", "library": "ollama"}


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


def raise_if_unreachable(error: Exception, address: str) -> None:
    if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
        raise ModelError(f"Cannot reach the server at {address}: {one_line(error.__cause__)}.") from None


def detect_server(client: Any, address: str, known: Server | None) -> Server:
    """Even a server of a `known` kind is asked for its models, to find out whether it is there."""
    quick = client.with_options(max_retries=0, timeout=PROBE_SECONDS)
    listed = _get(quick, "models", address).get("data")
    if known:
        return known
    for model in listed if isinstance(listed, list) else []:
        if isinstance(model, dict) and str(model.get("owned_by")) in OWNERS:
            return OWNERS[model["owned_by"]]
    root = address.rstrip("/").removesuffix("/v1")
    if "/load_model" in str(_get(quick, f"{root}/openapi.json", address).get("paths")):
        return "transformers"
    return "ollama" if list(_get(quick, f"{root}/api/version", address)) == ["version"] else "generic"


def _get(client: Any, path: str, address: str) -> dict[str, Any]:
    """Only an address that takes no connection is an error: a good key may still be barred from these pages."""
    try:
        page = client.get(path, cast_to=httpx2.Response).json()
    except (openai.APIError, ValueError) as error:
        raise_if_unreachable(error, address)
        return {}
    return page if isinstance(page, dict) else {}

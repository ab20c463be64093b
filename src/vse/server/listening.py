"""Take an address, and serve on it until told to stop."""

import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from vse.records.errors import InputError, one_line

logger = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        reason = one_line(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {reason}. See --host and --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own.
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """On a signal, finishes the requests in hand. On a second Ctrl-C, leaves at once."""

    def __init__(self, app: ASGIApp) -> None:
        # /health must not wait long for a busy thread, nor for the collector to go through all that has been loaded.
        sys.setswitchinterval(0.001)
        gc.freeze()
        # No access log: a careless client puts its key in the address.
        super().__init__(uvicorn.Config(app, log_level="warning", access_log=False, lifespan="off", ws="none"))
        self.last_steps: list[Callable[[], Awaitable[None]]] = []
        """Run once the last request has been answered."""

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit and sig == signal.SIGINT:
            os._exit(128 + sig)  # A thread inside a model cannot be interrupted.
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self.server_state.tasks:
            logger.info("Finishing the requests in hand. Another Ctrl-C leaves at once.")
        await super().shutdown(sockets)
        for step in self.last_steps:
            await step()

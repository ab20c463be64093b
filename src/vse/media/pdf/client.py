"""Ask a child process about a PDF. Problems are raised as ValueError.

A few bytes of PDF can take any amount of time and memory, and PDFium cannot be stopped or shared between threads.
So a child does the work under limits. It is kept for the next file, and replaced after any failure.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, cast

from PIL import Image

from vse.records.digests import digest_bytes
from vse.records.evidence import PrintedLine
from vse.records.limits import MAX_PAGES, MAX_PDF_MEMORY_BYTES

HEADER_BYTES = 1024  # Readers allow this much before the signature.
SECONDS_FOR_A_REQUEST = 15
REQUESTS_OF_A_CHILD = 2000
MAX_IDLE_CHILDREN = 4
_START = "import sys; sys.path.append(sys.argv[1]); from vse.media.pdf.process import serve; serve()"


def is_pdf(start: bytes) -> bool:
    before, signature, _ = start[:HEADER_BYTES].partition(b"%PDF-")
    return bool(signature) and b"\0" not in before  # An image may quote the signature in its tags.


@dataclass(frozen=True)
class OwnText:
    """The visible text that a PDF holds for one page."""

    lines: list[PrintedLine]
    fonts: list[str]
    """For each line."""
    garbled_fonts: list[str]
    """Those whose characters are plainly not what they show. Their text is not among the lines."""
    picture_share: float
    """Of the page's area."""
    has_more: bool
    """Whether anything else on the page could be text: a picture, a drawing or an annotation."""


@dataclass(frozen=True)
class Pdf:
    file: Path | bytes = field(repr=False)

    def identity(self) -> object:
        """The same while the file is."""
        if isinstance(self.file, bytes):
            return digest_bytes(self.file)
        found = self.file.stat()
        return str(self.file.absolute()), found.st_size, found.st_mtime_ns, found.st_ino

    def page_sizes(self) -> list[tuple[int, int]]:
        reply, _ = self._ask(job="sizes", most=MAX_PAGES)
        if reply["count"] > MAX_PAGES:
            raise ValueError(f"it has {reply['count']:,} pages, and the limit is {MAX_PAGES:,}")
        return [(width, height) for width, height in reply["sizes"]]

    def draw(self, page: int, only_fonts: Collection[str] | None = None) -> Image.Image:
        """With `only_fonts`, text in any other font is left out."""
        reply, content = self._ask(job="draw", page=page, only_fonts=None if only_fonts is None else list(only_fonts))
        pixels = Image.frombytes(reply["mode"], reply["size"], content, "raw", reply["mode"], reply["stride"])
        return pixels if pixels.mode == "RGB" else pixels.convert("RGB")

    def own_text(self, page: int) -> OwnText:
        reply, _ = self._ask(job="read", page=page)
        return OwnText(**reply | {"lines": [PrintedLine(page=page, **line) for line in reply["lines"]]})

    def _ask(self, **request: Any) -> tuple[Any, bytes]:
        if isinstance(self.file, Path):
            return _ask_a_child(request | {"path": str(self.file.absolute()), "stamp": self.identity()}, b"")
        return _ask_a_child(request, self.file)


class _Child:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[3])]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)
        self.requests = 0

    def ask(self, request: dict[str, Any], content: bytes) -> tuple[Any, bytes]:
        """Each message, either way, is a line of JSON and then as many bytes as it says."""
        to_child, from_child = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        self.requests += 1
        deadline = threading.Timer(SECONDS_FOR_A_REQUEST, self.process.kill)
        deadline.start()
        try:
            to_child.writelines([json.dumps(request | {"bytes": len(content)}).encode(), b"\n", content])
            to_child.flush()
            reply = json.loads(from_child.readline())
            size = reply.pop("bytes")
            if len(content := from_child.read(size)) < size:
                raise EOFError
        except (OSError, ValueError, EOFError):
            if deadline.finished.wait(0.1):
                raise ValueError(f"drawing it takes over the limit of {SECONDS_FOR_A_REQUEST} s") from None
            raise ValueError(f"the PDF is damaged, or takes over {MAX_PDF_MEMORY_BYTES // 2**20} MiB to draw") from None
        finally:
            deadline.cancel()
        if "error" in reply:
            raise ValueError(reply["error"])
        return reply, content

    def end(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


_idle: list[_Child] = []
if hasattr(os, "register_at_fork"):  # A forked process must not talk to its parent's children.
    os.register_at_fork(after_in_child=_idle.clear)


def _ask_a_child(request: dict[str, Any], content: bytes) -> tuple[Any, bytes]:
    child = _take_child()
    try:
        answer = child.ask(request, content)
    except BaseException:
        child.end()
        raise
    if child.requests < REQUESTS_OF_A_CHILD and len(_idle) < MAX_IDLE_CHILDREN:
        _idle.append(child)
    else:
        child.end()
    return answer


def _take_child() -> _Child:
    with suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.end()
        return child
    return _Child()


@atexit.register
def end_children() -> None:
    while _idle:
        _idle.pop().end()

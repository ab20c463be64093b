"""Read the printed text of a picture with RapidOCR, whose models come with it."""

import threading
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from vse.media.views import shrink_to
from vse.records.errors import import_extra
from vse.records.evidence import Box

MAX_SIDE = 3200  # Enough for a long receipt, or for small print on A4.
MAX_PIXELS = 4_000_000
LEAST_SIDE = 736


class Ocr:
    def __init__(self) -> None:
        self._lock = threading.Lock()

    def lines_of(self, pixels: Image.Image) -> list[tuple[str, Box]]:
        page = pixels.resize(shrink_to(pixels.size, MAX_SIDE, MAX_PIXELS), Image.Resampling.LANCZOS)
        # The detector enlarges an image until its shorter side has this length, which for a thin strip has no bound.
        scale = max(1, min(LEAST_SIDE / min(page.size), MAX_SIDE / max(page.size)))
        page = page.resize((round(page.width * scale), round(page.height * scale)), Image.Resampling.BILINEAR)
        canvas = Image.new("RGB", (max(page.width, LEAST_SIDE), max(page.height, LEAST_SIDE)), "white")
        canvas.paste(page)
        with self._lock:
            found = self._engine(canvas)
        if not getattr(found, "txts", None):
            return []
        corners = (np.asarray(found.boxes) / page.size).clip(0, 1)
        boxes = np.concatenate([corners.min(axis=1), corners.max(axis=1)], axis=1).tolist()
        return [(text.strip(), tuple(box)) for text, box in zip(found.txts, boxes, strict=True) if text.strip()]

    @cached_property
    def _engine(self) -> Any:
        import_extra("onnxruntime", "ocr").disable_telemetry_events()
        options = {"Global.log_level": "critical", "Global.max_side_len": MAX_SIDE}
        return import_extra("rapidocr", "ocr").RapidOCR(params=options)

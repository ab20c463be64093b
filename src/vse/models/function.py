"""A plain function as the model."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from PIL import Image

from vse.errors import one_line
from vse.models.contract import Reply, Request
from vse.models.replies import failed, read_reply
from vse.records import ModelCard, Sample, Usage
from vse.settings import FUNCTION_PREFIX
from vse.views.perturb import render, shrink_to

ModelFunction: TypeAlias = Callable[[Image.Image, str, float], str]
DEFAULT_MAX_SIDE = 1024


def name_of(function: ModelFunction) -> str:
    return FUNCTION_PREFIX + getattr(function, "__qualname__", type(function).__qualname__)


class FunctionModel:
    parallel_requests = 1

    def __init__(self, function: ModelFunction, max_side: int | None) -> None:
        self._function = function
        self._max_side = max_side or DEFAULT_MAX_SIDE
        self.card = ModelCard(name=name_of(function), backend="function")

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._reply(request) for request in requests]

    def _reply(self, request: Request) -> Reply:
        images = [render(each, shrink_to(each.pixels.size, self._max_side), request.view) for each in request.pictures]
        if len(images) != 1:
            return Reply([failed(f"a model function takes one image, not {len(images)}")] * request.samples)
        turns = request.messages
        prompt = turns[0].text if len(turns) == 1 else "\n".join(f"{turn.role.title()}: {turn.text}" for turn in turns)
        samples = [self._call(images[0].copy(), prompt, request.temperature) for _ in range(request.samples)]
        return Reply(samples, [image.size for image in images], Usage(requests=request.samples))

    def _call(self, image: Image.Image, prompt: str, temperature: float) -> Sample:
        try:
            text: object = self._function(image, prompt, temperature)
        except Exception as error:
            return failed(f"the model function raised {type(error).__name__}: {one_line(error)}")
        if not isinstance(text, str):
            return failed(f"the model function returned {type(text).__name__}, not text")
        return read_reply(text)

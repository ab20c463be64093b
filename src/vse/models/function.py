"""A plain function as the model."""

from collections.abc import Sequence

from PIL import Image

from vse.core.errors import ModelError, one_line
from vse.core.records import ModelCard, Sample, Usage
from vse.media.views import render, shrink_to
from vse.models.capabilities import Capabilities
from vse.models.contract import Reply, Request, cannot_continue
from vse.models.replies import failed, read_reply
from vse.models.specs import FunctionSpec

DEFAULT_MAX_SIDE = 1024


class FunctionModel:
    parallel_requests = 1
    capabilities: Capabilities = frozenset()

    def __init__(self, spec: FunctionSpec) -> None:
        if spec.function is None:
            raise ModelError(f"The model {spec.name!r} is a Python function; give the function itself, from Python.")
        self.spec = spec
        self._function = spec.function
        self._max_side = spec.max_side or DEFAULT_MAX_SIDE
        self.card = ModelCard(name=spec.name, backend="function")

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        return [cannot_continue(request) if request.continuations else self._reply(request) for request in requests]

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

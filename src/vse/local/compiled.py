"""Run the layers of SmolVLM's image encoder in OpenVINO, which gets much closer to a CPU's limit than torch."""

import hashlib
import importlib.util
import logging
import mmap
import platform
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch
from transformers.modeling_outputs import BaseModelOutput

from vse.local.memory import narrow_linear_layers
from vse.local.packed import has_instructions_for
from vse.models.specs import LocalSpec
from vse.records.digests import digest_of
from vse.records.errors import VseError, one_line
from vse.system.files import cache_path, replacing

LOG = logging.getLogger(__name__)
GRAPH_VERSION = 3  # Raise it with any change to the graph or its weights, so that stored compilations are not used.
MIN_PARAMETERS = 10_000_000  # A smaller encoder would never earn back the time to compile it.
SIDE_BY_SIDE = 2  # Two tiles on half the cores each finish sooner than one after the other on all.
PRECISIONS = {torch.float32: "f32", torch.bfloat16: "bf16"}


def compiled_encoder(model: Any, spec: LocalSpec) -> "CompiledEncoder | None":
    """None where the machine, the architecture or the settings call for plain torch."""
    if (
        spec.plain_encoder
        or model.config.model_type not in ("idefics3", "smolvlm")
        or (model.device.type, platform.machine()) != ("cpu", "x86_64")
        or model.config.vision_config.hidden_act != "gelu_pytorch_tanh"
        or not has_instructions_for(model.dtype)
        or importlib.util.find_spec("openvino") is None
    ):
        return None
    layers = model.base_model.vision_model.encoder
    if sum(parameter.numel() for parameter in layers.parameters()) < MIN_PARAMETERS:
        return None
    # In float32 a compiled copy would save a sixth of the time and cost 0.7 GB, so clean images stay in torch.
    encoder = CompiledEncoder(layers, model.dtype, clean=model.dtype != torch.float32, int8_views=spec.dtype is None)
    return encoder if encoder.description else None


class CompiledEncoder:
    """Clean images keep the model's precision. Perturbed ones may take 8 bits, whose error is lost in their noise."""

    def __init__(self, layers: Any, dtype: Any, *, clean: bool, int8_views: bool) -> None:
        self._layers, self._precision = layers, PRECISIONS[dtype]
        self._clean, self._int8_views = clean, int8_views
        self._requests: dict[tuple[int, bool, int], Any] = {}
        self._mapped: list[mmap.mmap] = []  # The files that the graphs read from.
        self.description = ", ".join(["openvino"] * clean + ["openvino int8 on perturbed views"] * int8_views)

    def prepare(self, tokens: int) -> None:
        """Compile now, so that it counts as loading and not as the first question's time."""
        for int8 in {False, self._int8_views}:
            self._requests_for(tokens, int8)
        if self._requests.get((tokens, True, 1)) is not None:
            del self._requests[tokens, True, 1]  # Stored now. Whether it is wanted for one tile or for two shows later.
        narrow_linear_layers(self._layers)  # Torch now gets one clean image a question at most.

    @contextmanager
    def in_use(self, *, approximate: bool) -> Iterator[None]:
        plain = self._layers.forward

        def forward(inputs_embeds: Any, attention_mask: Any = None) -> Any:
            int8 = approximate and self._int8_views
            streams = min(len(inputs_embeds), SIDE_BY_SIDE, torch.get_num_threads()) if int8 else 1
            requests = self._requests_for(inputs_embeds.shape[1], int8, streams)
            if requests is None or attention_mask is not None:
                return plain(inputs_embeds, attention_mask)
            tiles = [tile for group in inputs_embeds.float().split(streams) for tile in _encode(requests, group)]
            return BaseModelOutput(last_hidden_state=torch.cat(tiles).to(inputs_embeds.dtype))

        self._layers.forward = forward
        try:
            yield
        finally:
            del self._layers.forward

    def _requests_for(self, tokens: int, int8: bool, streams: int = 1) -> Any:
        """OpenVINO's requests to run the graph, one for each tile that it takes at once. None to use torch."""
        if not (int8 or self._clean):
            return None
        if (key := (tokens, int8, streams)) not in self._requests:
            try:
                graph = self._load(*key)
                self._requests[key] = [graph.create_infer_request() for _ in range(streams)]
            except (ImportError, RuntimeError) as error:
                LOG.warning("The image encoder runs in plain torch, since OpenVINO failed: %s", one_line(error, 200))
                self._requests[key], self.description = None, "torch"
        return self._requests[key]

    def _load(self, tokens: int, int8: bool, streams: int) -> Any:
        # Importing OpenVINO reports usage to its makers unless this module is missing.
        sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
        import openvino

        from vse.local.encoder_graph import build_graph

        core = openvino.Core()
        options = {
            "INFERENCE_PRECISION_HINT": self._precision,
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            "NUM_STREAMS": streams,
            "ENABLE_CPU_PINNING": False,
        }
        abilities = torch.cpu.get_capabilities()
        key = digest_of(GRAPH_VERSION, openvino.__version__, str(abilities), self._weights_digest, tokens, int8)
        path = cache_path("compiled", f"{key}.blob")
        with suppress(OSError, RuntimeError, ValueError), path.open("rb") as stored:  # Not there yet, or damaged.
            self._mapped.append(mapped := mmap.mmap(stored.fileno(), 0, access=mmap.ACCESS_COPY))
            graph = core.import_model(openvino.Tensor(np.frombuffer(mapped, np.uint8), True), "CPU", options)
            mapped.madvise(mmap.MADV_DONTNEED)  # OpenVINO has copied most weights into a layout of its own.
            return graph
        LOG.info("Compiling the image encoder for this machine (%s), once.", "int8" if int8 else self._precision)
        graph = core.compile_model(build_graph(self._layers.layers, tokens, int8=int8), "CPU", options)
        # A cache that cannot be written costs only time.
        with suppress(VseError, OSError), replacing(path, durable=False) as file:
            file.write(graph.export_model().getvalue())
        return graph

    @cached_property
    def _weights_digest(self) -> str:
        digest = hashlib.sha256(str(self._layers.config.to_dict()).encode())
        for weights in self._layers.parameters():
            digest.update(weights.detach().contiguous().view(torch.uint8).numpy())
        return digest.hexdigest()


def _encode(requests: Sequence[Any], tiles: Any) -> list[Any]:
    running = requests[: len(tiles)]
    for request, tile in zip(running, tiles, strict=True):
        request.start_async(tile[None].numpy())
    for request in running:
        request.wait()
    return [torch.tensor(request.get_output_tensor().data) for request in running]

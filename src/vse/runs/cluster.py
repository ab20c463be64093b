"""Do a run's work on Ray Data. Actors send their records back, so only this process touches the run folder."""

import logging
import os
import re
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from pydantic import TypeAdapter

from vse.models.roles import sees_images
from vse.pipeline.driver import Driver
from vse.pipeline.plan import Plan, Stage
from vse.records.errors import InputError, ModelError, VseError, import_extra, one_line
from vse.runs.worker import Finished, Task, work
from vse.sources.base.estimators import ESTIMATORS
from vse.sources.base.probes import PROBES
from vse.sources.base.registry import Registry

LOG = logging.getLogger(__name__)
# Ray redoes a whole block when its worker dies, so blocks are small. Each takes time to schedule, so they are limited.
MAX_BLOCKS = 20_000
# An actor works on one block at a time, and a server is kept busy only by several items at once.
IMAGES_PER_HOSTED_BLOCK = 16
CPUS_PER_LOCAL_MODEL = 4
# Each record is sent as it is made, not when a block has filled.
_DATA_SETTINGS = {"enable_progress_bars": False, "print_on_execution_start": False, "target_max_block_size": 1}
CONNECT_SECONDS = 10
_REGISTRIES: tuple[Registry[Any], ...] = (PROBES, ESTIMATORS)
_GROUP = TypeAdapter(list[Task])


class _Actor:
    def __init__(self, plan: Plan, stage: Stage, plugins: list[Any]) -> None:
        for registry, entries in zip(_REGISTRIES, plugins, strict=True):
            for entry in entries:
                registry.add(entry)
        self._driver, self._stage = Driver(plan), stage

    def __call__(self, batch: dict[str, Any]) -> Iterator[dict[str, list[str]]]:
        tasks = (task for row in batch["groups"] for group in row.split("\n") for task in _GROUP.validate_json(group))
        try:
            for finished in work(self._driver, self._stage, tasks):
                yield {"finished": [finished.model_dump_json()], "fatal": [""]}
        except VseError as error:  # Sent as text, since Ray would wrap an exception in a traceback.
            yield {"finished": [""], "fatal": [str(error)]}


def on_ray(
    driver: Driver,
    stage: Stage,
    groups: Iterable[list[Task]],
    *,
    address: str | None,
    workers: int | None,
    gpus: float | None,
) -> Iterator[Finished]:
    written = [_GROUP.dump_json(group).decode() for group in groups]
    # Built-in entries come with the import; the user's own are sent along.
    plugins = [
        [entry for entry in registry if not entry.function.__module__.startswith("vse.")] for registry in _REGISTRIES
    ]
    # Ray prints its notices on standard output, which is for results.
    with redirect_stdout(sys.stderr), _connected(address) as ray, _with_data_settings():
        size, cpus, gpus = _pool_shape(ray.cluster_resources(), driver.plan, workers, gpus, may_grow=bool(address))
        step = 1 if _is_local(driver.plan) else max(1, min(IMAGES_PER_HOSTED_BLOCK, len(written) // size))
        rows = [{"groups": "\n".join(written[start : start + step])} for start in range(0, len(written), step)]
        blocks = min(len(rows), MAX_BLOCKS)
        results = ray.data.from_items(rows, override_num_blocks=blocks).map_batches(
            _Actor,
            fn_constructor_args=(driver.plan, stage, plugins),
            compute=ray.data.ActorPoolStrategy(size=min(size, blocks)),
            batch_size=1,
            num_cpus=cpus,
            num_gpus=gpus,
        )
        try:
            for batch in results.iter_batches(batch_size=None, prefetch_batches=0):
                for finished, fatal in zip(batch["finished"], batch["fatal"], strict=True):
                    if fatal:
                        raise ModelError(fatal)
                    yield Finished.model_validate_json(finished)
        except ray.exceptions.RayError as error:
            raise ModelError(f"Ray stopped; the same command resumes. {one_line(str(error)[-300:])}") from error


def _is_local(plan: Plan) -> bool:
    return any(
        wave.role in plan.models and plan.models[wave.role].kind == "local"
        for wave in plan.waves
        if sees_images(wave.role)
    )


def _pool_shape(
    resources: dict[str, float], plan: Plan, workers: int | None, gpus: float | None, *, may_grow: bool = False
) -> tuple[int, float, float]:
    """The number of actors, and the CPUs and GPUs of each. A cluster that may grow shows only its present nodes."""
    all_cpus, all_gpus = resources.get("CPU", 0), resources.get("GPU", 0)
    is_local = _is_local(plan)
    device, usual_cpus = plan.settings.device or "", CPUS_PER_LOCAL_MODEL if is_local else 1
    if gpus is None and any(re.match(r"accelerator_type:(?:Apple.?)?M\d\b", name) for name in resources):
        # Ray counts a Mac's GPU as one to hand out, but all processes share it, and one keeps it busy.
        gpus, workers = 0, workers or (1 if is_local and device != "cpu" else None)
    if gpus is None:
        gpus = 1 if is_local and device != "cpu" and (all_gpus or (may_grow and device.startswith("cuda"))) else 0
    wanted = gpus * (workers or 1)
    if gpus < 0 or (wanted > all_gpus and not may_grow):
        raise InputError(f"The workers ask for {wanted:g} GPUs, and the cluster has {all_gpus:g}.")
    if wanted > all_gpus:
        LOG.warning("The workers ask for %g GPUs, and the cluster has %g. Waiting for it to grow.", wanted, all_gpus)
    elif may_grow and is_local and not (gpus or device):
        LOG.warning("The cluster shows no GPU. If it adds them on demand, give --gpus-per-worker 1.")
    workers = workers or max(1, int(all_gpus / gpus if gpus else all_cpus / usual_cpus))
    # No actor may ask for more than one node has, or it would wait for ever. Nodes that are yet to come have one.
    cpus = min(all_cpus / workers, usual_cpus) if all_cpus and wanted <= all_gpus else 1
    return workers, int(cpus) or int(cpus * 100) / 100, gpus


@contextmanager
def _connected(address: str | None) -> Iterator[Any]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    if address is None:
        # Despite its name, this is Ray's switch on every system for "one node, on loopback". It is read at import.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    ray = import_extra("ray", "ray")
    import_extra("ray.data", "ray")
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    if ray.is_initialized():  # The caller's own connection, which is theirs to close.
        yield ray
        return
    if address is not None:
        _check_reachable(address)
    own = {"address": "local", "include_dashboard": False, "_node_ip_address": "127.0.0.1"}
    try:
        ray.init(**({"address": address} if address else own), logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise ModelError(f"Cannot start or reach Ray: {one_line(error, 200)}") from error
    try:
        yield ray
    finally:
        ray.shutdown()


@contextmanager
def _with_data_settings() -> Iterator[None]:
    """Ray Data's context belongs to the whole process, whose other data sets must get it back as it was."""
    context = import_extra("ray.data", "ray").DataContext.get_current()
    before = {name: getattr(context, name) for name in _DATA_SETTINGS}
    try:
        for name, value in _DATA_SETTINGS.items():
            setattr(context, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(context, name, value)


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying a dead address for many minutes, in silence."""
    host, _, port = address.rpartition("://")[2].rpartition(":")
    if not port.isdecimal():  # Such as "auto".
        return
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=CONNECT_SECONDS).close()
    except (OSError, OverflowError) as error:
        raise ModelError(f"Cannot reach Ray at {address}: {one_line(error)}.") from None

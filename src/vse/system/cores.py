"""How much of the machine this process may use. A container's limits count, where Linux shows them."""

import math
import os
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _numbers_in("cpu.max") or _numbers_in("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return min(cores, math.ceil(quota[0] / quota[1])) if len(quota) == 2 else cores


def usable_memory_bytes() -> float:
    """Infinite on a system that does not say."""
    limits: list[float] = [*_numbers_in("memory.max"), *_numbers_in("memory/memory.limit_in_bytes")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(limits, default=math.inf)


def _numbers_in(*names: str) -> list[int]:
    """Empty if a file is missing or sets no limit, which it writes as `max` or -1."""
    try:
        words = [word for name in names for word in (CGROUP / name).read_text(encoding="ascii").split()]
    except OSError:
        return []
    return list(map(int, words)) if all(map(str.isdecimal, words)) else []

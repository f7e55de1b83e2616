"""One pool of Python threads for all kernels.

Numba's `parallel=True` is avoided on purpose: it kills forked workers, or aborts under two callers.
"""

import math
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

_CGROUP = Path("/sys/fs/cgroup")
_MOST_THREADS = 1024


def usable_cores() -> int:
    """The cores that affinity and container limits leave to this process, or 1 in a worker process."""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _container_cores(_CGROUP) or cores)


@cache
def _container_cores(cgroup: Path) -> int | None:
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroups v2, then v1
        with suppress(OSError, ValueError):  # no such version, or a quota of "max"
            quota, period = (int(word) for file in files for word in (cgroup / file).read_text().split())
            if quota > 0:
                return math.ceil(quota / period)
    return None


@cache
def pool() -> "ThreadPoolExecutor":
    """Threads start when they are first needed, and then sleep between jobs."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="marey")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)  # threads do not survive a fork

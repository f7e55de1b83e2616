"""One pool of Python threads for all kernels.

Numba's `parallel=True` is avoided on purpose: it kills forked workers, or aborts under two callers.
"""

import math
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from queue import SimpleQueue

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIPS = Path("/proc/self/cgroup")

_Inbox = SimpleQueue[Callable[[], object]]
_idle: list[_Inbox] = []
"""The inboxes of the threads that are asleep."""


def usable_cores() -> int:
    """The `allowed_cores`, or 1 in a worker process."""
    multiprocessing = sys.modules.get("multiprocessing")
    return 1 if multiprocessing and multiprocessing.parent_process() else allowed_cores()


def allowed_cores() -> int:
    """The cores that affinity and container limits leave to this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *_quotas(_CGROUPS, _MEMBERSHIPS)])


@cache
def _quotas(cgroups: Path, memberships: Path) -> list[int]:
    """The CPU limits, in cores, of this process's control groups and of those above them."""
    groups = [PurePosixPath()]
    with suppress(OSError):
        for _, controllers, name in (line.split(":", 2) for line in memberships.read_text().splitlines()):
            if not controllers or "cpu" in controllers.split(","):
                group = PurePosixPath(name.lstrip("/"))
                groups += [group, *group.parents]
    quotas = []
    for group in groups:
        version_1 = [cgroups / "cpu" / group / name for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")]
        for files in [cgroups / group / "cpu.max"], version_1:
            with suppress(OSError, ValueError):  # no such version, or a quota of "max"
                quota, period = (int(word) for file in files for word in file.read_text().split())
                if quota > 0:
                    quotas.append(math.ceil(quota / period))
    return quotas


def start(job: Callable[[], object]) -> None:
    """Run `job` on a thread that was asleep, or on a new one. Raise `RuntimeError` if none can be had.

    Unlike an executor's, these threads are not waited for at exit, where a daemon that renders keeps them busy.
    """
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="marey", daemon=True).start()
    inbox.put(job)


def _serve(inbox: _Inbox) -> None:
    while True:
        inbox.get()()
        _idle.append(inbox)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # threads do not survive a fork

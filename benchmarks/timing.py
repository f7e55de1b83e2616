"""Times rivals by turns, each in a process of its own, since their OpenGL set-ups and thread pools exclude each other.

The processes are plain subprocesses: in a `multiprocessing` worker, marey would take one thread.
"""

import os
import pickle
import re
import statistics
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

ROUND_SECONDS = 0.2
Step = Callable[[], Any]
Prepare = Callable[[], Step]


class Unavailable(Exception):
    """A case cannot run here, and is skipped."""


@dataclass
class Entrant:
    """`prepare` does all that is not timed and returns the step that is. It is pickled, so it cannot be a lambda."""

    name: str
    prepare: Prepare
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Result:
    name: str
    value: float = np.inf
    """Seconds for one step, unless a row gives it another unit."""
    peak_bytes: float = np.inf
    answer: Any = None
    """What the first step returned."""
    trouble: str = ""
    """Starts with "skipped" or "failed"."""


@dataclass
class Row:
    case: str
    ours: Result
    peer: Result
    target: float | None = None
    """The least ratio that is aimed for."""
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.peer.value / self.ours.value

    @property
    def trouble(self) -> str:
        return self.ours.trouble or self.peer.trouble


def versus(
    case: str,
    ours: Entrant,
    *peers: Entrant,
    target: float | None = None,
    agree: Callable[[Any, Any], bool] | None = None,
    rounds: int = 5,
) -> Row:
    """marey against the fastest of `peers`. The case fails unless their answers `agree`."""
    our_result, *theirs = race(ours, *peers, rounds=rounds)
    for result in theirs:
        if agree and not our_result.trouble and not result.trouble and not agree(our_result.answer, result.answer):
            result.trouble = f"failed: {result.name} gives another answer"
    peer = min(theirs, key=lambda result: (not result.trouble.startswith("failed"), result.value))
    return Row(case, our_result, peer, target)


def mean_of(rows: list[Row], case: str, target: float) -> Iterator[Row]:
    if not any(row.trouble for row in rows):
        ours = Result("marey", statistics.geometric_mean(row.ours.value for row in rows))
        yield Row(case, ours, Result("fastest", statistics.geometric_mean(row.peer.value for row in rows)), target)


def same_numbers(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Equal, as far as a peer that works in single precision can be."""
    return ours.shape == theirs.shape and np.abs(ours - theirs).max() < 1e-5 * np.abs(ours).max()


def race(*entrants: Entrant, rounds: int) -> list[Result]:
    """Each entrant's best round. A round is the median of as many steps as fill `ROUND_SECONDS`, or else one step."""
    results = [Result(entrant.name) for entrant in entrants]
    with ExitStack() as stack:
        processes = [stack.enter_context(_start(entrant)) for entrant in entrants]
        for process, result in zip(processes, results, strict=True):
            _listen(process, result)
        for _ in range(rounds):
            if results[0].trouble or (results[1:] and all(result.trouble for result in results[1:])):
                break
            for process, result in zip(processes, results, strict=True):
                if not result.trouble:
                    process.stdin.write(b"\n")
                    process.stdin.flush()
                    _listen(process, result)
    return results


def _start(entrant: Entrant) -> subprocess.Popen:
    environment, pipe = {**os.environ, **entrant.environment}, subprocess.PIPE
    process = subprocess.Popen([sys.executable, "-W", "ignore", __file__], stdin=pipe, stdout=pipe, env=environment)
    pickle.dump(entrant.prepare, process.stdin)
    process.stdin.flush()
    return process


def _listen(process: subprocess.Popen, result: Result) -> None:
    try:
        vars(result).update(pickle.load(process.stdout))
    except EOFError:
        result.trouble = f"failed: {result.name} ended with status {process.wait()}"


def serve() -> None:
    """An entrant's process: prepare, then run a round for each line of input."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a peer prints must not mix with the replies.

    def reply(**news: Any) -> None:
        pickle.dump(news, replies)
        replies.flush()

    try:
        step, best = pickle.load(sys.stdin.buffer)(), np.inf
        reply()
        for number, _ in enumerate(sys.stdin.buffer):
            seconds, answer = _round(step)
            best = min(best, seconds)
            reply(value=best, peak_bytes=_peak_bytes(), **({} if number else {"answer": _portable(answer)}))
    except ModuleNotFoundError as error:
        reply(trouble=f"skipped: {error.name} is not installed")
    except Unavailable as error:
        reply(trouble=f"skipped: {error}")
    except Exception as error:
        traceback.print_exc()
        reply(trouble=f"failed: {type(error).__name__}")


def _round(step: Step) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = step()
    times = [time.perf_counter() - start]
    calls = max(1, int(1e-4 / times[0]))  # The clock is too slow to read round a step of a microsecond.
    while (now := time.perf_counter()) < start + ROUND_SECONDS:
        for _ in range(calls):
            step()
        times.append((time.perf_counter() - now) / calls)
    return statistics.median(times), answer


def _portable(answer: Any) -> Any:
    """Rotations and lists as arrays. Of other objects, only a path is any use to the parent."""
    if hasattr(answer, "as_matrix"):
        return answer.as_matrix()
    return np.array(answer) if isinstance(answer, np.ndarray | list) else answer if isinstance(answer, Path) else None


def _peak_bytes() -> int:
    """Not `ru_maxrss`, which starts from that of the parent process."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


if __name__ == "__main__":
    import timing  # The same module, under the name by which the cases know `Unavailable`.

    timing.serve()

"""Where tasks run: in processes on this machine, or on the workers of a Dask scheduler."""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from queue import PriorityQueue
from typing import Any

from marey import extras

_SMALL = 1 << 16
_TRIES = 3
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class ProcessPool:
    """Each thread here feeds one process, which starts with its first task, and again if it dies.

    The pools of `multiprocessing` would run the user's script again, and fail whole when one process dies.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._tasks: PriorityQueue[tuple[int, int, Any]] = PriorityQueue()
        self._order = count()
        self._threads: list[threading.Thread] = []
        self._processes: list[subprocess.Popen[bytes]] = []
        self._lock, self._is_closed = threading.Lock(), False

    def share(self, data: bytes) -> object:
        """A process keeps the data of its last task, so that of a run of tasks is sent to it once."""
        return data

    def submit(self, rank: int, function: Callable[..., object], data: object, *arguments: object) -> "Future[Any]":
        future: Future[Any] = Future()
        self._tasks.put((rank, next(self._order), (future, function, data, arguments)))
        if len(self._threads) < self._most:
            (thread := threading.Thread(target=self._feed, name="marey-batch", daemon=True)).start()
            self._threads.append(thread)
        return future

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for process in self._processes:
            process.kill()
        for _ in range(self._most):
            self._tasks.put((-1, next(self._order), None))
        for thread in self._threads:
            thread.join()
        for process in self._processes:
            with suppress(OSError), process:  # closes its pipes, and waits
                pass

    def _feed(self) -> None:
        process: Any = None
        held = None
        while task := self._tasks.get()[2]:
            future, function, data, arguments = task
            if not future.set_running_or_notify_cancel():
                continue
            try:
                for _ in range(_TRIES):
                    process = process or self._start()
                    with suppress(OSError, EOFError, pickle.UnpicklingError):
                        pickle.dump((function, None if data is held else data, arguments), process.stdin)
                        held = data
                        process.stdin.flush()
                        answer = pickle.load(process.stdout)
                        break
                    process.kill()
                    status, process, held = process.wait(), None, None
                else:
                    raise ChildProcessError(f"its worker died {_TRIES} times, at last with the status {status}")
                result = pickle.loads(answer)
            except Exception as error:
                result = error
            (future.set_exception if isinstance(result, Exception) else future.set_result)(result)

    def _start(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._is_closed:
                raise ChildProcessError("the batch has stopped")
            process = subprocess.Popen(
                [sys.executable, "-c", _SERVE, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                # Ctrl-C is for the parent, which cleans up. Each platform heeds one of these.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            self._processes.append(process)
            return process


def serve() -> None:
    """Answer calls from standard input until it closes."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not mix with them
    held = None
    with suppress(EOFError, BrokenPipeError), answers:
        while True:
            function, data, arguments = pickle.load(sys.stdin.buffer)
            held = data or held
            try:
                result = function(held, *arguments)
            except Exception as error:
                notes = vars(error).setdefault("__notes__", [])  # as `add_note` does, which Python 3.10 lacks
                notes.append("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
                result = error
            pickle.dump(pickle.dumps(result), answers)  # so the parent reads all of one that it cannot rebuild
            answers.flush()


class DaskPool:
    """Takes a client, which stays open, or the address to connect one to. Dask itself replaces a dead worker."""

    def __init__(self, client: Any) -> None:
        self._is_ours = isinstance(client, str)
        if self._is_ours:
            extras.require("cluster", "distributed", purpose="a scheduler", otherwise="use this machine's cores")
            from distributed import Client

            client = Client(client, set_as_default=False)
        self._client = client

    def share(self, data: bytes) -> object:
        """A task's result, unlike what is scattered, outlives the worker that holds it.

        Small data goes with each task instead, since Dask would crowd the tasks onto the worker that has it.
        """
        return data if len(data) <= _SMALL else self._client.submit(bytes, data, pure=False)

    def submit(self, rank: int, function: Callable[..., object], *arguments: object) -> Any:
        return self._client.submit(function, *arguments, priority=-rank, pure=False)

    def close(self) -> None:
        if self._is_ours:
            self._client.close()

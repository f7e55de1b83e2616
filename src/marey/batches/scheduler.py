"""Workers of a Dask distributed scheduler, which itself gives a dead worker's tasks to another."""

from collections.abc import Callable
from typing import Any

from marey import extras

_SMALL = 1 << 16


class Scheduler:
    """Takes a client, which stays open, or the address to connect one to."""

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

"""Keeping Python's cycle collector out of work that makes very many objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY = 20_000


@contextmanager
def uncollected() -> Iterator[None]:
    """Left on, it would search every object of the process each time that their number had grown by a quarter."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
            if gc.get_count()[0] > _MANY:  # The survivors would be searched once as the youngest, and soon again.
                gc.collect(1)

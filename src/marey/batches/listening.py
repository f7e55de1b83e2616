"""Gathering the warnings of a worker's thread, to pass them on to whoever started the batch."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.RLock()
_thread = threading.local()


@contextmanager
def listening() -> Iterator[None]:
    """Take this thread's turn at what the whole process shares, such as loaded models and the warning filters."""
    with _lock, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    vars(_thread).setdefault("heard", []).extend(each.message for each in caught)


def heard() -> list[Warning]:
    """The warnings that this thread has listened to since it last asked."""
    return vars(_thread).pop("heard", [])

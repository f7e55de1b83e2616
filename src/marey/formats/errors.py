"""How readers report a file that is wrong, and a part of one that they skip."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from marey.files import StrPath


class LoadError(ValueError):
    """A file cannot be loaded. The message names the file, the place in it and the cause."""


class LoadWarning(UserWarning):
    """A file was loaded without one of its parts, such as a missing texture."""


def warn(path: StrPath, message: str) -> None:
    """Say that part of the file at `path` was skipped."""
    warnings.warn(f"{path}: {message}", LoadWarning, stacklevel=2)


@contextmanager
def reading(place: StrPath) -> Iterator[None]:
    """Raise whatever goes wrong in the block as a `LoadError` that starts with `place`.

    Blocks nest, from the file down to the element, so a reader only has to raise `ValueError` with the cause:
    "arm.urdf: joint 'elbow': xyz needs 3 numbers, not '0 1'".
    """
    try:
        yield
    except Warning:  # the caller asked for warnings to be raised
        raise
    except Exception as error:
        raise LoadError(f"{place}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, OSError):
        return error.strerror or str(error)
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, MemoryError):
        return "there is not enough memory to hold it"
    if isinstance(error, ValueError):
        return str(error)
    return f"it is malformed ({type(error).__name__}: {error})"

"""How readers report a file that is wrong, and a part of one that they skip."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from marey.files import StrPath


class LoadError(ValueError):
    """A file cannot be loaded. The message names the file, the place in it and the cause."""


class EmptyFile(ValueError):
    """A mesh file holds nothing. CAD programs export one for a link that has no shape."""


class LoadWarning(UserWarning):
    """A file was loaded without one of its parts, such as a missing texture."""


class LoadNote(LoadWarning):
    """A file was loaded with all that can be seen of it, but there is something to know about how."""


_Held = dict[tuple[str, type[LoadWarning]], dict[StrPath | None, None]]
_held: ContextVar[_Held] = ContextVar("held")


def warn(path: StrPath | None, message: str) -> None:
    """Say that part of the file at `path` was skipped, once the `warning_at_the_end` block that is open has ended.

    None stands for that block's own file.
    """
    _held.get().setdefault((message, LoadWarning), {})[path] = None


def note(path: StrPath | None, message: str) -> None:
    """As `warn`, for what leaves the picture whole. A data set refuses a file with a warning, but not with a note."""
    _held.get().setdefault((message, LoadNote), {})[path] = None


@contextmanager
def holding_warnings() -> Iterator[_Held]:
    """Keep back the block's warnings: for each message, the files that it is about."""
    token = _held.set({})
    try:
        yield _held.get()
    finally:
        _held.reset(token)


@contextmanager
def warning_at_the_end(file: StrPath) -> Iterator[None]:
    """Give each warning of the block once, however many of a robot's files it is about, and none if the block fails.

    They point at the caller of the `spell_checked` function that holds the block.
    """
    with holding_warnings() as held:
        yield
    for (message, category), (path, *others) in held.items():
        more = f" and {len(others)} more" if others else ""
        warnings.warn(f"{path or file}{more}: {message}", category, stacklevel=5)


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
    if isinstance(error, ValueError | ImportError):
        return str(error)
    return f"it is malformed ({type(error).__name__}: {error})"

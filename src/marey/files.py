"""Output that appears whole or not at all."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from marey.inputs import check_unread

StrPath = str | os.PathLike[str]
HIDDEN = ".marey"
"""How the names of marey's own files and folders begin."""


def expanded(path: StrPath) -> Path:
    """`path` with "~" as the home folder. Unlike `Path.expanduser`, this leaves a name such as "~arm.stl" as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def absolute(path: StrPath) -> Path:
    """`path` as it holds from any working folder, and for a process with another home."""
    return expanded(path).absolute()


def draft_name(output: str | None = None) -> str:
    """A name for a hidden file or folder of unfinished work: a new one, or the one that goes with an output's name."""
    return f"{HIDDEN}-{(os.urandom(6) if output is None else hashlib.sha256(os.fsencode(output)).digest()[:6]).hex()}"


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Give a hidden path beside `path`, with the same suffix, to write to.

    The file written there replaces `path` when the block ends, and is deleted if the block fails. Within
    `inputs.recording`, a file that has been read is refused.
    """
    target = expanded(path).resolve()
    check_unread([expanded(path)])
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if target.exists() and not target.is_file():
        raise FileExistsError(f"cannot write {path}: it is a pipe or a device, which a file must not replace")
    if target.exists() and not target.stat().st_mode & 0o222:  # which a rename would ignore
        raise PermissionError(f"cannot write {path}: it is read-only")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(draft_name() + Path(path).suffix)
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno and str(error.filename or draft) == str(draft):  # name the output, not its draft
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        with suppress(OSError):  # It is in place, or was never made.
            draft.unlink()


def save_together(savers: dict[str, Callable[[Path], object]]) -> None:
    """Put no file in place until every one is written."""
    with ExitStack() as drafts:
        for output, save in savers.items():
            draft = drafts.enter_context(replacing(output))
            try:
                save(draft)
            except ValueError as error:
                raise ValueError(str(error).replace(str(draft), output)) from error
            except OSError as error:
                raise OSError(error.errno, error.strerror or str(error), output) from error


def stamp(path: StrPath) -> str | None:
    """What changes when a file does: its size and its time. None if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return f"{status.st_size} {status.st_mtime_ns}"

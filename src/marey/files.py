"""Output that appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]


def expanded(path: StrPath) -> Path:
    """`path` with "~" as the home folder. Unlike `Path.expanduser`, this leaves a name such as "~arm.stl" as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Give a hidden path beside `path`, with the same suffix, to write to.

    The file written there replaces `path` when the block ends, and is deleted if the block fails.
    """
    target = expanded(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".marey-{os.urandom(6).hex()}{Path(path).suffix}")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

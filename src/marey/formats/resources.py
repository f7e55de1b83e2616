"""Finding and reading the files that a model is made of."""

import errno
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from marey import inputs, limits

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")


def read_bytes(path: Path, count: int = -1) -> bytes:
    """An ordinary file, or its first `count` bytes. A device or a pipe, which might never end, is refused."""
    inputs.note_read(path)
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not an ordinary file")
    limits.check("bytes", status.st_size if count < 0 else count, limits.FILE_BYTES)
    with path.open("rb") as file:
        data = file.read(count)
    if data.startswith(b"version https://git-lfs"):
        raise ValueError("it is only a Git LFS pointer; fetch the file itself with `git lfs pull`")
    return data


def check_file(path: Path) -> None:
    """`read_bytes`, for a file of any size that a library will read by its path."""
    if not read_bytes(path, 64):
        raise ValueError("it is empty")


def local_name(uri: str) -> str:
    """The path in a `file://` URI or a plain reference, with forward slashes. A remote one raises `ValueError`."""
    name = uri.strip().replace("\\", "/")
    scheme = _SCHEME.match(name)
    if scheme and scheme[1].lower() == "file":
        name = re.sub(r"^(localhost(?=/)|/(?=[A-Za-z]:))", "", name[scheme.end() :])
    elif scheme:
        raise ValueError(f"{uri!r} is remote, and loading never uses the network; refer to a copy on disk")
    # Windows would fetch //host/share from the network.
    return re.sub("^/+", "/", name)


def tails(name: str) -> Iterator[PurePosixPath]:
    """Ever shorter ends of a path, down to the file's name: where it may be, now that it has left its author's disk."""
    parts = PurePosixPath(name.lstrip("/")).parts[-8:]
    return (PurePosixPath(*parts[start:]) for start in range(len(parts)))


def find_file(candidates: Iterable[Path]) -> Path:
    """The first of these files that exists, as written, or with its %20 decoded, or in another letter case.

    If none does, the `FileNotFoundError` lists them.
    """
    tried: dict[Path, None] = {}
    for candidate in candidates:
        if candidate not in tried:
            tried[candidate] = None
            for spelling in dict.fromkeys([candidate, Path(unquote(str(candidate)))]):
                if (found := inputs.in_any_case(spelling)) and inputs.is_file(found):
                    inputs.note_read(found)  # another thread may be the one to read it
                    return found
    raise FileNotFoundError(errno.ENOENT, found_nowhere(tried))


def found_nowhere(tried: Iterable[Path]) -> str:
    return "no such file; looked for" + "".join(f"\n  {path}" for path in tried)

"""Finding and reading the files that a model is made of."""

import errno
import re
import stat
from pathlib import Path

from marey import limits

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")


def read_bytes(path: Path) -> bytes:
    """The whole of an ordinary file. A device or a pipe, which might never end, is refused."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not an ordinary file")
    limits.check("bytes", status.st_size, limits.FILE_BYTES)
    data = path.read_bytes()
    if data.startswith(b"version https://git-lfs"):
        raise ValueError("it is only a Git LFS pointer; fetch the file itself with `git lfs pull`")
    return data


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

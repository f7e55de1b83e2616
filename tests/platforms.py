"""What differs between platforms, and marks for tests that need what not all of them have."""

import os
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"


def _can_symlink():
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        Path(folder, "link").symlink_to("nothing")
        return Path(folder, "link").is_symlink()  # Wine reports success, and makes none.
    return False


def _words_for_no_file():
    try:
        Path(__file__).with_name("absent").stat()
    except FileNotFoundError as error:
        return error.strerror


HAS_SYMLINKS = _can_symlink()
NO_SUCH_FILE = _words_for_no_file()

needs_symlinks = pytest.mark.skipif(not HAS_SYMLINKS, reason="this user cannot make symbolic links")
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
needs_signals = pytest.mark.skipif(WINDOWS, reason="Windows cannot send a signal to one process")
needs_modes = pytest.mark.skipif(WINDOWS, reason="Windows has no permission bits")
needs_root = pytest.mark.skipif(WINDOWS or os.geteuid() != 0, reason="only root can act for another user")


@contextmanager
def disk_full_after(size):
    """In the block, no file can grow past `size` bytes."""
    resource = pytest.importorskip("resource", reason="Windows cannot limit the size of files")
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limit[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)


def move_home(monkeypatch, folder):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(folder))

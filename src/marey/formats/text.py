"""Text files, whichever system saved them."""

import io
import json
from pathlib import Path

from marey.formats.resources import read_bytes


def read_text(path: Path) -> str:
    """A UTF-8 or UTF-16 file, with "\\n" for every line end. A stray byte in a title or a name does no harm."""
    return decode(read_bytes(path))


def decode(data: bytes) -> str:
    """`read_text` for a file that is already in memory."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors="replace").read()

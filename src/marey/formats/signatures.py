"""Telling a file's format from its first bytes."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from marey.formats.resources import read_bytes
from marey.formats.text import decode

_HEAD_BYTES = 2**14
"""Enough to get past a licence in a comment."""
_XML_ROOT = re.compile(r"\s*(?:(?:<\?(?:(?!\?>).)*\?>|<!--(?:(?!-->).)*-->|<!\w[^>]*>)\s*)*<([\w.:-]+)", re.DOTALL)


class Head:
    """The start of a file, as it is and as text, and the size of the whole."""

    def __init__(self, path: Path) -> None:
        self.data, self.file_size = read_bytes(path, _HEAD_BYTES), path.stat().st_size

    @cached_property
    def text(self) -> str:
        return decode(self.data)

    @property
    def xml_root(self) -> str | None:
        """The name of the root element, without its prefix, if the file is XML."""
        root = _XML_ROOT.match(self.text)
        return root and root[1].rpartition(":")[2]


Signature = Callable[[Head], object]
"""Gives a true value for a file of its format, and for no other."""


def magic(pattern: bytes) -> Signature:
    """Binary files whose first bytes match a regular expression."""
    return lambda head: re.match(pattern, head.data, re.DOTALL)


def opening(pattern: str) -> Signature:
    """Text files whose first words match a regular expression, in any letter case."""
    return lambda head: re.match(pattern, head.text.lstrip(), re.IGNORECASE)


def xml(root: str) -> Signature:
    return lambda head: head.xml_root == root


def c3d(head: Head) -> bool:
    """Its first byte is the number of a block of 512 bytes, whose fourth names one of three processors."""
    return bool(re.match(rb"[\2-\x08]P", head.data)) and head.data[head.data[0] * 512 - 509 :][:1] in (b"T", b"U", b"V")


def binary_stl(head: Head) -> bool:
    """It has no magic number, but its size follows from its count of triangles."""
    count = int.from_bytes(head.data[80:84], "little")
    return count > 0 and head.file_size == 84 + 50 * count

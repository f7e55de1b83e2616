"""Primitives compressed by KHR_draco_mesh_compression."""

import io
import struct

import numpy as np

from marey.formats.errors import reading
from marey.formats.gltf.accessors import COMPONENTS
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element

_HEADER = struct.Struct("<5sBBBBH")
_HAS_METADATA = 0x8000
_EDGEBREAKER = 1


def decode(
    document: Document, primitive: Element, packed: Element, most: int
) -> tuple[dict[str, np.ndarray], np.ndarray | None]:
    """A primitive's attributes (V, width) by name, in their stored types, and its indices (3 F,) if it has faces.

    The decoder allocates what the stream's header asks for, so more than `most` faces or vertices are refused first.
    """
    import DracoPy

    data = document.view_bytes(document.one("bufferViews", packed, "bufferView")).tobytes()
    with reading(packed.place):
        try:
            claimed = _largest_count(io.BytesIO(data))
            if claimed > most:
                raise ValueError(f"the Draco data claims {claimed:,} elements, which its accessors do not")
            mesh = DracoPy.decode(data)
        except (IndexError, struct.error, DracoPy.FileTypeException) as error:
            raise ValueError("the Draco data is damaged") from error
    found = {attribute["unique_id"]: attribute["data"] for attribute in mesh.attributes}
    ids, accessors = packed.child("attributes"), primitive.child("attributes")
    attributes = {
        name: _as_stored(ids.choice(name, found), document.one("accessors", accessors, name))
        for name in ids
        if name in accessors
    }
    return attributes, np.ravel(mesh.faces) if isinstance(mesh, DracoPy.DracoMesh) else None


def _as_stored(values: np.ndarray, accessor: Element) -> np.ndarray:
    """DracoPy widens integers, and makes floats of signed ones, which it has normalised if the stream says to."""
    dtype = accessor.choice("componentType", COMPONENTS)
    if dtype.kind == "f" or (values.dtype.kind == "f" and np.abs(values).max(initial=0) <= 1):
        return values
    return values.astype(dtype)


def _largest_count(stream: io.BytesIO) -> int:
    """The greater of the numbers of faces and vertices at the head of a stream."""
    magic, major, minor, is_mesh, method, flags = _HEADER.unpack(stream.read(_HEADER.size))
    if magic != b"DRACO" or (major, minor) < (2, 2):
        raise ValueError("the data is not in version 2.2 or later of Draco's format")
    if flags & _HAS_METADATA:
        for _ in range(_varint(stream)):
            _varint(stream)
            _skip_metadata(stream)
        _skip_metadata(stream)
    if not is_mesh:
        return int.from_bytes(stream.read(4), "little")
    if method == _EDGEBREAKER:
        stream.read(1)
    return max(_varint(stream), _varint(stream))


def _skip_metadata(stream: io.BytesIO) -> None:
    """Pass over named values, and then over named blocks of the same form."""
    for _ in range(_varint(stream)):
        stream.read(stream.read(1)[0])
        stream.read(_varint(stream))
    for _ in range(_varint(stream)):
        stream.read(stream.read(1)[0])
        _skip_metadata(stream)


def _varint(stream: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 35, 7):
        byte = stream.read(1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number

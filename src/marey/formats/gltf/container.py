"""The two forms of a glTF file: JSON alone, and GLB, which packs the JSON with one binary chunk."""

import json
import struct

from marey.formats.gltf.element import Element

_GLB_HEADER = struct.Struct("<4sII")
_CHUNK_HEADER = struct.Struct("<I4s")


def unpack(data: bytes) -> tuple[Element, memoryview | None]:
    """The root of the file's JSON, and its binary chunk if it has one. The contents tell the form, not the suffix."""
    if not data.startswith(b"glTF"):
        return _parse(data), None
    chunks = _chunks(memoryview(data))
    if b"JSON" not in chunks:
        raise ValueError("the GLB has no JSON chunk")
    # The padding should be spaces, but some exporters use zeros.
    return _parse(bytes(chunks[b"JSON"]).rstrip(b"\0")), chunks.get(b"BIN\0")


def _chunks(data: memoryview) -> dict[bytes, memoryview]:
    if len(data) < _GLB_HEADER.size:
        raise ValueError("the GLB header is cut short")
    _, version, length = _GLB_HEADER.unpack_from(data)
    _check_version(str(version))
    if length > len(data):
        raise ValueError(f"the GLB header claims {length:,} bytes, but the file is cut short at {len(data):,}")
    chunks: dict[bytes, memoryview] = {}
    at = _GLB_HEADER.size
    for index in range(2):  # Any later chunks belong to extensions.
        if at + _CHUNK_HEADER.size > length:
            break
        size, kind = _CHUNK_HEADER.unpack_from(data, at)
        at += _CHUNK_HEADER.size
        if at + size > len(data):
            raise ValueError(f"GLB chunk {index} claims {size:,} bytes, but only {len(data) - at:,} are left")
        chunks[kind] = data[at : at + size]
        at += size
    return chunks


def _parse(text: bytes) -> Element:
    try:
        root = Element(json.loads(text), "")
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"the JSON is not valid: {error}") from error
    asset = root.child("asset")
    _check_version(asset.text("version"))
    if (least := asset.text("minVersion", "2.0")) not in ("2", "2.0"):
        raise asset.fault("minVersion", f"is {least}, and marey reads glTF 2.0; export it again as that")
    return root


def _check_version(version: str) -> None:
    if version.partition(".")[0] != "2":
        raise ValueError(f"it is glTF version {version}, and marey reads version 2; export it again")

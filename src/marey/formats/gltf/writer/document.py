"""A GLB file in the making: its JSON, and one buffer for all its arrays and images."""

import json
import struct
from typing import IO, Any

import numpy as np

from marey import __version__

Json = dict[str, Any]

VERTICES, INDICES = 34962, 34963
"""What a buffer view is for."""
_COMPONENTS = {"uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
_MOST_BYTES = 2**32 - 1


class Document:
    def __init__(self) -> None:
        self.json: Json = {"asset": {"version": "2.0", "generator": f"marey {__version__}"}}
        self._pieces: list[bytes] = []
        self._length = 0

    def add(self, collection: str, item: Json) -> int:
        """Put an item in one of the file's lists, and give its index."""
        self.json.setdefault(collection, []).append(item)
        return len(self.json[collection]) - 1

    def extend(self, item: Json, name: str, contents: Json) -> None:
        item.setdefault("extensions", {})[name] = contents
        if name not in self.json.setdefault("extensionsUsed", []):
            self.json["extensionsUsed"].append(name)

    def view(self, data: bytes, target: int | None = None) -> int:
        view = {"buffer": 0, "byteOffset": self._length, "byteLength": len(data)}
        self._pieces.append(data + bytes(-len(data) % 4))
        self._length += len(self._pieces[-1])
        if self._length > _MOST_BYTES:
            raise ValueError("a GLB file holds at most 4 GiB: export a shorter clip, or fewer meshes")
        return self.add("bufferViews", view | ({"target": target} if target else {}))

    def accessor(self, values: Any, target: int | None = None, dtype: Any = np.float32) -> int:
        """For rows of numbers. The bounds that positions and times need are given for all floats."""
        rows = np.asarray(values, np.dtype(dtype).newbyteorder("<")).reshape(len(values), -1)
        accessor = {"componentType": _COMPONENTS[rows.dtype.name], "type": _TYPES[rows.shape[1]], "count": len(rows)}
        if dtype is np.float32:
            columns = np.ascontiguousarray(rows.T)  # NumPy is slow to reduce across short rows.
            accessor |= {"min": columns.min(axis=1).tolist(), "max": columns.max(axis=1).tolist()}
        return self.add("accessors", accessor | {"bufferView": self.view(rows.tobytes(), target)})

    def write(self, file: IO[bytes]) -> None:
        buffers = {"buffers": [{"byteLength": self._length}]} if self._length else {}
        text = json.dumps(self.json | buffers, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        binary = [struct.pack("<I4s", self._length, b"BIN\0"), *self._pieces] if self._length else []
        length = 20 + len(text) + sum(map(len, binary))
        file.writelines([struct.pack("<4sIII4s", b"glTF", 2, length, len(text), b"JSON"), text, *binary])

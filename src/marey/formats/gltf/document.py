"""An open glTF file: its JSON, and the bytes of its buffers, each fetched when first needed."""

import base64
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from marey import limits
from marey.formats.errors import note, reading, warn
from marey.formats.gltf import meshopt
from marey.formats.gltf.container import unpack
from marey.formats.gltf.element import Element
from marey.formats.gltf.meshopt import Bytes
from marey.formats.resources import find_file, local_name, read_bytes, tails


class Document:
    """Each object of a top-level list has one `Element`, so that what is made from it can be cached under it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.root, self._chunk = unpack(read_bytes(path))
        self._lists: dict[str, list[Element]] = {}
        self._bytes: dict[Element, Bytes] = {}
        self._reserved = 0

    def all(self, kind: str) -> list[Element]:
        """A top-level list, such as "meshes"."""
        if kind not in self._lists:
            holder = self.root.child("extensions").child("KHR_lights_punctual") if kind == "lights" else self.root
            self._lists[kind] = holder.children(kind)
        return self._lists[kind]

    def one(self, kind: str, owner: Element, key: str) -> Element:
        """The item of a top-level list whose index is `owner`'s field `key`."""
        return self._item(kind, owner.integer(key), owner, key)

    def many(self, kind: str, owner: Element, key: str) -> list[Element]:
        """The items of a top-level list whose indices are `owner`'s field `key`."""
        return [self._item(kind, index, owner, key) for index in owner.integers(key)]

    def reserve(self, size: int) -> None:
        """Count `size` bytes that are about to be decoded. A small file can ask for the same data many times over."""
        self._reserved += size
        limits.check("bytes of decoded data", self._reserved, limits.FILE_BYTES)

    def warn(self, message: str) -> None:
        """Say that a part of the model is missing."""
        warn(self.path, message)

    def note(self, message: str) -> None:
        """Say that something was skipped which leaves the model whole."""
        note(self.path, message)

    def view_bytes(self, view: Element) -> Bytes:
        """The contents of a buffer view, decompressed."""
        if view not in self._bytes:
            packed = view.extension(*meshopt.EXTENSIONS)
            self._bytes[view] = self._slice(view) if packed is None else self._decompress(packed)
        return self._bytes[view]

    def locate(self, owner: Element) -> bytes | Path:
        """The data in a buffer's or an image's URI, or else the file that it names, which may not exist."""
        uri = owner.text("uri")
        with reading(f"{owner.place}.uri"):
            if uri[:5].lower() == "data:":
                kind, _, payload = uri.partition(",")
                if not kind.lower().endswith(";base64"):
                    raise ValueError("a data URI must be in base64")
                return base64.b64decode(unquote(payload) + "==")  # Its own padding is optional.
            name = local_name(uri)
        try:
            return find_file(self.path.parent / end for end in [name, *map(str, tails(name))])
        except FileNotFoundError:
            return self.path.parent / unquote(name)

    def _item(self, kind: str, index: int, owner: Element, key: str) -> Element:
        items = self.all(kind)
        if index >= len(items):
            raise owner.fault(key, f"refers to {kind}[{index}], but the file has {len(items)}")
        return items[index]

    def _slice(self, view: Element) -> Bytes:
        buffer = self.one("buffers", view, "buffer")
        if buffer not in self._bytes:
            self._bytes[buffer] = np.frombuffer(self._fetch(buffer), np.uint8)
        data = self._bytes[buffer]
        start = view.integer("byteOffset", 0)
        stop = start + view.integer("byteLength")
        if stop > len(data):
            raise ValueError(f"{view.place} ends at byte {stop:,} of {buffer.place}, which has {len(data):,}")
        return data[start:stop]

    def _fetch(self, buffer: Element) -> bytes | memoryview:
        data: bytes | memoryview
        if "uri" not in buffer and self._chunk is not None and buffer is self.all("buffers")[0]:
            data = self._chunk
        elif isinstance(source := self.locate(buffer), Path):
            with reading(f"{buffer.place}: {source}"):
                data = read_bytes(source)
                self.reserve(len(data))
        else:
            data = source
        claimed = buffer.integer("byteLength")
        if claimed > len(data):
            raise buffer.fault("byteLength", f"is {claimed:,}, but the data is cut short at {len(data):,} bytes")
        return data

    def _decompress(self, packed: Element) -> Bytes:
        stream = self._slice(packed)
        count, stride = packed.integer("count", least=1), packed.integer("byteStride")
        mode, filter_name = packed.text("mode"), packed.text("filter", "NONE")
        with reading(packed.place):
            return meshopt.decode(stream, count, stride, mode, filter_name)

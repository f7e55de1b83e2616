"""FBX files, in either encoding, from nested records."""

import base64
import struct
import zlib

import numpy as np

SECOND = 46_186_158_000
LINEAR, STEPPED, CUBIC = 0x4, 0x2, 0x408


def record(name, *parts):
    """Tuples among the `parts` are its children, and the rest its values."""
    return name, [p for p in parts if not isinstance(p, tuple)], [p for p in parts if isinstance(p, tuple)]


def settings(values):
    rows = (record("P", name.replace("_", " "), "", "", "A", *np.ravel(v).tolist()) for name, v in values.items())
    return record("Properties70", *rows)


class Fbx:
    def __init__(self, **global_settings):
        self.settings = {"UnitScaleFactor": 100.0, "TimeMode": 6} | global_settings
        self.objects, self.connections = [], []

    def add(self, kind, name, subtype, *children, to=0, slot=None, **properties):
        number = len(self.objects) + 1
        self.objects.append(record(kind, number, f"{kind}::{name}", subtype, settings(properties), *children))
        self.connect(number, to, slot)
        return number

    def connect(self, source, target, slot=None):
        self.connections.append(record("C", "OP" if slot else "OO", source, target, *filter(None, [slot])))

    def square(self, *layers, **properties):
        """A model, and its geometry: the unit square of X and Y."""
        model = self.add("Model", "square", "Mesh", **properties)
        vertices = record("Vertices", np.array([0.0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0]))
        polygons = record("PolygonVertexIndex", np.array([0, 1, ~2, 0, 2, ~3]))
        return model, self.add("Geometry", "", "Mesh", vertices, polygons, *layers, to=model)

    def take(self, name, start, stop):
        """Its first layer."""
        stack = self.add("AnimationStack", name, "", LocalStart=start * SECOND, LocalStop=stop * SECOND)
        return self.add("AnimationLayer", "", "", to=stack)

    def key(self, layer, target, name, times, values, *more, axis="X", flags=LINEAR):
        node = self.add("AnimationCurveNode", "", "", to=layer)
        self.connect(node, target, name)
        arrays = {
            "KeyTime": np.array(times) * SECOND,
            "KeyValueFloat": np.array(values, float),
            "KeyAttrFlags": np.array([flags]),
            "KeyAttrDataFloat": np.zeros(4),
            "KeyAttrRefCount": np.array([len(times)]),
        }
        self.add("AnimationCurve", "", "", *map(record, arrays, arrays.values()), *more, to=node, slot=f"d|{axis}")

    def save(self, path, version=7400, *, binary=True):
        sections = [
            record("FBXHeaderExtension", record("FBXVersion", version)),
            record("GlobalSettings", settings(self.settings)),
            record("Objects", *self.objects),
            record("Connections", *self.connections),
        ]
        data = b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", version)
        header = struct.Struct("<QQQB" if version >= 7500 else "<IIIB")
        data = data + _packed(sections, len(data), header) if binary else f"; FBX\n{_written(sections)}".encode()
        path.write_bytes(data)
        return path


def _packed(records, at, header):
    data = b""
    for name, values, children in records:
        body = b"".join(map(_packed_value, values))
        start = at + len(data) + header.size + len(name) + len(body)
        inner = _packed(children, start, header) if children else b""
        data += header.pack(start + len(inner), len(values), len(body), len(name)) + name.encode() + body + inner
    return data + bytes(header.size)


def _packed_value(value):
    if isinstance(value, np.ndarray):
        data = zlib.compress(value.astype("<f8" if value.dtype.kind == "f" else "<i8").tobytes())
        return (b"d" if value.dtype.kind == "f" else b"l") + struct.pack("<III", value.size, 1, len(data)) + data
    if isinstance(value, str):
        data = "\0\1".join(reversed(value.split("::"))).encode()
        return b"S" + struct.pack("<I", len(data)) + data
    if isinstance(value, bytes):
        return b"R" + struct.pack("<I", len(value)) + value
    return struct.pack("<cd", b"D", value) if isinstance(value, float) else struct.pack("<cq", b"L", value)


def _written(records):
    lines = []
    for name, values, children in records:
        inner = f" {{\n{_written(children)}\n}}" if children else ""
        lines.append(f"{name}: {', '.join(map(_written_value, values))}{inner}")
    return "\n".join(lines)


def _written_value(value):
    if isinstance(value, np.ndarray):
        return f"*{value.size} {{\n a: {','.join(map(repr, value.ravel().tolist()))}\n}}"
    if isinstance(value, bytes):
        return f',\n "{base64.b64encode(value).decode()}"'
    return f'"{value}"' if isinstance(value, str) else repr(value)

"""An `MjvScene`'s geoms, lights and cameras as arrays of records that are the same in every version of MuJoCo.

The bindings give one Python object for each, and C layouts that change between versions. So each field is found by
experiment, on a scene made for that: a value is set through the bindings, and looked for in memory.
"""

import ctypes
from functools import cache
from typing import Any, NamedTuple

import numpy as np


def _record(ints: str, floats: str, **vectors: int) -> np.dtype:
    scalars = [(name, "i4") for name in ints.split()] + [(name, "f4") for name in floats.split()]
    return np.dtype(scalars + [(name, "f4", length) for name, length in vectors.items()])


GEOM = _record(
    "type dataid objtype objid category matid texid texuniform texcoord segid castshadow label own_shape",
    "emission specular shininess reflectance modelrbound",
    pos=3, size=3, mat=9, rgba=4, texrepeat=2,
)  # fmt: skip
"""`label` is the first byte of the label. `own_shape` is marey's: see `assets.OWN`."""
LIGHT = _record("type castshadow", "cutoff exponent", pos=3, dir=3, attenuation=3, ambient=3, diffuse=3, specular=3)
CAMERA = _record(
    "orthographic",
    "frustum_center frustum_width frustum_bottom frustum_top frustum_near frustum_far",
    pos=3, forward=3, up=3,
)  # fmt: skip

_ABSENT = {
    "matid": -1,
    "texid": -1,
    "texuniform": 0,
    "texrepeat": 0,
    "castshadow": 1,
    "orthographic": 0,
    "own_shape": 0,
}
"""The fields that some versions lack, and what they mean by that."""
_MARKS: dict[type, list[tuple[Any, Any, str]]] = {
    str: [("", "M", "u1")],
    float: [(0.0, 1 / 3, "f4")],
    int: [(0, 0x11223344, "i4"), (0, 1, "u1")],
}
"""Two values to set a field to, and the C type in which the second would then show."""
_FORMER_NAMES = {"type": "directional"}


class _Layout(NamedTuple):
    dtype: np.dtype
    """MuJoCo's own, with only the fields that are wanted."""
    names: list[str]
    anchor: int
    """The offset of `pos`, whose address the bindings give away."""


class Records:
    """Copies of one of a scene's lists. `array` has room for all that the list can hold."""

    def __init__(self, scene: Any, name: str) -> None:
        items, record, layout = getattr(scene, name), _RECORDS[name], _layouts()[name]
        self.array: Any = np.zeros(len(items), record)
        self.absent = set(record.names or ()) - set(layout.names)
        for field in self.absent:
            self.array[field] = _ABSENT[field]
        self._scene, self._target = scene, self.array[layout.names]
        self._source = np.empty(0, layout.dtype)
        if items:
            start, size = _address(items[0].pos) - layout.anchor, layout.dtype.itemsize
            if _address(items[-1].pos) != start + layout.anchor + (len(items) - 1) * size:
                raise RuntimeError(f"this version of MuJoCo does not keep a scene's {name} side by side")
            self._source = _memory(start, len(items) * size).view(layout.dtype)

    def read(self, count: int) -> np.ndarray:
        count = max(count, 0)
        self._target[:count] = self._source[:count]
        return self.array[:count]


_RECORDS = {"geoms": GEOM, "lights": LIGHT, "camera": CAMERA}


@cache
def _layouts() -> dict[str, _Layout]:
    import mujoco

    scene = mujoco.MjvScene(mujoco.MjModel.from_xml_string("<mujoco/>"), 2)
    for geom in scene.geoms:
        geom.label = "M"  # MuJoCo leaves it as the memory was, and `_find` needs text that ends after one letter.
    return {name: _layout(getattr(scene, name), record) for name, record in _RECORDS.items()}


def _layout(items: Any, record: np.dtype) -> _Layout:
    """Two neighbours give a record's size. The second's fields then lie within that distance of its `pos`."""
    (first, second), fields = items[:2], {}
    size = _address(second.pos) - _address(first.pos)
    for name in record.names or ():
        attribute = name if hasattr(first, name) else _FORMER_NAMES.get(name, name)
        if hasattr(first, attribute):
            fields[name] = _find(first, second, attribute, record[name], size)
        elif name not in _ABSENT:
            raise RuntimeError(f"this version of MuJoCo has no {type(first).__name__}.{name}: upgrade marey")
    anchor = -min(offset for _, offset in fields.values())
    formats, offsets = zip(*((kind, offset + anchor) for kind, offset in fields.values()), strict=True)
    names = list(fields)
    return _Layout(np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size}), names, anchor)


def _find(first: Any, second: Any, name: str, kind: np.dtype, size: int) -> tuple[np.dtype, int]:
    """A field's type in C, and its offset from `pos`."""
    value = getattr(first, name)
    if isinstance(value, np.ndarray):
        if (value.dtype, value.size) == (kind.base, kind.shape[0]):
            return kind, _address(value) - _address(first.pos)
    else:
        # One record's worth of memory from the first `pos` to the second holds each field once, of one or the other.
        memory = _memory(_address(first.pos), size)
        for blank, mark, format_ in _MARKS.get(type(value), _MARKS[int]):
            expected = np.array(ord(mark) if isinstance(mark, str) else mark, format_).tobytes()
            for item, shift in (first, 0), (second, size):
                setattr(item, name, blank)
                before = memory.copy()
                try:
                    setattr(item, name, mark)
                except TypeError:  # It is a byte.
                    break
                changed = np.flatnonzero(memory != before)
                if len(changed) and memory[changed[0] : changed[-1] + 1].tobytes() == expected:
                    return np.dtype(format_), int(changed[0]) - shift
    raise RuntimeError(f"this version of MuJoCo keeps {type(first).__name__}.{name} in a new way: upgrade marey")


def _address(array: np.ndarray) -> int:
    return array.ctypes.data


def _memory(address: int, size: int) -> np.ndarray:
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))

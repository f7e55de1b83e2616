"""What each type of geom is drawn as: unit shapes, each stretched by the geom's size and moved along its z."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from marey.backends.raster.classic.layout import GRID, QUADS, UNLIT
from marey.drawlist.draws import DOUBLE_SIDED, STROKE
from marey.formats.mjcf import shapes

TUBE = 127
"""A type of marey's own, for the edges of a flex: a cylinder with no ends."""

FIXED, MESHES, HEIGHT_FIELDS, OWN = range(4)
"""Where a part's shape comes from: the table below; the model, by the geom's `dataid`; or the geom's `own_shape`."""

PART = np.dtype(
    [(name, "i4") for name in ("source", "shape", "draw_flags", "surface_flags", "has_uvs", "is_closed", "in_world")]
    + [("width", "f4"), ("stretch", "f4", (4, 4))]
)
"""`stretch` takes a geom's size and a 1 to its scale along x, y and z and its shift. `width` is that of a line, or 0 if
the first size is."""


def _segments(*ends: Any) -> np.ndarray:
    return np.array(ends, np.float32)


_CORNERS = [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
_BOX_EDGES = [(a, b) for a in _CORNERS for b in _CORNERS if a < b and np.not_equal(a, b).sum() == 1]


def _sky(slices: int) -> shapes.Triangles:
    """The inside of a cylinder about y, so that its positions are directions in a cube map."""
    positions, normals, uvs = shapes.cylinder(slices, 1)
    return shapes.Triangles(positions[:, ::-1, [0, 2, 1]] * (1, 1, -1), normals, uvs)


SHAPES: dict[str, Callable[[Any, int, int], shapes.Triangles | np.ndarray]] = {
    "square": lambda visual, stacks, cells: shapes.square(),
    "square from below": lambda visual, stacks, cells: shapes.square(-1),
    "sky": lambda visual, stacks, cells: _sky(visual.quality.numslices),
    "haze": lambda visual, stacks, cells: shapes.haze(visual.quality.numslices, visual.map.haze),
    "sphere": lambda visual, stacks, cells: shapes.sphere(visual.quality.numslices, visual.quality.numstacks),
    "top": lambda visual, stacks, cells: shapes.cap(1, visual.quality.numslices, visual.quality.numstacks),
    "bottom": lambda visual, stacks, cells: shapes.cap(-1, visual.quality.numslices, visual.quality.numstacks),
    "tube": lambda visual, stacks, cells: shapes.tube(visual.quality.numslices, stacks),
    "cylinder": lambda visual, stacks, cells: shapes.cylinder(visual.quality.numslices, stacks),
    "cone": lambda visual, stacks, cells: shapes.cone(visual.quality.numslices, stacks),
    "box": lambda visual, stacks, cells: shapes.box(cells),
    "wedge": lambda visual, stacks, cells: shapes.wedge(),
    "line": lambda visual, stacks, cells: _segments([(0, 0, 0), (0, 0, 1)]),
    "line box": lambda visual, stacks, cells: _segments(*_BOX_EDGES),
}
"""Shape 2 n is the nth of these, to be lit. Shape 2 n + 1 is the same surface with its flat parts not cut up."""
SQUARE, SQUARE_FROM_BELOW, SKY_SHAPE, HAZE_SHAPE = 0, 2, 4, 6


def _part(shape: str | int, stretch: Any = None, **fields: Any) -> np.ndarray:
    """`shape` is a name in `SHAPES`, or a source. Those from a source have their size already."""
    part = np.zeros((), PART)
    if isinstance(shape, str):
        part["shape"], part["stretch"] = 2 * list(SHAPES).index(shape), _scaled(1, 1, 1) if stretch is None else stretch
        fields = {"surface_flags": QUADS, "has_uvs": True, "is_closed": True} | fields
    else:
        part["source"], part["stretch"][:3, 3] = shape, 1
    for name, value in fields.items():
        part[name] = value
    return part


def _scaled(x: float, y: float, z: float, shift: float = 0) -> list[list[float]]:
    return [[x, 0, 0, 0], [0, y, 0, 0], [0, 0, z, 0], [0, 0, shift, 0]]


def _capsule_end(side: int) -> list[list[float]]:
    return [[1, 0, 0, 0], [0, 1, 0, 0], [0.5, 0.5, 0, 0], [-side / 2, -side / 2, side, 0]]


@cache
def part_tables() -> tuple[np.ndarray, np.ndarray]:
    """All parts, and where those of each type start, up to the type after `TUBE`."""
    import mujoco

    flat, wedge = np.diag([1, 1, 0, 0]) + np.eye(4, k=1) * (0, 0, 0, 1), 1.75
    line = {"draw_flags": STROKE, "surface_flags": UNLIT, "has_uvs": False, "is_closed": False}
    shaft = _part("cylinder", _scaled(1, 1, 1 / 6, 1 / 6))
    by_name = {
        "PLANE": [_part("square", flat, surface_flags=GRID, is_closed=False)],
        "HFIELD": [_part(HEIGHT_FIELDS)],
        "SPHERE": [_part("sphere")],
        "CAPSULE": [_part("bottom", _capsule_end(-1)), _part("top", _capsule_end(1)), _part("tube")],
        "ELLIPSOID": [_part("sphere")],
        "CYLINDER": [_part("cylinder")],
        "BOX": [_part("box")],
        "MESH": [_part(MESHES)],
        "SDF": [_part(MESHES)],
        "ARROW": [_part("cone", _scaled(wedge, wedge, 1 / 6, 1 / 3)), shaft],
        "ARROW1": [_part("cone", _scaled(1, 1, 1 / 6, 1 / 3)), shaft],
        "ARROW2": [
            *(_part("cone", _scaled(wedge, side * wedge, side / 6, side / 3)) for side in (1, -1)),
            _part("tube", _scaled(1, 1, 1 / 3)),
        ],
        "LINE": [_part("line", [[0, 0, 0, 1], [0, 0, 0, 1], [0, 0, 1, 0], [0, 0, 0, 0]], **line)],
        "LINEBOX": [_part("line box", width=1.5, **line)],
        "FLEX": [_part(OWN, in_world=True)],
        "SKIN": [_part(OWN, in_world=True)],
        "TRIANGLE": [_part("wedge", flat, draw_flags=DOUBLE_SIDED, surface_flags=0, is_closed=False)],
        "DISC": [_part(OWN, has_uvs=True, surface_flags=QUADS)],
    }
    known = mujoco.mjtGeom.__members__
    by_type = {int(known[f"mjGEOM_{name}"]): parts for name, parts in by_name.items() if f"mjGEOM_{name}" in known}
    by_type[TUBE] = [_part("tube", is_closed=False)]
    lists = [by_type.get(number, []) for number in range(TUBE + 1)]
    return np.array([part for parts in lists for part in parts]), np.cumsum([0, *map(len, lists)])

"""Geoms whose triangles belong to one frame: skins, flexes and discs."""

from typing import Any

import mujoco
import numpy as np

from marey.backends.raster.layout import Pack
from marey.drawlist.geometry import Connectivity
from marey.formats.mjcf import shapes
from marey.mujoco.assets import connectivity_of, pack_vertices, packed
from marey.mujoco.parts import TUBE

_TYPES = mujoco.mjtGeom
_SKIN, _FLEX, _DISC = int(_TYPES.mjGEOM_SKIN), int(_TYPES.mjGEOM_FLEX), int(getattr(_TYPES, "mjGEOM_DISC", TUBE + 1))


class OwnShapes:
    """It keeps what stays the same from frame to frame, by which a skin or a flex is packed sooner."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._known: dict[tuple[int, ...], Connectivity] = {}

    def add_to(self, scene: Any, geoms: np.ndarray) -> tuple[np.ndarray, list[tuple[Pack, int]]]:
        """The geoms, with more for the vertices and edges of flexes, and the packs and sizes of their own shapes."""
        types = geoms["type"]
        if not np.count_nonzero(types >= _FLEX):
            return geoms, []
        own: list[tuple[Pack, int]] = []
        more: list[np.ndarray] = []
        for index in np.flatnonzero((types == _SKIN) | (types == _FLEX) | (types == _DISC)):
            geom = geoms[index]
            geom["own_shape"] = len(own)
            if geom["type"] == _DISC:
                own.append(packed(_disc(self._model.vis.quality.numslices, *geom["size"][:2])))
            elif geom["type"] == _SKIN:
                own.append(self._pack(geom, *_skin(self._model, scene, geom["objid"])))
            else:
                own.append(self._pack(geom, *_flex(scene, geom)))
                more += _flex_frame(scene, geom)
        return np.concatenate([geoms, *more]) if more else geoms, own

    def _pack(self, geom: np.void, faces: np.ndarray, uvs: np.ndarray, *vertices: np.ndarray) -> tuple[Pack, int]:
        key = geom["type"], geom["objid"], geom["dataid"]
        known = self._known.get(key)
        if known is None or not (np.array_equal(known.indices, faces) and np.array_equal(known.uv_sets[0], uvs)):
            known = self._known[key] = connectivity_of(faces, uvs)
        return pack_vertices(known, *vertices)


def _disc(slices: int, outer: float, inner: float) -> shapes.Triangles:
    hole = min(inner / outer, 1) if outer > 0 and inner > 0 else 0
    both = shapes.joined(*(shapes.disc(side, 0, slices, 1, hole) for side in (1, -1)))
    return both._replace(positions=both.positions * outer)


def _skin(model: Any, scene: Any, number: int) -> tuple[np.ndarray, ...]:
    """Its faces, and the uvs, positions and normals of its vertices."""
    faces, count = (
        model.skin_face[model.skin_faceadr[number] :][: model.skin_facenum[number]],
        model.skin_vertnum[number],
    )
    start, uv_start = scene.skinvertadr[number], model.skin_texcoordadr[number]
    uvs = model.skin_texcoord[uv_start:][:count] if uv_start >= 0 else np.zeros((count, 2), np.float32)
    return faces, uvs, *(values.reshape(-1, 3)[start:][:count] for values in (scene.skinvert, scene.skinnormal))


def _flex(scene: Any, geom: np.void) -> tuple[np.ndarray, ...]:
    """The same. A flex with several materials has a geom for each, whose size says which faces are its own."""
    start, count = scene.flexfaceadr[geom["objid"]], scene.flexfaceused[geom["objid"]]
    if geom["dataid"] >= 0:
        start, count = start + int(geom["size"][1]), int(geom["size"][2])
    corners = slice(3 * start, 3 * (start + count))
    positions, normals = scene.flexface.reshape(-1, 3)[corners], scene.flexnormal.reshape(-1, 3)[corners]
    uvs = scene.flextexcoord.reshape(-1, 2)[corners] if geom["texcoord"] else np.zeros((len(positions), 2), np.float32)
    return np.arange(len(positions), dtype=np.int32).reshape(-1, 3), uvs, positions, normals


def _flex_frame(scene: Any, geom: np.void) -> list[np.ndarray]:
    """Geoms for the vertices and the edges of a flex, as far as the scene's options ask for those."""
    number, radius = geom["objid"], geom["size"][0]
    if radius <= 0 or geom["dataid"] > 0 or (scene.flexskinopt and scene.flexfaceused[number]):
        return []
    points = scene.flexvert.reshape(-1, 3)[scene.flexvertadr[number] :][: scene.flexvertnum[number]]
    edges = scene.flexedge.reshape(-1, 2)[scene.flexedgeadr[number] :][: scene.flexedgenum[number]]
    balls, tubes = (
        np.full(len(points) * bool(scene.flexvertopt), geom),
        np.full(len(edges) * bool(scene.flexedgeopt), geom),
    )
    for geoms in balls, tubes:
        geoms["matid"], geoms["size"], geoms["mat"] = -1, radius, np.eye(3).ravel()
    balls["type"], balls["pos"] = int(_TYPES.mjGEOM_SPHERE), points[: len(balls)]

    start, end = points[edges[: len(tubes)].T]
    lengths = np.linalg.norm(end - start, axis=1)
    tubes["type"], tubes["pos"], tubes["size"][:, 2] = TUBE, (start + end) / 2, lengths / 2
    # The least turn from z to each edge.
    x, y, z = (end - start).T / np.maximum(lengths, 1e-15)
    k = 1 / np.maximum(1 + z, 1e-15)
    turns = np.column_stack([1 - k * x * x, -k * x * y, x, -k * x * y, 1 - k * y * y, y, -x, -y, z])
    tubes["mat"] = np.where((z > 1e-4 - 1)[:, None], turns, np.diag([1, -1, -1]).ravel())
    return [balls, tubes]

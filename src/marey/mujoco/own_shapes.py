"""Geoms whose triangles belong to one frame: skins, flexes and discs."""

from typing import Any

import mujoco
import numpy as np

from marey.formats.mjcf import shapes
from marey.mujoco.parts import TUBE

_TYPES = mujoco.mjtGeom
SKIN, FLEX, DISC = int(_TYPES.mjGEOM_SKIN), int(_TYPES.mjGEOM_FLEX), int(getattr(_TYPES, "mjGEOM_DISC", TUBE + 1))


def own_shape(model: Any, scene: Any, geom: np.void) -> shapes.Triangles:
    if geom["type"] == DISC:
        return _disc(model.vis.quality, *geom["size"][:2])
    return _skin(model, scene, geom["objid"]) if geom["type"] == SKIN else _flex(scene, geom)


def _disc(quality: Any, outer: float, inner: float) -> shapes.Triangles:
    hole = min(inner / outer, 1) if outer > 0 and inner > 0 else 0
    both = shapes.joined(*(shapes.disc(side, 0, quality.numslices, 1, hole) for side in (1, -1)))
    return both._replace(positions=both.positions * outer)


def _skin(model: Any, scene: Any, number: int) -> shapes.Triangles:
    faces = model.skin_face[model.skin_faceadr[number] :][: model.skin_facenum[number]]
    start, uv_start = scene.skinvertadr[number], model.skin_texcoordadr[number]
    positions, normals = (
        values.reshape(-1, 3)[start:].take(faces, axis=0) for values in (scene.skinvert, scene.skinnormal)
    )
    uvs = model.skin_texcoord[uv_start:].take(faces, axis=0) if uv_start >= 0 else np.zeros((len(faces), 3, 2))
    return shapes.Triangles(positions, normals, uvs)


def _flex(scene: Any, geom: np.void) -> shapes.Triangles:
    """A flex with several materials has a geom for each, whose size says which faces are its own."""
    start, count = scene.flexfaceadr[geom["objid"]], scene.flexfaceused[geom["objid"]]
    if geom["dataid"] >= 0:
        start, count = start + int(geom["size"][1]), int(geom["size"][2])
    arrays = (scene.flexface, 3), (scene.flexnormal, 3), (scene.flextexcoord, 2)
    return shapes.Triangles(*(values.reshape(-1, 3, size)[start : start + count] for values, size in arrays))


def flex_frame(scene: Any, geom: np.void) -> np.ndarray:
    """Geoms for the vertices and the edges of a flex, as far as the scene's options ask for those."""
    number, radius = geom["objid"], geom["size"][0]
    shown = radius > 0 and geom["dataid"] <= 0 and not (scene.flexskinopt and scene.flexfaceused[number])
    points = scene.flexvert.reshape(-1, 3)[scene.flexvertadr[number] :][: scene.flexvertnum[number]]
    edges = scene.flexedge.reshape(-1, 2)[scene.flexedgeadr[number] :][: scene.flexedgenum[number]]
    balls, tubes = (
        np.full(len(rows) * bool(shown and option), geom)
        for rows, option in ((points, scene.flexvertopt), (edges, scene.flexedgeopt))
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
    return np.concatenate([balls, tubes])

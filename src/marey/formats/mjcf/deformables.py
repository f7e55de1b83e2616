"""What spans several bodies of a compiled model: skins, flexes and tendons."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from marey.formats.errors import warn
from marey.formats.meshes.indexing import Attribute, build_geometry
from marey.formats.mjcf.bodies import Bodies, pose_matrices
from marey.formats.mjcf.geoms import is_shown
from marey.formats.mjcf.materials import UNCHANGED, Materials
from marey.formats.mjcf.surfaces import upward
from marey.maths.arrays import Floats, unit_vectors
from marey.motion.constraints import Constraint
from marey.scene.geometry import primitives
from marey.scene.geometry.deformation import Skin
from marey.scene.geometry.geometry import Geometry
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_PULLEY, _SITE, _SPHERE, _CYLINDER = range(2, 6)
"""What a tendon's path is made of."""


def add_skins(bodies: Bodies, materials: Materials) -> None:
    model = bodies.model
    for index in _shown(model.skin_group, model.skin_matid, model.skin_rgba, materials):
        count, uv_start = model.skin_vertnum[index], model.skin_texcoordadr[index]
        positions = model.skin_vert[model.skin_vertadr[index] :][:count]
        faces = model.skin_face[model.skin_faceadr[index] :][: model.skin_facenum[index]]
        positions = positions + model.skin_inflate[index] * _vertex_normals(positions, faces)
        uvs = model.skin_texcoord[uv_start:][:count] if uv_start >= 0 else None
        bones = model.skin_boneadr[index] + np.arange(model.skin_bonenum[index])
        binds = pose_matrices(model.skin_bonebindpos[bones], model.skin_bonebindquat[bones])
        joints = bodies.group(model.skin_bonebodyid[bones]).nodes
        mesh = Mesh(
            Geometry(positions, faces, uvs=uvs, crease_angle=math.pi),
            materials.get(model.skin_matid[index], model.skin_rgba[index], UNCHANGED if uv_start >= 0 else None),
            skin=Skin(joints, *_influences(model, bones, count), np.linalg.inv(binds)),
        )
        bodies.attach(mesh, 0, "skin", model.skin(index).name)


def add_flexes(bodies: Bodies, materials: Materials, rods: "Rods") -> None:
    """A rope is drawn as rods, and a sheet or a solid as its surface, without the thickness of its `radius`."""
    import mujoco

    model, data = bodies.model, None
    for index in _shown(model.flex_group, model.flex_matid, model.flex_rgba, materials):
        name = mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_FLEX, index) or ""
        own = model.flex_vertadr[index] + np.arange(model.flex_vertnum[index])
        owners, dimensions = model.flex_vertbodyid[own], model.flex_dim[index]
        if (owners < 0).any():
            warn(None, f"skipped the flex {name or index!r}, whose vertices are interpolated between bodies")
            continue
        elements = slice(model.flex_elemdataadr[index], model.flex_elemdataadr[index] + 3 * model.flex_elemnum[index])
        look = model.flex_matid[index], model.flex_rgba[index]
        if dimensions == 1:
            ends = model.flex_elem[elements][: 2 * model.flex_elemnum[index]].reshape(-1, 2)
            points = model.flex_vert[own] * (not model.flex_centered[index])
            rope = bodies.attach(Node(), 0, "flex", name)
            rods.add(rope, owners[ends], points[ends], model.flex_radius[index], materials.get(*look))
            continue
        if data is None:
            data = mujoco.MjData(model)
            mujoco.mj_kinematics(model, data)
            mujoco.mj_flex(model, data)
        shell = model.flex_shell[model.flex_shelldataadr[index] :][: 3 * model.flex_shellnum[index]]
        corners, attributes = model.flex_elem[elements] if dimensions == 2 else shell, {}
        if (start := model.flex_texcoordadr[index]) >= 0:
            rows = (
                model.flex_elemtexcoord[elements]
                if dimensions == 2 and hasattr(model, "flex_elemtexcoord")
                else corners
            )
            attributes["uvs"] = upward(Attribute(model.flex_texcoord[start:], rows))
        geometry, kept = build_geometry(data.flexvert_xpos[own], corners, attributes, whole=False)
        used, joints = np.unique(owners[kept], return_inverse=True)
        binds = pose_matrices(data.xpos[used], data.xquat[used])
        skin = Skin(bodies.group(used).nodes, joints[:, None], np.ones((len(kept), 1)), np.linalg.inv(binds))
        material = materials.get(*look, UNCHANGED if attributes else None, double_sided=True)
        bodies.attach(Mesh(geometry, material, skin=skin), 0, "flex", name)


def add_tendons(bodies: Bodies, materials: Materials, rods: "Rods") -> None:
    """Each runs straight from site to site."""
    model = bodies.model
    for index in _shown(model.tendon_group, model.tendon_matid, model.tendon_rgba, materials):
        path = model.tendon_adr[index] + np.arange(model.tendon_num[index])
        wraps = np.isin(model.wrap_type[path], (_SPHERE, _CYLINDER))
        if wraps.any():
            warn(None, "tendons are drawn straight, and not around the geoms that they wrap")
        steps = np.column_stack([path[~wraps][:-1], path[~wraps][1:]])
        sites = model.wrap_objid[steps[(model.wrap_type[steps] == _SITE).all(axis=1)]]
        if len(sites):
            tendon = bodies.attach(Node(), 0, "tendon", model.tendon(index).name)
            material = materials.get(model.tendon_matid[index], model.tendon_rgba[index])
            ends = model.site_bodyid[sites], model.site_pos[sites]
            rods.add(tendon, *ends, model.tendon_width[index], material)


def _shown(groups: np.ndarray, ids: np.ndarray, colors: np.ndarray, materials: Materials) -> list[int]:
    return [index for index, group in enumerate(groups) if is_shown(group, materials.color(ids[index], colors[index]))]


def _vertex_normals(positions: np.ndarray, faces: np.ndarray) -> Floats:
    """Weighted by area, and apart for vertices at one place, as the two sides of a cloth are."""
    a, b, c = positions[faces.T]
    sums = np.zeros(positions.shape)
    np.add.at(sums, faces, np.cross(b - a, c - a)[:, None])
    return unit_vectors(sums)


def _influences(model: Any, bones: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """MuJoCo lists the vertices of each bone. This gives the bones and weights (count, K) of each vertex."""
    lengths = model.skin_bonevertnum[bones]
    entries = model.skin_bonevertadr[bones[0]] + np.arange(lengths.sum())
    order = np.argsort(model.skin_bonevertid[entries], kind="stable")
    vertices = model.skin_bonevertid[entries[order]]
    slots = np.arange(len(vertices)) - np.searchsorted(vertices, vertices)
    indices, weights = np.zeros((count, slots.max() + 1), int), np.zeros((count, slots.max() + 1))
    indices[vertices, slots] = np.repeat(np.arange(len(bones)), lengths)[order]
    weights[vertices, slots] = model.skin_bonevertweight[entries[order]]
    return indices, weights


class Rods:
    """Cylinders whose ends are fixed to two bodies. One constraint places them all."""

    def __init__(self, bodies: Bodies) -> None:
        self._bodies = bodies
        self._meshes: list[Mesh] = []
        self._owners: list[int] = []
        self._points: list[Floats] = []

    def add(self, parent: Node, owners: np.ndarray, points: Floats, radius: float, material: Material) -> None:
        """Put one under `parent` for each two `points` (N, 2, 3), which are in the frames of their `owners` (N, 2)."""
        geometry = primitives.cylinder(radius, 1, segments=16)
        meshes = [Mesh(geometry, material) for _ in points]
        parent.add(*meshes)
        self._meshes += meshes
        self._owners += owners.ravel().tolist()
        self._points.append(points.reshape(-1, 3))

    def constraints(self) -> list[Constraint]:
        if not self._meshes:
            return []
        owners, rule = self._bodies.group(self._owners), _Spanning(np.vstack(self._points))
        return [Constraint(self._bodies.world, owners, NodeGroup(self._meshes), rule)]


@dataclass(frozen=True)
class _Spanning:
    """Stretches a unit of the Z axis between each two `points`."""

    points: Floats

    def __call__(self, matrices: Floats) -> Floats:
        places = np.einsum("nij,nj->ni", matrices[:, :3, :3], self.points) + matrices[:, :3, 3]
        spans = places[1::2] - places[::2]
        spans[~spans.any(axis=1), 2] = 1e-12
        across = np.cross(spans, np.eye(3)[np.abs(spans).argmin(axis=1)])
        sides = np.stack([across, np.cross(spans, across)], axis=-1)
        rods = np.tile(np.eye(4), (len(spans), 1, 1))
        rods[:, :3, :2] = sides / np.linalg.norm(sides, axis=1, keepdims=True)
        rods[:, :3, 2], rods[:, :3, 3] = spans, places[::2] + spans / 2
        return rods

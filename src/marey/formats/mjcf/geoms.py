"""A compiled model's geoms and sites, as meshes on its bodies."""

from typing import Any

import numpy as np

from marey.formats.errors import note
from marey.formats.mjcf.bodies import Bodies, pose_matrices
from marey.formats.mjcf.materials import Materials
from marey.formats.mjcf.surfaces import HEIGHT_FIELD, PLANE, Surface
from marey.scene.geometry.geometry import Geometry
from marey.scene.graph.node import Node
from marey.scene.mesh import Ground, Mesh

_SHOWN_GROUPS = 3
_TEXTURE_2D = 0
_LEVEL = 0.5
"""A plane is ground, and not a wall, if its normal rises by more than this."""
_ALIKE = 0.7
"""The share of the diagonal of the box around a body's colliding geoms that its visual ones must span."""
_NEEDLE = 100
"""A site that is this many times as long as it is thick is a line of sight, such as a gripper's axis."""
_COLLISION_RGBA = np.array([0.5, 0.5, 0.5, 1])


def is_shown(group: int, color: tuple[float, ...]) -> bool:
    """Whether MuJoCo draws a part by default."""
    return group < _SHOWN_GROUPS and color[3] > 0


def add_geoms(bodies: Bodies, materials: Materials, *, collision: bool) -> None:
    """Those that are meant to be seen, or with `collision` those that can collide with something."""
    model, meshes = bodies.model, _Meshes(bodies.model, materials)
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    collides[model.pair_geom1] = collides[model.pair_geom2] = True
    colors = list(map(materials.color, model.geom_matid, model.geom_rgba))
    shown = np.array(list(map(is_shown, model.geom_group, colors)), bool)
    is_opaque = np.array([color[3] == 1 for color in colors], bool)
    wanted = collides if collision else shown & ~_stand_ins(model, shown & collides, shown & is_opaque & ~collides)
    for index in np.flatnonzero(wanted).tolist():
        body, material, rgba = int(model.geom_bodyid[index]), model.geom_matid[index], model.geom_rgba[index]
        if not colors[index][3]:
            material, rgba = -1, _COLLISION_RGBA
        surface = Surface.of(model.geom_type[index], model.geom_size[index], model.geom_dataid[index])
        matrix = pose_matrices(model.geom_pos[index], model.geom_quat[index])
        is_ground = surface.kind in (PLANE, HEIGHT_FIELD) and (matrix[2, 2] > _LEVEL or 0 in surface.size[:2])
        mesh = meshes.make(Ground if is_ground else Mesh, surface, material, rgba)
        bodies.attach(mesh, body, "geom", model.geom(index).name).matrix = matrix


def _stand_ins(model: Any, colliding: np.ndarray, visual: np.ndarray) -> np.ndarray:
    """The colliding geoms of each body whose visual ones, in another group, are about as large as they are.

    robosuite and Unitree leave these in a group that MuJoCo shows by default, where they fight with the visual ones.
    """
    hidden = np.zeros(model.ngeom, bool)
    for body in np.intersect1d(model.geom_bodyid[colliding], model.geom_bodyid[visual]).tolist():
        own = np.arange(model.body_geomnum[body]) + model.body_geomadr[body]
        seen = own[visual[own]]
        others = own[colliding[own] & ~np.isin(model.geom_group[own], model.geom_group[seen])]
        if body and len(others) and (model.geom_type[others] > HEIGHT_FIELD).all():
            (low, high), (least, most) = _box_around(model, others), _box_around(model, seen)
            overlap = (np.minimum(high, most) - np.maximum(low, least)).clip(0)
            hidden[others] = np.linalg.norm(overlap) > _ALIKE * np.linalg.norm(high - low)
    # Where that is so for most bodies of a robot, the group is one of colliding shapes, on its other bodies too.
    trees = model.body_rootid[model.geom_bodyid]
    for tree, group in set(zip(trees[hidden].tolist(), model.geom_group[hidden].tolist(), strict=True)):
        alike = colliding & (trees == tree) & (model.geom_group == group)
        if 2 * len(set(model.geom_bodyid[alike & hidden])) > len(set(model.geom_bodyid[alike])):
            hidden |= alike
    if hidden.any():
        note(
            None, f"its visual geoms stand for {hidden.sum():,} that collide, which collision=True (--collision) shows"
        )
    return hidden


def _box_around(model: Any, geoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest corner, in their body's frame."""
    matrices, boxes = pose_matrices(model.geom_pos[geoms], model.geom_quat[geoms]), model.geom_aabb[geoms]
    centres = np.einsum("nij,nj->ni", matrices[:, :3, :3], boxes[:, :3]) + matrices[:, :3, 3]
    reach = np.einsum("nij,nj->ni", abs(matrices[:, :3, :3]), boxes[:, 3:])
    return (centres - reach).min(axis=0), (centres + reach).max(axis=0)


def add_sites(bodies: Bodies, materials: Materials, *, drawn: bool) -> None:
    """A site that is not drawn is still a node, to reach with or to follow."""
    model, meshes = bodies.model, _Meshes(bodies.model, materials)
    for index, body in enumerate(model.site_bodyid.tolist()):
        material, rgba, node = model.site_matid[index], model.site_rgba[index], Node()
        if drawn and is_shown(model.site_group[index], materials.color(material, rgba)):
            asset = model.site_dataid[index] if hasattr(model, "site_dataid") else -1
            surface = Surface.of(model.site_type[index], model.site_size[index], asset)
            node = meshes.make(Mesh, surface, material, rgba)
            node.helper = max(surface.size) > _NEEDLE * sorted(surface.size)[1]
        node.matrix = pose_matrices(model.site_pos[index], model.site_quat[index])
        bodies.attach(node, body, "site", model.site(index).name)


class _Meshes:
    """Equal surfaces share a geometry."""

    def __init__(self, model: Any, materials: Materials) -> None:
        self._model, self._materials = model, materials
        self._geometries: dict[Surface, Geometry] = {}

    def make(self, kind: type[Mesh], surface: Surface, material: int, rgba: np.ndarray) -> Mesh:
        model, texture = self._model, self._materials.texture(material)
        if texture >= 0 and model.tex_type[texture] != _TEXTURE_2D:
            surface = surface._replace(cube=texture, is_uniform=bool(model.mat_texuniform[material]))
        if surface not in self._geometries:
            self._geometries[surface] = surface.geometry(model)
        transform = None if texture < 0 else surface.uv_transform(model, material)
        # A floor's shininess is there for MuJoCo's mirror images. Without those it is only glare.
        settings = {"roughness": 1.0} if kind is Ground else {}
        return kind(self._geometries[surface], self._materials.get(material, rgba, transform, **settings))

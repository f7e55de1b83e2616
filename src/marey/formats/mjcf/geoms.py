"""A compiled model's geoms and sites, as meshes on its bodies."""

from typing import Any

import numpy as np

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
_COLLISION_RGBA = np.array([0.5, 0.5, 0.5, 1])


def is_shown(group: int, color: tuple[float, ...]) -> bool:
    """Whether MuJoCo draws a part by default."""
    return group < _SHOWN_GROUPS and color[3] > 0


def add_geoms(bodies: Bodies, materials: Materials, *, collision: bool) -> None:
    """Those that MuJoCo shows by default, or else those that can `collision` with something."""
    model, meshes = bodies.model, _Meshes(bodies.model, materials)
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    collides[model.pair_geom1] = collides[model.pair_geom2] = True
    for index, body in enumerate(model.geom_bodyid.tolist()):
        material, rgba = model.geom_matid[index], model.geom_rgba[index]
        color = materials.color(material, rgba)
        if not (collides[index] if collision else is_shown(model.geom_group[index], color)):
            continue
        if not color[3]:
            material, rgba = -1, _COLLISION_RGBA
        surface = Surface.of(model.geom_type[index], model.geom_size[index], model.geom_dataid[index])
        matrix = pose_matrices(model.geom_pos[index], model.geom_quat[index])
        is_ground = surface.kind in (PLANE, HEIGHT_FIELD) and (matrix[2, 2] > _LEVEL or 0 in surface.size[:2])
        mesh = meshes.make(Ground if is_ground else Mesh, surface, material, rgba)
        bodies.attach(mesh, body, "geom", model.geom(index).name).matrix = matrix


def add_sites(bodies: Bodies, materials: Materials, *, drawn: bool) -> None:
    """A site that is not drawn is still a node, to reach with or to follow."""
    model, meshes = bodies.model, _Meshes(bodies.model, materials)
    for index, body in enumerate(model.site_bodyid.tolist()):
        material, rgba, node = model.site_matid[index], model.site_rgba[index], Node()
        if drawn and is_shown(model.site_group[index], materials.color(material, rgba)):
            asset = model.site_dataid[index] if hasattr(model, "site_dataid") else -1
            node = meshes.make(Mesh, Surface.of(model.site_type[index], model.site_size[index], asset), material, rgba)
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

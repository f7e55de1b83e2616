"""Rays on one core, beside Embree, and how their cost grows with the scene."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle

import numpy as np
from scenes import Real, Scene, Sources
from timing import Entrant, Row, Step, versus

import marey

RAYS = 200_000
Staging = Callable[[], Scene]


def in_world(scene: Scene, frame: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The whole scene as one mesh: positions and faces."""
    placed = zip(scene.parts, scene.poses[frame], strict=True)
    positions = [part.shape.positions @ pose[:3, :3].T + pose[:3, 3] for part, pose in placed]
    starts = np.cumsum([0, *map(len, positions)])
    faces = [part.shape.faces + start for part, start in zip(scene.parts, starts, strict=False)]
    return np.concatenate(positions).astype(np.float32), np.concatenate(faces).astype(np.int32)


def scattered(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Rays in all directions, from anywhere in the box that holds all but the floor."""
    chance, points = np.random.default_rng(0), in_world(scene)[0][4:]
    directions = chance.normal(size=(RAYS, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return chance.uniform(points.min(axis=0), points.max(axis=0), (RAYS, 3)), directions


def marey_caster(scene: Scene) -> tuple[marey.RayCaster, marey.NodeGroup]:
    shapes = {part.shape: marey.Geometry(part.shape.positions, part.shape.faces) for part in scene.parts}
    meshes = [marey.Mesh(shapes[part.shape]) for part in scene.parts]
    caster, group = marey.RayCaster(marey.Scene(*meshes), back_faces=True, threads=1), marey.NodeGroup(meshes)
    group.matrices = scene.poses[0]
    return caster, group


def embree_scene(positions: np.ndarray, faces: np.ndarray) -> object:
    from embreex.mesh_construction import TriangleMesh
    from embreex.rtcore_scene import EmbreeScene

    TriangleMesh(scene := EmbreeScene(), positions, faces)
    return scene


def marey_rays(staging: Staging) -> Step:
    caster, rays = marey_caster(scene := staging())[0], scattered(scene)
    return lambda: caster.cast(*rays).distance


def embree_rays(staging: Staging) -> Step:
    """Embree is asked only for distances. marey gives ids, faces, points and normals too."""
    peer, rays = embree_scene(*in_world(scene := staging())), [each.astype(np.float32) for each in scattered(scene)]
    return lambda: peer.run(*rays, query="DISTANCE")


def marey_poses(staging: Staging) -> Step:
    (caster, group), poses = marey_caster(scene := staging()), cycle(scene.poses)

    def step() -> None:
        group.matrices = next(poses)
        caster.cast((0, 0, 0), (0, 0, 1))

    return step


def embree_poses(staging: Staging) -> Step:
    mesh, ray = in_world(staging()), np.eye(3, dtype=np.float32)[:1]
    return lambda: embree_scene(*mesh).run(ray, ray)


def marey_from_nothing(staging: Staging) -> Step:
    rays = scattered(scene := staging())
    return lambda: marey_caster(scene)[0].cast(*rays).distance


def same_distances(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Apart from a few rays that graze an edge."""
    return np.mean(~np.isclose(np.minimum(ours, 1e9), np.minimum(theirs, 1e9), rtol=1e-4, atol=1e-5)) < 1e-4


def rays(sources: Sources) -> Iterator[Row]:
    panda = Real(sources, "panda.urdf")
    for name, staging in ("the Panda", panda), ("`crowd`", sources.recipe("crowd")):
        entrants = Entrant("marey", partial(marey_rays, staging)), Entrant("embreex", partial(embree_rays, staging))
        yield versus(f"{RAYS:,} scattered rays at {name}", *entrants, target=2, agree=same_distances)
    entrants = Entrant("marey", partial(marey_poses, panda)), Entrant("embreex", partial(embree_poses, panda))
    yield versus("A new pose of the Panda, ready for rays", *entrants, target=10)
    for name, size in ("arm", {"triangles": 1_300_000}), ("crowd", {"count": 20_000, "spread": 16.0}):
        large, usual = (partial(marey_from_nothing, sources.recipe(name, **each)) for each in (size, {}))
        yield versus(f"Build and cast at ten times `{name}`", Entrant("marey", large), Entrant(name, usual), target=0.1)

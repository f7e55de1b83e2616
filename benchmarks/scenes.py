"""Scenes as plain arrays, so that every renderer is given the same work. Z is up, and the first part is the floor."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from timing import Unavailable

import marey

HD = (1280, 720)
NEAR, FAR = 0.1, 100.0
TO_LIGHT = np.array([0.4, -0.5, 0.77]) / np.linalg.norm([0.4, -0.5, 0.77])


@dataclass(eq=False)
class Shape:
    positions: np.ndarray
    normals: np.ndarray
    uvs: np.ndarray
    faces: np.ndarray

    def __post_init__(self) -> None:
        floats = self.positions, self.normals, self.uvs
        self.positions, self.normals, self.uvs = (np.array(each, np.float32, order="C") for each in floats)
        self.faces = np.array(self.faces, np.int32, order="C")


@dataclass(eq=False)
class Part:
    shape: Shape
    color: tuple[float, ...]
    texture: np.ndarray | None = None
    """Opaque RGBA."""


@dataclass
class Scene:
    size: tuple[int, int]
    camera: marey.Camera
    parts: list[Part]
    poses: np.ndarray
    """(frames, parts, 4, 4), from each part to the world."""
    to_light: tuple[float, ...] = tuple(TO_LIGHT)
    background: float = 0.0


@dataclass(frozen=True)
class Recipe:
    """Parts that tumble over a floor: ellipsoids that share `triangles` between them, or else boxes."""

    size: tuple[int, int]
    count: int
    triangles: int = 0
    textured: bool = False
    side: float = 0.4
    spread: float = 0.8
    distance: float = 3.0
    frames: int = 16
    seed: int = 0

    def __call__(self) -> Scene:
        rng, count = np.random.default_rng(self.seed), self.count
        texture = _tiles(rng) if self.textured else None
        if self.triangles:
            shapes = [ellipsoid(rng.uniform(0.15, 0.45, 3), self.triangles // count) for _ in range(count)]
            places = rng.uniform([-1.2, -0.6, 0.4], [1.2, 0.6, 1.5], (count, 3))
        else:
            shapes = [box(rng.uniform(0.6, 1.4, 3) * self.side) for _ in range(10)]
            places = rng.uniform([-self.spread, -self.spread, 0.3], [self.spread, self.spread, 1.6], (count, 3))
        colors = rng.uniform(0.3, 1, (count, 3)).tolist()
        parts = [Part(shapes[index % len(shapes)], tuple(color), texture) for index, color in enumerate(colors)]

        turns = rng.normal(size=(count, 3)) + np.arange(self.frames)[:, None, None] * rng.normal(0, 0.05, (count, 3))
        poses = np.tile(np.eye(4), (self.frames, count + 1, 1, 1))
        poses[:, 1:, :3, :3] = marey.Quaternion.from_rotvec(turns).as_matrix()
        poses[:, 1:, :3, 3] = places
        floor = Part(_square(4 * self.distance), (0.6, 0.6, 0.6), texture)
        return Scene(self.size, self.camera(rng.uniform(-1.9, -1.2)), [floor, *parts], poses)

    def camera(self, azimuth: float) -> marey.Camera:
        camera, target = marey.Camera.perspective(np.radians(45), near=NEAR, far=FAR), np.array([0, 0, 0.8])
        camera.position = target + self.distance * np.array([np.cos(azimuth), np.sin(azimuth), 0.45])
        camera.look_at(target)
        return camera


RECIPES = {
    "figure": Recipe(HD, 16),
    "arm": Recipe((640, 480), 12, 130_000),
    "dense": Recipe(HD, 10, 1_000_000),
    "crowd": Recipe(HD, 2_000, side=0.2, spread=5.0, distance=10.0),
    "textured": Recipe(HD, 12, 20_000, textured=True),
    "thumbnail": Recipe((128, 128), 12, 30_000),
}


@dataclass(frozen=True)
class Sources:
    """What the user chose to measure with."""

    models: Path | None = None
    seed: int = 0

    def recipe(self, name: str, **changes: object) -> Recipe:
        return replace(RECIPES[name], seed=self.seed, **changes)

    def file(self, name: str) -> Path:
        if self.models is None:
            raise Unavailable(f"needs --models, a folder with {name}")
        for path in sorted(self.models.rglob(name)):
            return path
        raise Unavailable(f"no {name} is in the --models folder")


@dataclass(frozen=True)
class Real:
    """A model from a file, in motion: a robot in random poses, or a character in its first clip."""

    sources: Sources
    name: str
    size: tuple[int, int] = HD
    frames: int = 16

    def load(self) -> tuple[marey.Model, marey.Clip, marey.Camera]:
        """The clip has a key for each frame, and the camera is the default one for the first."""
        model = marey.load(self.sources.file(self.name))
        if model.clips:
            clip = model.clips[0]
        else:
            shares = np.random.default_rng(self.sources.seed).uniform(0.4, 0.6, (self.frames, len(model.joint_names)))
            low, high = np.nan_to_num(model.joint_limits.T, neginf=-np.pi, posinf=np.pi)
            clip = marey.Clip.from_joints(model.joint_names, low + shares * (high - low), fps=30)
        model.pose(clip, 0)
        return model, clip, marey.Camera.looking_at(model, size=self.size)

    def times(self, clip: marey.Clip) -> list[float]:
        return np.linspace(0, clip.duration, self.frames).tolist()

    def __call__(self) -> Scene:
        """For the peers, which are spared the joints and the skinning: a skin keeps the shape of its first frame."""
        model, clip, camera = self.load()
        meshes = [node for node in model.walk(visible_only=True) if isinstance(node, marey.Mesh)]
        floor = marey.Floor.under(model.bounds())
        parts = [Part(_square(floor.radius), (0.8, 0.8, 0.8)), *map(_part_of, meshes)]
        poses = []
        for time in self.times(clip):
            model.pose(clip, time)
            poses.append([node.world_matrix for node in (floor, *meshes)])
        return Scene(self.size, camera, parts, np.array(poses), to_light=(0.65, -0.14, 0.75), background=0.9)


def box(size: np.ndarray) -> Shape:
    return _shape_of(marey.Mesh(marey.box(size)))


def ellipsoid(radii: np.ndarray, triangles: int) -> Shape:
    rows = max(3, round((triangles / 4) ** 0.5))
    columns = 2 * rows
    v, u = np.meshgrid(np.linspace(0, 1, rows + 1), np.linspace(0, 1, columns + 1), indexing="ij")
    ring = np.sin(np.pi * v)
    unit = np.dstack([ring * np.cos(2 * np.pi * u), ring * np.sin(2 * np.pi * u), np.cos(np.pi * v)]).reshape(-1, 3)
    normals = unit / radii
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    above = (np.arange(rows)[:, None] * (columns + 1) + np.arange(columns)).ravel()
    below = above + columns + 1
    faces = np.stack([above, below, below + 1, above, below + 1, above + 1], 1).reshape(-1, 3)
    return Shape(unit * radii, normals, np.c_[u.ravel(), v.ravel()], faces)


def _tiles(rng: np.random.Generator) -> np.ndarray:
    colors = np.dstack([rng.integers(60, 256, (32, 32, 3)), np.full((32, 32), 255)])
    return colors.astype(np.uint8).repeat(32, 0).repeat(32, 1)


def _square(half: float) -> Shape:
    corners = half * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    return Shape(np.c_[corners, np.zeros(4)], [[0, 0, 1]] * 4, corners / 2, [[0, 1, 2], [0, 2, 3]])


def _shape_of(mesh: marey.Mesh) -> Shape:
    """With one index for each corner, as OpenGL wants: a vertex on a crease is repeated, and no other."""
    shape, uvs = mesh.shape, mesh.geometry.uvs
    corners = np.c_[mesh.geometry.faces.ravel(), shape.normal_indices.ravel()]
    kept, faces = np.unique(corners, axis=0, return_inverse=True)
    vertices, normals = kept.T
    uvs = np.zeros((len(kept), 2)) if uvs is None else uvs[vertices]
    return Shape(shape.positions[vertices], shape.normals[normals], uvs, faces.reshape(-1, 3))


def _part_of(mesh: marey.Mesh) -> Part:
    texture = mesh.material.texture
    return Part(_shape_of(mesh), tuple(mesh.material.color[:3]), texture and texture.image.pixels)

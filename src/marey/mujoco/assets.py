"""A model's shapes and textures in the rasteriser's form. Each is made when first drawn, and again once edited."""

import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

import mujoco
import numpy as np

from marey.backends.raster.geometry.packing import pack_of
from marey.backends.raster.layout import PACKET, Pack
from marey.drawlist.geometry import BufferGeometry, Connectivity
from marey.formats.mjcf import shapes
from marey.formats.mjcf.textures import texture_pixels
from marey.jit.structs import StructList
from marey.maths.arrays import frozen
from marey.mujoco.edits import Watch, Watcher, watch
from marey.mujoco.listing import CUBE_MAP, MISSING, PICTURE, UNUSABLE
from marey.mujoco.parts import SHAPES
from marey.scene.geometry.buffers import bounds_of
from marey.shading.classic_textures import cube_sampler, flat_sampler
from marey.shading.textures import Sampler


class Stock(NamedTuple):
    """What has been made so far. It never changes, so a thread can draw from it while another makes more."""

    structs: StructList
    """Packs and samplers, by their `Assets` number."""
    states: np.ndarray
    """`MISSING`; or a shape's size in packets; or a texture's kind."""


class Assets:
    """They are numbered: `parts.SHAPES`, each mesh and its convex hull, the height fields, and then the textures."""

    def __init__(self, model: Any) -> None:
        self._model, self._lock = model, threading.Lock()
        self.meshes = 2 * len(SHAPES)
        self.height_fields = self.meshes + 2 * model.nmesh
        self.textures = self.height_fields + model.nhfield
        self.count = self.textures + model.ntex
        self.stock = Stock(
            StructList([None] * self.count, np.zeros(self.count, np.int64)), np.full(self.count, MISSING)
        )
        self.closed_radii = np.zeros(self.count)
        """For each mesh that has been made and encloses a volume, how far it reaches from its origin. Otherwise 0."""
        self._watches: dict[int, list[Watch]] = {}
        self._watcher = Watcher([])
        self._watched: list[int] = []
        self._quality, self._map = model.vis.quality, model.vis.map
        self._tessellation: tuple[Any, ...] = ()

    def make(self, numbers: Iterable[int]) -> None:
        with self._lock:
            made = {}
            for number in numbers:
                if self.stock.states[number] == MISSING:
                    self._watches[number] = [watch(values) for values in self._sources(number)]
                    made[number] = (
                        self._texture(number - self.textures) if number >= self.textures else self._shape(number)
                    )
            self._restock(made)

    def forget(self, numbers: Iterable[int]) -> None:
        with self._lock:
            dropped = {number: (None, MISSING) for number in numbers if self._watches.pop(number, None) is not None}
            self._restock(dropped)

    def forget_edited(self) -> None:
        quality = self._quality
        if (now := (quality.numslices, quality.numstacks, quality.numquads, self._map.haze)) != self._tessellation:
            self._tessellation = now
            self.forget([*range(self.meshes), *range(self.height_fields, self.textures)])
        if edited := self._watcher.edited():
            self.forget([self._watched[place] for place in edited])

    def _restock(self, changes: dict[int, Any]) -> None:
        (structs, addresses), states = self.stock
        structs, addresses, states = structs.copy(), addresses.copy(), states.copy()
        for number, (struct, state) in changes.items():
            structs[number], addresses[number], states[number] = struct, struct.address if struct else 0, state
        self.stock = Stock(StructList(structs, addresses), states)
        self._watcher = Watcher([each for watches in self._watches.values() for each in watches])
        self._watched = [number for number, watches in self._watches.items() for _ in watches]

    def _sources(self, number: int) -> list[np.ndarray]:
        """The arrays of the model that an asset is made from."""
        model = self._model
        if number >= self.textures:
            return [texture_pixels(model, number - self.textures)]
        if (index := number - self.height_fields) >= 0:
            heights = model.hfield_data[model.hfield_adr[index] :][
                : model.hfield_nrow[index] * model.hfield_ncol[index]
            ]
            return [heights, model.hfield_size[index]]
        if (index := (number - self.meshes) // 2) >= 0:
            return [
                getattr(model, f"mesh_{name}")[getattr(model, f"mesh_{name}adr")[index] :][
                    : getattr(model, f"mesh_{name}num")[index]
                ]
                for name in ("vert", "normal", "texcoord", "face")
            ]
        return []

    def _shape(self, number: int) -> tuple[Pack, int]:
        model, quality = self._model, self._model.vis.quality
        if number >= self.height_fields:
            shape: Any = shapes.height_field(model, number - self.height_fields)
        elif number >= self.meshes:
            shape = (shapes.convex_hull if number % 2 else shapes.mesh)(model, index := (number - self.meshes) // 2)
            faces = model.mesh_face[model.mesh_faceadr[index] :][: model.mesh_facenum[index]]
            self.closed_radii[number] = _closed_radius(faces, shape.positions)
        else:
            cuts = (1, 1) if number % 2 else (quality.numstacks, quality.numquads)
            shape = list(SHAPES.values())[number // 2](model.vis, *cuts)
        return packed(shape)

    def _texture(self, number: int) -> tuple[Sampler | None, int]:
        model, pixels = self._model, texture_pixels(self._model, number)
        height, width, channels = pixels.shape
        if channels not in (3, 4):
            return None, UNUSABLE
        if model.tex_type[number] == mujoco.mjtTexture.mjTEXTURE_2D:
            srgb = (
                hasattr(model, "tex_colorspace")
                and model.tex_colorspace[number] == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB
            )
            return flat_sampler(pixels, bool(srgb)), PICTURE
        faces = 1 if height == width else 6  # MuJoCo takes a cube's bytes in threes, however many channels it has.
        return cube_sampler(pixels.reshape(-1)[: faces * width * width * 3].reshape(faces, width, width, 3)), CUBE_MAP


def _closed_radius(faces: np.ndarray, corners: np.ndarray) -> float:
    """A mesh is closed if each edge is also taken the other way, and its faces look outward."""
    starts, ends = faces.astype(np.int64).ravel(), np.roll(faces, 1, axis=1).astype(np.int64).ravel()
    if not np.array_equal(np.sort(starts << 32 | ends), np.sort(ends << 32 | starts)):
        return 0.0
    a, b, c = corners.swapaxes(0, 1)
    return float(np.sqrt(3) * abs(corners).max()) if (a * np.cross(b, c)).sum() > 0 else 0.0


def packed(shape: shapes.Triangles | np.ndarray) -> tuple[Pack, int]:
    """The pack of some triangles or of segments (N, 2, 3), and its size in packets."""
    positions, normals, uvs = (shape, None, shape[..., :2]) if isinstance(shape, np.ndarray) else shape
    indices = np.arange(positions.size // 3).reshape(positions.shape[:2])
    return pack_vertices(connectivity_of(indices, uvs), positions, normals)


def connectivity_of(indices: np.ndarray, uvs: np.ndarray) -> Connectivity:
    return Connectivity(frozen(np.array(indices, np.int32)), (_rows(uvs),), None)


def pack_vertices(connectivity: Connectivity, positions: np.ndarray, normals: np.ndarray | None) -> tuple[Pack, int]:
    if not len(connectivity.indices):
        return Pack(), 0
    points, directions = _rows(positions), None if normals is None else _rows(normals)
    pack = pack_of(BufferGeometry(connectivity, points, bounds_of(points), directions), mapped=True)
    return pack, pack.corners.size // PACKET


def _rows(values: np.ndarray) -> np.ndarray:
    """A simulation that has blown up is still drawn, so what is not finite becomes 0."""
    rows = np.array(values, np.float32, order="C").reshape(-1, values.shape[-1])
    rows[~np.isfinite(rows)] = 0
    return frozen(rows)

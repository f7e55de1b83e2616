"""A range sensor that casts one exact ray for each beam."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self, Unpack

from marey import limits
from marey.files import StrPath
from marey.keywords import spell_checked
from marey.maths.arrays import Floats, Size, as_floats, as_points, as_size, frozen, require_finite
from marey.maths.bulk import moved
from marey.rendering import saving
from marey.rendering.noise import Noise, Seed, as_noise
from marey.rendering.ray_caster import Hits, RayCaster
from marey.scene.drawable import Placement
from marey.scene.edits import Setting, not_negative, one_of, positive_or_endless
from marey.scene.graph.node import Node, rigid_pose

_MOST_BEAMS = limits.IMAGE_SIDE**2
_GOLDEN = (math.sqrt(5) - 1) / 2
_as_axes = one_of("world", "lidar")


class LidarOptions(Placement, total=False):
    """The keywords that every pattern takes."""

    near: float
    far: float


@dataclass(frozen=True, eq=False)
class Scan(Hits):
    """What `Lidar.scan` found: `Hits` in the shape of the lidar's beams, which for a grid of them is a range image."""

    directions: Floats
    """(..., 3) unit vectors, in the lidar's axes."""
    world_from_lidar: Floats
    """(4, 4), rigid."""
    near: float
    far: float

    def point_cloud(self, axes: str = "world") -> Floats:
        """(N, 3): a point for each return, in the order of `ids[ids > 0]`. `axes` is "world" or "lidar"."""
        return self._points_in(axes)[self.ids > 0]

    def _points_in(self, axes: str) -> Floats:
        if _as_axes(axes, "axes") == "world":
            return self.points
        return self.directions * np.where(self.ids > 0, self.distance, np.nan)[..., None]

    def with_noise(self, noise: Noise | float, *, seed: Seed) -> Self:
        """A scan with errors along its beams. A return that is lost, or that falls out of range, becomes a miss."""
        distance = as_noise(noise).applied(self.distance, seed, math.inf)
        met = (distance >= self.near) & (distance <= self.far) & (distance < math.inf)
        pose, along = self.world_from_lidar, np.where(met, distance, np.nan)[..., None]
        return replace(
            self,
            distance=np.where(met, distance, math.inf),
            points=moved(self.directions * along, pose[:3, :3], after=pose[:3, 3]),
            ids=np.where(met, self.ids, 0),
            faces=np.where(met, self.faces, -1),
            normals=self.normals * met[..., None],
            barycentrics=self.barycentrics * met[..., None],
        )

    def save(self, path: StrPath, *, axes: str = "world") -> None:
        """Write the returns as a .ply point cloud, or every array as .npz. Points and normals are in these `axes`."""
        points, normals = self._points_in(axes), self.normals
        if axes == "lidar":
            normals = moved(normals.astype(float), self.world_from_lidar[:3, :3].T).astype(np.float32)
        if (suffix := saving.suffix_of(path)) == ".ply":
            met = self.ids > 0
            saving.save_points(path, points[met], normals=normals[met], ids=self.ids[met])
        elif suffix == ".npz":
            seen = np.setdiff1d(self.ids, 0)
            arrays = {name: value for name, value in vars(self).items() if name != "nodes"}
            arrays |= {"points": points, "normals": normals, "axes": axes, "node_ids": seen}
            saving.save_npz(path, arrays | {"node_names": saving.names_of(self.nodes, seen)})
        else:
            raise ValueError(f"cannot save {path}: a scan's name must end in .ply or .npz")


class Lidar(Node):
    """A node that measures distance along its beams. As in ROS, its +X is forward and its +Z is up.

    `directions` are `(..., 3)` in its own axes, and by default those of `spinning()`. A beam sees from the distance
    `near` to the distance `far`. The lidar need not be in the scene, and no scale changes what it sees.

    >>> import marey
    >>> lidar = Lidar.spinning(channels=1, columns=4, elevation_degrees=0)
    >>> lidar.scan(marey.Mesh(marey.box(), position=(2, 0, 0))).distance.round(3)
    array([[inf, inf, 1.5, inf]])
    """

    near: Setting[float] = Setting(not_negative)
    far: Setting[float] = Setting(positive_or_endless)
    _caster: RayCaster | None = None
    _refused: ClassVar[Mapping[str, str]] = {
        "range min_range max_range": "assign near and far",
        "noise seed dropout": "call with_noise on a scan",
        "channels columns fov": "make one with Lidar.spinning or Lidar.solid_state",
    }

    @spell_checked
    def __init__(self, directions: ArrayLike | None = None, **options: Unpack[LidarOptions]) -> None:
        self.near, self.far = options.pop("near", 0.0), options.pop("far", math.inf)
        if self.near >= self.far:
            raise ValueError(f"near must be less than far, not {self.near:g} and {self.far:g}")
        super().__init__(**options)  # type: ignore[misc]
        self.directions = self.spinning().directions if directions is None else directions

    @classmethod
    @spell_checked
    def spinning(
        cls,
        channels: int | None = None,
        columns: int = 1024,
        *,
        elevation_degrees: ArrayLike = (-22.5, 22.5),
        azimuth_degrees: ArrayLike = (-180, 180),
        **options: Unpack[LidarOptions],
    ) -> Self:
        """A fan of lasers that turns about +Z. Its scans are (channels, columns), and look like a panorama.

        `elevation_degrees` are the lowest and highest of 32 or of `channels` lasers, or else each laser's own, in the
        order of the rows. `azimuth_degrees` are the limits of the sweep, from +X toward +Y.
        """
        elevations = _angles(elevation_degrees, "elevation_degrees", 90)
        if len(elevations) == 2:
            elevations = _spread(elevations, as_size((1, 32 if channels is None else channels), "channels")[1])
        elif channels not in (None, len(elevations)):
            raise ValueError(f"there are {channels} channels, but {len(elevations)} elevation_degrees")
        sweep = _angles(azimuth_degrees, "azimuth_degrees", 360)
        if len(sweep) != 2 or not 0 < np.ptp(sweep) <= 360:
            raise ValueError(f"azimuth_degrees must be two limits up to 360 apart, not {sweep.tolist()}")
        columns, _ = _as_beams((columns, len(elevations)), "columns and channels")
        azimuths = _spread(sweep, columns + 1)[:-1] if np.ptp(sweep) == 360 else _spread(sweep, columns)
        return cls(_toward(azimuths, elevations[:, None]), **options)

    @classmethod
    @spell_checked
    def solid_state(
        cls,
        size: Size = (600, 125),
        *,
        fov_degrees: ArrayLike = (120, 25),
        pattern: str = "grid",
        **options: Unpack[LidarOptions],
    ) -> Self:
        """Beams that look along +X, across a field of view (wide, high). Its scans are (height, width) of `size`.

        A "grid" has even steps of azimuth and elevation, as from a mirror. A "rosette" fills an ellipse with petals
        that never repeat, as from two prisms: a petal to each row.
        """
        (width, height), spans = _as_beams(size, "size"), _angles(fov_degrees, "fov_degrees", 360)
        if len(spans) != 2 or spans.min() <= 0 or spans[1] > 180:
            raise ValueError(
                f"fov_degrees must be a width and a height above 0, such as (120, 25), not {spans.tolist()}"
            )
        across, up = spans / 2
        if one_of("grid", "rosette")(pattern, "pattern") == "grid":
            return cls(_toward(_spread((-across, across), width), _spread((-up, up), height)[:, None]), **options)
        petals = (np.arange(height * width).reshape(height, width) + 0.5) / width
        rose = np.sin(np.pi * petals) * np.exp(1j * np.pi * _GOLDEN / 2 * petals)
        return cls(_toward(across * rose.real, up * rose.imag), **options)

    @property
    def directions(self) -> Floats:
        """A unit vector for each beam, in the lidar's own axes."""
        return self._directions

    @directions.setter
    def directions(self, directions: ArrayLike) -> None:
        vectors = as_points(directions, "directions")
        require_finite(vectors, "directions")
        if vectors.ndim < 2 or not vectors.size or not (lengths := np.linalg.norm(vectors, axis=-1)).all():
            raise ValueError("directions must be an array (..., 3) of one or more vectors, none of which is zero")
        self._directions = frozen(vectors / lengths[..., None])

    def scan(self, subject: Node) -> Scan:
        """Cast every beam, at one instant, at a node and all below it. Beams meet what a `RayCaster`'s rays do."""
        if (caster := self._caster) is None or caster.subject is not subject:
            caster = self._caster = RayCaster(subject)
        pose, beams, near, far = rigid_pose(self), self._directions, self.near, self.far
        hits = caster.cast(pose[:3, 3], moved(beams, pose[:3, :3]), near=near, far=far)
        return Scan(**vars(hits), directions=beams, world_from_lidar=pose, near=near, far=far)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_caster": None}

    def _relink(self, copies: dict[Node, Node]) -> None:
        self._caster = None


def _as_beams(size: Size, name: str) -> Size:
    size = as_size(size, name)
    limits.check("beams", size[0] * size[1], _MOST_BEAMS)
    return size


def _angles(degrees: ArrayLike, name: str, most: float) -> Floats:
    angles = as_floats(degrees, name).ravel()
    if not (len(angles) and (abs(angles) <= most).all()):
        raise ValueError(f"{name} must be angles from -{most} to {most}, not {angles.tolist()}")
    return angles


def _spread(ends: Any, count: int) -> Floats:
    """From the highest angle to the lowest: top to bottom, or left to right. One alone lies in the middle."""
    limits.check("beams", count, _MOST_BEAMS)
    return np.linspace(max(ends), min(ends), count) if count > 1 else np.array([np.mean(ends)])


def _toward(azimuth_degrees: Floats, elevation_degrees: Floats) -> Floats:
    azimuth, elevation = np.radians(azimuth_degrees), np.radians(elevation_degrees)
    level = np.cos(elevation)
    return np.stack(np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)), axis=-1)

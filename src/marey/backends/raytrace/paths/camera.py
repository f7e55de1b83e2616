"""The first ray of each path."""

from functools import cache, partial

import numpy as np

from marey.backends.raytrace.layout import RAY
from marey.backends.raytrace.paths.layout import PATH, TILE_BITS, TILE_WIDTH, Photo, Worker
from marey.backends.raytrace.paths.sampler import first_index
from marey.caching import MEGABYTE, Cache
from marey.drawlist.view import View
from marey.jit.lanes import WIDTH, floor, iota, minimum, to_float, to_int, where
from marey.jit.memory import gather_rows, gather_squares, load, store_rows
from marey.jit.stages import Stage
from marey.jit.vectors import dot, normalised, planes_at, plus, plus_scaled, times
from marey.scene.cameras.intrinsics import Intrinsics

_GOLDEN = (5**0.5 - 1) / 2
_NO_LENS = np.empty(0, np.float32)

_lenses: Cache[np.ndarray] = Cache(lambda table: table.nbytes, least=16 * MEGABYTE, most=512 * MEGABYTE)


def aim(photo: Photo, view: View, origin: np.ndarray) -> None:
    intrinsics = view.intrinsics
    photo.width, photo.height = intrinsics.size
    photo.eye, photo.forward, photo.orthographic = view.eye - origin, view.forward, intrinsics.orthographic
    photo.near, photo.far, photo.pixel_size = view.near, min(view.far, 1e30), 1 / intrinsics.fy
    if intrinsics.lens is None:
        photo.rays, photo.lens = view.rays.ravel(), _NO_LENS
    else:
        photo.rays = view.camera_from_world[:3, :3].T.ravel()
        photo.lens = _lenses.get(intrinsics, partial(_corner_directions, intrinsics))


def _corner_directions(intrinsics: Intrinsics) -> np.ndarray:
    width, height = intrinsics.size
    points = intrinsics.unproject(np.dstack(np.meshgrid(np.arange(width + 1), np.arange(height + 1))) - 0.5, 1.0)
    return np.ascontiguousarray(np.moveaxis(points / np.linalg.norm(points, axis=2, keepdims=True), 2, 0), np.float32)


@cache
def sample_pattern(pilot: int, more: int) -> np.ndarray:
    """Rows of x and y in a pixel: for a few pilot samples, for those that an edge adds, and a spare.

    Together they have one in each row and each column, and lie as far apart as they can. The first is at the centre.
    """
    count = pilot + more
    steps = np.arange(count)
    choices = (np.c_[steps, (steps * slope % 1).argsort().argsort()] for slope in np.linspace(0.1, 0.5, 40) + 1e-6)
    points = min(choices, key=lambda each: (1 / np.maximum(_gaps(each, each, count), 1) ** 2).sum())
    for placed in range(1, pilot):
        furthest = placed + _gaps(points[placed:], points[:placed], count).min(axis=1).argmax()
        points[[placed, furthest]] = points[[furthest, placed]]
    return np.vstack([((points + count // 2) % count + 0.5) / count, (0, 0)], dtype=np.float32)


def _gaps(points: np.ndarray, others: np.ndarray, side: int) -> np.ndarray:
    """The square of the distance from each point to each other, on a torus."""
    return (((points[:, None] - others + side // 2) % side - side // 2) ** 2).sum(axis=2)


@Stage
def launch(worker: Worker, first: int, count: int) -> None:
    """Start some of the wave's samples. Those that `Photo.pattern` has no place for lie on a Fibonacci lattice."""
    photo, zero, one = worker.photo, to_float(0), to_float(1)
    for ray in range(0, count, WIDTH):
        sample = first + ray
        pixel, number, total = load(worker.pixels, sample), load(worker.numbers, sample), load(worker.totals, sample)
        column, row = (pixel & TILE_WIDTH - 1) + worker.x, (pixel >> TILE_BITS) + worker.y
        across, down = (to_float(number) + 0.5) / to_float(total), to_float(number) * _GOLDEN + 0.5 / to_float(total)
        down -= floor(down)
        if photo.pattern.size:
            fits = total == (photo.samples if photo.round else photo.pilot)
            x, y, _, _ = gather_rows(photo.pattern, where(fits, 2 * (number + photo.round * photo.pilot), 0), 4)
            across, down = where(fits, x, across), where(fits, y, down)
        if photo.lens.size:
            pitch = photo.width + 1
            corner = minimum(row, photo.height - 1) * pitch + minimum(column, photo.width - 1)
            x = y = z = zero
            for axis in range(3):
                a, b, c, d = gather_squares(photo.lens, corner + axis * pitch * (photo.height + 1), pitch)
                x, y, z = y, z, (a + (b - a) * across) * (1 - down) + (c + (d - c) * across) * down
            through = times(photo.rays, (x, y, z))
        else:
            through = planes_at(photo.rays, to_float(column) + (across - 0.5), to_float(row) + (down - 0.5))
        if photo.orthographic:
            origin, direction, cone = plus(photo.eye, through), photo.forward, to_float(photo.pixel_size)
        else:
            origin, direction, cone = photo.eye, normalised(through), zero
        stretch = 1 / dot(direction, photo.forward)  # NaN where the lens has no ray.
        origin = plus_scaled(origin, direction, photo.near * stretch)
        limit = where(stretch > 0, minimum((photo.far - photo.near) * stretch, 1e30), 0)
        store_rows(worker.tracer.rays, ray * RAY, RAY, (*origin, *direction, limit, zero, zero, zero, zero, zero))
        slot, index = (iota() + sample) * WIDTH, first_index(column, row, number, total)
        path = one, one, one, slot, index, to_int(0), zero, cone, -one, zero, zero, zero
        store_rows(worker.paths, ray * PATH, PATH, path)

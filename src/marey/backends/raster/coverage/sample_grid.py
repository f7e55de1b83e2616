"""The sample grid: where each pixel looks.

Geometry is always projected through a pinhole. A lens only moves the points at which that picture is sampled, so
distortion is exact at every pixel's centre, and straight edges bend however few triangles they have.
"""

from collections.abc import Callable
from functools import cache, lru_cache, partial

import numpy as np

from marey.backends.raster.coverage.distorted_grid import optics_of
from marey.backends.raster.layout import (
    BAND,
    BLOCK,
    BLOCKS,
    BOXES,
    COLUMNS,
    PIXELS,
    ROWS,
    TILE_HEIGHT,
    TILE_WIDTH,
    WINDOW,
    SampleGrid,
)
from marey.caching import MEGABYTE, Cache
from marey.jit.structs import aligned
from marey.maths.arrays import Size
from marey.scene.cameras.intrinsics import Intrinsics

_distorted_grids: Cache[SampleGrid] = Cache(
    lambda grid: grid.centres.base.nbytes, least=64 * MEGABYTE, most=1024 * MEGABYTE
)


def tile_counts(size: Size) -> tuple[int, int]:
    return -(-size[0] // TILE_WIDTH), -(-size[1] // TILE_HEIGHT)


def grid_of(intrinsics: Intrinsics, fill: Callable[[SampleGrid], None]) -> SampleGrid:
    """One grid, or N if the size is a pair of arrays. `fill` runs `place_samples` for each tile of a new one."""
    if intrinsics.lens is None:
        return (_regular if isinstance(intrinsics.size[0], np.ndarray) else regular_grid)(intrinsics.size)
    if tile_counts(intrinsics.size) == (1, 1):  # Such as a pick's, which is quickly made and seldom wanted again.
        return _distorted(intrinsics, fill)
    return _distorted_grids.get(intrinsics, partial(_distorted, intrinsics, fill))


def _regular(size: Size) -> SampleGrid:
    return _grid(size, distorted=False, **_plain_tile())


regular_grid = lru_cache(64)(_regular)


@cache
def _plain_tile() -> dict[str, np.ndarray]:
    row, column, down, right = np.indices((ROWS, COLUMNS, BLOCK, BLOCK), np.float32)
    centres = np.stack([BLOCK * column + right, BLOCK * row + down], axis=2)
    blocks = np.concatenate([centres[..., 0, 0] - 0.5, centres[..., -1, -1] + 0.5], axis=2)
    boxes = np.full((ROWS + 1, COLUMNS, 4), np.nan, np.float32)
    boxes[:ROWS], boxes[ROWS, :ROWS] = blocks, np.hstack([blocks[:, 0, :2], blocks[:, -1, 2:]])
    steps = np.tile(np.eye(2, dtype=np.float32), (BLOCKS, 1))
    return {"centres": centres, "steps": steps, "boxes": boxes.swapaxes(1, 2).copy()}


def _distorted(intrinsics: Intrinsics, fill: Callable[[SampleGrid], None]) -> SampleGrid:
    columns, rows = tile_counts(intrinsics.size)
    ends = columns * rows * np.cumsum([2 * PIXELS, 4 * BLOCKS, BOXES, WINDOW.itemsize // 4])
    centres, steps, boxes, windows, _ = np.split(aligned(ends[-1]), ends)
    grid = _grid(intrinsics.size, distorted=True, centres=centres, steps=steps, boxes=boxes)
    grid.optics, grid.windows = optics_of(intrinsics), windows.view(WINDOW)
    fill(grid)
    windows = windows.reshape(rows, columns, -1)
    bands = np.column_stack([np.fmin.reduce(windows[..., 3], axis=1), np.fmax.reduce(windows[..., 5:], axis=1)])
    grid.bands = bands.view(BAND)
    return grid


def _grid(size: Size, **fields: object) -> SampleGrid:
    (width, height), (columns, rows) = size, tile_counts(size)
    return SampleGrid(np.shape(width), width=width, height=height, columns=columns, tiles=columns * rows, **fields)

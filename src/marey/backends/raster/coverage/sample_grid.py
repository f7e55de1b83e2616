"""The sample grid: where each pixel looks.

Geometry is always projected through a pinhole. A lens only moves the points at which that picture is sampled, so
distortion is exact at every pixel's centre, and straight edges bend however few triangles they have.
"""

from functools import lru_cache

import numpy as np

from marey.backends.raster.layout import BAND, BLOCK, COLUMNS, ROWS, TILE_HEIGHT, TILE_WIDTH, WINDOW, SampleGrid
from marey.maths.arrays import Size
from marey.scene.cameras.intrinsics import Intrinsics


def tile_counts(size: Size) -> tuple[int, int]:
    return -(-size[0] // TILE_WIDTH), -(-size[1] // TILE_HEIGHT)


def grid_of(intrinsics: Intrinsics) -> SampleGrid:
    """One grid, or N if the size is a pair of arrays."""
    if intrinsics.lens is not None:
        return _distorted(intrinsics)
    return (_regular if isinstance(intrinsics.size[0], np.ndarray) else regular_grid)(intrinsics.size)


def _regular(size: Size) -> SampleGrid:
    return _grid(size, distorted=False, **_plain_tile())


regular_grid = lru_cache(64)(_regular)


@lru_cache(1)
def _plain_tile() -> dict[str, np.ndarray]:
    return _tables(_pixels(TILE_WIDTH, TILE_HEIGHT))[1]


@lru_cache(8)
def _distorted(intrinsics: Intrinsics) -> SampleGrid:
    columns, rows = tile_counts(intrinsics.size)
    rays = intrinsics.unproject(_pixels(columns * TILE_WIDTH, rows * TILE_HEIGHT), 1.0)
    with np.errstate(all="ignore"):  # NaN marks pixels that no ray reaches.
        windows, tables = _tables(intrinsics._replace(lens=None).project(rays))
    bands = np.column_stack([np.fmin.reduce(windows[..., 3], axis=1), np.fmax.reduce(windows[..., 5:], axis=1)])
    tables |= {"windows": _floats(windows).view(WINDOW), "bands": _floats(bands).view(BAND)}
    return _grid(intrinsics.size, distorted=True, **tables)


def _grid(size: Size, **fields: object) -> SampleGrid:
    (width, height), (columns, rows) = size, tile_counts(size)
    return SampleGrid(np.shape(width), width=width, height=height, columns=columns, tiles=columns * rows, **fields)


def _tables(places: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The windows and tables of whole tiles, from the pinhole place (H, W, 2) of each of their pixels."""
    rows, columns = places.shape[0] // TILE_HEIGHT, places.shape[1] // TILE_WIDTH
    # Axes: row and column of the tile, row and column of the block, x or y, row and column of the pixel.
    blocks = places.reshape(rows, ROWS, BLOCK, columns, COLUMNS, BLOCK, 2).transpose(0, 3, 1, 4, 6, 2, 5)
    right, down = (_typical(np.diff(blocks, axis=axis)) for axis in (6, 5))
    centres = blocks.reshape(*blocks.shape[:5], -1)
    reach = (abs(right) + abs(down)) / 2
    lows, highs = np.fmin.reduce(centres, axis=5) - reach, np.fmax.reduce(centres, axis=5) + reach
    row_lows, row_highs = np.fmin.reduce(lows, axis=3), np.fmax.reduce(highs, axis=3)
    low, high = np.fmin.reduce(row_lows, axis=2), np.fmax.reduce(row_highs, axis=2)
    origins = np.nan_to_num(np.rint(np.clip(0, low + 0.5, high - 0.5)))
    pixel_sizes = np.linalg.norm([right, down], axis=-1).max(axis=(0, 3, 4))

    boxes = np.full((rows, columns, ROWS + 1, COLUMNS, 4), np.nan)
    boxes[:, :, :ROWS] = np.concatenate([lows, highs], axis=-1)
    boxes[:, :, ROWS, :ROWS] = np.concatenate([row_lows, row_highs], axis=-1)
    tables = {
        "centres": _floats(centres - origins[:, :, None, None, :, None]),
        "steps": _floats(np.concatenate([right, down], axis=-1)),
        "boxes": _floats((boxes - np.tile(origins, 2)[:, :, None, None]).swapaxes(3, 4)),
    }
    return np.dstack([origins, low, high, pixel_sizes]), tables


def _typical(steps: np.ndarray) -> np.ndarray:
    """A block's mean step, cut to its shortest: at a fisheye's rim, one step can be thousands of times the next.

    It is zero in a block where some pixel has no ray.
    """
    mean, shortest = steps.mean(axis=(5, 6)), np.linalg.norm(steps, axis=4, keepdims=True).min(axis=(5, 6))
    return np.nan_to_num(mean * (shortest / np.linalg.norm(mean, axis=4, keepdims=True)))


def _pixels(width: int, height: int) -> np.ndarray:
    return np.dstack(np.meshgrid(np.arange(float(width)), np.arange(float(height))))


def _floats(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)

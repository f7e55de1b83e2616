"""The compiled grid of a lens, against `Intrinsics` in NumPy."""

import numpy as np
import pytest
from contract.props import pinhole, pixels_of

import marey
from marey.backends.raster.backend import SoftwareBackend
from marey.backends.raster.coverage import sample_grid
from marey.backends.raster.layout import BLOCK, COLUMNS, ROWS

SIZE = (192, 128)
TILES = sample_grid.tile_counts(SIZE)[::-1]
LENSES = {
    "plumb bob": (180, {"distortion": [-0.2, 0.05, 1e-3, -2e-3, 0.01]}),
    "folding": (90, {"distortion": [-0.4, 0, 1e-3, 1e-3]}),
    "pincushion": (20, {"distortion": [0.3, 0.1, 0, 0]}),
    "rational": (90, {"distortion": [0.5, -2.6, 1e-3, 0, 1.5, 0.38, -2.45, 1.43]}),
    "cancelling pole": (120, {"distortion": [-4.2, 0.8, 0, 0, 0, -4.01, 0, 0]}),
    "prism and tilt": (
        120,
        {"distortion": [-0.2, 0.05, 1e-3, 1e-3, 0, 0.1, 0.01, 0, 2e-3, 1e-3, -1e-3, 0, 0.05, -0.1]},
    ),
    "fisheye": (50, {"distortion": [-0.02, 0.005, 1e-3, 1e-4], "fisheye": True}),
}


@pytest.mark.parametrize("name", LENSES)
def test_each_pixel_lies_where_its_ray_meets_the_pinhole_picture(name):
    focal, lens = LENSES[name]
    intrinsics = pinhole(SIZE, focal, **lens).intrinsics(SIZE)._replace(skew=0.7)
    grid = sample_grid.grid_of(intrinsics, SoftwareBackend(2)._fill_grid)
    windows = grid.windows.view(np.float32).reshape(*TILES, -1).astype(float)
    centres = grid.centres.reshape(*TILES, ROWS, COLUMNS, 2, BLOCK, BLOCK)
    places = centres + windows[:, :, None, None, :2, None, None]
    expected = intrinsics._replace(lens=None).project(intrinsics.unproject(pixels_of(SIZE), 1.0))
    np.testing.assert_allclose(places.transpose(0, 2, 5, 1, 3, 6, 4).reshape(expected.shape), expected, 1e-6, 1e-4)

    boxes = grid.boxes.reshape(*TILES, ROWS + 1, 4, COLUMNS)
    for box, points in [
        (boxes[:, :, :ROWS].swapaxes(3, 4)[..., None, None], centres),
        (boxes[:, :, ROWS, :, :ROWS].swapaxes(2, 3)[:, :, :, None, :, None, None], centres),
        (windows[:, :, None, None, 2:6, None, None], places),
    ]:
        low, high = np.split(box, 2, axis=4)
        assert ((low - 1e-6 * abs(low) <= points) & (points <= high + 1e-6 * abs(high)) | np.isnan(points)).all()


def test_neither_other_cameras_nor_picks_cost_a_camera_its_grid(monkeypatch):
    sizes, make = [], sample_grid._distorted
    monkeypatch.setattr(sample_grid, "_distorted", lambda each, fill: sizes.append(each.size) or make(each, fill))
    sample_grid._distorted_grids.clear()
    cameras = [pinhole(SIZE, 150 + number, distortion=[-0.2, 0, 0, 0]) for number in range(40)]
    renderer, box = marey.Renderer(SIZE, outputs="ids"), marey.Mesh(marey.box(), position=(0, 0, 3))
    for number, camera in enumerate(cameras * 2):
        assert renderer.render(box, camera).pick(80 + number % 30, 64).node is box
    assert sizes.count(SIZE) == len(cameras)

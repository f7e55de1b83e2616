"""Stacks of any height, filled in any order, give what sorting all of a pixel's layers does."""

import numpy as np
import pytest
from contract.props import assert_levels, levels, on_black, pixel_camera, pixels_of, sheet

import marey

SIZE = (20, 12)


@pytest.mark.parametrize("count", [5, 37, 64, 65, 97, 150])
def test_the_layers_of_one_mesh_blend_by_depth_in_whatever_order_they_come(count):
    """They lean every way, so that no two pixels have them in the same order."""
    chance, quad = np.random.default_rng(count), sheet((-1, -1, 21, 13), 0).geometry
    planes, colors = chance.uniform((-1, -1, 50), (1, 1, 70), (count, 3)), chance.integers(2, size=(count, 3))
    corners = np.tile(quad.positions, (count, 1, 1))
    corners[..., 2] = planes[:, :2] @ quad.positions[:, :2].T + planes[:, 2:]
    faces = quad.faces + 4 * np.arange(count)[:, None, None]
    heap = marey.Geometry(corners.reshape(-1, 3), faces.reshape(-1, 3), colors=colors.repeat(4, axis=0).astype(float))
    frame = marey.render(
        on_black(marey.Mesh(heap, marey.Material(color="white", opacity=0.04, unlit=True))),
        pixel_camera(SIZE),
        size=SIZE,
        samples=1,
    )
    front_first = colors[(pixels_of(SIZE) @ planes[:, :2].T + planes[:, 2]).argsort()]
    assert_levels(frame.rgb, levels(0.04 * 0.96 ** np.arange(count) @ front_first))


@pytest.mark.parametrize("opacity", [0.02, 0.2])
def test_a_cloud_of_see_through_points_blends_as_one_after_another_from_the_back(opacity):
    chance, count = np.random.default_rng(0), 5000
    spots = np.rint(chance.normal((10, 6), 3.5, (count, 2))) + chance.choice([-0.25, 0.25], (count, 2))
    depths, colors = 10 + chance.permutation(count) / 100, chance.integers(2, size=(count, 3)).astype(float)
    cloud = marey.Points(np.column_stack([spots, depths]), color=(1, 1, 1, opacity), colors=colors, size=3)
    expected = np.zeros((*SIZE[::-1], 3))
    for point in depths.argsort()[::-1]:
        covered = np.linalg.norm(pixels_of(SIZE) - spots[point], axis=2) < 1.5
        expected[covered] += opacity * (colors[point] - expected[covered])
    assert_levels(marey.render(on_black(cloud), pixel_camera(SIZE), size=SIZE, samples=1).rgb, levels(expected))

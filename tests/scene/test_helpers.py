import numpy as np
import pytest

import marey


def test_helpers_add_nothing_to_bounds_or_counts():
    scene = marey.Scene(marey.Mesh(marey.box(0.01)), marey.Floor(), marey.Grid(), marey.Axes(), marey.Arrow())
    scene.add(marey.Frustum(marey.Camera.perspective(1)), marey.Trail(np.eye(3)), marey.Label("a"), marey.Caption("b"))
    assert (abs(scene.copy().bounds()) == 0.005).all()
    assert scene.triangle_count == 12


@pytest.mark.parametrize("size", [0.002, 1, 200])
def test_a_floor_suits_what_stands_on_it(size):
    floor = marey.Floor.under(np.array([(10, 10, 3), (11, 11, 4)]) * size)
    assert floor.position[2] == 3 * size
    assert np.linalg.norm(floor.position[:2] - 10.5 * size) + size < floor.radius
    assert size / 10 < floor.tile < size


def test_grid_lines_fall_on_whole_steps():
    grid = marey.Grid(0.6, 0.1)
    assert len(grid.segments) == 14
    assert sorted(set((grid.positions[:, 0] * 10).round(9))) == list(range(-3, 4))


def test_axes_are_red_green_and_blue():
    axes = marey.Axes(2)
    assert (axes.positions[axes.segments[:, 1]] == 2 * np.eye(3)).all()
    assert axes.colors[axes.segments[:, 1], :3].argmax(axis=1).tolist() == [0, 1, 2]


def test_an_arrow_reaches_from_start_to_end():
    arrow = marey.Arrow((1, 2, 3), (1, 2, -1))
    assert arrow.bounds()[:, 2] == pytest.approx((-1, 3))
    arrow.span((0, 0, 0), (5, 0, 0))
    assert arrow.bounds()[:, 0] == pytest.approx((0, 5))
    arrow.span((1, 1, 1), (1, 1, 1))
    assert (arrow.bounds() == 1).all()


@pytest.mark.parametrize(
    "camera",
    [
        marey.Camera.perspective(0.8),
        marey.Camera.orthographic(2),
        marey.Camera.from_opencv([[50, 0, 30], [0, 60, 20], [0, 0, 1]], (64, 48), distortion=(-0.1, 0.01, 0, 0)),
    ],
)
def test_a_frustum_outlines_the_picture(camera):
    camera.position = (1, 2, 3)
    camera.look_at((0, 0, 0))
    frustum = marey.Frustum(camera, 2, size=(64, 48))
    points = frustum.to_world(frustum.positions)
    pixels = camera.project(points[np.isclose(camera.depth_of(points), 2)], (64, 48))
    for corner in [(-0.5, -0.5), (63.5, -0.5), (63.5, 47.5), (-0.5, 47.5)]:
        assert np.linalg.norm(pixels - corner, axis=1).min() < 1e-4
    assert pixels[:, 1].min() < -1  # The triangle is on top.


def test_a_trail_keeps_its_latest_points():
    trail, node = marey.Trail(length=3, fade=True), marey.Node()
    for x in range(5):
        node.position = (x, 0, 0)
        trail.append(node)
    assert trail.positions[:, 0].tolist() == [2, 3, 4]
    assert trail.colors[:, 3].tolist() == [0, 0.5, 1]


def test_a_trail_stops_growing_but_never_cuts_a_path_that_is_given_whole():
    path = np.arange(4500.0).reshape(-1, 3)
    grown, whole = marey.Trail(), marey.Trail(path, fade=True)
    for point in path:
        grown.append(point)
    np.testing.assert_array_equal(grown.positions, path[-1000:])
    np.testing.assert_array_equal(whole.positions, path)
    before = whole.frozen
    whole.append((0, 0, 0))
    np.testing.assert_array_equal(whole.positions, [*path[1:], (0, 0, 0)])
    assert whole.frozen.colors is before.colors and whole.frozen.segments is before.segments


def test_an_arrows_material_can_be_edited_and_is_never_replaced_in_vain():
    arrow = marey.Arrow()
    arrow.material.color = "blue"
    assert {part.material.color for part in arrow.children} == {(0, 0, 1)}
    with pytest.raises(AttributeError):
        arrow.material = marey.Material()

"""Framing: any subject, at any scale, ends up centred and fills the picture."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import marey
from marey import Camera, Node, Quaternion
from marey.scene.cameras.framing import FILL, VIEWS

SHAPES = {"blob": (1, 1, 1), "pole": (0.02, 0.02, 1), "sheet": (1, 1, 0), "beam": (1, 0.1, 0.1)}
SIZE = (640, 480)


def cloud(proportions=(1, 1, 1)):
    return np.random.default_rng(0).uniform(-0.5, 0.5, (300, 3)) * proportions


def margins(camera, points, size):
    """The shares of the picture that are empty: (left, top), then (right, bottom)."""
    places = (camera.project(points, size) + 0.5) / size
    return np.array([places.min(axis=0), 1 - places.max(axis=0)])


def assert_fills(camera, points, size, fill=FILL):
    before, after = margins(camera, points, size)
    assert_allclose(before, after, atol=2e-3)
    assert 1 - (before + after).min() == pytest.approx(fill, abs=1e-6)
    assert camera.depth_of(points).min() > 0


@pytest.mark.parametrize("orthographic", [False, True])
@pytest.mark.parametrize("size", [(1280, 720), (300, 900)])
@pytest.mark.parametrize("shape", SHAPES)
def test_any_subject_is_centred_and_fills_the_picture(shape, size, orthographic):
    for across, offset in (0.002, 0), (1, 0), (200, 0), (0.002, 1e4):
        points = cloud(SHAPES[shape]) * across + offset
        assert_fills(Camera.looking_at(points, size=size, orthographic=orthographic), points, size)


def test_a_node_is_framed_by_its_posed_vertices_alone():
    ball = marey.sphere(0.3)
    shown = [marey.Mesh(ball, position=place, scale=(1, 2, 0.5)) for place in cloud((3, 1, 2))[:5]]
    hidden, root = marey.Mesh(ball, position=(50, 0, 0)), Node(rotation=Quaternion.from_rotvec((1, 2, 3)))
    hidden.visible = False
    root.add(*shown, hidden)
    points = np.concatenate([mesh.to_world(ball.positions) for mesh in shown])
    assert_fills(Camera.looking_at(root, size=SIZE), points, SIZE)


@pytest.mark.parametrize(
    ("view", "forward", "up"),
    [
        ("front", (-1, 0, 0), (0, 0, 1)),
        ("back", (1, 0, 0), (0, 0, 1)),
        ("left", (0, -1, 0), (0, 0, 1)),
        ("Right", (0, 1, 0), (0, 0, 1)),
        ("top", (0, 0, -1), (0, 1, 0)),
        ("bottom", (0, 0, 1), (0, -1, 0)),
        ("iso", np.array((-1, 1, -1)) / 3**0.5, np.array((-1, 1, 2)) / 6**0.5),
    ],
)
def test_named_views(view, forward, up):
    camera = Camera.looking_at(cloud(), view=view)
    assert_allclose([camera.forward, camera.up], [forward, up], atol=1e-14)


def test_the_near_end_of_a_deep_subject_does_not_loom():
    pole = cloud(SHAPES["pole"])
    camera = Camera.looking_at(pole, size=SIZE, view="top")
    assert_fills(camera, pole, SIZE)
    assert camera.depth_of(pole).max() < 1.7 * camera.depth_of(pole).min()


def test_azimuth_and_elevation():
    assert (np.sign(Camera.looking_at(cloud()).position) == (1, -1, 1)).all()
    for angles in {"azimuth_degrees": 90}, {"view": "left"}:
        camera = Camera.looking_at(cloud(), elevation_degrees=30, **angles)
        assert_allclose(-camera.forward, (0, 0.75**0.5, 0.5), atol=1e-14)


@pytest.mark.parametrize("orthographic", [False, True])
def test_zoom_magnifies(orthographic):
    near, far = (Camera.looking_at(cloud(), orthographic=orthographic, zoom=zoom) for zoom in (3, 1))
    assert_allclose(0.5 - margins(near, cloud(), SIZE), 3 * (0.5 - margins(far, cloud(), SIZE)))


@pytest.mark.parametrize("fov_y", [0.05, 1, 2])
def test_frame_keeps_the_direction_under_any_parent(fov_y):
    camera = Camera.perspective(fov_y, rotation=Quaternion.from_rotvec((1, 2, 3)))
    Node(position=(5, 6, 7), scale=0.01).add(camera)
    forward = camera.forward
    camera.frame(cloud(), SIZE, fill=0.5)
    assert_allclose(camera.forward, forward)
    assert_fills(camera, cloud(), SIZE, 0.5)


def test_frame_keeps_the_subject_past_a_given_near_plane():
    for camera in Camera.perspective(near=7), Camera.orthographic(1, near=7):
        camera.frame(cloud())
        assert camera.depth_of(cloud()).min() > 7


@pytest.mark.parametrize(
    "lens", [{}, {"distortion": [-0.3, 0.1, 0, 0]}, {"distortion": [0.3, 0, 0, 0]}, {"fisheye": True}]
)
def test_frame_allows_for_a_lens_and_an_off_centre_axis(lens):
    camera = Camera.from_opencv([[450, 0, 280], [0, 500, 270], [0, 0, 1]], SIZE, **lens)
    camera.frame(cloud())
    assert 0.05 < margins(camera, cloud(), SIZE).min() < 0.16


@pytest.mark.parametrize("orthographic", [False, True])
@pytest.mark.parametrize("points", [[(3, 4, 5)], [(0, 0, 0)] * 2, [(0, 0, 0), (9, 0, 0)], [(1, 1, 1), (np.nan, 0, 0)]])
def test_subjects_without_size_still_get_a_camera(points, orthographic):
    for view in VIEWS:
        camera = Camera.looking_at(points, view=view, orthographic=orthographic)
        assert margins(camera, points[:1], SIZE).min() > 0.05
        assert camera.depth_of(points[0]) > 0.1


def test_a_tree_without_vertices_is_framed_by_its_origins():
    root = Node()
    root.add(*(Node(position=point) for point in cloud()))
    assert_fills(Camera.looking_at(root, size=SIZE), cloud(), SIZE)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="front, back"):
        Camera.looking_at(cloud(), view="above")
    with pytest.raises(ValueError, match="no finite point"):
        Camera.looking_at([])

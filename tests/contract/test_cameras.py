"""Pictures line up with their cameras, and depth is metric."""

import cv2
import numpy as np
import pytest
from contract.props import (
    EVERYTHING,
    SENSORS,
    SIZE,
    aimed,
    assert_levels,
    assert_matches_rays,
    centroid,
    linear,
    on_black,
    pinhole,
    pixel_camera,
    pixels_of,
    sheet,
    soup,
)

import marey

LENSES = {
    "pinhole": {},
    "barrel": {"distortion": [-0.28, 0.07, 0.002, -0.001, 0.0]},
    "rational": {"distortion": [0.5, -0.1, 0.001, 0.002, 0.02, 0.3, -0.05, 0.01]},
    "fisheye": {"distortion": [-0.02, 0.01, -0.003, 0.0005], "fisheye": True},
}


@pytest.mark.parametrize("planes", [{}, {"near": 0.0, "far": 3.0}, {"near": 1.9, "far": 1000.0}])
def test_orthographic_depth_does_not_depend_on_near_and_far(render, planes):
    camera = marey.Camera.orthographic(2, position=(0, 0, 2), **planes)
    frame = render(marey.Mesh(marey.plane(1)), camera, size=(32, 32))
    assert (frame.ids > 0).sum() == 16 * 16
    np.testing.assert_allclose(frame.depth[frame.ids > 0], 2.0, rtol=1e-6)


def test_whole_numbers_are_pixel_centres(render):
    frame = render(sheet((-1.2, -1.2, 1.2, 1.2), 1.0), pinhole((4, 4), focal=1.0))
    np.testing.assert_array_equal(frame.ids > 0, np.pad(np.ones((2, 2), bool), 1))


@pytest.mark.parametrize("samples", [1, 4, 8])
def test_id_and_depth_of_crossing_quads_come_from_the_pixels_centre(render, samples):
    rising, falling = sheet((10, 5, 70, 40), (5, 11, 11, 5)), sheet((10, 5, 70, 40), (11.05, 5.05, 5.05, 11.05))
    scene = on_black(rising, sheet((0, 0, 1, 1), -5), falling)
    frame = render(scene, pixel_camera(), size=SIZE, samples=samples)
    assert set(np.unique(frame.ids)) == {0, rising.id, falling.id}
    x, seen = pixels_of(SIZE)[..., 0], frame.ids > 0
    up, down = 4 + x / 10, 12.05 - x / 10
    np.testing.assert_array_equal(frame.ids[seen], np.where(up < down, rising.id, falling.id)[seen])
    np.testing.assert_allclose(frame.depth, np.minimum(up, down) * seen, rtol=1e-5)


def test_a_floor_of_two_triangles_reaches_the_horizon(render):
    camera = aimed((0, 0, 1), (1, 0, 1), fov=1.0)
    frame = render(on_black(marey.Mesh(marey.plane(100))), camera, size=(160, 120))
    below = pixels_of((160, 120))[..., 1] - 59.5
    depth = 60 / np.tan(0.5) / below
    np.testing.assert_allclose(frame.depth, np.where((below > 0) & (depth < 50), depth, 0), rtol=1e-4)
    assert frame.rgb[63:].min() > 50


def test_a_perspective_near_of_zero_is_refused():
    with pytest.raises(ValueError, match="near"):
        marey.Camera.perspective(1.0, near=0)


@pytest.mark.parametrize("lens", LENSES.values(), ids=LENSES)
def test_markers_lie_where_opencv_projects_them(render, lens):
    K, rvec, tvec = np.array([[210, 0, 163.2], [0, 205, 117.6], [0, 0, 1]]), (0.3, -0.5, 0.2), (0.4, -0.2, 1.0)
    camera = marey.Camera.from_opencv(K, (320, 240), camera_from_world=(rvec, tvec), **lens)
    seen = np.array([(x, y, 3.0) for x in (-1.8, 0.1, 1.9) for y in (-1.3, 0.05, 1.35)])
    points = (seen - tvec) @ cv2.Rodrigues(rvec)[0]
    project = cv2.fisheye.projectPoints if lens.get("fisheye") else cv2.projectPoints
    expected = project(points[None], rvec, tvec, K, np.array(lens.get("distortion", [0.0] * 4)))[0].reshape(-1, 2)
    white = marey.Material(color="white", unlit=True)
    markers = [marey.Mesh(marey.sphere(0.07), white, position=point) for point in points]
    frame = render(on_black(*markers), camera)
    for marker, pixel in zip(markers, expected, strict=True):
        around = np.abs(pixels_of(frame.size) - pixel).max(axis=2) < 12
        assert np.linalg.norm(centroid(frame.mask(marker)) - pixel) < 0.3
        assert np.linalg.norm(centroid(linear(frame.rgb[..., 0]) * around) - pixel) < 0.3


@pytest.mark.parametrize("offset", [0, 1e4, 6.4e6])
@pytest.mark.parametrize("held_by", ["node", "vertices"])
def test_a_slanted_planes_depth_is_exact_far_from_the_origin(render, offset, held_by):
    shift, slope = offset * np.array([0.8, -0.6, 0.1]), np.array([0.9, -0.4])
    corners = np.array([(-3, -3), (9, -3), (-3, 9)]) * 1.3
    corners = np.column_stack([corners, 2 + corners @ slope])
    plane = soup(corners + shift * (held_by == "vertices"))
    plane.position = shift * (held_by == "node")
    frame = render(plane, pinhole(focal=90, camera_from_world=marey.translate(-shift)))
    np.testing.assert_allclose(frame.depth, 2 / (1 - (pixels_of(SIZE) - (39.5, 23.5)) / 90 @ slope), rtol=1e-4)


def clutter():
    """Crossing, mirrored and sheared parts, over a floor that reaches behind the camera."""
    stretched = marey.Node(scale=(1.6, 0.7, 1))
    stretched.add(marey.Mesh(marey.box(0.8), rotation=marey.Quaternion.from_axis_angle((1, 2, 3), 0.8)))
    mirrored = marey.Mesh(marey.cone(0.5, segments=7), position=(0.2, 0.7, 0.1), scale=(1, -1, 1))
    inverted = marey.Mesh(marey.cylinder(0.3, segments=5), position=(0.3, -0.7, 0), scale=(-1, -1, -1))
    return marey.Scene(stretched, mirrored, inverted, marey.Mesh(marey.plane(9), position=(0, 0, -0.3)))


@pytest.mark.parametrize("lens", LENSES.values(), ids=LENSES)
def test_sensors_agree_with_a_ray_caster_through_any_lens(render, lens):
    scene, camera = clutter(), pinhole(focal=55, **lens)
    camera.position = (2, -1.5, 1.2)
    camera.look_at((0, 0, 0))
    assert_matches_rays(render(scene, camera, outputs=SENSORS), scene, camera)


def test_skew_and_unequal_focal_lengths_are_drawn(render):
    scene, camera = clutter(), marey.Camera.from_opencv([[70, 9, 20], [0, 45, 31], [0, 0, 1]], SIZE)
    camera.position = (2, 1, 2)
    camera.look_at((0, 0, 0))
    assert_matches_rays(render(scene, camera, outputs=SENSORS), scene, camera)


@pytest.mark.parametrize("planes", [{}, {"near": 2.5}, {"far": 2.9}, {"near": 2.4, "far": 3.5}], ids=str)
@pytest.mark.parametrize("make", [marey.Camera.perspective, marey.Camera.orthographic], ids=["pinhole", "parallel"])
def test_near_and_far_cut_through_triangles(render, make, planes):
    scene, camera = clutter(), make(1.2, position=(2, -1.5, 1.2), **planes)
    camera.look_at((0, 0, 0))
    frame = render(scene, camera, size=SIZE, outputs=EVERYTHING, samples=1, background="transparent")
    assert_matches_rays(frame, scene, camera)
    assert ((frame.alpha > 0) != (frame.ids > 0)).sum() <= 2


@pytest.mark.parametrize("scale", [1e-6, 1e-3, 1e5, 1e9])
def test_the_picture_does_not_depend_on_the_scenes_units(render, scale):
    frames = []
    for factor in (1, scale):
        figure = marey.figure()
        figure.scale = (factor,) * 3
        frames.append(render(figure, size=(96, 96), outputs=EVERYTHING, floor=False))
    metre, other = frames
    same = metre.faces == other.faces
    assert same.mean() > 0.998
    np.testing.assert_allclose(other.depth[same], metre.depth[same] * scale, rtol=1e-4)
    np.testing.assert_allclose(other.normals[same], metre.normals[same], atol=5e-3)
    assert np.abs(metre.rgb.astype(int) - other.rgb).mean() < 0.5


def test_two_millimetres_and_two_hundred_kilometres_share_a_picture(render):
    grain, hill = sheet((-0.001, -0.001, 0.001, 0.001), 0.01), sheet((-1e5, -1e5, 1e5, 0), 2e5, color="blue")
    sky = sheet((-3e5, -3e5, 3e5, 3e5), 2.001e5, color="red")
    frame = render(on_black(sky, hill, grain), pinhole())
    for (x, y), depth, color in [((40, 24), 0.01, 255), ((40, 5), 2e5, (0, 0, 255)), ((40, 40), 2.001e5, (255, 0, 0))]:
        assert frame.depth[y, x] == pytest.approx(depth, rel=1e-5)
        assert_levels(frame.rgb[y, x], color)


def test_pixels_that_no_ray_reaches_show_the_background(render):
    camera = pinhole(focal=20, distortion=[0, 0, 0, 0], fisheye=True)
    frame = render(on_black(sheet((-1e4, -1e4, 1e4, 1e4), 1.0)), camera)
    angle = np.linalg.norm(pixels_of(SIZE) - (39.5, 23.5), axis=2) / 20
    np.testing.assert_allclose(frame.depth[angle < 1.45], 1, rtol=1e-4)
    assert_levels(frame.rgb[angle < 1.3], 255)
    assert not frame.depth[angle > np.pi / 2].any()
    assert not frame.rgb[angle > np.pi / 2].any()


def test_nothing_strays_across_the_horizon_at_a_fisheyes_rim(render):
    camera = pinhole((240, 160), 70, distortion=[0, 0, 0, 0], fisheye=True)
    ground = soup([[(-1e5, 1, -9), (1e5, 1, -9), (0, 1, 1e5)]])
    assert not render(on_black(ground), camera).rgb[:78].any()

"""Cameras: known pixels, OpenCV as the oracle, and the way back from the screen."""

import pickle

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

import marey
from marey import Camera, Node, Quaternion, Transform

SIZE = (640, 480)
K = np.array([[520.0, 0, 331.2], [0, 515.5, 228.7], [0, 0, 1]])
RVEC, TVEC = np.array([0.4, -1.9, 0.7]), np.array([0.3, -0.2, 2.5])
RATIONAL = [0.52, -2.7, 6e-4, -3e-4, 1.55, 0.4, -2.53, 1.48]
LENSES = {
    "none": (None, False),
    "barrel": ([-0.28, 0.07, 2e-4, 2e-5], False),
    "pincushion": ([0.2, -0.1, -0.003, 0.004, 0.05], False),
    "rational": (RATIONAL, False),
    "prism": ([*RATIONAL, 0.002, -0.001, 0.003, 0.0005], False),
    "tilted": ([-0.1, 0.02, 0.001, 0.002, 0, 0, 0, 0, 0.002, -0.001, 0.003, 0.0005, 0.03, -0.02], False),
    "fisheye": ([-0.007, 0.04, -0.038, 0.006], True),
    "equidistant": ([0, 0, 0, 0], True),
}
every_lens = pytest.mark.parametrize(("distortion", "fisheye"), LENSES.values(), ids=LENSES)


def extrinsics():
    return np.vstack([np.column_stack([cv2.Rodrigues(RVEC)[0], TVEC]), (0, 0, 0, 1)])


def in_view(count=500, slope=0.65):
    """World points before the camera of RVEC and TVEC."""
    rng = np.random.default_rng(0)
    seen = np.column_stack([rng.uniform(-slope, slope, (count, 2)), np.ones(count)]) * rng.uniform(0.2, 50, (count, 1))
    return (seen - TVEC) @ cv2.Rodrigues(RVEC)[0]


def opencv_pixels(points, distortion=None, fisheye=False, K=K):
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    return project(points[:, None], RVEC, TVEC, K, None if distortion is None else np.array(distortion, float))[0][:, 0]


@every_lens
def test_projection_agrees_with_opencv(distortion, fisheye):
    camera = Camera.from_opencv(K, SIZE, camera_from_world=extrinsics(), distortion=distortion, fisheye=fisheye)
    points = in_view(slope=8 if fisheye else 0.65)
    expected = opencv_pixels(points, distortion, fisheye)
    assert_allclose(camera.project(points), expected, atol=1e-8, rtol=0)
    assert_allclose(camera.project(points[0]), expected[0], atol=1e-8, rtol=0)
    assert_allclose(camera.unproject(expected, camera.depth_of(points)), points, atol=1e-7)


@every_lens
def test_every_pixel_has_a_ray_that_comes_back_to_it(distortion, fisheye):
    camera = Camera.from_opencv(K, SIZE, camera_from_world=(RVEC, TVEC), distortion=distortion, fisheye=fisheye)
    pixels = np.dstack(np.meshgrid(np.linspace(-0.5, 639.5, 41), np.linspace(-0.5, 479.5, 31)))
    assert_allclose(camera.project(camera.ray(pixels).at(3)), pixels, atol=1e-7)


@pytest.mark.parametrize("pole", [2.0002, 1.9998])
def test_a_pole_and_zero_that_cancel_leave_no_ring_without_rays(pole):
    camera = Camera.from_opencv(K, SIZE, distortion=[-2.1, 0.2, 0, 0, 0, -pole, 0, 0])
    edge = np.linspace(K[:2, 2], (0, 0), 2000)
    rays = camera.unproject(edge, 1)
    assert_allclose(Camera.from_opencv(K, SIZE, distortion=[-0.1, 0, 0, 0]).project(rays), edge, atol=5)


def test_what_lies_past_a_lens_fold_does_not_come_back_into_the_picture():
    camera = Camera.from_opencv(K, SIZE, distortion=[-0.4, 0, 0, 0])
    assert np.isnan(camera.project((1.55, 0, 1))).all()  # The bare polynomial puts this near the centre.
    with pytest.raises(ValueError, match="no ray"):
        camera.ray((2000, 0))
    camera.camera_from_world = extrinsics()
    ours, theirs = camera.project(in_view(slope=3)), opencv_pixels(in_view(slope=3), [-0.4, 0, 0, 0])
    ghosts = np.isnan(ours[:, 0])
    assert camera.intrinsics().contains(theirs[ghosts]).all()
    assert_allclose(ours[~ghosts], theirs[~ghosts], atol=1e-7)


@pytest.mark.parametrize(
    "form",
    [
        extrinsics()[:3],
        extrinsics().tolist(),
        Transform(extrinsics()),
        (RVEC[:, None], TVEC[:, None]),
        (extrinsics()[:3, :3], TVEC),
        (Quaternion.from_rotvec(RVEC), TVEC),
    ],
)
def test_extrinsics_are_taken_in_any_usual_form(form):
    assert_allclose(Camera.from_opencv(K.ravel(), SIZE, camera_from_world=form).camera_from_world, extrinsics())


def test_a_rounded_rotation_is_read_as_opencv_reads_it():
    typed = extrinsics().round(4)
    rvec, points = cv2.Rodrigues(typed[:3, :3])[0], in_view()
    expected = cv2.projectPoints(points, rvec, typed[:3, 3], K, None)[0][:, 0]
    assert_allclose(Camera.from_opencv(K, SIZE, camera_from_world=typed).project(points), expected, atol=1e-7)


def test_skew_is_kept():
    skewed = K + np.array([[0, 3.0, 0], [0, 0, 0], [0, 0, 0]])
    camera = Camera.from_opencv(skewed, SIZE)
    assert_allclose(camera.project((0.2, 0.4, 2)), (skewed @ (0.1, 0.2, 1))[:2])
    assert_allclose(camera.unproject(camera.project((0.2, 0.4, 2)), 2), (0.2, 0.4, 2))
    assert_allclose(camera.intrinsics().matrix, skewed)


def test_a_centred_square_covers_the_middle_pixels():
    camera = Camera.from_opencv([[1, 0, 1.5], [0, 1, 1.5], [0, 0, 1]], (4, 4))
    assert_allclose(camera.project([(-1.2, -1.2, 1), (1.2, 1.2, 1)]), [(0.3, 0.3), (2.7, 2.7)])


def test_another_size_of_the_same_shape_scales_about_the_corner():
    camera, points = Camera.from_opencv(K, SIZE, camera_from_world=extrinsics()), in_view(5)
    assert_allclose(camera.project(points, (320, 240)) + 0.5, (camera.project(points) + 0.5) / 2)
    with pytest.raises(ValueError, match=r"640x480.*1280x960"):
        camera.project(points, (1280, 720))


def test_cameras_agree_with_the_projection_transforms():
    pose = {"position": (1, 2, 3), "rotation": Quaternion.from_rotvec(RVEC)}
    for camera, projection in [
        (Camera.perspective(0.9, **pose), marey.perspective(0.9, 4 / 3, 0.1, 10)),
        (Camera.orthographic(3, **pose), marey.orthographic(-2, 2, -1.5, 1.5, 0.1, 10)),
    ]:
        points = camera.to_world(np.random.default_rng(1).uniform(-1, 1, (300, 3)) - (0, 0, 3))
        pixels_from_world = marey.viewport(*SIZE) @ projection @ camera.transform_to().inverse()
        assert_allclose(camera.project(points, SIZE), pixels_from_world(points)[:, :2], atol=1e-9)
        assert_allclose(camera.unproject(camera.project(points, SIZE), camera.depth_of(points), SIZE), points)


@pytest.mark.parametrize("make", [Camera.perspective, Camera.orthographic])
@pytest.mark.parametrize("origin", [0, 1e4])
def test_a_click_finds_its_point_on_the_floor(make, origin):
    camera, spot = make(1.0, position=(origin + 3, -2, 2)), (origin + 0.1, 0.2, 0)
    camera.look_at((origin, 0, 0))
    assert_allclose(camera.project((origin, 0, 0), SIZE), (319.5, 239.5), atol=1e-8)
    assert_allclose(camera.ray(camera.project(spot, SIZE), SIZE).intersect_plane((0, 0, 0), (0, 0, 1)), spot, atol=1e-9)
    camera.look_at((origin, 0, 9))
    assert camera.ray((0, 0), SIZE).intersect_plane((0, 0, 0), (0, 0, 1)) is None


def test_looking_straight_down_is_a_proper_pose():
    camera = Camera(position=(0, 0, 5))
    camera.look_at((0, 0, 0))
    axes = camera.camera_from_world[:3, :3]
    assert_allclose(axes @ axes.T, np.eye(3), atol=1e-15)
    assert camera.depth_of((0, 0, 0)) == pytest.approx(5)
    assert np.isnan(camera.project([(0, 0, 6), (1, 0, 5)], SIZE)).all()


def test_a_camera_on_a_link_and_one_on_its_optical_frame_agree():
    link = Node("camera_link")
    optical = Node("camera_optical_frame", rotation=Quaternion.from_euler("xyz", (-np.pi / 2, 0, -np.pi / 2)))
    link.add(optical)
    on_link, on_optical, added = (Camera.from_opencv(K, SIZE) for _ in range(3))
    on_link.mount(link, axes="link")
    on_optical.mount(optical, axes="optical")
    optical.add(added)
    link.position, link.rotation = (1, 2, 3), Quaternion.from_rotvec(RVEC)
    for camera in on_link, on_optical, added:
        assert_allclose(camera.project(link.to_world((2, 0.2, 0.4))), (K @ (-0.1, -0.2, 1))[:2])


@pytest.mark.parametrize("scale", [0.001, (2, 1, 3), (1, -1, 1)])
def test_a_parents_scale_moves_a_camera_but_does_not_stretch_its_view(scale):
    parent, camera = Node(scale=scale), Camera.from_opencv(K, SIZE)
    parent.add(camera)
    camera.camera_from_world = extrinsics()
    assert_allclose(camera.project(in_view()), opencv_pixels(in_view()), atol=1e-8)


def test_copies_and_pickles_see_the_same():
    camera = Camera.from_opencv(K, SIZE, camera_from_world=extrinsics(), distortion=RATIONAL, near=0.1, far=9)
    for twin in camera.copy(), pickle.loads(pickle.dumps(camera)):
        assert (twin.size, twin.near, twin.far, twin.intrinsics()) == (SIZE, 0.1, 9, camera.intrinsics())
        assert_allclose(twin.project(in_view()), camera.project(in_view()))


def test_edits_take_effect():
    camera = Camera()
    before = camera.intrinsics(SIZE)
    camera.fov_y = np.pi / 2
    assert before.fy != camera.intrinsics(SIZE).fy == pytest.approx(240)
    assert Camera.from_opencv(camera.intrinsics(SIZE).matrix, SIZE).fov_y == pytest.approx(np.pi / 2)
    assert Camera.orthographic(2, near=0, far=np.inf).far is None


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Camera.perspective(1, near=0), "near must be greater than 0"),
        (lambda: Camera.perspective(1, near=2, far=1), "far must be greater than near"),
        (lambda: Camera.perspective(60), "radians"),
        (lambda: Camera.orthographic(0), "height"),
        (lambda: Camera.orthographic(1, near=-1), "move the camera back"),
        (lambda: Camera().project((0, 0, -1)), "size"),
        (lambda: Camera().project((0, 0, -1), (0, 5)), "whole pixels"),
        (lambda: Camera().mount(Node(), axes="ros"), "optical"),
        (lambda: setattr(Camera.orthographic(1), "fov_y", 1), "set its height"),
        (lambda: setattr(Camera(), "height", 1), "not orthographic"),
        (lambda: Camera.from_opencv(K.T, SIZE), "transposed"),
        (lambda: Camera.from_opencv(K, SIZE, distortion=[0.1] * 3), "4, 5, 8"),
        (lambda: Camera.from_opencv(K, SIZE, distortion=[0.1] * 5, fisheye=True), "4 coefficients"),
        (lambda: Camera.from_opencv(K, SIZE, camera_from_world=extrinsics().T), "transpose"),
        (lambda: Camera.from_opencv(K, SIZE, camera_from_world=K @ extrinsics()[:3]), "projection matrix"),
        (lambda: Camera.from_opencv(K, SIZE, camera_from_world=np.diag([1, -1, 1, 1])), "mirrors"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_mounting_on_a_name_says_how_to_find_the_node():
    with pytest.raises(TypeError, match=r"find\('hand'\)"):
        marey.Camera().mount("hand", axes="link")

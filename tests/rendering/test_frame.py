"""What a frame can tell, and what the renderer refuses."""

import io
import pickle

import numpy as np
import pytest
from contract.props import (
    EVERYTHING,
    SIZE,
    aimed,
    assert_same,
    on_black,
    pinhole,
    pixel_camera,
    pixels_of,
    sheet,
    still_life,
)
from PIL import Image

import marey

CAMERAS = {
    "pinhole": pinhole,
    "fisheye": lambda: pinhole(distortion=[0.05, 0, 0, 0], fisheye=True),
    "orthographic": lambda: marey.Camera.orthographic(2.5),
}


def placed(camera):
    camera.position = (3, -1, 1.5)
    camera.look_at((0, 0, 0))
    return camera


@pytest.fixture
def arm():
    """A named link with no mesh of its own above two sheets, a third sheet, and their frame."""
    link, other = marey.Node("link"), sheet((49.5, 9.5, 90, 12.5))
    link.add(sheet((9.5, 4.5, 20.5, 14.5), 3), sheet((14.5, 9.5, 30.5, 20.5), 2))
    return link, other, marey.render(on_black(link, other), pixel_camera(), size=SIZE)


def test_masks_and_boxes(arm):
    link, other, frame = arm
    back, front = link.children
    assert [frame.mask(node).sum() for node in (back, front, link, other)] == [80, 176, 256, 90]
    assert frame.boxes() == {back: (10, 5, 20, 14), front: (15, 10, 30, 20), other: (50, 10, 79, 12)}
    assert frame.box(link) == (10, 5, 30, 20)
    assert frame.box(sheet()) is None
    assert [frame.node(id) for id in (0, frame.ids[12, 17])] == [None, front]


def test_boxes_agree_with_masks_in_a_busy_picture():
    frame = marey.render(still_life(), aimed((3, -1, 1.5)), size=SIZE)
    assert len(frame.boxes()) == 7
    assert frame.boxes() == {node: frame.box(node) for node in frame.boxes()}
    assert marey.render(marey.Scene(), size=SIZE).boxes() == {}


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_a_pick_agrees_with_the_arrays_after_the_scene_has_changed(backend, camera):
    scene, camera, renderer = still_life(), placed(camera()), marey.Renderer(SIZE, outputs="color", backend=backend)
    whole = marey.render(scene, camera, size=SIZE, outputs=EVERYTHING, backend=backend)
    frame, points = renderer.render(scene, camera), camera.unproject(pixels_of(SIZE), whole.depth, SIZE)
    scene.position = camera.position = (9, 9, 9)
    renderer.render(marey.figure())
    for x, y in np.random.default_rng(0).integers(0, SIZE, (40, 2)):
        pick = frame.pick(x + 0.3, y)
        if not whole.ids[y, x]:
            assert pick is None
            continue
        assert (pick.node, pick.face) == (whole.node(whole.ids[y, x]), whole.faces[y, x])
        np.testing.assert_allclose([pick.point, pick.normal], [points[y, x], whole.normals[y, x]], atol=2e-3)


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_a_point_cloud_lies_on_the_surface_in_the_order_of_the_pixels(camera):
    camera = placed(camera())
    frame = marey.render(marey.Mesh(marey.box()), camera, size=SIZE)
    cloud = frame.point_cloud()
    np.testing.assert_allclose(abs(cloud).max(axis=1), 0.5, atol=1e-4)
    np.testing.assert_allclose(camera.project(cloud, SIZE), pixels_of(SIZE)[frame.depth > 0], atol=1e-4)
    assert marey.render(marey.Scene(), camera, size=SIZE).point_cloud().shape == (0, 3)


def test_a_frame_is_an_array_and_shows_itself(arm):
    for frame, channels in [(arm[2], 3), (marey.render(arm[0], size=SIZE, background="transparent"), 4)]:
        np.testing.assert_array_equal(np.asarray(frame), frame.rgba[..., :channels])
        np.testing.assert_array_equal(Image.open(io.BytesIO(frame._repr_png_())), frame)
    assert marey.render(arm[0], size=SIZE, outputs="depth")._repr_png_() is None


def test_changing_a_frames_camera_matrices_changes_nothing_else():
    camera = pinhole()
    frame = marey.render(sheet(), camera)
    cloud, K = frame.point_cloud(), frame.K.copy()
    frame.K[:2] *= 2
    frame.camera_from_world[:3, 3] += 1
    np.testing.assert_array_equal(frame.K, K)
    np.testing.assert_array_equal(frame.camera_from_world, np.eye(4))
    np.testing.assert_array_equal(marey.render(sheet(), camera).point_cloud(), cloud)


def test_a_pickled_frame_keeps_its_arrays_and_camera_and_says_what_it_lost():
    scene = still_life()
    frame = marey.render(scene, placed(CAMERAS["fisheye"]()), outputs=EVERYTHING)
    copy = pickle.loads(pickle.dumps(frame))
    assert_same(copy, frame)
    np.testing.assert_array_equal(copy.point_cloud(), frame.point_cloud())
    empty = pickle.loads(pickle.dumps(marey.render(marey.Scene(), size=SIZE)))
    for ask in (lambda: copy.mask(scene), lambda: copy.node(1), lambda: copy.pick(4, 4), copy.boxes, empty.why_empty):
        with pytest.raises(ValueError, match="parted from its scene"):
            ask()


@pytest.mark.parametrize(
    ("ask", "error", "words"),
    [
        (lambda frame: frame.normals, ValueError, r"outputs=\('color', 'depth', 'ids', 'normals'\)"),
        (lambda frame: frame.node(99), KeyError, "99"),
        (lambda frame: frame.mask("link"), TypeError, "model.find"),
        (lambda frame: frame.pick(80, 0), IndexError, "outside this 80x48 frame"),
        (lambda frame: frame.pick(0, -0.6), IndexError, "outside"),
        (lambda frame: frame.pick(np.nan, 0), IndexError, "outside"),
    ],
)
def test_a_frame_says_what_was_wrong_with_a_question(arm, ask, error, words):
    with pytest.raises(error, match=words):
        ask(arm[2])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"size": (0, 5)}, "size"),
        ({"size": (9000, 5)}, "limit"),
        ({"samples": 3}, "samples"),
        ({"outputs": ("color", "rgb")}, "barycentrics"),
        ({"outputs": ()}, "at least one"),
        ({"style": "wire"}, "wireframe"),
        ({"threads": 0}, "threads"),
        ({"backend": "vulkan"}, "software"),
    ],
    ids=str,
)
def test_bad_options_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        marey.render(marey.Node(), **options)


def test_a_wrong_subject_or_camera_gets_advice():
    for arguments, words in [(["a.urdf"], "marey.load"), ([marey.box()], "marey.Mesh"), ([sheet(), (1, 2)], "Camera")]:
        with pytest.raises(TypeError, match=words):
            marey.render(*arguments)
    with pytest.raises(ValueError, match="shape"):
        marey.render(sheet(), pinhole(), size=(50, 50))


@pytest.mark.parametrize(
    ("subject", "planes", "words"),
    [
        (marey.Scene, {}, "nothing to draw"),
        (lambda: sheet(opacity=0), {}, "nothing to draw"),
        (lambda: sheet(depth=-3), {}, "behind the camera"),
        (lambda: sheet(depth=3), {"near": 4}, "near of 4"),
        (lambda: sheet(depth=3), {"far": 2}, "far of 2"),
        (lambda: sheet((50, 0, 60, 5)), {}, "outside the picture"),
        (lambda: sheet((0, 0, 1e-3, 1e-3)), {}, "too small"),
        (lambda: sheet((5, 0, 0, 5)), {}, "double_sided"),
        (lambda: marey.Mesh(marey.box()), {}, "inside the subject"),
        (lambda: marey.Mesh(marey.box(), position=(9, 0, 0)), {}, "outside the picture"),
        (lambda: on_black(sheet(depth=-3), sheet(depth=3)), {"far": 2}, "near and far"),
    ],
)
def test_an_empty_frame_says_why(subject, planes, words):
    assert words in marey.render(subject(), pinhole(**planes), outputs="color").why_empty()


def test_a_frame_that_shows_something_is_not_empty(arm):
    assert arm[2].why_empty() is None

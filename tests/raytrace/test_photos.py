"""Photos wherever pictures are made."""

import io
import pickle
import sys

import numpy as np
import pytest
from PIL import Image

import marey
from marey import Camera, Material, Mesh, Renderer, Scene, progress
from marey.cli.main import main

PHOTO = {"quality": "photo", "paths": 8}


def test_pixels_depend_on_the_seed_and_on_nothing_else():
    robot = marey.figure()
    first = (renderer := Renderer((150, 70), threads=1, **PHOTO)).render(robot).rgb
    renderer.render(Mesh(marey.torus(), Material(transmission=1)))
    for other in renderer, Renderer((150, 70), threads=3, **PHOTO), pickle.loads(pickle.dumps(renderer)):
        np.testing.assert_array_equal(other.render(robot).rgb, first)
    assert (Renderer((150, 70), seed=1, **PHOTO).render(robot).rgb != first).any()


K = [[40, 0, 35], [0, 44, 22], [0, 0, 1]]
CAMERAS = {
    "perspective": Camera.perspective(1.0, near=2.7),
    "orthographic": Camera.orthographic(2.5, far=3.2),
    "distorted": Camera.from_opencv(K, (67, 45), distortion=(-0.2, 0.05, 0.01, 0, 0)),
    "fisheye": Camera.from_opencv(np.multiply(K, [[0.5, 1, 1], [1, 0.5, 1], [1, 1, 1]]), (67, 45), fisheye=True),
}


@pytest.mark.parametrize("lens", CAMERAS)
def test_what_needs_no_light_is_as_in_a_fast_picture(lens):
    texture = np.dstack([*np.mgrid[0:256:4, 0:256:4], np.zeros((64, 64))]).astype(np.uint8)
    ball = Mesh(marey.sphere(0.8), Material(color="white", texture=texture, unlit=True))
    wires = Mesh(marey.box(0.6), style="hidden-line", position=(0, -1, 0))
    line = marey.Lines([(-2, -2, 0.2), (2, 2, 0.2)], color="blue", width=3)
    scene = Scene(ball, wires, line, marey.Axes(1.5), marey.Caption("a"), background="transparent")
    camera = CAMERAS[lens]
    camera.position = (3, 0.3, 0.8)
    camera.look_at((0, 0, 0))
    fast, photo = (marey.render(scene, camera, size=(67, 45), samples=8, **more) for more in ({}, PHOTO))
    np.testing.assert_array_equal(photo.depth, fast.depth)
    np.testing.assert_array_equal(photo.ids, fast.ids)
    a, b = (np.dstack([frame.rgb * (frame.alpha[..., None] / 255), frame.alpha]) for frame in (fast, photo))
    assert fast.ids.any() and abs(a - b).mean() < 1 and abs(a - b).max() < 90


def test_the_helper_floor_is_lit_as_in_a_fast_picture():
    scene = Scene(marey.Floor(), marey.AmbientLight(intensity=0.4), marey.DirectionalLight(intensity=0.5))
    camera = Camera.perspective(1.0, position=(3, 1, 1))
    camera.look_at((0, 0, 0))
    fast, photo = (marey.render(scene, camera, size=(64, 48), **more).rgb.astype(int) for more in ({}, PHOTO))
    assert abs(fast - photo).mean() < 0.7


def test_a_floor_that_is_seen_beside_a_mesh_changes_nothing_on_it():
    texture = np.dstack([*np.mgrid[0:256:4, 0:256:4], np.zeros((64, 64))]).astype(np.uint8)
    ball = Mesh(marey.sphere(0.5), Material(color="white", texture=texture, unlit=True), position=(0, 0, 1))
    fast, photo = (marey.render(ball, size=(40, 40), elevation_degrees=40, **more) for more in ({}, PHOTO))
    assert np.median(abs(fast.rgb.astype(int) - photo.rgb).max(axis=2)[fast.ids > 0]) <= 2


@pytest.mark.parametrize("background", ["white", "transparent"])
def test_a_floor_can_show_its_shadows_alone(background):
    sun = marey.DirectionalLight((1, 0, -1), angle=0)
    scene = Scene(marey.Floor(style="shadow", radius=100), Mesh(marey.box(), position=(-1, 0, 2)), sun)
    camera = Camera.orthographic(4, position=(0, 0, 5))
    rgba = marey.render(scene, camera, size=(16, 16), background=background, **PHOTO).rgba
    assert (rgba[:4] == 255).all() if background == "white" else not rgba[:4, :, 3].any()
    np.testing.assert_allclose(rgba[8, 12], (0, 0, 0, 255), atol=3)


@pytest.mark.parametrize("behind", [{"background": "transparent", "floor": "shadow"}, {"backdrop": True}])
def test_a_shadow_floor_does_not_tint_what_stands_on_it(behind):
    ball = Mesh(marey.sphere(), color="white")
    frame = marey.render(ball, size=(24, 24), environment="gray", view="front", **behind, **PHOTO)
    assert np.ptp(frame.rgb[frame.ids > 0], axis=1).max() <= 1


def test_a_shadow_floor_ends_where_a_ball_hides_under_a_hundredth_of_the_sky():
    """From a point at a distance d, a ball of radius 1 that rests on the floor hides 1 / (1 + d^2)^1.5 of the light."""
    scene = Scene(marey.Floor(style="shadow", radius=500), Mesh(marey.sphere(1), position=(0, 0, 1)), background=None)
    camera, options = Camera.orthographic(12, position=(0, 0, 5)), {"quality": "photo", "environment": "white"}
    alpha = marey.render(scene, camera, size=(48, 48), **options).alpha
    distance = np.hypot(*(np.indices((48, 48)) - 23.5)) / 4
    assert not alpha[distance > 5].any()
    near = (distance > 1.3) & (distance < 1.8)
    expected = 1 - (1.055 * (1 - (1 + distance[near] ** 2) ** -1.5) ** (1 / 2.4) - 0.055)
    assert alpha[near].mean() == pytest.approx(255 * expected.mean(), rel=0.1)


def test_what_stands_still_does_not_flicker():
    walker = Mesh(marey.sphere(0.2), position=(0.9, 0, 0.2))
    scene = Scene(
        marey.Floor(), Mesh(marey.box(0.5), position=(-0.8, 0, 0.25)), walker, marey.EnvironmentLight("studio")
    )
    renderer, camera, frames = Renderer((48, 32), quality="photo"), Camera.orthographic(2, position=(0, 0, 5)), []
    for y in 0, 0.02, 0.04:
        walker.position = (0.9, y, 0.2)
        frames.append(renderer.render(scene, camera).rgb[:, :20].astype(int))
    assert abs(np.diff(frames, axis=0)).mean() < 0.1


def test_stacks_chronophotographs_and_the_command_take_photos(tmp_path, monkeypatch):
    robot, renderer = marey.figure(), Renderer((24, 24), **PHOTO)
    camera = Camera.looking_at(robot, size=(24, 24))
    np.testing.assert_array_equal(renderer.render_batch(robot, [camera] * 2).rgb[1], renderer.render(robot, camera).rgb)
    fast, photo = (marey.chronophotograph(robot, poses=2, size=(48, 24), **more) for more in ({}, PHOTO))
    assert 0 < abs(fast.rgb.astype(int) - photo.rgb).mean() < 15

    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 1\nf 1 2 3\n")
    monkeypatch.chdir(tmp_path)
    flags = "--size", "24x24", "--quality", "photo", "--paths", "8"
    monkeypatch.setattr(sys, "argv", ["marey", "render", "a.obj", "-o", "a.png", *flags])
    with pytest.raises(SystemExit) as ending:
        sys.exit(main())
    assert not ending.value.code
    np.testing.assert_array_equal(Image.open("a.png"), renderer.render(marey.load("a.obj")).rgb)


def test_the_viewer_takes_a_photo_at_rest():
    robot = Mesh(marey.torus())
    with marey.Viewer(robot, size=(64, 48), **PHOTO) as viewer, marey.Viewer(robot, size=(64, 48)) as plain:
        for _ in range(2):
            np.testing.assert_array_equal(viewer.draw(), plain.draw())
            assert (viewer.draw() is not None, viewer.draw(), plain.draw()) == (True, None, None)
            assert (viewer.frame.rgb != plain.frame.rgb).any()
            robot.position += (0, 0, 0.1)


def test_a_slow_photo_shows_its_progress_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_SLOW", -1)
    marey.render(Mesh(marey.box()), size=(8, 8), outputs="color", **PHOTO)
    assert "Tracing paths" in sys.stderr.getvalue()


def test_an_empty_scene_is_its_background():
    frame = marey.render(Scene(background="teal"), Camera.perspective(), size=(5, 3), **PHOTO)
    assert (frame.rgb == (0, 128, 128)).all()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [({"quality": "best"}, "'fast', 'photo'"), ({"paths": 8}, "quality="), (PHOTO | {"paths": 0.5}, "whole number")],
)
def test_bad_options_are_refused(options, complaint):
    with pytest.raises(ValueError, match=complaint):
        Renderer((8, 8), **options)

import tracemalloc

import numpy as np
import pytest
from PIL import Image

import marey
from marey.motion.track import Track
from marey.video.recording import Recording

SIZE = (96, 64)


def slider(positions, *, scale=1.0, **timing):
    """A cube that slides along X."""
    carriage = marey.Mesh(marey.box(1), marey.Material(color="red"), name="carriage")
    joint = marey.Joint("x", carriage, "prismatic")
    clip = marey.Clip.from_joints(["x"], positions, **timing)
    return marey.Model(marey.Node("base"), carriage, joints=[joint], clips=[clip], scale=scale)


def masks(subject, **options):
    return np.array([frame.ids > 0 for frame in Recording(subject, size=SIZE, outputs=("ids",), **options).frames()])


def assert_framed(covered):
    """The subject is in every frame, never touches a border, and at some time comes near one."""
    ever = covered.any(axis=0)
    assert covered.any(axis=(1, 2)).all()
    assert not (ever[[0, -1]].any() or ever[:, [0, -1]].any())
    assert max(np.ptp(np.flatnonzero(ever.any(axis=axis))) / SIZE[axis] for axis in (0, 1)) > 0.7


@pytest.mark.parametrize(
    ("rows", "rate", "options", "frames", "fps"),
    [
        (7, 30, {}, 7, 30),
        (7, 50, {}, 7, 50),
        (7, 10, {"fps": 10}, 7, 10),
        (1, 30, {}, 1, 30),
        (121, 120, {}, 31, 30),
        (7, 30, {"duration": 0.5}, 15, 30),
        (7, 30, {"duration": 0.1, "fps": 29.97}, 3, 29.97),
        (7, 30, {"turntable": True}, 7, 30),
    ],
)
def test_frame_counts(tmp_path, decode, rows, rate, options, frames, fps):
    video = marey.record(slider(np.linspace(0, 1, rows), fps=rate), tmp_path / "a.mp4", size=SIZE, **options)
    assert (video.frame_count, video.fps) == (frames, fps)
    assert decode(video).shape == (frames, 64, 96, 3)
    assert video._repr_html_().startswith("<video")


def test_the_last_frame_shows_the_end_of_the_clip():
    assert Recording(slider([0, 1], times=[0, 0.11]), size=SIZE).times.tolist() == [0, 1 / 30, 2 / 30, 0.11]


@pytest.mark.parametrize("scale", [0.002, 1, 200])
def test_the_whole_motion_is_framed_even_one_stray_frame(scale):
    positions = np.zeros(40)
    positions[23] = 6
    assert_framed(masks(slider(positions, scale=scale, fps=30)))


def test_the_floor_and_the_camera_stay_put():
    ball = marey.Mesh(marey.sphere(0.2))
    clip = marey.Clip([Track(ball, "position", [0, 0.1, 0.2], [(0, 0, 2), (0, 0, 0.2), (1, 0, 1)])])
    frames = list(Recording(ball, clip=clip, size=SIZE, shadows=False, samples=1, outputs=("color", "ids")).frames())
    free = ~np.any([frame.ids > 0 for frame in frames], axis=0)
    assert np.ptp([frame.rgb[free] for frame in frames], axis=0).max() <= 1
    assert ball.position.tolist() == [0, 0, 0]


@pytest.mark.parametrize("deforms", [False, True])
def test_an_update_runs_once_a_frame_and_is_framed_like_a_clip(deforms):
    cube, times = marey.Mesh(marey.box(1)), []

    def step(time):
        times.append(time)
        if deforms:
            cube.geometry.positions = cube.geometry.positions + np.array((0.5, 0, 0))
        else:
            cube.position += (0.5, 0, 0)

    covered = masks(cube, update=step, duration=0.4)
    assert times == [number / 30 for number in range(12)]
    assert_framed(covered)
    assert (covered != masks(slider(np.arange(1, 13) / 2, fps=30))).mean() < 1e-3


@pytest.mark.parametrize("wrap", [marey.Scene, lambda node: node])
def test_an_update_may_move_the_camera_and_recolour(wrap):
    cube = marey.Mesh(marey.box(1), marey.Material(unlit=True))
    camera = marey.Camera.perspective()

    def step(time):
        camera.position = (0, 0, 3 + time)
        cube.material.color = (time / 2, 0, 0)

    options = {"update": step, "camera": camera, "duration": 3, "fps": 1, "size": SIZE, "outputs": ("color", "depth")}
    frames = list(Recording(wrap(cube), **options).frames())
    assert [frame.depth[32, 48] for frame in frames] == pytest.approx([2.5, 3.5, 4.5])
    assert [frame.rgb[32, 48, 0] for frame in frames] == pytest.approx([0, 128, 255], abs=1)


@pytest.mark.parametrize("follow", [True, "carriage"])
def test_a_following_camera_keeps_a_traveller_large_and_central(follow):
    covered = masks(slider(np.linspace(0, 60, 20), fps=30), follow=follow)
    assert_framed(covered)
    assert (covered != covered[0]).mean() < 1e-3
    assert np.nonzero(covered[-1])[1].mean() == pytest.approx(47.5, abs=2)


def test_a_turntable_goes_once_round_and_keeps_a_long_model_in_view():
    beam = marey.Mesh(marey.box((6, 1, 0.5)), position=(10, 0, 0))
    covered = masks(beam, turntable=True, fps=2, view="front")
    assert len(covered) == 12
    assert_framed(covered)
    assert (covered[0] != covered[6]).mean() < 1e-3
    assert covered[3].sum() > 2 * covered[0].sum()


def test_a_turntable_is_lit_alike_from_every_side():
    frames = Recording(marey.Mesh(marey.box(1)), turntable=True, duration=4, fps=1, size=SIZE, floor=False).frames()
    assert np.ptp([frame.rgb for frame in frames], axis=0).mean() < 0.1


def test_any_range_of_frames_is_the_same_as_in_the_whole(tmp_path):
    options = {"size": SIZE, "fps": 3, "follow": True, "turntable": True}
    marey.record(marey.figure(), tmp_path / "whole", **options)
    Recording(marey.figure(), **options).write(tmp_path / "part", range(9, 4, -2))
    whole, part = (
        [np.array(Image.open(file)) for file in sorted((tmp_path / name).iterdir())] for name in ("whole", "part")
    )
    np.testing.assert_array_equal(part, whole[9:4:-2])


def test_a_video_of_nothing_says_why(tmp_path):
    with pytest.warns(UserWarning, match="nothing to draw"):
        marey.record(marey.Node(), tmp_path / "a.mp4", turntable=True, fps=1, size=SIZE)


def test_a_failure_keeps_the_old_file_and_the_pose(tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"old")
    model = slider([1, 2], times=[0, 1])

    def stop(done, total):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        marey.record(model, tmp_path / "a.mp4", size=SIZE, progress=stop)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
    assert model.joint_values.tolist() == [0]


def test_memory_is_flat_over_length():
    robot = marey.figure()

    def peak(frames):
        tracemalloc.start()
        for _ in Recording(robot, duration=frames / 30, clip="walk", size=(8, 8), shadows=False).frames():
            pass
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(2)
    assert peak(200) < peak(20) + 100_000


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "no clip"),
        ({"duration": 0.001}, "no frame"),
        ({"duration": -1}, "duration"),
        ({"duration": 1e300, "fps": 1000}, "limit"),
        ({"duration": 1, "fps": 0}, "fps"),
        ({"duration": 1, "view": "side"}, "front"),
        ({"clip": "walk"}, "needs a Model"),
    ],
)
def test_bad_arguments_are_refused_before_any_output(tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        marey.record(marey.Mesh(marey.box(1)), tmp_path / "a.mp4", **options)
    assert not list(tmp_path.iterdir())

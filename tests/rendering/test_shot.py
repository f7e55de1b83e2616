"""What every way of making a picture plans alike: options, default lights, the camera and the floor."""

import inspect

import numpy as np
import pytest

import marey
from marey.batches.dataset import DatasetOptions, DatasetPlan
from marey.keywords import keywords_of
from marey.rendering.aiming import AimOptions
from marey.rendering.default_lights import with_default_lights
from marey.rendering.renderer import RenderOptions
from marey.rendering.survey import standing_level
from marey.scene.cameras.framing import ground_of
from marey.scene.upright import stand_up
from marey.video.options import VideoOptions
from marey.video.recording import Recording

SIZE = (96, 72)


def lift(heights, name=None):
    """A block 1.3 m tall, whose underside takes these heights."""
    block = marey.Mesh(marey.box((0.4, 0.4, 1.3)), name="block", position=(0, 0, 0.65))
    joint = marey.Joint("z", block, "prismatic", axis=(0, 0, 1))
    clip = marey.Clip.from_joints(["z"], np.asarray(heights, float), fps=30)
    return marey.Model(marey.Node("base"), block, joints=[joint], clips=[clip], name=name)


def filmed(subject, **options):
    return list(Recording(subject, size=SIZE, outputs=("color", "ids"), **options).frames())


WAYS = {
    "render": lambda subject, **options: marey.render(subject, size=SIZE, **options),
    "record": lambda subject, **options: filmed(subject, **options)[0],
    "viewer": lambda subject, **options: marey.Viewer(subject, size=SIZE, **options).frame,
    "chronophotograph": lambda subject, **options: marey.chronophotograph(subject, spread=False, size=SIZE, **options),
}
every_way = pytest.mark.parametrize("draw", WAYS.values(), ids=WAYS)


def floor_of(frame):
    return frame._picker._source.floor.world_from_squares[11]


# Options


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        (lambda robot: marey.render(robot, veiw="top"), "view"),
        (lambda robot: marey.render(robot, azimuth=30), "azimuth_degrees"),
        (lambda robot: marey.render(robot, Size=SIZE), "size"),
        (lambda robot: marey.Renderer(SIZE, output="depth"), "outputs"),
        (lambda robot: marey.Renderer(SIZE).render_batch(robot, camera=marey.Camera()), "cameras"),
        (lambda robot: marey.record(robot, "a.mp4", duraton=1), "duration"),
        (lambda robot: marey.chronophotograph(robot, trails="head"), "trail"),
        (lambda robot: marey.side_by_side(robot, clips={}), "clip"),
        (lambda robot: marey.Camera.looking_at(robot, ortographic=True), "orthographic"),
        (lambda robot: marey.view(robot, backgound="red"), "background"),
        (lambda robot: marey.Viewer(robot, sample=1), "samples"),
        (lambda robot: marey.load("a.urdf", colision=True), "collision"),
        (lambda robot: marey.load_motion("a.csv", robot, degree=True), "degrees"),
        (lambda robot: marey.VideoWriter("a.mp4", fsp=30), "fps"),
        (lambda robot: marey.VideoJob("a.urdf", "a.mp4", shadow=False), "shadows"),
        (lambda robot: marey.VideoJob("a.urdf", "a.mp4", load_options={"scael": 2}), "scale"),
        (lambda robot: marey.DatasetJob("a.urdf", "a", motion="a.csv", motion_options={"degree": True}), "degrees"),
        (lambda robot: marey.DatasetJob("a.urdf", "a", depth_units=1), "depth_unit"),
    ],
)
def test_a_misspelt_option_fails_at_the_call_with_the_right_name(call, meant):
    with pytest.raises(TypeError, match=f"did you mean '{meant}'"):
        call(marey.figure())


def test_an_option_of_another_kind_of_job_is_refused():
    with pytest.raises(TypeError, match=r"DatasetJob .* 'turntable'; it takes .*joint_values"):
        marey.DatasetJob("a.urdf", "a", turntable=True)


def test_the_typed_options_are_those_that_are_acted_on():
    assert set(RenderOptions.__annotations__) == keywords_of(marey.Renderer) - {"size"}
    assert set(AimOptions.__annotations__) == set(inspect.signature(marey.Camera.looking_at).parameters) - {
        "subject",
        "size",
    }
    assert set(VideoOptions.__annotations__) == keywords_of(Recording) - {"subject", "update", "sensors"}
    assert set(DatasetOptions.__annotations__) == keywords_of(DatasetPlan) - {"model"}


# Default lights


def ball():
    return marey.Mesh(marey.sphere(0.5), marey.Material(color=(0.7, 0.7, 0.7), roughness=1), position=(0, 0, 3))


def brightness(frame):
    return frame.rgb[frame.ids > 0].mean()


@every_way
def test_a_body_in_camera_space_is_lit_from_the_camera(draw):
    body = lift([0, 0.01])
    body.position, body.rotation = (0, 0.65, 4), marey.Quaternion.from_axis_angle((1, 0, 0), np.pi / 2)
    camera = marey.Camera.from_opencv([[100, 0, 47.5], [0, 100, 35.5], [0, 0, 1]], SIZE)
    lit = marey.render(lift([0]), size=SIZE, view="front")
    assert draw(body, camera=camera).rgb[36, 48].mean() > 0.8 * lit.rgb[36, 48].mean()


def test_no_camera_sees_a_silhouette_and_light_never_jumps():
    subject, renderer = ball(), marey.Renderer((32, 32), floor=False)

    def seen_from(azimuth, elevation):
        camera = marey.Camera.looking_at(subject, azimuth_degrees=azimuth, elevation_degrees=elevation)
        return brightness(renderer.render(subject, camera))

    usual = seen_from(-40, 18)
    for elevation in (-80, -30, 0, 18, 50):
        levels = np.array([seen_from(azimuth, elevation) for azimuth in range(0, 361, 4)]) / usual
        assert levels.min() > 0.7
        assert abs(np.diff(levels)).max() < 0.08


@pytest.mark.parametrize("view", [None, "front", "right", "top", "iso"])
def test_a_view_that_is_lit_already_keeps_the_lights_as_they_are(view):
    snapshot, camera = marey.Renderer(SIZE).capture(ball()), marey.Camera.looking_at(ball(), view=view)
    assert with_default_lights(snapshot, camera.camera_from_world) is snapshot


def test_a_subjects_own_lights_stay_behind_it():
    scene = marey.Scene(ball(), marey.DirectionalLight((-1, 0, 0)))
    assert marey.render(scene, size=SIZE, view="back").rgb[36, 48].max() == 0


# The camera


def on_slabs(*slabs):
    robot = lift([0, 0.1])
    robot.add(*(marey.Mesh(shape, position=position) for shape, position in slabs))
    return robot


@every_way
@pytest.mark.parametrize(
    "slabs",
    [
        [(marey.box((800, 800, 1)), (0, 0, -0.5))],
        [(marey.plane(50), (20, 0, 0))],
        [(marey.box((800, 2, 0.1)), (390, 0, -0.05))],
        [(marey.box((400, 800, 20)), (x, 0, -10)) for x in (-200, 200)],
    ],
)
def test_the_default_view_shows_a_robot_and_not_the_slab_under_it(draw, slabs):
    np.testing.assert_allclose(
        draw(on_slabs(*slabs), view="iso").camera_from_world, draw(on_slabs(), view="iso").camera_from_world, atol=1e-6
    )


def test_a_lens_that_is_given_frames_the_robot_too():
    on_slab, alone = (
        marey.render(subject, marey.Camera.perspective(1), size=SIZE, view="iso").camera_from_world
        for subject in (on_slabs((marey.plane(800), (0, 0, 0))), on_slabs())
    )
    np.testing.assert_allclose(on_slab, alone, atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "position"),
    [(marey.plane(6), (0, 0, 0)), (marey.box((0.1, 50, 50)), (-1, 0, 0)), (marey.box(50), (0, 0, -25))],
)
def test_a_table_a_wall_or_a_block_is_framed_with_the_rest(shape, position):
    assert ground_of(on_slabs((shape, position))) == []


def test_slabs_alone_are_the_subject():
    assert ground_of(marey.Scene(*(marey.Mesh(marey.plane(9), position=(10 * x, 0, 0)) for x in range(3)))) == []


def character():
    """A Y-up head whose red face is on +Z."""
    face = marey.Mesh(marey.box((1, 1, 0.1)), marey.Material(color="red", unlit=True), position=(0, 0, 0.5))
    head = marey.Mesh(marey.box(1), marey.Material(color="blue", unlit=True), name="head")
    clip = marey.Clip([marey.Track(head, "scale", [0, 0.1], [(1, 1, 1), (0.9, 0.9, 0.9)])])
    return marey.Model(*stand_up([head, face], "y"), clips=[clip])


@every_way
@pytest.mark.parametrize(("view", "ahead"), [("front", (0, 1, 0)), ("back", (0, -1, 0)), ("left", (-1, 0, 0))])
def test_the_sides_are_a_characters_own(draw, view, ahead):
    np.testing.assert_allclose(draw(marey.Scene(character()), view=view).camera_from_world[2, :3], ahead, atol=1e-9)


def test_the_front_turns_with_a_model_and_an_azimuth_does_not():
    model = character()
    model.rotation = marey.Quaternion.from_axis_angle((0, 0, 1), 2.5)
    assert marey.render(model, size=SIZE, view="front").rgb[36, 48].tolist() == [255, 0, 0]
    assert marey.Camera.looking_at(model, view="front", azimuth_degrees=0).forward == pytest.approx([-1, 0, 0])


def test_a_row_shows_the_front_of_models_that_faced_different_ways():
    head, robot = character(), marey.figure()
    camera = marey.Camera.looking_at(marey.side_by_side(head, robot, view="front"), view="front")
    for model in head, robot:
        np.testing.assert_allclose(model.world_rotation.apply(model.front), -camera.forward, atol=1e-9)
    assert (robot.world_position - head.world_position) @ camera.right > 0.5


@pytest.mark.parametrize("options", [{}, {"floor": False}, {"update": lambda time: None}])
def test_each_frame_may_have_its_own_camera(options):
    model = lift([0, 0.1, 0.2])
    cameras = [marey.Camera.looking_at(model, azimuth_degrees=50 * number, zoom=1 + number) for number in range(3)]
    for frame, camera in zip(filmed(model, camera=cameras, **options), cameras, strict=True):
        np.testing.assert_allclose(frame.camera_from_world, camera.camera_from_world, atol=1e-12)
        np.testing.assert_allclose(frame.K, camera.intrinsics(SIZE).matrix)


def test_cameras_alone_give_a_still_subject_its_frames(tmp_path):
    cameras = (marey.Camera.from_opencv([[f, 0, 16], [0, f, 12], [0, 0, 1]], (32, 24)) for f in (20, 30, 40, 50))
    video = marey.record(ball(), tmp_path / "a.mp4", camera=cameras)
    assert (video.frame_count, video.size) == (4, (32, 24))


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [(2, {}, "2 cameras for 3 frames"), (3, {"follow": True}, "own camera"), (3, {"view": "top"}, "own camera")],
)
def test_cameras_that_do_not_fit_the_video_are_refused(count, options, cause):
    with pytest.raises(ValueError, match=cause):
        filmed(lift([0, 0.1, 0.2]), camera=[marey.Camera()] * count, **options)


# The floor

STEPS = np.arange(41)
DIP = -0.13 * (abs(STEPS - 20) < 4)


@pytest.mark.parametrize("way", ["record", "viewer", "chronophotograph"])
def test_one_dip_does_not_lower_the_floor(way):
    assert floor_of(WAYS[way](lift(DIP))) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("lows", "level"),
    [
        (DIP + np.random.default_rng(0).uniform(-0.01, 0.01, 41), 0),
        (5 * DIP, 0),
        (DIP + 0.5, 0.5),
        (DIP + 0.2 * (STEPS % 2), 0),  # a run
        (-0.9 * (STEPS == 0), 0),  # a calibration pose
        (abs(np.sin(STEPS * np.pi / 10)) - 3, -3),  # a bounce
        (np.minimum(STEPS, 3) / 10, 0),  # a take-off
        (np.minimum(STEPS, 3) - 7.0, -7),
        (-STEPS / 20, -2),  # a way downhill
    ],
)
def test_the_level_that_a_motion_stands_on(lows, level):
    assert standing_level(np.column_stack([lows, lows + 1.3])) == pytest.approx(level, abs=1e-9)


@every_way
@pytest.mark.parametrize("wrap", [marey.Scene, lambda node: node])
def test_the_floor_lies_at_the_height_that_is_asked_for(draw, wrap):
    assert floor_of(draw(wrap(lift([0, 0.1])), floor_height=-0.25)) == -0.25


def test_a_height_for_no_default_floor_is_refused():
    with pytest.raises(ValueError, match="floor_height"):
        marey.Renderer(SIZE, floor=False, floor_height=0)


@pytest.mark.parametrize(("level", "offset"), [(0, 0.15), (0, -0.15), (-0.8, 0.15), (0, 2)])
def test_a_motion_that_floats_beside_another_still_floats(level, offset):
    planned, measured = lift([level] * 3, "planned"), lift([level + offset] * 3, "measured")
    marey.side_by_side(planned, measured)
    for model in planned, measured:
        model.pose(0, 0.0)
    assert [model.bounds()[0, 2] for model in (planned, measured)] == pytest.approx([0, offset], abs=1e-6)


def test_another_model_that_was_made_for_the_same_floor_floats_too():
    floating = lift([0.15] * 3)
    marey.side_by_side(marey.figure(), floating)
    floating.pose(0, 0.0)
    assert floating.bounds()[0, 2] == pytest.approx(0.15, abs=1e-6)

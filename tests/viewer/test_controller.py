"""The viewer with no toolkit: events in, pictures out."""

import math
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import marey
from marey.cli.main import commands
from marey.viewer.events import Key, Move, Press, Release, Resize, Wheel
from marey.viewer.overlay import Text, fitted, width_of

SIZE = (640, 400)
ARM = """<robot name="arm">
  <link name="base"><visual><geometry><box size="0.4 0.4 0.2"/></geometry></visual></link>
  <link name="upper arm"><visual><origin xyz="0.3 0 0"/><geometry><box size="0.6 0.1 0.1"/></geometry></visual></link>
  <joint name="the shoulder" type="revolute"><parent link="base"/><child link="upper arm"/><origin xyz="0 0 0.3"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="0.5" effort="1" velocity="1"/></joint>
</robot>"""


@pytest.fixture
def viewer():
    return marey.Viewer(marey.figure(), clip="wave", play=False, size=SIZE)


@pytest.fixture
def arm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arm.urdf").write_text(ARM)
    return marey.load("arm.urdf")


def click(viewer, place, button="left"):
    viewer.handle(Press(*place, button))
    viewer.handle(Release(*place, button))


def drag(viewer, start, end, button="left", shift=False):
    viewer.handle(Press(*start, button, shift))
    viewer.handle(Move(*np.mean([start, end], axis=0)))
    viewer.handle(Release(*end, button))


def press(viewer, *keys):
    for key in keys:
        viewer.handle(Key(key))


def seen(viewer, point, ratio=1):
    """Where a point, or the middle of a node, is in the viewer's points."""
    point = point.bounds().mean(axis=0) if isinstance(point, marey.Node) else point
    return (viewer.camera.project(point, viewer.size) + 0.5) / ratio


def texts(viewer):
    viewer.draw()
    return {mark.text: (mark.x + 3, mark.y) for group in viewer.panels.groups for mark in group if type(mark) is Text}


def settle(viewer, dt=1 / 30):
    for _ in range(1000):
        if not viewer.is_moving:
            return
        viewer.advance(dt)
    pytest.fail("it never came to rest")


def test_the_controller_loads_no_toolkit():
    code = "import sys, marey; marey.Viewer, marey.view; print({'glfw', 'anywidget', 'IPython'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_it_draws_only_when_something_has_changed(viewer):
    assert viewer.draw().shape == (400, 640, 3)
    frame = viewer.frame
    viewer.handle(Move(300, 100))
    viewer.advance(1)
    assert viewer.draw() is None
    assert not viewer.is_moving
    press(viewer, "h")
    assert viewer.draw() is not None
    assert viewer.frame is frame
    changes = [
        lambda: viewer.subject.set_joints({"waist": 0.2}),
        lambda: setattr(viewer.subject.find("head").children[0].material, "color", "red"),
        lambda: setattr(viewer.subject.find("head"), "visible", False),
        lambda: viewer.subject.add(marey.Caption("Hello")),
        lambda: viewer.camera.translate((0.1, 0, 0)),
        *(lambda key=key: press(viewer, key) for key in "wWsa"),
        *(
            lambda setting=setting: setattr(viewer.renderer, *setting)
            for setting in [("exposure", 1), ("tone_mapping", "neutral"), ("samples", 1), ("seed", 1)]
        ),
    ]
    for change in changes:
        before = viewer.draw()
        change()
        assert (before, viewer.draw() is None) == (None, False)


@pytest.mark.parametrize("orthographic", [False, True])
def test_orbit_pan_and_zoom_keep_their_promises(orthographic):
    box = marey.Mesh(marey.box(1))
    viewer = marey.Viewer(box, size=SIZE, orthographic=orthographic)
    pivot = viewer.camera.unproject((319.5, 199.5), viewer.camera.depth_of((0, 0, 0)), SIZE)
    for end in (200, 150), (300, 5000), (0, -5000), (310, 340):
        drag(viewer, (300, 100), end)
        assert seen(viewer, pivot) == pytest.approx((320, 200))
        assert viewer.camera.right[2] == pytest.approx(0, abs=1e-9)
        assert viewer.camera.up[2] > 0
    drag(viewer, (300, 100), (340, 120), shift=True)
    drag(viewer, (300, 100), (290, 105), "middle")
    assert seen(viewer, pivot) == pytest.approx((350, 225))

    point = viewer.frame.pick(380, 240).point
    width = math.dist(seen(viewer, point), seen(viewer, point + 0.01 * viewer.camera.right))
    viewer.handle(Wheel(380.5, 240.5, 2))
    assert seen(viewer, point) == pytest.approx((380.5, 240.5))
    assert math.dist(seen(viewer, point), seen(viewer, point + 0.01 * viewer.camera.right)) == pytest.approx(
        width / 0.86**2
    )
    for notches in [1e9] * 20 + [-1e9] * 20:
        viewer.handle(Wheel(380.5, 240.5, notches))
        assert np.isfinite(viewer.camera.matrix).all()


@pytest.mark.parametrize("ratio", [1, 1.5, 2])
def test_a_click_selects_a_link_and_shows_its_name_path_and_point(arm, ratio):
    viewer = marey.Viewer(arm, size=SIZE)
    viewer.handle(Resize((round(640 * ratio), round(400 * ratio)), ratio))
    plain = viewer.draw()
    click(viewer, place := seen(viewer, (0.4, 0, 0.35), ratio))
    assert viewer.selection is arm.find("upper arm")
    x, y = (place * ratio).astype(int)
    assert (viewer.draw()[y, x - 20] != plain[y, x - 20]).any()
    assert (viewer.frame.rgb[y, x - 20] == plain[y, x - 20]).all()
    shown = texts(viewer)
    assert {"upper arm", "arm \u203a base \u203a upper arm"} <= set(shown)
    point = next(text for text in shown if text.startswith("x ")).split()[1::2]
    assert list(map(float, point)) == pytest.approx((0.4, 0, 0.35), abs=0.01)

    drag(viewer, (5, 200), (50, 200))
    assert viewer.selection is not None
    click(viewer, (5, 200))
    assert viewer.selection is None


def test_the_highlight_covers_the_part_and_not_what_hangs_from_it(arm):
    viewer = marey.Viewer(arm, size=SIZE)
    plain = viewer.draw()
    viewer.selection = arm.find("base")
    changed = (viewer.draw() != plain).any(axis=2)
    upper = viewer.frame.mask(arm.find("upper arm"))
    assert changed[viewer.frame.mask(arm) & ~upper].all()
    assert changed[upper].mean() < 0.2
    arm.remove(arm.base)
    viewer.draw()
    assert viewer.selection is None


def test_f_frames_the_selection(viewer):
    viewer.selection = head = viewer.subject.find("head")
    press(viewer, "f")
    settle(viewer)
    left, top, right, bottom = viewer.frame.box(head)
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((320, 200), abs=35)
    assert 150 < bottom - top < 300


@pytest.mark.parametrize(("clip", "time", "dt"), [("wave", 1, 1 / 60), ("walk", 3, 1 / 30), ("walk", 0, 0.25)])
def test_a_right_click_walks_the_figure_there(clip, time, dt):
    model = marey.figure()
    viewer = marey.Viewer(model, clip=clip, size=SIZE)
    viewer.player.time = time
    start = model.base.world_position
    click(viewer, place := seen(viewer, (-0.3, -0.9, 0)), "right")
    goal = viewer.camera.ray(place.astype(int), SIZE).intersect_plane((0, 0, 0), (0, 0, 1))
    path, knees = [start], []
    while viewer.is_moving:
        viewer.advance(dt)
        path.append(model.base.world_position)
        knees.append(model.joint_values[model.joint_names.index("left_knee")])
        assert len(path) * dt < 8
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 2.4 * dt
    assert np.ptp(knees) > 0.5
    assert model.position == pytest.approx(goal, abs=0.01)
    way = (goal - start)[:2]
    assert model.forward[:2] == pytest.approx(way / np.linalg.norm(way), abs=0.02)
    assert not model.joint_values.any()


def test_a_planted_foot_does_not_slide(viewer):
    viewer.send((6, 0))
    foot, places = viewer.subject.joints["left_ankle_roll"].node, []
    for _ in range(100):
        viewer.advance(1 / 60)
        places.append(foot.world_position[0])
    speeds = np.abs(np.diff(places[40:])) * 60
    assert speeds.max() > 2
    assert np.quantile(speeds, 0.25) < 0.1  # the ankle rolls a little over heel and toe


def test_scrubbing_stops_a_walk(viewer):
    viewer.send((6, 0))
    viewer.advance(0.5)
    press(viewer, "right")
    assert not viewer.is_moving


def test_in_a_scene_the_selected_child_glides_and_keeps_its_height_and_scale():
    slab = marey.Mesh(marey.box((6, 6, 1)), position=(0, 0, -0.5))
    cube = marey.Mesh(marey.box(1), position=(1, 1, 1), scale=(1, 1, 2))
    viewer = marey.Viewer(marey.Scene(slab, cube), size=SIZE)
    click(viewer, seen(viewer, cube))
    click(viewer, seen(viewer, (1, -2, 0)), "right")
    settle(viewer)
    assert cube.position == pytest.approx((1, -2, 1), abs=0.05)
    assert cube.forward == pytest.approx((0, -1, 0), abs=0.02)
    assert cube.scale == pytest.approx((1, 1, 2))
    assert slab.position == pytest.approx((0, 0, -0.5))


def test_a_y_up_capture_that_travels_pauses_and_arrives_facing_its_way(tmp_path):
    (tmp_path / "run.bvh").write_text(
        "HIERARCHY ROOT hips { OFFSET 0 0 0 CHANNELS 3 Xposition Yposition Zposition End Site { OFFSET 0 1 0 } }\n"
        "MOTION\nFrames: 2\nFrame Time: 1\n0 1 0\n0 1 8\n"
    )
    model = marey.load(tmp_path / "run.bvh", up="y")
    viewer = marey.Viewer(model, size=SIZE)
    viewer.advance(0.5)
    viewer.send((3, -4))
    settle(viewer)
    assert model.base.world_position == pytest.approx((3, -4, 1), abs=0.01)
    viewer.player.time = 1
    assert model.base.world_position == pytest.approx((7, -4, 1), abs=0.01)


def test_a_right_click_on_the_sky_does_nothing():
    viewer = marey.Viewer(marey.Mesh(marey.box(1)), size=SIZE, elevation_degrees=2)
    click(viewer, (20, 20), "right")
    assert not viewer.is_moving


def test_play_pause_step_scrub_and_choose(viewer):
    player, twin = viewer.player, marey.figure()
    press(viewer, "space")
    viewer.advance(3.5)
    assert player.time == pytest.approx(0.5)
    press(viewer, "right", "right", "left")
    assert (player.playing, player.time) == (False, pytest.approx(0.5 + 1 / 30))
    twin.pose("wave", player.time)
    assert viewer.subject.joint_values == pytest.approx(twin.joint_values)

    camera = viewer.camera.matrix.copy()
    drag(viewer, (200, 368), (5000, 0))
    assert player.time == 3
    drag(viewer, (200, 368), (-50, 368))
    assert player.time == 0
    assert (viewer.camera.matrix == camera).all()
    click(viewer, (64, 368))
    assert player.playing

    click(viewer, texts(viewer)["wave"])
    click(viewer, texts(viewer)["walk"])
    assert (player.choice, player.duration) == (0, 4)
    press(viewer, "c", "c", "c", "c")
    assert player.names[player.choice] == "wave"


def test_a_given_clip_joins_the_choice():
    nod = marey.Clip.from_joints(["neck_pitch"], [[0], [0.4]], fps=1)
    nod.name = "nod"
    viewer = marey.Viewer(marey.figure(), clip=nod, size=SIZE)
    assert viewer.player.names == ["nod", "walk", "wave", "walk_in_place"]
    assert (viewer.player.choice, viewer.player.duration) == (0, 1)


def test_a_joint_moves_within_its_limits(arm):
    viewer = marey.Viewer(arm, size=SIZE)
    press(viewer, "j")
    _, y = texts(viewer)["the shoulder"]
    drag(viewer, (520, y), (5000, 0))
    assert arm.joint_values == pytest.approx([0.5])
    assert "29°" in texts(viewer)
    drag(viewer, (520, y), (0, 300))
    assert arm.joint_values == pytest.approx([-1])
    viewer.selection = arm.find("upper arm")
    press(viewer, "down", "up")
    assert arm.joint_values == pytest.approx([-0.97])
    press(viewer, "r")
    assert arm.joint_values == [0]


def test_a_long_list_of_joints_scrolls(viewer):
    press(viewer, "j")
    camera = viewer.camera.matrix.copy()
    assert "right_ankle_roll" not in texts(viewer)
    viewer.handle(Wheel(500, 100, -50))
    assert "right_ankle_roll" in texts(viewer)
    assert (viewer.camera.matrix == camera).all()
    viewer.selection = viewer.subject.joints["waist"].node
    assert "waist" in texts(viewer)


def test_screenshots_never_replace_a_file(arm, tmp_path):
    viewer = marey.Viewer(arm, size=SIZE)
    (tmp_path / "marey-001.png").write_text("mine")
    press(viewer, "p")
    assert (tmp_path / "marey-001.png").read_text() == "mine"
    assert (np.asarray(Image.open("marey-002.png")) == viewer.frame.rgb).all()
    assert "Saved marey-002.png" in texts(viewer)
    viewer.advance(5)
    assert "Saved marey-002.png" not in texts(viewer)


@pytest.mark.parametrize("aim", [{}, {"orthographic": True}, {"view": "top"}])
def test_the_printed_flags_draw_the_same_picture(arm, capsys, aim):
    viewer = marey.Viewer(arm, size=SIZE, **aim)
    viewer.send((0.1, 0.1))
    settle(viewer)
    arm.set_joints({"the shoulder": -0.7})
    drag(viewer, (100, 100), (20, 110))
    viewer.handle(Wheel(300, 200, -1))
    press(viewer, "k")
    assert_flags_draw_the_same(viewer, capsys.readouterr().out)


def assert_flags_draw_the_same(viewer, flags):
    result = CliRunner().invoke(commands, ["render", "arm.urdf", "-o", "out.npz", *shlex.split(flags)])
    assert result.exit_code == 0, result.output
    expected = marey.render(viewer.subject, viewer.camera, size=SIZE).depth
    assert (expected > 0).mean() > 0.03
    assert (np.abs(np.load("out.npz")["depth"] - expected) > 1e-3).mean() < 1e-3


def test_the_flags_follow_a_base_that_a_clip_has_moved(arm):
    viewer = marey.Viewer(arm, size=SIZE)
    turned = marey.Quaternion.from_axis_angle([(0, 0, 1)], [1])
    base = {"base_positions": [(0.2, 0.1, 0)], "base_rotations": turned}
    arm.pose(marey.Clip.from_joints(["the shoulder"], [[-0.7]], fps=1, **base), 0)
    assert arm.base.world_position == pytest.approx((0.2, 0.1, 0))
    assert_flags_draw_the_same(viewer, viewer.flags())


def test_no_flags_are_printed_for_a_rolled_camera(viewer, capsys):
    viewer.camera.orbit(viewer.camera.position, viewer.camera.forward, 0.2)
    press(viewer, "k")
    assert capsys.readouterr().out == ""
    assert any("rolled" in text for text in texts(viewer))


def test_a_held_key_repeats_steps_but_not_switches(viewer):
    heard = []
    viewer.on_key = lambda _, key: heard.append(key)
    for name in "right", "a":
        for repeat in False, True, True, True:
            viewer.handle(Key(name, repeat))
    assert (len(heard), viewer.show_axes, viewer.player.time) == (8, True, pytest.approx(4 / 30))


@pytest.mark.parametrize("width", [200, 280, 390, 519, 520, 700])
def test_the_timeline_can_be_dragged_at_any_width(viewer, width):
    viewer.handle(Resize((2 * width, 600), 2))
    x, y = texts(viewer)["0.00"]
    drag(viewer, (x - 50, y), (5000, 0))
    assert viewer.player.time == 3
    press(viewer, "j")
    assert all(0 < x < width for x, _ in texts(viewer).values())


@pytest.mark.parametrize("orthographic", [False, True])
def test_a_narrower_picture_loses_nothing_at_its_sides(orthographic):
    viewer = marey.Viewer(marey.Mesh(marey.box(1)), size=SIZE, orthographic=orthographic)
    edge = viewer.camera.unproject((639.5, 199.5), 3, SIZE)
    for size, expected in ((300, 400), (300, 200)), ((1000, 400), (820, 200)), (SIZE, (640, 200)):
        viewer.handle(Resize(size))
        assert seen(viewer, edge) == pytest.approx(expected)


def test_callbacks_hear_everything_and_can_keep_it():
    heard = []
    viewer = marey.Viewer(
        model := marey.figure(),
        size=SIZE,
        on_frame=lambda viewer, dt: viewer.subject.set_joints({"waist": dt}),
        on_click=lambda _, click: heard.append(click) or click.button == "right",
        on_key=lambda _, key: heard.append(key) or key == "w",
    )
    viewer.advance(0.25)
    assert model.joint_values.sum() == 0.25  # no clip plays over it
    press(viewer, "w", "s")
    assert (heard, viewer.renderer.style, viewer.renderer.shadows) == (["w", "s"], "solid", False)
    click(viewer, seen(viewer, model.find("head")))
    click(viewer, seen(viewer, (-0.7, -0.5, 0)), "right")
    viewer.advance(0.25)
    assert heard[2].part is viewer.selection is model.find("head")
    assert heard[2].pick.point[2] > 1.1
    assert (heard[3].part, heard[3].ground) == (None, pytest.approx((-0.7, -0.5, 0), abs=0.02))
    assert not model.position.any()


def test_names_stay_on_one_line_and_within_their_room():
    assert fitted("a\nb\x1b[2J", 200) == r"a\nb\x1b[2J"
    long = fitted("left_" + "x" * 100_000 + "_pitch", 100)
    assert (long[:2], long[-6:], 80 < width_of(long) <= 100) == ("le", "_pitch", True)


def test_an_assignment_that_would_do_nothing_is_refused(viewer):
    mistakes = [(viewer, name) for name in ("playing", "style", "on_frames", "subject")] + [(viewer.player, "speed")]
    for owner, name in mistakes:
        with pytest.raises(AttributeError, match=name):
            setattr(owner, name, None)
    viewer.score = 3
    assert viewer.score == 3


def test_a_wrong_subject_is_told_what_to_do():
    with pytest.raises(TypeError, match=r"marey\.load"):
        marey.view("arm.urdf")


@pytest.mark.parametrize(
    "subject",
    [
        marey.figure,
        marey.Node,
        marey.Scene,
        lambda: marey.Points([(0, 0, 0), (1, 1, 1)]),
        lambda: marey.Scene(marey.figure(), marey.Floor(), marey.Mesh(marey.sphere(0.4)), background=None),
        lambda: marey.side_by_side(marey.figure(), marey.figure()),
    ],
)
def test_any_events_leave_it_sound(subject):
    random, viewer = np.random.default_rng(0), marey.Viewer(subject(), size=(400, 200))
    keys = ["space", "left", "right", "up", "down", "home", "end", "escape", *"fcrjwsahz"]
    for _ in range(150):
        x, y = random.uniform(-20, 420), random.uniform(-20, 220)
        button = str(random.choice(["left", "left", "middle", "right"]))
        size = tuple(random.choice([1, 30, 200, 400], 2).tolist())
        events = [[Press(x, y, button)], [Move(x, y)], [Release(x, y, button)], [Wheel(x, y, random.normal(0, 3))]]
        events += [[Press(x, y, button), Release(x, y, button)], [Key(str(random.choice(keys)))]] * 2
        events += [[Resize(size, float(random.choice([1, 1.25, 2])))]]
        for event in events[random.integers(len(events))]:
            viewer.handle(event)
        viewer.advance(random.uniform(0, 0.1))
        assert (picture := viewer.draw()) is None or picture.shape[1::-1] == viewer.size
        assert np.isfinite(viewer.camera.matrix).all()


@pytest.mark.parametrize("ratio", [1, 2])
def test_a_selected_hand_follows_the_pointer_and_the_view_stays(ratio):
    robot = marey.load(Path(__file__).parents[2] / "examples/arm.urdf")
    robot.joint_values = (0.3, 0.5, 1.0, 0.6)
    viewer, hand = marey.Viewer(robot, size=SIZE), robot.find("hand")
    viewer.handle(Resize((SIZE[0] * ratio, SIZE[1] * ratio), ratio))
    viewer.panels.joints_open = False
    start = seen(viewer, hand.to_world((0, 0, 0.09)), ratio)
    click(viewer, start)
    assert viewer.selection is hand
    held, pose = hand.to_local(viewer.frame.pick(*np.floor(start * ratio)).point), viewer.camera.matrix.copy()
    drag(viewer, start, end := start + np.array([-40, 30]) / ratio)
    assert seen(viewer, hand.to_world(held), ratio) == pytest.approx(end, abs=0.01)
    assert np.array_equal(viewer.camera.matrix, pose)

    values = robot.joint_values.copy()
    drag(viewer, (5, 150 / ratio), (45, 150 / ratio))
    assert np.array_equal(robot.joint_values, values)
    assert not np.array_equal(viewer.camera.matrix, pose)


def test_a_drag_keeps_to_the_limits_and_turns_the_view_if_no_joint_can_follow(arm):
    viewer = marey.Viewer(arm, size=SIZE, view="right")
    viewer.panels.joints_open = False
    click(viewer, tip := seen(viewer, (0.55, -0.05, 0.3)))
    drag(viewer, tip, seen(viewer, (0.2, -0.05, -0.2)))
    assert arm.joint_values == pytest.approx([0.5])
    pose = viewer.camera.matrix.copy()
    click(viewer, base := seen(viewer, (-0.1, -0.2, 0)))
    drag(viewer, base, base + 30)
    assert not np.array_equal(viewer.camera.matrix, pose)

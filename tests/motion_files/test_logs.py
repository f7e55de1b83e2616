"""Logs as they really are. Unless a test says otherwise, the hip is at t and the knee at -2 t."""

import math
import warnings

import mujoco
import numpy as np
import pytest
from motion_files.samples import npy, npz, played, robot
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import marey
from marey.formats.errors import LoadNote
from marey.formats.motion_files import read_columns

pytestmark = pytest.mark.filterwarnings("ignore::marey.formats.errors.LoadNote")
T = np.arange(11) / 10
Q = np.c_[T, -2 * T] * 1.0


def table(header, row, times=T):
    return header + "".join(
        row(round(time, 3), round(-2 * time, 3), at) + "\n" for at, time in enumerate(times.tolist())
    )


def stamp(time):
    return f"{1700000000 + int(time)},{round(time % 1 * 1e9)}"


PARTS = "header/stamp/sec", "header/stamp/nanosec", "hip/position", "knee/position"
JUGGLER = ",".join(f"/joint_states/{part}" for part in PARTS)
FIELDS = "header.seq", "header.stamp", "header.frame_id", "name0", "name1", "position0", "position1"
ROSTOPIC = "%time," + ",".join(f"field.{name}" for name in FIELDS) + "\n"
TABLES = {
    "PlotJuggler": table(f"__time,{JUGGLER}\n", lambda t, k, _: f"{100 + t},{stamp(t)},{t},{k}\n{100.05 + t},,,,"),
    "gaps": table(
        "time,hip,knee\n99.9,,\n", lambda t, k, at: f"{100 + t},{'NaN' if at == 2 else t},{k}\n{100.05 + t},,"
    ),
    "only a ROS stamp": table(f"{JUGGLER}\n", lambda t, k, _: f"{stamp(t)},{t},{k}"),
    "ros2 echo": table("", lambda t, k, _: f"{stamp(t)},base_link,knee,hip,{k},{t},-2.0,1.0,nan,nan"),
    "ros2 echo of two publishers": table(
        "A message was lost!!!\n", lambda t, k, _: f"{stamp(t)},,knee,{k}\n{stamp(t)},,finger,hip,0.5,{t},0,0"
    ),
    "rostopic of two publishers": table(
        ROSTOPIC, lambda t, k, at: f"{10**18 + at * 10**8},1,0,,hip,finger,{t},1\n{10**18 + at * 10**8},2,0,,knee,{k}"
    ),
    "every row twice": table("time,hip,knee\n", lambda t, k, _: f"{t},{t},{k}\n{t},{t},{k}"),
    "a late row": table("time,hip,knee\n", lambda t, k, _: f"{t},{t},{k}", np.array([0, 0.21, 0.19, 0.5, 1])),
    "RTDE": table("timestamp actual_q_0 actual_q_1 actual_qd_0 actual_qd_1\n", lambda t, k, _: f"{t} {t} {k} 1 -2"),
    "pandas arrays": table(
        "observation.state,timestamp,frame_index,episode_index\n", lambda t, k, at: f"[ {t} {k}],{t},{at},0"
    ),
    "pandas lists of NumPy's numbers": table(
        ",q,t\n", lambda t, k, at: f'{at},"[np.float64({t}), np.float32({k})]",{t}'
    ),
    "pandas arrays that wrap": table(",q,t\n", lambda t, k, at: f'{at},"[{t}\n {k}]",{t}'),
    "pandas lists": table("t;qpos\n", lambda t, k, _: f"{t};[{t}, {k}]"),
    "milliseconds": table("time,hip,knee\n", lambda t, k, at: f"{100 * at},{t},{k}"),
    "nanoseconds since 1970": table("time,hip,knee\n", lambda t, k, at: f"{1700000000 * 10**9 + at * 10**8},{t},{k}"),
    "degrees": table("time,hip,knee\n", lambda t, k, _: f"{t},{math.degrees(t)},{math.degrees(k)}"),
    "other things": table("time,reward,hip,knee,hip_target\n", lambda t, k, _: f"{t},5,{t},{k},0"),
}


@pytest.mark.parametrize("name", TABLES)
def test_real_tables_play(save, leg, name):
    clip = marey.load_motion(save("a.csv", TABLES[name]), leg)
    assert clip.duration == pytest.approx(1)
    assert_allclose(played(leg, clip, [0.2, 0.75]), [(0.2, -0.4), (0.75, -1.5)], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,hip,knee\n0,0,0\n0,0,0\n1,1,1\n", "skipped 1 row with the time of another"),
        ("t,hip,knee\n0,0,0\n0.5,,0\n1,1,1\n", "skipped 1 row with gaps"),
        ("t,hip,knee\n0,0,\n1,1,\n", "'knee', without any values"),
        ("1,0,,hip,finger,knee,0,0,0\n", "skipped 'finger'"),
        ("hip,knee,tool\n0,0,0.1\n", "skipped 'tool'"),
    ],
)
def test_one_line_names_what_was_skipped(save, text, message):
    model = robot(("hip", None, {}), ("knee", "hip", {}), ("tool", "knee", {"kind": "fixed"}))
    with pytest.warns(LoadNote, match=message) as said:
        marey.load_motion(save("a.csv", text), model)
    assert len(said) == 1


@pytest.mark.parametrize("name", ["kne", "knie", "kene", "knee_joint", "robot_knee", "/joint_states/kne/position"])
def test_a_near_miss_stays_an_error_until_it_is_named(save, leg, name):
    path = save("a.csv", f"hip,{name}\n0.2,-0.4\n")
    with pytest.raises(marey.LoadError, match=r"did you mean 'knee'.*--joints"):
        marey.load_motion(path, leg)
    assert_allclose(played(leg, marey.load_motion(path, leg, joints={name: "knee"}), [0]), [(0.2, -0.4)])
    assert_allclose(played(leg, marey.load_motion(path, leg, joints={name: None}), [0]), [(0.2, 0)])


@pytest.mark.parametrize(
    ("rows", "midway"),
    [
        ("0,3.1\n1,-3.1", math.pi),
        ("0,-3.1\n0.1,3.1", math.pi),
        ("0,6.2\n0.1,0.083185", 0),
        ("0,0\n2,6.283", 3.1415),
        ("0,-3.14\n2,3.14", 0),
        ("0,0\n0.1,8", 4),
    ],
)
def test_wrapped_angles_go_the_short_way_and_keep_their_values(save, rows, midway):
    wheel = robot(("wheel", None, {"kind": "continuous"}))
    clip = marey.load_motion(save("a.csv", f"time,wheel_rad\n{rows}\n"), wheel)
    first, middle, last = played(wheel, clip, np.linspace(0, clip.duration, 3))[:, 0]
    assert_allclose(np.exp(1j * middle), np.exp(1j * midway), atol=1e-4)
    assert_allclose([first, last], [float(row.partition(",")[2]) for row in rows.split()])


def test_a_logged_follower_drives_its_leader(save):
    hand = robot(("left", None, {}), ("right", None, {"mimic": marey.Mimic("left", -2, 0.1)}))
    assert_allclose(played(hand, marey.load_motion(save("a.csv", "right\n0.5\n"), hand), [0]), [[-0.2]])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("0.2,9,-0.4\n", {"joints": ["hip", None, "knee"]}),
        ("7,-0.4,0.2\n", {"joints": ["time", "knee", "hip"]}),
        ("t,b,a\n0,-0.4,0.2\n", {"joints": ["knee", "hip"]}),
        ("l_hip,l_knee,r_hip\n0.2,-0.4,1\n", {"joints": {"l_*": "*", "r_*": None}}),
        ("t,a,b\n0,0.2,-0.4\n", {"joint_order": "depth-first"}),
        ("q0,q1,goal0,goal1\n1,1,0.2,-0.4\n", {"key": "goal"}),
        ("hip,knee\n10,-20\n", {"rescale": {"*": "-100:100"}}),
        ("hip,knee\n10,40\n", {"rescale": {"knee": "0:100", "*": "-100:100"}}),
        ("hip,knee\n2248,0.4\n", {"rescale": {"hip": (0.001, -2.048), "knee": -1}}),
        ("hip,knee\n11.459156,-0.4\n", {"rescale": {"hip": "deg"}}),
        ("episode,t,hip,knee\n3,0,1,1\n3,1,1,1\n7,0,0.2,-0.4\n", {"episode": 7}),
    ],
)
def test_options_say_what_a_file_does_not(save, leg, text, options):
    assert_allclose(played(leg, marey.load_motion(save("a.csv", text), leg, **options), [0]), [(0.2, -0.4)], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("time,hip\n0,0\n100,0.1\n200,0.2\n", {}, "--rescale time=ms"),
        ("time,hip\n" + "".join(f"{1000 * row},0\n" for row in range(30)), {}, "--rescale time=ms"),
        ("time,hip\n" + "".join(f"{row},0\n" for row in range(150)), {}, "--rescale time=ms"),
        ("time,hip\n" + "".join(f"{2.5 * row},0\n" for row in range(40)), {}, "--rescale time=ms"),
        ("hip,knee\n0,0\n-5,5\n", {}, "'hip'.*--degrees"),
        ("hip,knee\n0,0\n-6,0\n", {}, "'hip'.*--degrees"),
        ("zeit,hip\n0,0\n0.01,0\n0.021,0\n0.03,1\n", {}, "'zeit' may be the time"),
        ("hip,knee\n0.2,80\n", {}, "'knee'.*--degrees.*--rescale"),
        ("hip,knee\n2048,1900\n", {}, "'hip'.*--rescale"),
        ("hip.pos,knee.pos\n50,-99\n", {}, "degrees or LeRobot's -100 to 100"),
        ("wall_clock,hip\n0,0\n5,1\n", {}, "'wall_clock' may be the time"),
        ("base_height,hip\n1,0\n", {}, "'base_height' is not a part of the base"),
        ("t,hip\n0,0\n1,1\n2,0\n0,1\n", {}, "line 5: the time must increase"),
        ("t,hip\n5,0\n5,0.1\n5,0.2\n", {}, "the time must increase"),
        ("1,0,,knee,hip,#REF!,0.2,-2,1,0,0\n", {}, "line 1: it is not a stamp"),
        ("1,0,,knee,hip,,-2,1,\n", {}, "line 1: it is not a stamp"),
        ("a,b\n0,0\n", {}, "it has a, b.*--joints"),
        ("a,b\n0,0\n", {"joints": ["hip"]}, "names 1 columns, but it has 2"),
        ("hip\n0\n", {"rescale": {"hipp": 2}}, "did you mean 'hip'"),
        ("hip\n0\n", {"joints": {"hipp": None}}, "did you mean 'hip'"),
        ("hip\n0\n", {"episode": 1}, "no episode 1"),
        ("hip\n0\n", {"topic": "/a"}, "for ROS messages"),
        ("hip\n0\n", {"key": "a"}, "numbered columns called 'a'"),
    ],
)
def test_what_stays_open_is_refused_with_the_option_that_settles_it(save, leg, text, options, message):
    with pytest.raises(marey.LoadError, match=message):
        marey.load_motion(save("a.csv", text), leg, **options)


def test_a_slight_motion_in_degrees_is_doubted_but_angles_from_zero_to_a_turn_are_not(save):
    arm = robot(*((name, None, {"lower": -1, "upper": 1}) for name in "abc"))
    with pytest.raises(marey.LoadError, match="--degrees"):
        marey.load_motion(path := save("a.csv", "a,b,c\n0,0,0\n2,-2,1.5\n"), arm)
    assert_allclose(played(arm, marey.load_motion(path, arm, degrees=True), [1]), np.radians([(2, -2, 1.5)]))
    assert_allclose(played(arm, marey.load_motion(path, arm, rescale={"*": 1}), [1]), [(2, -2, 1.5)])
    assert_allclose(played(arm, marey.load_motion(save("a.csv", "a,b,c\n6,5.5,6.2\n"), arm), [0]), [(6, 5.5, 6.2)])


def test_dates_that_are_a_second_apart_are_seconds(save, leg):
    text = "time,hip\n" + "".join(f"{1700000000 + row},0\n" for row in range(301))
    assert marey.load_motion(save("a.csv", text), leg).duration == 300


@pytest.mark.parametrize("other", [{"n": np.arange(11)}, {"frame_ids": 5 * np.arange(11)}, {"score": 3.0 ** (10 * T)}])
def test_a_count_or_a_sum_is_not_taken_for_a_clock(save, leg, other):
    assert marey.load_motion(save("a.npz", npz(q=Q, **other)), leg).fps == 30


def test_a_dictionary_in_an_npz_is_looked_into(save, leg):
    assert marey.load_motion(save("a.npz", npz(q=Q, metadata={"fps": 10, "by": "me"})), leg).duration == 1


def test_degrees_on_joints_without_limits_are_doubted_by_their_speed(save):
    wheels = robot(*((name, None, {"kind": "continuous"}) for name in ("hip", "knee")))
    with pytest.raises(marey.LoadError, match="--degrees"):
        marey.load_motion(save("a.csv", TABLES["degrees"]), wheels)
    assert_allclose(played(wheels, marey.load_motion(save("a.csv", "t,hip\n0,0\n10,100\n"), wheels), [5]), [(50, 0)])


@pytest.mark.parametrize("scale", ["ms", 0.001])
def test_the_time_can_be_rescaled(save, leg, scale):
    assert marey.load_motion(save("a.csv", "time,hip\n0,0\n200,1\n"), leg, rescale={"time": scale}).duration == 0.2


@pytest.mark.parametrize(
    "options", [{"joints": "hip,knee"}, {"joint_order": "isaac"}, {"rescale": {"hip": "1:1"}}, {"episode": 1.5}]
)
def test_a_wrong_option_is_refused_before_the_file_is_read(leg, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))) as raised:
        marey.load_motion("absent.csv", leg, **options)
    assert not isinstance(raised.value, marey.LoadError)


TURN = Rotation.from_euler("z", np.c_[T])
PLACES = np.c_[T, 0 * T, 0 * T]


@pytest.mark.parametrize(
    ("arrays", "options"),
    [
        ({"base_pos": PLACES, "base_rpy": TURN.as_euler("xyz"), "rate": 10}, {}),
        ({"base_pos": PLACES, "base_orn": TURN.as_quat(), "control_dt": 0.1, "dt": 0.01}, {"quaternion_order": "xyzw"}),
        (
            {"root_states": np.c_[PLACES, TURN.as_quat(), np.ones((11, 6))], "time_stamps": T},
            {"quaternion_order": "xyzw"},
        ),
        ({"base_x": T, "base_yaw": T, "base_lin_vel": PLACES, "fps": 10}, {}),
        ({"mocap": np.c_[PLACES, TURN.as_quat()], "fps": 10}, {"base": "mocap", "quaternion_order": "xyzw"}),
    ],
)
def test_an_archives_base_and_rate_are_used(save, leg, arrays, options):
    leg.pose(marey.load_motion(save("a.npz", npz(q=Q, **arrays)), leg, **options), 0.2)
    assert_allclose(leg.joint_values, (0.2, -0.4))
    assert_allclose(leg.base.matrix[:3], np.c_[TURN[2].as_matrix(), PLACES[2]], atol=1e-9)


@pytest.mark.parametrize(
    ("arrays", "way_out"),
    [
        ({"base_euler": PLACES}, {"base": "none"}),
        ({"trans": PLACES}, {"base": "none"}),
        ({"pelvis_pos": PLACES}, {"base": "none"}),
        ({"quat": TURN.as_quat()}, {"base": "none"}),
        ({"yaw": T}, {"base": "none"}),
        ({"T_world_base": np.tile(np.eye(4), (11, 1, 1))}, {"base": "none"}),
        ({"decimation": 4, "dt": 0.025}, {"fps": 10}),
        ({"ts": T}, {"fps": 10}),
        ({"secs": T}, {"fps": 10}),
        ({"fs": 10}, {"fps": 10}),
        ({"sim_dt": 0.1}, {"fps": 10}),
        ({"dt": T}, {"fps": 10}),
        ({"wall_time": T}, {"fps": 10}),
        ({"zeit": T + 5}, {"fps": 10}),
        ({"x0": np.c_[np.arange(11) * 100 + np.arange(11) % 3]}, {"fps": 10}),
    ],
)
def test_an_archives_base_or_rate_in_another_form_is_refused_by_name(save, leg, arrays, way_out):
    path = save("a.npz", npz(q=Q, **arrays))
    with pytest.raises(marey.LoadError, match=repr(next(iter(arrays)))):
        marey.load_motion(path, leg)
    assert_allclose(played(leg, marey.load_motion(path, leg, **way_out), [9]), [(1, -2)])


def test_other_columns_are_read_on_the_clips_clock(save, leg):
    text = table("t,hip,fx,fy\n", lambda t, k, _: f"{5 + t},0,{t},{k}")
    for path, names in (save("a.csv", text), ["fx", "FY"]), (save("a.npz", npz(q=0 * Q, force=Q, fps=10)), ["force"]):
        assert_allclose(np.column_stack(read_columns(path, names, leg)), np.c_[T, Q], atol=1e-9)


# Orders. The file lists the right leg first, so sorting by name differs from it.

LEGS = [("r_hip", None, {}), ("r_knee", "r_hip", {}), ("l_hip", None, {}), ("l_knee", "l_hip", {})]
ORDERS = {"depth-first": [0, 1, 2, 3], "breadth-first": [2, 0, 3, 1]}
POSES = np.random.default_rng(0).uniform(-1, 1, (5, 4))


@pytest.mark.parametrize("quaternion_order", ["wxyz", "xyzw"])
@pytest.mark.parametrize("order", ORDERS)
def test_the_bodies_positions_settle_the_orders_of_joints_and_quaternions(save, order, quaternion_order):
    model, turns = (
        robot(*LEGS, ("tail", "l_knee", {"kind": "fixed"}), ("toe", "r_knee", {"kind": "fixed"})),
        Rotation.random(5, 0),
    )
    bodies = np.einsum("fij,fbj->fbi", turns.as_matrix(), model.forward_kinematics(POSES)[..., :3, 3]) + np.array(
        [1, 2, 3]
    )
    quaternions = np.roll(turns.as_quat(), int(quaternion_order == "wxyz"), axis=1)[:, None].repeat(7, axis=1)
    arrays = {"joint_pos": POSES[:, ORDERS[order]], "body_pos_w": bodies, "body_quat_w": quaternions, "fps": [50]}
    said = []
    clip = marey.load_motion(save("a.npz", npz(**arrays)), model, report=said.append)
    assert_allclose(model.joint_positions(clip), bodies, atol=1e-9)
    assert order in said[0]
    for option in "wxyz", "xyzw":  # as when it is given for a ghost's file
        clip = marey.load_motion(save("a.npz", npz(**arrays)), model, quaternion_order=option)
        assert_allclose(model.joint_positions(clip), bodies, atol=1e-9)
    with pytest.raises(marey.LoadError, match="--joint-order"):
        marey.load_motion(save("b.npz", npz(**arrays | {"body_pos_w": 2 * bodies})), model)


def test_depth_first_is_mujocos_order_and_skips_a_floating_root(save):
    tree = [("c", "b"), ("z", "root"), ("b", "root"), ("y", "z"), ("a", "b")]
    mass = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'
    urdf = (
        '<robot name="r"><link name="world"/>'
        + "".join(
            f'<link name="{name}">{mass}</link>'
            f'<joint name="{name}" type="{"floating" if name == "root" else "continuous"}">'
            f'<parent link="{parent}"/><child link="{name}"/><origin xyz="0 0 1"/></joint>'
            for name, parent in [("root", "world"), *tree]
        )
        + "</robot>"
    )
    model, theirs = marey.load(save("r.urdf", urdf)), mujoco.MjModel.from_xml_string(urdf)
    state = mujoco.MjData(theirs)
    state.qpos = 1, 2, 3, 0.5, 0.5, -0.5, 0.5, 0.1, 0.2, 0.3, 0.4, 0.5
    mujoco.mj_kinematics(theirs, state)
    model.pose(
        marey.load_motion(save("a.npy", npy(state.qpos)), model, joint_order="depth-first", quaternion_order="wxyz"), 0
    )
    for name, _ in tree:
        assert_allclose(
            model.find(name).world_matrix[:3],
            np.c_[state.body(name).xmat.reshape(3, 3), state.body(name).xpos],
            atol=1e-9,
        )


@pytest.mark.parametrize("content", [npy(np.array([[0.2, -0.4]])), b"q1,q2\n0.2,-0.4\n"])
def test_a_file_that_lists_its_joints_from_the_tip_is_never_played_reversed(save, content):
    model = robot(("knee", "hip", {}), ("hip", None, {}))
    path = save("a.csv" if content.startswith(b"q") else "a.npy", content)
    with pytest.raises(marey.LoadError, match="--joint-order"):
        marey.load_motion(path, model)
    assert_allclose(played(model, marey.load_motion(path, model, joint_order="depth-first"), [0]), [(-0.4, 0.2)])
    assert_allclose(played(model, marey.load_motion(path, model, joint_order="file"), [0]), [(0.2, -0.4)])


def test_the_limits_can_settle_the_order(save):
    model = robot(*((name, parent, {"upper": -0.5} if parent else {"lower": 0.5}) for name, parent, _ in LEGS))
    pose = np.array([[1, -1.1, 1.2, -1.3]])
    for order in ORDERS.values():
        assert_allclose(played(model, marey.load_motion(save("a.npy", npy(pose[:, order])), model), [0]), pose)


MJCF = """<mujoco><worldbody><geom name="floor" type="plane" size="1 1 1"/>
<body name="trunk" pos="0 0 1"><freejoint name="free"/><geom size=".1"/>
<body name="arm" pos="1 0 0"><joint name="hinge"/><geom size=".1"/></body></body></worldbody></mujoco>"""
QPOS = np.array([1, 2, 3, math.cos(0.3), 0, 0, math.sin(0.3), 0.4])


@pytest.mark.parametrize(
    ("arrays", "options"),
    [
        ({"qpos": [QPOS]}, {}),
        ({"states": [np.r_[5, QPOS, np.ones(7)]]}, {}),
        ({"states": [np.r_[5, QPOS, np.ones(7)]], "actions": [np.ones(8)], "model_file": "model_1.xml"}, {}),
        ({"qpos": [QPOS[[0, 1, 2, 4, 5, 6, 3, 7]]]}, {"quaternion_order": "xyzw"}),
        ({"dof_pos": [QPOS[7:]], "root_pos": [QPOS[:3]], "root_quat_wxyz": [QPOS[3:7]]}, {}),
    ],
)
def test_a_model_may_state_its_own_layout_and_its_world_stays_put(save, arrays, options):
    model = marey.load(save("a.xml", MJCF))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.pose(marey.load_motion(save("a.npz", npz(**arrays)), model, **options), 0)
    assert_allclose(model.find("arm").world_position, (1 + math.cos(0.6), 2 + math.sin(0.6), 3))
    assert_allclose(model.base.world_matrix, np.eye(4))
    assert model.joint_values[-1] == 0.4


def test_a_table_that_is_upright_with_w_last_is_not_taken_for_qpos(save):
    rows = "".join(f"0,0,1,0,0,{math.sin(turn)},{math.cos(turn)},0\n" for turn in np.linspace(0, 0.1, 30))
    with pytest.raises(marey.LoadError, match="--quaternion-order"):
        marey.load_motion(save("a.csv", rows), model := marey.load(save("a.xml", MJCF)))
    model.pose(marey.load_motion(save("b.csv", "0,0,1,1,0,0,0,0\n" * 30), model), 0)
    assert_allclose(model.find("arm").world_position, (1, 0, 1))

import numpy as np
import pytest
from motion.test_joints import chain, random_robot
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import marey
from marey import Clip, Joint, Mimic, Model, Node, Quaternion, Track
from marey.motion.kinematics.forward import KinematicTree
from marey.motion.kinematics.joint_space import Freedom, JointModel, JointSpace

MJCF_KINDS = {"hinge": "revolute", "slide": "prismatic", "ball": "ball"}


def twins(rng):
    """One random tree, with up to three joints on a body, as a model and as MJCF."""
    nodes, joints = [Node("world")], []

    def body(parent, depth):
        position, turn = rng.normal(size=3), Quaternion.from_rotvec(rng.normal(size=3))
        nodes.append(node := Node(f"b{len(nodes)}", position=position, rotation=turn))
        parent.add(node)
        text = f'<body name="{node.name}" pos="{words(position)}" quat="{words(turn.as_wxyz())}"><geom size="1"/>'
        for kind in [*rng.choice(["hinge", "slide"], rng.integers(3)), *["ball"] * rng.integers(2)]:
            axis, anchor, reference = rng.normal(size=3), rng.normal(size=3), rng.normal() * (kind != "ball")
            joints.append(
                Joint(f"j{len(joints)}", node, MJCF_KINDS[kind], axis=axis, anchor=anchor, reference=reference)
            )
            text += f'<joint type="{kind}" axis="{words(axis)}" pos="{words(anchor)}" ref="{float(reference)}"/>'
        return text + "".join(body(node, depth - 1) for _ in range(2 * bool(depth))) + "</body>"

    text = f'<mujoco><compiler angle="radian"/><worldbody>{body(nodes[0], 3)}</worldbody></mujoco>'
    return Model(nodes[0], joints=joints), nodes, text


def words(numbers):
    return " ".join(map(str, numbers.tolist()))


@pytest.mark.parametrize("seed", range(4))
def test_balls_anchors_and_stacked_joints_agree_with_mujoco(seed):
    mujoco, rng = pytest.importorskip("mujoco"), np.random.default_rng(seed)
    model, nodes, text = twins(rng)
    theirs = mujoco.MjModel.from_xml_string(text)
    data, qpos = mujoco.MjData(theirs), rng.normal(size=(3, theirs.nq))
    qpos[0] = theirs.qpos0
    tracks = [
        Track(name, "joint_rotation", range(3), Quaternion.from_wxyz(qpos[:, at : at + 4]))
        if joint.kind == "ball"
        else Track(name, "joint", range(3), qpos[:, at])
        for (name, joint), at in zip(model.joints.items(), theirs.jnt_qposadr, strict=True)
    ]
    at_rest = [node.world_matrix for node in nodes]
    matrices = model.forward_kinematics(Clip(tracks), times=range(3), links=nodes)
    assert_allclose(matrices[0], at_rest, atol=1e-12)
    for data.qpos, ours in zip(qpos, matrices, strict=True):
        mujoco.mj_kinematics(theirs, data)
        assert_allclose(ours[:, :3, 3], data.xpos, atol=1e-11)
        assert_allclose(ours[:, :3, :3].reshape(-1, 9), data.xmat, atol=1e-11)


def test_a_tree_needs_no_nodes():
    origins = np.array([np.eye(4), marey.translate((2, 0, 0)).matrix])
    space = JointSpace([JointModel("turn", 0, (Freedom("turn", True, np.eye(3)[2]),))], origins[:1])
    tips = KinematicTree([-1, 0], origins, space, [0]).forward_kinematics(np.array([[0], [np.pi / 2]]), [1])
    assert_allclose(tips[:, 0, :3, 3], [(2, 0, 0), (0, 2, 0)], atol=1e-15)


def test_a_ball_turns_steadily_through_gimbal_lock():
    robot = chain(("hip", "ball", {}))
    clip = Clip([Track("hip", "joint_rotation", [0, 1], Quaternion.from_axis_angle((0, 1, 0), [0.5, 3.0]))])
    for time in 0.1, (np.pi / 2 - 0.5) / 2.5, 0.9:
        robot.pose(clip.resample(3), time)
        expected = Rotation.from_euler("y", 0.5 + 2.5 * time).as_matrix()
        assert_allclose(robot.find("hip_link").matrix[:3, :3], expected, atol=1e-11)


def test_a_rotation_is_refused_where_it_cannot_act():
    turn = Track("hip", "joint_rotation", [0], [Quaternion.from_rotvec((0, 0, 1))])
    with pytest.raises(ValueError, match="only ball and floating"):
        chain(("hip", "revolute", {})).check(Clip([turn]))
    with pytest.raises(ValueError, match="both by itself and in its joint's rotation"):
        chain(("hip", "ball", {})).check(Clip([turn, Track("hip.yaw", "joint", [0], [1])]))


@pytest.mark.parametrize("seed", range(4))
def test_the_jacobian_is_the_slope_of_forward_kinematics(seed):
    rng = np.random.default_rng(seed)
    robot = (random_robot(rng), twins(rng)[0])[seed % 2]
    robot.scale = (2, -2, 2 if seed < 2 else 5)
    values, point = rng.normal(size=(2, len(robot.joint_names))), rng.normal(size=3)
    nudges = 1e-6 * np.eye(values.shape[1])
    for link in robot.links:
        after, before = (
            robot.forward_kinematics(values[:, None] + each, links=[link])[:, :, 0] for each in (nudges, -nudges)
        )
        slopes, jacobian = (after - before) / 2e-6, robot.jacobian(link, values, point=point).swapaxes(1, 2)
        assert_allclose(jacobian[..., :3], (slopes @ [*point, 1])[..., :3], atol=1e-6)
        if seed < 2:
            spin = slopes @ np.linalg.inv(after)
            assert_allclose(jacobian[..., 3:], spin[..., (2, 0, 1), (1, 2, 0)], atol=1e-5)


def test_a_mimic_adds_to_its_leaders_column():
    robot = chain(("a", "prismatic", {}), ("b", "prismatic", {"axis": (0, 1, 0), "mimic": Mimic("a", -2)}))
    assert_allclose(robot.jacobian("b_link")[:, 0], (1, -2, 0, 0, 0, 0), atol=1e-15)


def seven_joints():
    axes = [(0, 0, 1), (0, 1, 0), (1, 0, 0), (0, 1, 0), (1, 0, 0), (0, 1, 0), (1, 0, 0)]
    return chain(*[(f"j{n}", "revolute", {"axis": axis, "lower": -2.0, "upper": 1.5}) for n, axis in enumerate(axes)])


@pytest.mark.parametrize("scale", [1, 0.01])
def test_reach_finds_every_reachable_pose_within_the_limits(scale):
    robot, rng = seven_joints(), np.random.default_rng(0)
    robot.position, robot.scale = (3, 4, 5), scale
    for goal in robot.forward_kinematics(rng.uniform(-2, 1.5, (200, 7)), links=["j6_link"])[:, 0]:
        values = robot.reach("j6_link", goal[:3, 3], Quaternion.from_matrix(goal[:3, :3] / scale))
        assert_array_equal(values, robot.joint_values)
        assert values.min() >= -2 and values.max() <= 1.5
        assert_allclose(robot.find("j6_link").world_matrix, goal, atol=1e-5)


def test_a_goal_out_of_reach_raises_and_moves_nothing_unless_the_nearest_will_do():
    robot = chain(
        ("a", "continuous", {"axis": (0, 0, 1)}), ("b", "continuous", {"axis": (0, 0, 1)}), ("tip", "fixed", {})
    )
    robot.set_joints([0.3, 0.4])
    with pytest.raises(ValueError, match=r"cannot reach \[1.0, 5.0, 0.0\].* 3 away; nearest=True"):
        robot.reach("tip_link", (1, 5, 0))
    assert_array_equal(robot.joint_values, [0.3, 0.4])
    robot.reach("tip_link", (1, 5, 0), nearest=True)
    assert_allclose(robot.find("tip_link").world_position, (1, 2, 0), atol=2e-3)


def test_a_path_is_followed_without_a_jump():
    robot = seven_joints()
    ends = np.random.default_rng(1).uniform(-1.9, 1.4, (10, 2, 7))
    for start, end in ends:
        goals = robot.forward_kinematics(np.linspace(start, end, 300), links=["j6_link"])[:, 0]
        values = robot.reach("j6_link", goals[:, :3, 3], Quaternion.from_matrix(goals[:, :3, :3]))
        assert_allclose(robot.forward_kinematics(values, links=["j6_link"])[:, 0], goals, atol=1e-5)
        assert abs(np.diff(values, axis=0)).max() < 0.3


def test_reach_moves_only_the_joints_that_it_may():
    robot = chain(("root", "floating", {}), ("a", "prismatic", {}), ("b", "prismatic", {"axis": (0, 1, 0)}))
    robot.set_joints({"root.z": 1, "a": 2})
    assert_allclose(robot.reach("b_link", (4, 7, 2), point=(0, 0, 1)), [0, 0, 1, 0, 0, 0, 1, 7], atol=1e-8)
    assert_allclose(robot.reach("b_link", (4, 9, 0), joints=["root.z", "b"]), [0, 0, 0, 0, 0, 0, 1, 9], atol=1e-8)
    with pytest.raises(ValueError, match="no joint that may move"):
        robot.reach("root_link", (0, 0, 0))


def test_a_vertex_sequence_travels():
    corners = np.eye(3)
    model = Model.from_vertices([corners, corners + np.array([2, 0.5, 1])], [(0, 1, 2)], times=[0, 1], up="y")
    start = model.bounds()
    model.pose(model.clips[0].loop(3, travel=True), 2.5)
    assert_allclose(model.bounds() - start, [(5, -2.5, 0.25)] * 2, atol=1e-6)


def test_a_base_on_joints_travels():
    robot = chain(("root", "floating", {}), ("finger", "prismatic", {}))
    clip = Clip.from_joints(["root.x", "root.z", "finger"], [(0, 0, 0), (2, 1, 1)], times=[0, 1])
    robot.pose(clip.loop(3, travel=True), 2.5)
    assert_allclose(robot.joint_values, [5, 0, 0.5, 0, 0, 0, 0.5], atol=1e-12)


def test_what_travels_is_what_moves_under_a_root_that_is_keyed_but_still():
    root, hips = Node("root"), Node("hips")
    root.add(hips)
    still, stride = np.zeros((2, 3)), [(0, 0, 0), (1, 0, 0)]
    clip = Clip([Track(root, "position", [0, 1], still), Track(hips, "position", [0, 1], stride)])
    Model(root).pose(clip.loop(3, travel=True), 2.5)
    assert_allclose(hips.world_position, (2.5, 0, 0))


def test_a_layer_may_move_a_node_that_the_models_own_clips_leave_alone():
    leg, tail = Node("leg"), Node("tail", position=(0, 1, 0))
    model = Model(leg, tail, clips=[Clip([Track(leg, "position", [0, 1], [(0, 0, 0), (2, 0, 0)])])])
    model.pose(Clip([model.clips[0], Track("tail", "scale", [0, 1], [1, 3])]), 0.5)
    assert_allclose([leg.position, tail.scale], [(1, 0, 0), (2, 2, 2)])
    model.rest()
    assert_allclose(tail.matrix, marey.translate((0, 1, 0)).matrix)

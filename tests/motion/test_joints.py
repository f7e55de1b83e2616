import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from marey import Clip, Joint, Model, Node, Quaternion
from marey.motion.joint import KINDS, Mimic


def chain(*joints):
    """A model whose links, one metre apart along X, hang from each other by (name, kind, options)."""
    links, made = [Node("base")], []
    for name, kind, options in joints:
        links.append(Node(f"{name}_link", position=(1, 0, 0)))
        links[-2].add(links[-1])
        made.append(Joint(name, links[-1], kind, **options))
    return Model(links[0], joints=made)


def arm():
    return chain(
        ("shoulder", "revolute", {"axis": (0, 0, 2), "lower": -1, "upper": 1}),
        ("mount", "fixed", {}),
        ("finger", "prismatic", {}),
        ("thumb", "prismatic", {"mimic": Mimic("finger", -1, 0.01)}),
    )


def random_robot(rng):
    links, joints = [Node("base")], []
    for index in range(14):
        links.append(Node(f"link{index}", position=rng.normal(size=3), rotation=Rotation.random(random_state=rng)))
        rng.choice(links[:-1]).add(links[-1])
        kind = KINDS[index % len(KINDS)]
        joints.append(Joint(f"j{index}", links[-1], kind, axis=(0, 0, 1) if kind == "planar" else rng.normal(size=3)))
    return Model(links[0], joints=joints, position=rng.normal(size=3))


def textbook_motion(joint, values):
    own = [value for name, value in values.items() if name.partition(".")[0] == joint.name]
    matrix, axis = np.eye(4), np.array(joint.axis)
    if joint.kind in ("revolute", "continuous"):
        matrix[:3, :3] = Rotation.from_rotvec(axis * own[0]).as_matrix()
    elif joint.kind == "prismatic":
        matrix[:3, 3] = axis * own[0]
    elif joint.kind == "planar":
        matrix[:2, 3], matrix[:3, :3] = own[:2], Rotation.from_euler("z", own[2]).as_matrix()
    elif joint.kind == "ball":
        matrix[:3, :3] = Rotation.from_euler("xyz", own).as_matrix()
    elif joint.kind == "floating":
        matrix[:3, 3], matrix[:3, :3] = own[:3], Rotation.from_euler("xyz", own[3:]).as_matrix()
    return matrix


@pytest.mark.parametrize("seed", range(4))
def test_every_kind_of_joint_moves_as_urdf_says(seed):
    rng = np.random.default_rng(seed)
    robot = random_robot(rng)
    values = dict(zip(robot.joint_names, 4 * rng.normal(size=len(robot.joint_names)), strict=True))
    robot.set_joints(values)
    for joint in robot.joints.values():
        assert_allclose(joint.node.matrix, joint.origin @ textbook_motion(joint, values), atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_forward_kinematics_equals_setting_each_pose(seed):
    rng = np.random.default_rng(seed)
    robot = random_robot(rng)
    values = rng.normal(size=(1500, len(robot.joint_names)))
    matrices = robot.forward_kinematics(values)
    assert not robot.joint_values.any()
    for row in (0, 700, 1499):
        robot.set_joints(values[row])
        assert_allclose(matrices[row], [link.world_matrix for link in robot.links], atol=1e-12)


def test_forward_kinematics_takes_any_batch_and_chosen_links():
    robot = arm()
    assert robot.link_names == ["base", "shoulder_link", "mount_link", "finger_link", "thumb_link"]
    for batch in (), (0,), (2, 3):
        assert robot.forward_kinematics(np.zeros((*batch, 2))).shape == (*batch, 5, 4, 4)
    links = ["finger_link", robot.base, "finger_link"]
    matrices = robot.forward_kinematics({"shoulder": [0, 90], "finger": 0.5}, links=links, degrees=True)
    assert_allclose(matrices[1, :, :3, 3], [(1, 2.5, 0), (0, 0, 0), (1, 2.5, 0)], atol=1e-12)


def test_a_mimic_joint_follows_its_leader():
    robot = arm()
    assert robot.joint_names == ["shoulder", "finger"]
    assert_allclose(robot.find("thumb_link").position, (1.01, 0, 0))
    robot.set_joints({"finger": 0.02})
    assert_allclose(robot.find("thumb_link").position, (0.99, 0, 0))
    robot.set_joints({"thumb": 5.0, "finger": 0.03})
    assert_allclose(robot.find("thumb_link").position, (0.98, 0, 0))


def test_mimics_chain_in_any_order():
    robot = chain(
        ("c", "prismatic", {"mimic": Mimic("b", 3, 1)}),
        ("b", "prismatic", {"mimic": Mimic("a", 2, 0.5)}),
        ("a", "prismatic", {}),
    )
    robot.set_joints([1])
    assert robot.find("c_link").position[0] == pytest.approx(1 + 3 * 2.5 + 1)


def test_values_are_never_clamped_and_others_stay():
    robot = arm()
    robot.set_joints({"finger": 0.5})
    robot.set_joints({"shoulder": 180}, degrees=True)
    assert_allclose(robot.joint_values, (np.pi, 0.5))
    assert_allclose(robot.find("finger_link").world_position, (-1.5, 0, 0), atol=1e-12)
    assert_array_equal(robot.joint_limits, [(-1, 1), (-np.inf, np.inf)])


def test_joint_values_are_not_the_callers_array():
    robot, values = arm(), np.array([0.1, 0.2])
    robot.set_joints(values)
    values[0] = 9
    robot.joint_values += 1
    assert_allclose(robot.joint_values, (1.1, 1.2))
    with pytest.raises(ValueError):
        robot.joint_values[0] = 1


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"finger": 1, "sholder": 1}, "did you mean 'shoulder'"),
        ({"mount": 1}, "fixed"),
        ({"thumb": 1}, "mimics 'finger'"),
        ({"finger": np.nan}, "'finger' must be finite"),
        ({"finger": "wide"}, "'finger' must be a number"),
        ([1, 2, 3], "takes 2 joint values"),
        ([[1, 2]], "one pose"),
    ],
)
def test_bad_values_say_why_and_change_nothing(values, message):
    robot = arm()
    with pytest.raises(ValueError, match=message):
        robot.set_joints(values)
    assert not robot.joint_values.any()


@pytest.mark.parametrize(
    ("joints", "message"),
    [
        ([("a", "revolute", {"mimic": Mimic("b")}), ("b", "revolute", {"mimic": Mimic("a")})], "circle"),
        ([("a", "revolute", {"mimic": Mimic("b")})], "no joint named 'b'"),
        ([("a", "revolute", {"axis": (0, 0, 0)})], "axis"),
        ([("a", "helical", {})], "unknown type"),
        ([("a", "fixed", {}), ("a", "fixed", {})], "two joints"),
    ],
)
def test_bad_joints_are_refused(joints, message):
    with pytest.raises(ValueError, match=message):
        chain(*joints)


@pytest.mark.parametrize("duplicate", [Model.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_moves_on_its_own(duplicate):
    robot = arm()
    turns = Quaternion.from_axis_angle((0, 0, 1), [0, 1])
    robot.clips.append(Clip.from_joints(["finger"], [0, 1], fps=1, base_rotations=turns).loop(2))
    robot.pose(0, 0.5)
    before = robot.find("thumb_link").world_matrix
    twin = duplicate(robot)
    assert_allclose(twin.find("thumb_link").world_matrix, before)
    twin.rest()
    twin.set_joints({"finger": 2})
    assert_allclose(twin.find("finger_link").world_position, (5, 0, 0))
    assert twin.joints["finger"].node is twin.find("finger_link")
    assert_array_equal(robot.find("thumb_link").world_matrix, before)


def test_a_model_does_not_keep_the_clips_that_it_played():
    robot, clip = arm(), Clip.from_joints(["finger"], [0, 1], fps=1).speed(2)
    robot.pose(clip, 0.1)
    clip = weakref.ref(clip)
    gc.collect()
    assert clip() is None

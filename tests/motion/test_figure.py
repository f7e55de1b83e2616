import numpy as np
import pytest
from numpy.testing import assert_allclose

import marey
from marey.motion.gait import WALK_SPEED

FEET = ["left_foot", "right_foot"]


@pytest.fixture
def robot():
    return marey.figure()


def soles(robot, clip, times):
    """The world positions (times, vertices, 3) of both soles."""
    meshes = [robot.find(foot).children[0] for foot in FEET]
    points = np.insert(meshes[0].geometry.positions.astype(float), 3, 1, axis=1)
    matrices = robot.forward_kinematics(clip, times=times, links=meshes)
    return np.einsum("tmij,vj->tmvi", matrices[:, :, :3], points).reshape(len(times), -1, 3)


def test_it_is_a_tree_that_stands_on_the_floor(robot):
    assert robot.base.name == "torso"
    assert robot.find("neck/head") and robot.find("left_upper_arm/left_lower_arm")
    assert robot.find("right_upper_leg/right_lower_leg") is robot.joints["right_knee"].node
    assert_allclose(robot.bounds()[:, 2], (0, 1.5), atol=1e-6)


@pytest.mark.parametrize("clip", ["walk", "wave"])
def test_feet_neither_sink_nor_slide_and_one_is_always_down(robot, clip):
    times = np.arange(0, 3, 1 / 233)
    points = soles(robot, clip, times)
    assert np.abs(points[..., 2].min(axis=1)).max() < 5e-4
    touching = (points[1:, :, 2] < 2e-4) & (points[:-1, :, 2] < 2e-4)
    assert np.linalg.norm(np.diff(points, axis=0), axis=2)[touching].max() < 3e-4


def test_walking_in_place_at_the_stated_speed_is_the_walk(robot):
    times = np.linspace(0, 4, 37)
    carried = robot.joint_positions(robot.clips["walk_in_place"].loop(4), times)
    carried[..., 0] += WALK_SPEED * times[:, None]
    assert_allclose(carried, robot.joint_positions("walk", times), atol=1e-9)


@pytest.mark.parametrize("clip", ["wave", "walk_in_place"])
def test_clips_loop_smoothly_within_the_limits(robot, clip):
    values, (lower, upper) = robot.joint_trajectory(clip), robot.joint_limits.T
    assert_allclose(values[0], values[-1], atol=1e-9)
    assert ((lower <= values) & (values <= upper)).all()
    assert np.abs(np.diff(values, axis=0)).max() < 0.35


def test_arms_swing_against_the_legs(robot):
    robot.pose("walk", 0)
    ahead = {name: robot.find(name).world_position[0] for name in [*FEET, "left_hand", "right_hand"]}
    assert ahead["left_foot"] > 0 > ahead["right_foot"]
    assert ahead["right_hand"] > 0 > ahead["left_hand"]


def test_the_wave_lifts_the_hand_above_the_shoulder(robot):
    robot.pose("wave", 1.5)
    assert robot.find("right_hand").world_position[2] > robot.find("right_shoulder").world_position[2] + 0.15


def test_editing_one_figure_leaves_the_next_alone(robot):
    robot.clips[0].name = "mine"
    for node in robot.walk():
        if isinstance(node, marey.Mesh):
            node.geometry.positions = node.geometry.positions * 0.9
    fresh = marey.figure()
    assert fresh.clips.names == ["walk", "wave", "walk_in_place"]
    assert_allclose(fresh.bounds()[:, 2], (0, 1.5), atol=1e-6)


def test_a_clip_that_is_not_there_is_explained(tmp_path):
    robot = marey.figure()
    for file in "b.csv", tmp_path / "b.csv":
        with pytest.raises((KeyError, TypeError), match="load_motion"):
            marey.record(robot, tmp_path / "a.mp4", clip=file)
    robot.clips = [marey.Clip([robot.clips[0]])]
    with pytest.raises(KeyError, match="its one clip has no name: use 0"):
        robot.clip("walk")

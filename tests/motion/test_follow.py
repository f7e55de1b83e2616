"""Gliding toward a goal."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from marey import Follow, Node, Quaternion


def yaw(degrees):
    return Quaternion.from_euler_degrees("z", degrees)


@pytest.mark.parametrize("steps", [[1 / 60] * 10, [1 / 6], [1 / 240] * 40, [0.01, 0, 0.1, 1 / 6 - 0.11]])
@pytest.mark.parametrize("parent_scale", [None, (2, -1, 3)])
def test_a_sixth_of_a_second_covers_the_same_share_at_any_frame_rate(steps, parent_scale):
    node, share = Node(), 1 - 0.9**10
    if parent_scale:
        node.set_parent(Node(position=(1, 2, 3), rotation=Rotation.from_rotvec((1, 2, 3)), scale=parent_scale))
    follow = Follow(node, position=(3, 0, 0), rotation=yaw(100), gain=0.1)
    for dt in steps:
        follow.step(dt)
    assert_allclose(node.world_position, (3 * share, 0, 0), atol=1e-12)
    assert node.world_rotation.angle_to(yaw(100 * share)) < 1e-12


def test_it_turns_the_short_way_round_and_leaves_the_position_alone():
    node = Node(position=(1, 2, 3), rotation=yaw(170))
    Follow(node, rotation=Rotation.from_euler("z", -170, degrees=True), gain=0.5).step(1 / 60)
    assert node.rotation.angle_to(yaw(180)) < 1e-12
    assert_array_equal(node.position, (1, 2, 3))


def test_the_goal_may_change_or_be_a_node():
    node, leader = Node(), Node(position=(0, 8, 0), rotation=yaw(40))
    follow = Follow(node, position=(0, 0, 0), gain=0.5)
    follow.position[0] += 4
    follow.step(1 / 60)
    follow.position = follow.rotation = leader
    leader.position += (0, 0, 2)
    follow.step(1 / 60)
    assert_allclose(node.position, (1, 4, 1))
    assert node.rotation.angle_to(yaw(20)) < 1e-12


@pytest.mark.parametrize(("gain", "dt", "x"), [(0, 5, 0.1), (1, 0, 0.1), (1, 1e-6, 0.7), (0.1, 1e6, 0.7)])
def test_the_ends_are_exact(gain, dt, x):
    node = Node(position=(0.1, 0, 0))
    Follow(node, position=(0.7, 0, 0), gain=gain).step(dt)
    assert node.position[0] == x


@pytest.mark.parametrize(
    ("options", "dt", "message"),
    [({"gain": 1.5}, 0, "gain"), ({}, -1, "dt"), ({}, np.nan, "dt"), ({"rotation": (0, 0, 0, 1)}, 0, "from_xyzw")],
)
def test_bad_arguments_are_refused(options, dt, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Follow(Node(), **options).step(dt)

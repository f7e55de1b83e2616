"""Poses as arrays."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from marey import Node, NodeGroup


@pytest.mark.parametrize("count", [0, 1, 3, 200])
@pytest.mark.parametrize("share_a_tree", [False, True])
def test_a_group_does_what_a_loop_does(count, share_a_tree):
    rng = np.random.default_rng(count)
    positions, scales, turns = rng.normal(size=(3, count, 3))
    nodes = [Node() for _ in range(count)]
    if share_a_tree:
        Node().add(*reversed(nodes))
    group = NodeGroup(nodes)
    group.positions, group.scales, group.rotations = positions, scales, Rotation.from_rotvec(turns)
    for index, node in enumerate(group):
        alone = Node(position=positions[index], scale=scales[index], rotation=Rotation.from_rotvec(turns[index]))
        assert_allclose(node.world_matrix, alone.matrix, atol=1e-12)
    assert_allclose(group.world_matrices, np.reshape([node.world_matrix for node in nodes], (count, 4, 4)))
    assert_array_equal([group.positions, group.scales], [positions, scales])
    assert_allclose(group.rotations.angle_to(Rotation.from_rotvec(turns)), np.zeros(count), atol=1e-12)


def test_one_value_is_given_to_all():
    group = NodeGroup([Node(), Node()])
    group.positions, group.scales = (1, 2, 3), 2
    group.positions += (1, 0, 0)
    assert_array_equal(group.matrices, [Node(position=(2, 2, 3), scale=2).matrix] * 2)


def test_bad_arrays_are_refused_whole():
    group = NodeGroup([Node(), Node()])
    with pytest.raises(ValueError, match=r"index \[1, 2\]"):
        group.positions = [(1, 1, 1), (1, 1, np.nan)]
    with pytest.raises(ValueError, match="shape"):
        group.matrices = np.zeros((3, 4, 4))
    with pytest.raises(ValueError, match="read-only"):
        group.positions[0] = 1
    assert_array_equal(group.matrices, [np.eye(4)] * 2)


def test_other_nodes_come_and_go_without_a_new_plan():
    root, nodes = Node(position=(0, 0, 1)), [Node() for _ in range(7)]
    root.add(*nodes)
    group = NodeGroup(nodes)
    layout = group._current()
    for step in range(5):
        nodes[0].add(visitor := Node(), Node())
        nodes[0].remove(visitor)
        group.positions = (step, 0, 0)
        assert_array_equal([*group.world_positions, nodes[-1].world_position], [(step, 0, 1)] * 8)
    assert group._current() is layout


def test_a_few_nodes_need_no_compiler():
    program = """
import sys, marey
a, b = marey.Node(), marey.Node()
a.add(b)
marey.NodeGroup([a, b]).world_matrices, b.world_rotation, a.bounds()
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)

"""The caches behind nodes and groups, against a tree that keeps none."""

import pickle
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from marey import Node, NodeGroup
from marey.scene.graph import gathering, tree


class Trial:
    """The same forest twice: as nodes, and as a list of parents with a list of matrices."""

    def __init__(self, count, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes = [Node(str(index)) for index in range(count)]
        self.parents = [None] * count
        self.locals = [np.eye(4) for _ in range(count)]
        self.members = [list(range(count)), [count - 1], self.rng.integers(count, size=4).tolist()]
        self.groups = [NodeGroup(self.nodes[index] for index in members) for members in self.members]

    def line(self, index):
        return [] if index is None else [*self.line(self.parents[index]), index]

    def world(self, index):
        matrix = np.eye(4)
        for each in self.line(index):
            matrix = matrix @ self.locals[each]
        return matrix

    def is_tame(self, index):
        """Inverses that feed on inverses would soon leave nothing but rounding to compare."""
        return np.linalg.cond(self.world(index)[:3, :3]) < 5

    def any_linear(self):
        rotation = Rotation.from_rotvec(self.rng.normal(size=3))
        scale = self.rng.uniform(0.8, 1.25, 3) * self.rng.choice([1, 1, -1], 3)
        return rotation, scale, rotation.as_matrix() * scale

    def any_matrix(self):
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self.any_linear()[2] @ self.any_linear()[2], self.rng.normal(size=3)
        return matrix

    def move(self, a, _):
        self.nodes[a].position = self.locals[a][:3, 3] = self.rng.normal(size=3)

    def stretch(self, a, _):
        factors = self.any_linear()[1]
        self.nodes[a].scale *= factors
        self.locals[a][:3, :3] *= factors

    def turn(self, a, _):
        vector = self.rng.normal(size=3)
        self.nodes[a].rotate(vector, np.linalg.norm(vector), "parent")
        self.locals[a][:3, :3] = Rotation.from_rotvec(vector).as_matrix() @ self.locals[a][:3, :3]

    def assign(self, a, _):
        self.nodes[a].matrix = self.locals[a] = self.any_matrix()

    def assign_world(self, a, _):
        if self.is_tame(self.parents[a]):
            self.nodes[a].world_matrix = world = self.any_matrix()
            self.locals[a] = np.linalg.inv(self.world(self.parents[a])) @ world

    def link(self, a, b, keep_world=False):
        parent = None if b is None else self.nodes[b]
        if a in self.line(b):
            with pytest.raises(ValueError, match="cycle"):
                self.nodes[a].set_parent(parent, keep_world)
            return
        self.nodes[a].set_parent(parent, keep_world)
        if keep_world:
            self.locals[a] = np.linalg.inv(self.world(b)) @ self.world(a)
        self.parents[a] = b

    def link_in_place(self, a, b):
        self.link(a, b, self.is_tame(a) and self.is_tame(b))

    def detach(self, a, b):
        self.link(a, None, bool(b % 2))

    def leave_and_return(self, a, b):
        parent = self.parents[a]
        self.link(a, None)
        self.move(a, b)
        self.read(b, a)
        self.link(a, parent)

    def move_group(self, a, b):
        group, members = self.groups[a % 3], self.members[a % 3]
        matrices = {index: self.any_matrix() for index in members}
        if b % 2:
            group.matrices = [matrices[index] for index in members]
        else:
            group.positions = [matrices[index][:3, 3] for index in members]
        for index, matrix in matrices.items():
            columns = slice(0 if b % 2 else 3, 4)
            self.locals[index][:, columns] = matrix[:, columns]

    def stretch_group(self, a, _):
        self.groups[a % 3].scales *= (1.1, -1, 0.9)
        for index in set(self.members[a % 3]):
            self.locals[index][:3, :3] *= (1.1, -1, 0.9)

    def save_and_load(self, *_):
        self.nodes, self.groups = pickle.loads(pickle.dumps((self.nodes, self.groups)))

    def read(self, a, _):
        assert np.allclose(self.nodes[a].world_matrix, self.world(a), 1e-7, 1e-7)

    def read_group(self, a, _):
        group, members = self.groups[a % 3], self.members[a % 3]
        assert np.allclose(group.world_matrices, [self.world(index) for index in members], 1e-7, 1e-7)
        assert np.allclose(group.matrices, [self.locals[index] for index in members], 1e-7, 1e-7)

    def check_all(self):
        for index, (node, parent) in enumerate(zip(self.nodes, self.parents, strict=True)):
            assert node.parent is (None if parent is None else self.nodes[parent])
            assert {int(child.name) for child in node.children} == {i for i, p in enumerate(self.parents) if p == index}
            self.read(index, None)
        for number in range(3):
            self.read_group(number, None)


ACTIONS = [
    *(Trial.move, Trial.stretch, Trial.turn, Trial.assign, Trial.assign_world, Trial.move_group, Trial.stretch_group),
    *(Trial.link, Trial.link_in_place, Trial.read, Trial.read_group) * 3,
    *(Trial.detach, Trial.leave_and_return, Trial.save_and_load),
]
INDICES = st.integers(0, 5)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), INDICES, INDICES), min_size=10, max_size=50))
def test_any_edits_and_reads_agree_with_a_naive_tree(steps):
    trial = Trial(6, seed=0)
    for action, a, b in steps:
        action(trial, a, b)
    trial.check_all()


@pytest.mark.parametrize("seed", range(3))
def test_so_do_the_paths_that_large_trees_take(seed, monkeypatch):
    monkeypatch.setattr(gathering, "_FEW", 0)
    monkeypatch.setattr(tree, "_HANDFUL", 1)
    trial, rng = Trial(20, seed), random.Random(seed)
    for _ in range(600):
        rng.choice(ACTIONS)(trial, rng.randrange(20), rng.randrange(20))
    trial.check_all()


def test_a_subtree_that_is_moved_while_away_comes_back_moved():
    root, a, b, c = Node(), Node(), Node(), Node()
    root.add(a, *(Node() for _ in range(5)))
    a.add(b)
    b.add(c)
    assert_allclose(c.world_position, 0)
    root.remove(a)
    a.position = (1, 0, 0)
    assert_allclose(b.world_position, (1, 0, 0))
    root.add(a)
    assert_allclose(c.world_position, (1, 0, 0))

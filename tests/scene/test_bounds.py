"""`bounds()` against moving every vertex."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import marey
from marey import Geometry, Mesh, Node, Quaternion
from marey.scene.geometry.deformation import Skin


def every_vertex(root):
    meshes = [node for node in root.walk() if isinstance(node, Mesh)]
    points = np.concatenate([mesh.to_world(mesh.geometry.positions) for mesh in meshes])
    return [points.min(axis=0), points.max(axis=0)]


@pytest.mark.parametrize("seed", range(8))
def test_bounds_are_those_of_the_posed_vertices(seed):
    rng = np.random.default_rng(seed)
    shapes = [marey.box((1, 2, 3)), marey.plane(2), marey.sphere(1)]
    for count, kind in (3, np.float64), (5000, np.float32), (8192, np.float64):
        wander = rng.normal(size=(count, 3)).cumsum(axis=0).astype(kind) / 50
        shapes.append(Geometry(wander, np.arange(3 * count).reshape(-1, 3) % count))
    nodes = [Node()]
    for _ in range(1 + seed**2):
        nodes[rng.integers(len(nodes))].add(mesh := Mesh(shapes[rng.integers(6)]))
        nodes.append(mesh)
    for _ in range(3):
        for node in nodes:
            node.position, node.scale = rng.normal(size=3), rng.choice([1, 1, 1, -1, 0.5, 0], 3)
            node.rotation = Quaternion.from_rotvec(rng.normal(size=3) * rng.integers(2))
        for top in nodes[0], nodes[0], nodes[1]:
            assert_allclose(top.bounds(), every_vertex(top), atol=1e-11)


def test_bounds_follow_edits_of_the_tree_and_the_geometry():
    root, near, far = Node(), Mesh(marey.box(2)), Mesh(marey.box(2), position=(5, 0, 0))
    root.add(near, far)
    assert (root.bounds()[1, 0], root.triangle_count) == (6, 24)
    far.geometry = marey.box(4)
    assert root.bounds()[1, 0] == 7
    for name, value in ("visible", False), ("helper", True):
        setattr(far, name, value)
        assert (root.bounds()[1, 0], root.triangle_count) == (1, 12)
        setattr(far, name, not value)
    root.remove(near)
    assert root.bounds()[0, 0] == 3


def test_points_and_lines_count():
    root = Node(position=(0, 0, 1))
    root.add(marey.Points([(-1, 0, 0)]), marey.Lines([(0, 0, 0), (0, 2, 3)]))
    assert_array_equal(root.bounds(), [(-1, 0, 1), (0, 2, 4)])


def test_with_no_vertices_the_box_is_the_position():
    assert_array_equal(Node(position=(1, 2, 3)).bounds(), [(1, 2, 3)] * 2)


def test_bounds_follow_a_skin():
    root, bone = Node(), Node()
    mesh = Mesh(Geometry(np.eye(3), [(0, 1, 2)]), skin=Skin([root, bone], [[0], [0], [1]], np.ones((3, 1))))
    root.add(bone, mesh)
    for height in 0, 2, 5:
        bone.position = (0, 0, height)
        assert_allclose(root.bounds(), [(0, 0, 0), (1, 1, 1 + height)], atol=1e-6)

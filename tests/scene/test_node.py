"""Local and world poses, and the ways to change them."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.transform import Rotation

import marey
from marey import Node, Quaternion

X, Y, Z = np.eye(3)


def about(axis, degrees):
    return Quaternion.from_axis_angle(axis, np.radians(degrees))


def assert_near(actual, expected):
    if isinstance(actual, Quaternion):
        actual, expected = actual.angle_to(expected), 0
    np.testing.assert_allclose(actual, expected, atol=1e-10, equal_nan=False)


@pytest.fixture(params=[(1, 1, 1), (3, 3, 3), (2, 1, 0.5), (1, -1, 1), (-2, -1, -3)], ids=str)
def child(request):
    """A node somewhere under a parent that is turned, and perhaps stretched or mirrored."""
    parent = Node("parent", position=(1, -2, 3), rotation=about((1, 2, 3), 50), scale=request.param)
    parent.add(Node("child", position=(0.5, 1, -1), rotation=about((3, -1, 1), 70), scale=(1, 2, -1.5)))
    return parent.children[0]


def test_the_local_matrix_scales_then_turns_then_moves():
    turn = Rotation.from_rotvec((0.3, -1, 2))
    node = Node(position=(1, 2, 3), rotation=turn, scale=(2, -3, 4))
    assert_near(node.to_world((5, 6, 7)), turn.apply((10, -18, 28)) + np.array((1, 2, 3)))
    assert_array_equal(node.scale, (2, -3, 4))


def test_turns_add_up_from_parent_to_child():
    parent, node = Node(rotation=about(Y, 30)), Node(rotation=about(Y, 45))
    parent.add(node)
    assert_near(node.world_rotation, about(Y, 75))


def test_a_rotation_outlives_a_zero_scale():
    node = Node(rotation=about(X, 40), scale=0)
    node.scale = 2
    assert_near(node.matrix[:3, :3], 2 * about(X, 40).as_matrix())


@pytest.mark.parametrize("scale", [*product((2, 0, -3), repeat=3), (1e-9, 1, 1e9)])
def test_an_assigned_matrix_is_kept_and_its_factors_rebuild_it(scale):
    matrix = Node(position=(1, 2, 3), rotation=about((1, 1, 0), 25), scale=scale).matrix
    node = Node()
    node.matrix = matrix
    rebuilt = Node(position=node.position, rotation=node.rotation, scale=node.scale)
    assert_array_equal(node.matrix, matrix)
    np.testing.assert_allclose(rebuilt.matrix, matrix, rtol=1e-9, atol=1e-20)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("world_position", (4, 5, 6)),
        ("world_rotation", about((1, 0, 1), 110)),
        ("world_scale", (2, -3, 4)),
        ("world_matrix", [[1, 2, 0, 1], [0, 1, 0, 2], [0, 0, -3, 3], [0, 0, 0, 1]]),
        ("forward", (0.6, 0, 0.8)),
        ("up", (0, -1, 0)),
        ("right", (0, 0.8, 0.6)),
    ],
)
def test_a_world_property_reads_back_as_it_was_set(child, name, value):
    setattr(child, name, value)
    assert_near(getattr(child, name), value)


@pytest.mark.parametrize(
    "name", ["position", "rotation", "scale", "matrix", "world_position", "world_rotation", "world_scale", "forward"]
)
def test_assigning_a_property_its_own_value_moves_nothing(child, name):
    before = child.world_matrix
    setattr(child, name, getattr(child, name))
    assert_near(child.world_matrix, before)


def test_a_node_faces_x_with_z_up():
    node = Node(rotation=about(Z, 90))
    assert_near([node.forward, node.right, node.up], [Y, X, Z])


@pytest.mark.parametrize(("space", "expected"), [("local", -X), ("parent", Y), ("world", X)])
def test_translate_goes_along_the_axes_of_its_space(space, expected):
    parent, node = Node(rotation=about(Z, 90)), Node(rotation=about(Z, 90), scale=5)
    parent.add(node)
    node.translate(X, space)
    assert_near(node.world_position, expected)


@pytest.mark.parametrize(("space", "world_axis"), [("local", -X), ("parent", Y), ("world", X)])
def test_rotate_turns_on_the_spot(space, world_axis):
    parent, node = Node(rotation=about(Z, 90)), Node(position=X, rotation=about(Z, 90))
    parent.add(node)
    node.rotate(X, np.radians(30), space)
    assert_near(node.world_rotation, about(world_axis, 30) @ about(Z, 180))
    assert_near(node.world_position, Y)


def test_orbit_moves_round_a_point_and_keeps_facing_it(child):
    child.world_position = (3, 1, 0)
    child.look_at((1, 1, 0))
    child.orbit((1, 1, 7), Z, np.pi / 2)
    assert_near([child.world_position, child.forward], [(1, 3, 0), -Y])


def test_look_at_points_the_drawn_axis_at_the_target(child):
    target = Node(position=(5, 6, -7))
    child.look_at(target)
    assert_near(child.to_local(target.position)[1:], 0)
    assert child.to_local(target.position)[0] > 0
    assert_near(child.right[2], 0)
    assert child.up[2] > 0


@pytest.mark.parametrize("position", [(0, 0, 5), (0, 0, -5), (1e-14, 0, 5), (1e-9, -1e-9, 5)])
def test_look_at_along_up_is_orthonormal_and_faces_the_target(position):
    node = Node(position=position)
    node.look_at((0, 0, 0))
    axes = node.matrix[:3, :3]
    assert_near(axes @ axes.T, np.eye(3))
    assert_near(np.linalg.det(axes), 1)
    assert_near(axes[:, 0], -np.array(position) / 5)


def test_points_and_directions_go_between_any_two_nodes(child):
    other = Node(position=(7, 8, 9), rotation=about(X, 20), scale=(1, 2, 3))
    points = np.random.default_rng(0).normal(size=(2, 5, 3))
    other_from_child = np.linalg.inv(other.world_matrix) @ child.world_matrix
    directions = points @ other_from_child[:3, :3].T
    assert_near(other.direction_to_local(child.direction_to_world(points)), directions)
    assert_near(other.to_local(child.to_world(points)), directions + other_from_child[:3, 3])
    assert_near(child.transform_to(other).matrix, other_from_child)
    assert_near(child.transform_to()(points), child.to_world(points))


def test_a_transform_may_be_assigned_as_a_matrix():
    node = Node()
    node.matrix = marey.translate((1, 2, 3)) @ marey.scale(2)
    assert_near([node.position, node.scale], [(1, 2, 3), (2, 2, 2)])


def test_leaving_an_unevenly_scaled_parent_keeps_the_shear():
    root, parent, node = Node(), Node(scale=(2, 1, 1)), Node(rotation=about(Z, 45))
    root.add(parent)
    parent.add(node)
    corners = np.array([[2, 1, 0], [-2, 1, 0], [0, 0, 2**0.5]]) / 2**0.5
    node.set_parent(root)
    assert_near(node.to_world(np.eye(3)), corners)
    node.position += Z
    node.rotate(Z, np.pi / 2)
    assert_near(node.to_world(np.eye(3)), about(Z, 90).apply(corners) + Z)


def test_going_to_another_parent_and_back_restores_the_local_pose(child):
    parent, rotation, scale = child.parent, child.rotation, child.scale
    child.set_parent(Node(rotation=about(Y, 33), scale=(1, -4, 2)))
    child.set_parent(parent)
    assert_near(child.rotation, rotation)
    assert_near(child.scale, scale)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda node: node.to_local((1, 2, 3)),
        lambda node: setattr(node, "world_position", (1, 2, 3)),
        lambda node: setattr(node, "world_rotation", about(X, 5)),
        lambda node: setattr(node, "world_scale", 2),
        lambda node: setattr(node, "world_matrix", np.eye(4)),
        lambda node: node.orbit(X, Z, 1),
        lambda node: node.set_parent(node.parent.children[1]),
    ],
)
def test_inverting_a_zero_scale_names_the_node_and_changes_nothing(attempt):
    flat, middle, node = Node("flat", scale=(1, 0, 1)), Node(), Node(position=X, scale=3)
    flat.add(middle)
    middle.add(node, Node())
    before = node.matrix
    with pytest.raises(ValueError, match=r"'flat'.*zero scale"):
        attempt(node)
    assert_array_equal(node.matrix, before)
    assert node.parent is middle


@pytest.mark.parametrize("name", ["position", "scale", "matrix", "world_position", "world_matrix", "forward"])
def test_writing_into_a_property_raises(name):
    with pytest.raises(ValueError, match="read-only"):
        getattr(Node(), name)[0] += 1


def test_values_are_copied_in_and_out():
    given = np.array([1.0, 2, 3])
    node = Node(position=given)
    given[0] = 9
    local, world = node.position, node.world_position
    node.position += (1, 0, 0)
    assert_array_equal([local, world, node.world_position], [(1, 2, 3), (1, 2, 3), (2, 2, 3)])


STRICT_NUMPY = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="older NumPy takes an array of one number for that number"
)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("position", (1, 2), "shape"),
        ("position", (1, np.nan, 3), "finite"),
        pytest.param("position", [np.ones(1)] * 3, "shape", marks=STRICT_NUMPY),
        ("position", "abc", "number"),
        ("position", None, "number"),
        ("scale", np.inf, "finite"),
        ("rotation", (0, 0, 0, 1), "from_xyzw"),
        ("rotation", Quaternion.identity(2), "batch"),
        ("matrix", np.eye(3), "shape"),
        ("matrix", np.full((4, 4), np.nan), "finite"),
        ("matrix", Node(position=(1, 2, 3)).matrix.T, "transpose"),
        ("forward", (0, 0, 0), "zero length"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(name, value, message):
    node = Node()
    with pytest.raises((TypeError, ValueError), match=message):
        setattr(node, name, value)
    assert_array_equal(node.matrix, np.eye(4))


def test_a_bad_move_is_refused_with_its_cause():
    with pytest.raises(ValueError, match="space must be"):
        Node().translate(X, "global")
    with pytest.raises(ValueError, match="its own position"):
        Node().look_at((0, 0, 0))


def test_a_node_that_moves_between_parents_with_one_pose_keeps_its_own_exactly():
    pose = {"position": (0.1, 0.2, 0.3), "rotation": marey.Quaternion.from_rotvec((0.3, 0.2, 0.1)), "scale": (1, 2, 3)}
    first, second, node = (marey.Node(**pose) for _ in range(3))
    first.add(node)
    matrix = node.matrix
    node.set_parent(second)
    assert node.parent is second
    np.testing.assert_array_equal(node.matrix, matrix)

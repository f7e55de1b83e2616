"""Quaternions against SciPy, and against the laws of rotations."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from maths.samples import angles, directions, quick, rotations, vectors
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from marey import Quaternion

ORDERS = [
    case(a + b + c) for a, b, c in itertools.product("xyz", repeat=3) if a != b != c for case in (str.lower, str.upper)
]


def assert_same(ours, theirs, tolerance=1e-12):
    assert_allclose(ours.as_matrix(), theirs.as_matrix(), atol=tolerance, rtol=0)


def random_pair(count, seed):
    xyzw = np.random.default_rng(seed).normal(size=(count, 4))
    return Quaternion.from_xyzw(xyzw), Rotation.from_quat(xyzw)


@pytest.mark.parametrize("count", [1, 5, 9000])
def test_batches_agree_with_scipy(count):
    (a, scipy_a), (b, scipy_b) = random_pair(count, 1), random_pair(count, 2)
    points = np.random.default_rng(3).normal(size=(count, 3))
    assert_same(a @ b, scipy_a * scipy_b)
    assert_same(a.inverse(), scipy_a.inv())
    assert_same(Quaternion.from_matrix(scipy_a.as_matrix()), scipy_a)
    assert_same(Quaternion.from_rotvec(points), Rotation.from_rotvec(points))
    assert_same(a.slerp(b, 0.3125), scipy_a * (scipy_a.inv() * scipy_b) ** 0.3125)  # exact in older SciPy's float32
    assert_allclose(a.apply(points), scipy_a.apply(points), atol=1e-13)
    assert_allclose(a[0].apply(points), scipy_a[0].apply(points), atol=1e-13)
    assert_allclose(a.apply(points[0]), scipy_a.apply(points[0]), atol=1e-13)
    assert_allclose(a.as_rotvec(), scipy_a.as_rotvec(), atol=1e-13)
    assert_allclose(a.as_wxyz(), scipy_a.as_quat()[:, [3, 0, 1, 2]])
    assert_allclose(a.angle_to(b), (scipy_a.inv() * scipy_b).magnitude())


@pytest.mark.parametrize("order", ORDERS)
def test_euler_angles_agree_with_scipy(order):
    ours, theirs = random_pair(50, 4)
    euler = theirs.as_euler(order)
    assert_allclose(ours.as_euler(order), euler, atol=1e-12)
    assert_allclose(ours[0].as_euler_degrees(order), np.degrees(euler[0]), atol=1e-10)
    assert_same(Quaternion.from_euler(order, euler), theirs)
    assert_same(Quaternion.from_euler(order[:2], euler[0, :2]), Rotation.from_euler(order[:2], euler[0, :2]))


@pytest.mark.parametrize("order", ORDERS)
def test_euler_angles_in_and_near_gimbal_lock_rebuild_the_rotation(order):
    locks = (0, np.pi) if order[0] == order[2] else (-np.pi / 2, np.pi / 2)
    turns = Quaternion.from_euler(order, [(0.7, lock + off, -1.9) for lock in locks for off in (0, 1e-13, 1e-9, -1e-6)])
    for turn in (turns, *turns):
        assert_same(Quaternion.from_euler(order, turn.as_euler(order)), turn, 1e-11)
    assert turns[0].as_euler(order)[2] == 0


def test_one_letter_takes_plain_numbers():
    assert_same(Quaternion.from_euler_degrees("z", 90), Rotation.from_rotvec((0, 0, np.pi / 2)))
    assert Quaternion.from_euler("z", [0.1, 0.2, 0.3]).shape == (3,)


def test_halfway_to_a_negated_small_turn_goes_the_short_way():
    negated = Quaternion.from_xyzw(-Quaternion.from_euler_degrees("z", 2).as_xyzw())
    assert_allclose(Quaternion().slerp(negated, 0.5).as_rotvec(), (0, 0, np.radians(1)), atol=1e-15)
    assert_same(negated.slerp(negated, 0.5), negated)


@quick
@given(rotations, rotations, rotations, vectors())
def test_group_laws(a, b, c, point):
    assert_same((a @ b) @ c, a @ (b @ c))
    assert_same(a @ a.inverse(), Quaternion())
    assert_same((a @ b).inverse(), b.inverse() @ a.inverse())
    assert_allclose((a @ b).apply(point), a.apply(b.apply(point)), atol=1e-12)


@quick
@given(rotations)
def test_round_trips(turn):
    assert_same(Quaternion.from_matrix(turn.as_matrix()), turn)
    assert_same(Quaternion.from_matrix(turn.as_transform().matrix), turn)
    assert_same(Quaternion.from_rotvec(turn.as_rotvec()), turn)
    assert_same(Quaternion.from_axis_angle(*turn.as_axis_angle()), turn)
    assert_same(Quaternion.from_wxyz(turn.as_wxyz()), turn)
    assert_same(Quaternion.from_scipy(turn.as_scipy()), turn)
    assert pickle.loads(pickle.dumps(turn)) == turn


@quick
@given(rotations, rotations, st.floats(0, 1))
def test_slerp_moves_at_constant_speed(a, b, t):
    middle, whole = a.slerp(b, t), a.angle_to(b)
    assert_allclose([a.angle_to(middle), middle.angle_to(b)], [t * whole, (1 - t) * whole], atol=1e-12)


@quick
@given(directions(), directions(), st.sampled_from([0, 1e-14, 1e-11, 1e-8, 1]), st.sampled_from([-1, 1]))
def test_between_and_look_rotation_hit_their_direction_even_when_parallel(start, other, share, sign):
    end = sign * 2 * start + share * other
    wanted = end / np.linalg.norm(end)
    turn = Quaternion.between(start, end)
    assert_allclose(turn.apply(start), wanted, atol=1e-11)
    assert_allclose(turn.angle, np.arctan2(np.linalg.norm(np.cross(start, end)), start @ end), atol=1e-11)
    looking = Quaternion.look_rotation(end, start)
    assert_allclose(looking.apply((1, 0, 0)), wanted, atol=1e-11)
    assert abs(looking.apply((0, 1, 0)) @ start) < 1e-11
    assert looking.apply((0, 0, 1)) @ start > -1e-11


@quick
@given(st.lists(st.tuples(directions(), angles), min_size=1, max_size=4))
def test_a_batch_equals_a_loop(rows):
    def results(axis, angle):
        turn = Quaternion.from_axis_angle(axis, angle)
        return turn, Quaternion.from_matrix(turn.as_matrix()), Quaternion.from_rotvec(turn.as_rotvec()), turn @ turn

    batches = results(*map(np.array, zip(*rows, strict=True)))
    for batch, singles in zip(batches, zip(*(results(*row) for row in rows), strict=True), strict=True):
        assert_same(batch, Quaternion.stack(singles))


def test_batches_broadcast_and_index():
    grid = Quaternion.from_axis_angle(np.eye(3)[:, None], np.linspace(0, 1, 4))
    assert (grid.shape, len(grid), grid[1].shape, grid.apply((1, 2, 3)).shape) == ((3, 4), 3, (4,), (3, 4, 3))
    assert_same(grid[2, 3], Rotation.from_rotvec((0, 0, 1)))
    assert_allclose(Quaternion().slerp(grid[2, 3], [0, 0.5, 2]).angle, [0, 0.5, 2])
    assert Quaternion.identity(0).as_matrix().shape == (0, 3, 3)
    assert Quaternion.stack([]).shape == (0,)


def test_a_batch_keeps_no_link_to_the_callers_arrays():
    xyzw = np.array([[0.0, 0, 0, 1]] * 2)
    turns = Quaternion.from_xyzw(xyzw)
    xyzw[:], turns.as_xyzw()[:] = 5, 7
    assert turns == Quaternion.identity(2)


@pytest.mark.parametrize("size", [1e-200, 1e-9, 1e9, 1e200])
def test_any_length_will_do(size):
    turns, expected = random_pair(3, 7)
    assert_same(Quaternion.from_xyzw(turns.as_xyzw() * size), expected)
    assert_same(Quaternion.from_xyzw(turns[0].as_xyzw() * size), expected[0])


def test_a_long_chain_stays_of_unit_length():
    step, total = Quaternion.from_rotvec((0.1, 0.2, 0.3)), Quaternion()
    for _ in range(20_000):
        total = step @ total
    assert abs(np.linalg.norm(total.as_xyzw()) - 1) < 1e-15


def test_a_rounded_or_scaled_matrix_gives_the_nearest_rotation():
    _, turns = random_pair(5, 5)
    assert_same(Quaternion.from_matrix(turns.as_matrix() * (2, 3, 0.5)), turns)
    assert_same(Quaternion.from_matrix(turns.as_matrix().round(3)), turns, 1e-3)


def test_scipy_rotations_are_accepted_on_either_side():
    ours, theirs = (batch[0] for batch in random_pair(1, 6))
    assert_same(ours @ theirs, theirs @ ours)
    assert ours.angle_to(theirs) < 1e-15


def test_q_and_minus_q_are_equal():
    a, b = Quaternion.from_xyzw((1, 2, 3, 4)), Quaternion.from_xyzw((-1, -2, -3, -4))
    assert a == b != a.inverse()
    assert hash(a) == hash(b)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Quaternion(0, 0, 0, 1), "from_xyzw"),
        (lambda: Quaternion().slerp((0, 0, 0, 1), 0.5), "from_wxyz"),
        (lambda: Quaternion() @ np.ones(3), "apply"),
        (lambda: np.asarray(Quaternion()), "as_xyzw"),
        (lambda: Quaternion.from_xyzw((0, 0, 0, 0)), "zero length"),
        (lambda: Quaternion.from_xyzw([(0, 0, 0, 1), (0, np.nan, 0, 1)]), r"index \[1, 1\]"),
        (lambda: Quaternion.from_axis_angle((0, 0, 0), 1), "axis has zero length"),
        (lambda: Quaternion.from_euler("xYz", (0, 0, 0)), "intrinsic"),
        (lambda: Quaternion.from_euler("xxz", (0, 0, 0)), "twice"),
        (lambda: Quaternion.from_euler((0, 0, 0), "xyz"), "comes first"),
        (lambda: Quaternion.from_matrix(np.diag([1, 1, -1])), "mirrors"),
        (lambda: Quaternion.identity(2) @ Quaternion.identity(3), "pair up"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()

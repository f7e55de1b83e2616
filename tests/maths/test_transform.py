"""Transforms: known values, the algebra's laws, and stepping through a composition."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from maths.samples import directions, quick, rigid_steps, transforms, vectors
from numpy.testing import assert_allclose, assert_array_equal

import marey
from marey import Quaternion, Transform, compose, reflect, rotate, rotate_2d, scale, translate

QUARTER = np.pi / 2
MAKERS = ["Transform", "translate", "scale", "rotate", "rotate_2d", "reflect", "perspective"]
both = pytest.mark.parametrize("size", [2, 3])


def close(actual, expected, tolerance=1e-9):
    assert_allclose(actual, expected, atol=tolerance, rtol=1e-9)


def test_ndc_to_screen_values():
    triangle, screen = [(0, 0), (0.2, 0), (0.2, 0.2)], marey.ndc_to_screen(400, 300)
    expected = np.array([(199.5, 149.5), (239.5, 149.5), (239.5, 179.5)])
    assert_array_equal(screen(triangle), expected)
    assert_array_equal((screen @ translate((0, 0.5)))(triangle), np.add(expected, (0, 75)))
    close(screen.inverse()([(-0.5, -0.5), (399.5, 299.5)]), [(-1, -1), (1, 1)])


@pytest.mark.parametrize(
    ("transform", "point", "expected"),
    [
        (translate((1, 2, 3)), (1, 1, 1), (2, 3, 4)),
        (scale(2), (1, 2, 3), (2, 4, 6)),
        (scale((2, 3), pivot=(1, 1)), (2, 2), (3, 4)),
        (rotate((1, 1, 1), 2 * np.pi / 3), (1, 0, 0), (0, 1, 0)),
        (rotate((0, 0, 5), QUARTER, pivot=(1, 0, 0)), (2, 0, 7), (1, 1, 7)),
        (rotate_2d(QUARTER, pivot=(1, 1)), (2, 1), (1, 2)),
        (rotate_2d(QUARTER, pivot=(1, 1)).as_3d(), (2, 1, 9), (1, 2, 9)),
        (reflect((0, 0, 2), point=(0, 0, 1)), (1, 2, 3), (1, 2, -1)),
        (reflect((1, -1)), (3, 1), (1, 3)),
        (compose([translate((1, 0)), scale((2, 2))]), (1, 1), (3, 2)),
        (compose([]), (1, 2, 3), (1, 2, 3)),
        (Quaternion.from_euler("z", QUARTER) @ translate((1, 0, 0)), (0, 0, 0), (0, 1, 0)),
        (translate((1, 0, 0)) @ Quaternion.from_euler("z", QUARTER).as_scipy(), (1, 0, 0), (1, 1, 0)),
        (Transform([[1, 0, 0], [0, 1, 0], [1, 0, 1]]), (1, 4), (0.5, 2)),
        (marey.perspective(QUARTER, 2, 1, 10), (2, 1, -1), (1, 1, -1)),
        (marey.perspective(QUARTER, 2, 1, 10), (-20, 5, -10), (-1, 0.5, 1)),
        (marey.perspective(QUARTER, 1, 1, np.inf), (0, 0, -4), (0, 0, 0.5)),
        (marey.orthographic(0, 4, -1, 2, 1, 9), (0, 2, -1), (-1, 1, -1)),
        (marey.orthographic(0, 4, -1, 2, 1, 9), (4, -1, -9), (1, -1, 1)),
        (marey.viewport(400, 300), (-1, 1, -1), (-0.5, -0.5, 0)),
        (marey.viewport(400, 300, corner=(10, 20)), (1, -1, 1), (409.5, 319.5, 1)),
    ],
    ids=repr,
)
def test_known_values_there_and_back(transform, point, expected):
    close(transform(point), expected)
    close(transform.inverse()(expected), point)
    close(transform(np.tile(point, (3, 111, 1))), np.tile(expected, (3, 111, 1)))
    close(eval(repr(transform), {"inf": np.inf, **{n: getattr(marey, n) for n in MAKERS}})(point), expected, 1e-4)
    assert pickle.loads(pickle.dumps(transform)).inverse() == transform.inverse()


@both
@quick
@given(data=st.data())
def test_group_laws(size, data):
    a, b, c = (data.draw(transforms(size)) for _ in range(3))
    point = data.draw(vectors(size))
    close(((a @ b) @ c).matrix, (a @ (b @ c)).matrix, 1e-7)
    close((a @ b)(point), a(b(point)), 1e-8)
    close((a @ a.inverse()).matrix, np.eye(size + 1))
    close((a @ b).inverse().matrix, (b.inverse() @ a.inverse()).matrix, 1e-8)
    assert a.inverse().inverse() == a
    assert_array_equal(a.inverse().matrix[-1], np.eye(size + 1)[-1])


@both
@quick
@given(data=st.data())
def test_a_rigid_inverse_is_exactly_the_transpose(size, data):
    rigid = compose(data.draw(st.lists(rigid_steps(size), min_size=1, max_size=5)))
    for transform in rigid, Transform(rigid.matrix):
        assert_array_equal(transform.inverse().matrix[:-1, :-1], rigid.matrix[:-1, :-1].T)


def test_the_inverse_survives_scales_that_a_solver_cannot_undo():
    squash = scale((1e-18, 1, 1e9)) @ rotate((1, 2, 3), 1.0)
    close(squash.inverse()(squash((1, 2, 3))), (1, 2, 3))
    close(Transform(squash.matrix).inverse()(squash((1, 2, 3))), (1, 2, 3))


@quick
@given(transforms(3), directions(), directions(), vectors(), st.booleans())
def test_directions_follow_points_and_normals_stay_square(transform, normal, other, point, projected):
    if projected:
        transform = marey.perspective(1, 1.5, 1, 50) @ translate(np.subtract((1, 2, -9), transform(point))) @ transform
    tangent, step = np.cross(normal, other), 1e-5
    carried = transform.apply_to_directions([tangent, normal], at=point)
    close(carried[0], (transform(point + step * tangent) - transform(point - step * tangent)) / (2 * step), 1e-6)
    turned = transform.apply_to_normals(normal, at=point)
    close([np.linalg.norm(turned), turned @ carried[0]], [1, 0])
    assert turned @ carried[1] > 0


def test_odd_inputs_keep_their_shape():
    move, lens = translate((1, 2, 3)), marey.perspective(1, 1, 1, 2)
    assert move([]).shape == lens(np.empty((0, 3))).shape == (0, 3)
    columns = np.arange(3000.0).reshape(3, 1000).T
    assert_array_equal(move(columns), np.add(columns, (1, 2, 3)))
    assert_array_equal(move.apply_to_normals([(0, 0, 0), (0, 2, 0)]), [(0, 0, 0), (0, 1, 0)])
    assert np.isnan(lens((1, 1, 0))).all()


def test_a_composition_prints_and_steps():
    chain = translate((1, 0)) @ rotate_2d(QUARTER, pivot=(0, 1)) @ scale((2, 2))
    assert str(chain) == "translate((1, 0)) @ rotate_2d(1.5708, pivot=(0, 1)) @ scale((2, 2))"
    assert chain.steps[0] == scale((2, 2))
    assert compose(reversed(chain.steps)) == chain
    stages = [(1, 0), (2, 0), (1, 3), (2, 3)]
    close(chain.stages((1, 0)), stages)
    close([chain.partway(t)((1, 0)) for t in (-1, 0, 1 / 3, 2 / 3, 1, 2)], [stages[0], *stages, stages[-1]])
    close(chain.partway(0.5)((1, 0)), rotate_2d(QUARTER / 2, pivot=(0, 1))((2, 0)))


def test_partway_sweeps_a_whole_turn():
    close(rotate((0, 0, 1), 2 * np.pi).partway(0.25)((1, 0, 0)), (0, 1, 0))


@both
@quick
@given(data=st.data(), t=st.floats(0, 1))
def test_partway_is_continuous_and_an_inverse_is_too(size, data, t):
    transform = data.draw(transforms(size))
    for way in transform, transform.inverse().as_3d():
        for moment in (t, *np.linspace(0, 1, len(way.steps) + 1)):
            close(way.partway(moment - 1e-11).matrix, way.partway(moment + 1e-11).matrix, 1e-5)


@both
@quick
@given(data=st.data(), t=st.floats(0, 1))
def test_interpolation_keeps_rigid_transforms_rigid(size, data, t):
    a, b = data.draw(rigid_steps(size)), data.draw(rigid_steps(size))
    linear = a.interpolate(b, t).matrix[:-1, :-1]
    close(linear @ linear.T, np.eye(size))
    assert (a.interpolate(b, 0), a.interpolate(b, 1)) == (a, b)


def test_interpolation_blends_each_part():
    end = translate((4, 0, 0)) @ rotate((0, 0, 1), 2.0) @ scale((3, 1, 1))
    middle = translate((2, 0, 0)) @ rotate((0, 0, 1), 1.0) @ scale((2, 1, 1))
    close(Transform.identity().interpolate(end, 0.5).matrix, middle.matrix)
    mirror = reflect((0, 1, 0))
    close(mirror.interpolate(end @ mirror, 0.5).matrix, (middle @ mirror).matrix)


def test_endless_accumulation_stays_small_and_invertible():
    pose, step = Transform.identity(), rotate((0, 0, 1), 0.001) @ scale(1.0001)
    for _ in range(2000):
        pose = step @ pose
    assert len(pose.steps) <= 256
    close(pose.inverse().matrix, (rotate((0, 0, 1), -2) @ scale(1.0001**-2000)).matrix)


def test_a_transform_cannot_be_changed():
    source = np.eye(4)
    transform = Transform(source)
    source[0, 3] = np.asarray(transform)[1, 3] = 5
    assert transform == Transform.identity()
    with pytest.raises(ValueError, match="read-only"):
        transform.matrix[0, 3] = 5


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: (translate((1, 2, 3)) @ scale((1, 0, 1))).inverse(), "zero scale flattens the Y axis"),
        (
            lambda: Transform((rotate((1, 2, 3), 1) @ scale((1, 0, 1)) @ rotate((3, 1, 2), 2)).matrix).inverse(),
            "singular",
        ),
        (lambda: compose([scale(0), *[scale(1)] * 300]).inverse(), "singular"),
        (lambda: translate((1, 2)) @ scale(2), "2D .* 3D"),
        (lambda: Transform(np.eye(3))((1, 2, 3)), "is 2D"),
        (lambda: scale(2)((1, 2)), r"shape \(3,\)"),
        (lambda: scale(2) @ np.ones(3), "call it"),
        (lambda: np.eye(4) @ scale(2), r"Transform\(matrix\)"),
        (lambda: Quaternion.identity(2) @ scale(2), "one rotation"),
        (lambda: Transform(np.ones((3, 4))), "shape"),
        (lambda: translate((0, np.inf)), "finite"),
        (lambda: rotate((0, 0, 0), 1), "zero length"),
        (lambda: marey.perspective(60, 1, 1, 2), "radians"),
        (lambda: marey.perspective(1, 1, 0, 2), "near"),
        (lambda: marey.perspective(1, 1, 2, 2), "far"),
        (lambda: marey.perspective(1, 1, 1, 2).apply_to_normals((0, 0, 1)), "at="),
        (lambda: marey.orthographic(0, 1, 2, 2, 0, 1), "bottom and top"),
        (lambda: marey.ndc_to_screen(0, 3), "whole pixels"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()

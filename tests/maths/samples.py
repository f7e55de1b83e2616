"""Hypothesis strategies that dwell on the awkward values: no turn, tiny turns, half turns and mirrors."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

import marey

quick = settings(
    max_examples=60, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)

angles = st.sampled_from([0.0, 1e-12, -1e-7, np.pi / 2, np.pi, -np.pi, np.pi - 1e-9, 2 * np.pi]) | st.floats(-7, 7)


def vectors(size=3):
    return st.tuples(*[st.floats(-10, 10)] * size).map(np.array)


def directions(size=3):
    return vectors(size).filter(lambda v: np.linalg.norm(v) > 1e-3).map(lambda v: v / np.linalg.norm(v))


rotations = st.builds(marey.Quaternion.from_axis_angle, directions(), angles)


def rigid_steps(size):
    if size == 2:
        turns = st.builds(marey.rotate_2d, angles, pivot=vectors(2))
    else:
        turns = st.builds(marey.rotate, directions(), angles, pivot=vectors())
    return turns | st.builds(marey.translate, vectors(size))


def transforms(size):
    factors = st.tuples(*[st.floats(0.3, 3) | st.floats(-3, -0.3)] * size)
    steps = (
        rigid_steps(size)
        | st.builds(marey.scale, factors, pivot=vectors(size))
        | st.builds(marey.reflect, directions(size), point=vectors(size))
    )
    plain = st.lists(steps, min_size=2, max_size=2).map(lambda pair: marey.Transform(marey.compose(pair).matrix))
    return st.lists(steps | plain, min_size=1, max_size=3).map(marey.compose)

"""Rotations and transforms beside SciPy's, and projection beside OpenCV's."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scenes import Sources
from timing import Entrant, Row, Step, same_numbers, versus

import marey

MILLION = 1_000_000
K = np.array([[600.0, 0, 320], [0, 600, 240], [0, 0, 1]])
DISTORTION = np.array([-0.2, 0.05, 1e-3, 1e-3, 0])


def _points(count: int) -> np.ndarray:
    """One point alone has the shape (3,)."""
    return np.random.default_rng(0).uniform((-1, -1, 2), (1, 1, 5), (count, 3)).squeeze()


def _turns(count: int, seed: int = 1) -> marey.Quaternion:
    return marey.Quaternion.from_xyzw(np.random.default_rng(seed).normal(size=(count, 4)).squeeze())


def composing(count: int, *, peer: bool) -> Step:
    first, second = _turns(count), _turns(count, seed=2)
    return partial(first.as_scipy().__mul__, second.as_scipy()) if peer else partial(first.__matmul__, second)


def turning(rotations: int, points: int, *, peer: bool) -> Step:
    turns = _turns(rotations)
    return partial((turns.as_scipy() if peer else turns).apply, _points(points))


def moving(points: int, *, peer: bool) -> Step:
    pose = marey.translate((1, 2, 3)) @ _turns(1)
    if not peer:
        return partial(pose, _points(points))
    from scipy.spatial.transform import RigidTransform

    return partial(RigidTransform.from_matrix(np.array(pose)).apply, _points(points))


def projecting(count: int, *, peer: bool) -> Step:
    points, zero = _points(count), np.zeros(3)
    if not peer:
        return partial(marey.Camera.from_opencv(K, (640, 480), distortion=DISTORTION).project, points)
    import cv2

    return lambda: cv2.projectPoints(points, zero, zero, K, DISTORTION)[0][:, 0]


CASES = (
    ("Compose a million rotations", partial(composing, MILLION), "SciPy", 2),
    ("Apply a million rotations", partial(turning, MILLION, MILLION), "SciPy", 2),
    ("One rotation, a million points", partial(turning, 1, MILLION), "SciPy", 1),
    ("One transform, a million points", partial(moving, MILLION), "SciPy", None),
    ("Compose two rotations", partial(composing, 1), "SciPy", None),
    ("One rotation, one point", partial(turning, 1, 1), "SciPy", None),
    ("One transform, one point", partial(moving, 1), "SciPy", None),
    ("100,000 points through a lens", partial(projecting, 100_000), "OpenCV", None),
)


def transforms(_: Sources) -> Iterator[Row]:
    for case, prepare, name, target in CASES:
        ours, peer = Entrant("marey", partial(prepare, peer=False)), Entrant(name, partial(prepare, peer=True))
        yield versus(case, ours, peer, target=target, agree=same_numbers)

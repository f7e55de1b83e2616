"""Rotations, transforms and projection beside SciPy's and OpenCV's: `python benchmarks/transforms.py`.

Needs the `test` extra. Each case is checked to give the same answer in both libraries before it is timed.
"""

import timeit

import cv2
import numpy as np
from scipy.spatial.transform import RigidTransform

import marey

MILLION = 1_000_000


def cases():
    rng = np.random.default_rng(0)
    points = rng.uniform((-1, -1, 2), (1, 1, 5), (MILLION, 3))
    point = points[0]
    a, b = map(marey.Quaternion.from_xyzw, rng.normal(size=(2, MILLION, 4)))
    turn, scipy_a, scipy_b = a[0], a.as_scipy(), b.as_scipy()
    scipy_turn, pose = scipy_a[0], marey.translate((1, 2, 3)) @ turn
    scipy_pose = RigidTransform.from_matrix(np.array(pose))
    K, distortion = np.array([[600.0, 0, 320], [0, 600, 240], [0, 0, 1]]), np.array([-0.2, 0.05, 1e-3, 1e-3, 0])
    camera, few, zero = marey.Camera.from_opencv(K, (640, 480), distortion=distortion), points[:100_000], np.zeros(3)
    return {
        "compose a million rotations": (lambda: a @ b, lambda: scipy_a * scipy_b),
        "apply a million rotations": (lambda: a.apply(points), lambda: scipy_a.apply(points)),
        "one rotation, a million points": (lambda: turn.apply(points), lambda: scipy_turn.apply(points)),
        "one transform, a million points": (lambda: pose(points), lambda: scipy_pose.apply(points)),
        "compose two rotations": (lambda: turn @ turn, lambda: scipy_turn * scipy_turn),
        "one rotation, one point": (lambda: turn.apply(point), lambda: scipy_turn.apply(point)),
        "one transform, one point": (lambda: pose(point), lambda: scipy_pose.apply(point)),
        "100,000 points through a lens": (
            lambda: camera.project(few),
            lambda: cv2.projectPoints(few, zero, zero, K, distortion)[0][:, 0],
        ),
    }


def numbers(result):
    return result if isinstance(result, np.ndarray) else result.as_matrix()


def microseconds(run):
    number = max(1, int(0.02 / timeit.timeit(run, number=1)))
    return min(timeit.repeat(run, number=number, repeat=5)) / number * 1e6


if __name__ == "__main__":
    print(f"{'':32}{'marey, µs':>12}{'peer, µs':>12}{'ratio':>8}")
    for name, (ours, theirs) in cases().items():
        np.testing.assert_allclose(numbers(ours()), numbers(theirs()), atol=1e-9)
        our_time, their_time = microseconds(ours), microseconds(theirs)
        print(f"{name:32}{our_time:12,.1f}{their_time:12,.1f}{their_time / our_time:8.1f}")

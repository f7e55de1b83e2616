import numpy as np
import pytest

from marey.maths import bulk

LAYOUTS = {
    "packed": lambda points: points,
    "single": lambda points: points.astype(np.float32),
    "by column": np.asfortranarray,
    "among others": lambda points: np.hstack([points, points])[:, 3:],
    "backward": lambda points: points[::-1],
    "stacked": lambda points: points.reshape(3, -1, 3),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("compiled", [False, True])
def test_many_points_move_as_each_does_alone(layout, compiled, monkeypatch):
    monkeypatch.setattr(bulk, "_WORTH_COMPILING", 0 if compiled else np.inf)
    chance = np.random.default_rng(0)
    points, linear, (before, after) = chance.normal(size=(4101, 3)), chance.normal(size=(3, 3)), chance.random((2, 3))
    points[7, 1] = np.nan
    points = LAYOUTS[layout](points)
    for shifts in {}, {"before": before}, {"after": list(after)}, {"before": before, "after": after}:
        expected = np.einsum("ij,...j", linear, points + shifts.get("before", 0)) + shifts.get("after", 0)
        turned = bulk.moved(points, linear, **shifts)
        np.testing.assert_allclose(turned, expected, atol=1e-14)
        assert turned.flags.c_contiguous

"""Where rays meet planes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from marey import Ray

FLOOR = (0, 0, 0), (0, 0, 1)


def test_a_plane_is_hit_from_either_side():
    assert_allclose(Ray((0, 0, 2), (3, 0, -3)).intersect_plane(*FLOOR), (2, 0, 0), atol=1e-15)
    assert_allclose(Ray((0, 0, -2), (0, 1, 1)).intersect_plane((5, 5, 1), (0, 0, 7)), (0, 3, 1))
    assert_allclose(Ray((1, 2, 0), (0, 0, 1)).intersect_plane(*FLOOR), (1, 2, 0))


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 1, 1), (1, 0, -1e-17)])
def test_a_miss_gives_none(direction):
    assert Ray((0, 0, 2), direction).intersect_plane(*FLOOR) is None


def test_a_batch_marks_misses_with_nan():
    rays = Ray((0, 0, 2), [(0, 0, -5), (0, 0, 1), (1, 0, 0)])
    assert_allclose(rays.intersect_plane(*FLOOR), [(0, 0, 0), [np.nan] * 3, [np.nan] * 3])
    assert_allclose(rays.at(2), [(0, 0, 0), (0, 0, 4), (2, 0, 2)])


def test_a_2d_ray_meets_a_line():
    assert_allclose(Ray((0, 2), (3, -3)).intersect_plane((9, 1), (0, 5)), (1, 1))
    assert_allclose(Ray((0, 2), [(0, -4), (1, 0)]).intersect_plane((0, 0), (0, 1)), [(0, 0), [np.nan] * 2])


def test_a_ray_needs_a_direction():
    with pytest.raises(ValueError, match="zero length"):
        Ray((0, 0, 0), (0, 0, 0))

import numpy as np
import pytest

from marey.jit.compiler import kernel
from marey.jit.lanes import WIDTH
from marey.jit.triples import add_triples, gather_triples, load_triples, store_triples


@kernel
def shuffle_rows(values, indices, picked, sums):
    for row in range(0, len(indices), WIDTH):
        source, target, _ = load_triples(indices, row)
        x, y, z = gather_triples(values, 3 * source)
        store_triples(picked, row, x, y, z)
        x, y, z = load_triples(picked, row)
        add_triples(sums, 4 * target, x, y, z)


@pytest.mark.parametrize("count", [1, 15, 16, 17, 100])
def test_triples_agree_with_numpy_and_stay_inside_their_arrays(count):
    rng = np.random.default_rng(count)
    values, indices = rng.integers(-9, 9, (7, 3)).astype(np.float32), rng.integers(0, 7, (count, 3), np.int32)
    room, sums = np.full((count + WIDTH, 3), 99, np.float32), np.zeros((7, 4), np.float32)
    shuffle_rows(values, indices, room[:count], sums)

    expected = np.zeros((7, 3))
    np.add.at(expected, indices[:, 1], values[indices[:, 0]])
    assert (room[:count] == values[indices[:, 0]]).all()
    assert (room[count:] == 99).all()
    assert (sums[:, :3] == expected).all()

import numpy as np

from marey.kernels.compiler import kernel
from marey.kernels.lanes import highest_lane, iota, lane_bits, maximum, minimum, sqrt, to_float, to_int, where
from marey.kernels.memory import append_rows, array_at, gather, gather_rows, load, load_quads, store, store_bytes


def test_arithmetic_matches_numpy():
    @kernel
    def compute(x, out):
        a = load(x, 0)
        a += 1
        store(out, 0, where((a > 1.5) & ~(iota() == 3), sqrt(a) / 2 - a * 3, -a))
        store(out, 16, to_float(to_int(a * 100) >> 2 & 7))
        store(out, 32, minimum(maximum(load(x, 16), 0), 0.5))
        return lane_bits(a > 1.5), highest_lane(a)

    x, out = np.random.default_rng(0).random((2, 16), np.float32), np.empty((3, 16), np.float32)
    x[1, 4] = np.nan
    bits, highest = compute(x, out)
    a = x[0] + 1
    np.testing.assert_allclose(out[0], np.where((a > 1.5) & (np.arange(16) != 3), np.sqrt(a) / 2 - a * 3, -a), 1e-6)
    assert (out[1] == (a * 100).astype(int) >> 2 & 7).all()
    assert (out[2] == np.nan_to_num(x[1]).clip(0, 0.5)).all()
    assert (bits, highest) == ((a > 1.5) @ 2 ** np.arange(16), a.max())


def test_rows_are_gathered_and_appended():
    @kernel
    def copy_odd(address, size, rows, out, firsts):
        table, row = array_at(address, size, np.float32), load(rows, 0)
        append_rows(out, 0, 8, (row & 1) == 1, gather_rows(table, row * 8, 8))
        store(firsts, 0, gather(table, row * 8))

    rng = np.random.default_rng(1)
    table, rows = rng.random((50, 8), np.float32), rng.integers(50, size=16, dtype=np.int32)
    out, firsts = np.zeros((17, 8), np.float32), np.zeros(16, np.float32)
    copy_odd(table.ctypes.data, table.size, rows, out, firsts)
    odd = rows[rows % 2 == 1]
    assert (out[: len(odd)] == table[odd]).all()
    assert (firsts == table[rows, 0]).all()


def test_a_block_becomes_packed_bytes():
    @kernel
    def pack(image, out):
        store_bytes(out, 0, load_quads(image, 4, 8), 0, 3)

    image, out = np.random.default_rng(2).integers(256, size=(4, 8, 4), dtype=np.uint8), np.zeros((4, 4, 3), np.uint8)
    pack(image.view(np.int32), out)
    assert (out == image[:, 4:, :3]).all()

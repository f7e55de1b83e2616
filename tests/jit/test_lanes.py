import os
import subprocess
import sys

import numpy as np
import pytest
from llvmlite import binding

from marey.jit import lanes, memory
from marey.jit.bits import count_bits, lowest_bit, set_bits
from marey.jit.compiler import CHECKED, kernel
from marey.jit.lanes import WIDTH, float_bits, iota, lane_bits, maximum, minimum, to_float, to_int, where
from marey.jit.memory import load, store

LANES = np.arange(WIDTH)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_arithmetic_matches_numpy(rng):
    @kernel
    def compute(x, out):
        a, b = memory.load_many(x, 0, 2)
        a += 1
        store(out, 0, where((a > 1.5) & ~(iota() == 3), lanes.sqrt(a) / 2 - a * 3, -a))
        store(out, 16, (to_float(to_int(a * 64) >> 2 & 7), minimum(maximum(b, 0), 0.5), lanes.rsqrt(a)))
        store(out, 64, (lanes.floor(a * -4), lanes.fma(a, a, 2), lanes.from_bits(float_bits(a) ^ -(2**31))))

    x, out = rng.random((2, WIDTH), np.float32), np.empty((7, WIDTH), np.float32)
    x[1, 4] = np.nan
    compute(x, out)
    a, clamped = x[0] + 1, np.nan_to_num(x[1]).clip(0, 0.5)
    chosen = np.where((a > 1.5) & (LANES != 3), np.sqrt(a) / 2 - a * 3, -a)
    expected = chosen, (a * 64).astype(int) >> 2 & 7, clamped, a**-0.5, np.floor(a * -4), a * a + 2, -a
    np.testing.assert_allclose(out, expected, 1e-6)


def test_masks_and_reductions(rng):
    @kernel
    def summarise(x):
        values = load(x, 0)
        large = values > 0.5
        bits = lane_bits(large)
        tests = lanes.any_lane(large), lanes.all_lanes(large), count_bits(bits), lowest_bit(bits | 2**WIDTH)
        return bits, tests, lanes.lowest_lane(values), lanes.highest_lane(values), lanes.lane(values, 5)

    for x in rng.random((3, WIDTH), np.float32) + np.float32([[-1], [0], [1]]):
        large = x > 0.5
        tests = large.any(), large.all(), large.sum(), np.append(large, True).argmax()
        assert summarise(x) == (large @ 2**LANES, tests, x.min(), x.max(), x[5])


def test_chosen_lanes_are_appended_in_order(rng):
    @kernel
    def keep_large(x, by_append, by_bits):
        end = count = 0
        for at in range(0, x.size, WIDTH):
            values = load(x, at)
            end = memory.append(by_append, end, values > 0.5, values)
            for place in set_bits(lane_bits(values > 0.5)):
                by_bits[count] = x[at + place]
                count += 1
        return end, count

    x = (rng.random((200, WIDTH)) + np.linspace(-0.6, 0.6, 200)[:, None]).astype(np.float32).ravel()
    outs, large = np.zeros((2, x.size + WIDTH), np.float32), x[x > 0.5]
    assert keep_large(x, *outs) == (len(large), len(large))
    assert (outs[:, : len(large)] == large).all()


@pytest.mark.skipif("+avx512f" not in binding.get_host_cpu_features().flatten(), reason="masks are words here anyway")
def test_masks_work_as_words_too():
    """As they are on every processor without AVX-512."""
    with_masks = test_arithmetic_matches_numpy, test_masks_and_reductions, test_chosen_lanes_are_appended_in_order
    tests = [f"{__file__}::{test.__name__}" for test in with_masks]
    environment = os.environ | {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", *tests]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout


def test_rows_are_gathered_and_stored(rng):
    @kernel
    def copy_rows(table, rows, out, firsts):
        memory.store_rows(out, 0, 8, memory.gather_rows(table, load(rows, 0) * 8, 8))
        store(firsts, 0, memory.gather(table, load(rows, 0) * 8))

    table, out, firsts = rng.random((50, 8), np.float32), np.zeros((WIDTH, 8), np.float32), np.zeros(WIDTH, np.float32)
    for rows in rng.integers(50, size=WIDTH, dtype=np.int32), np.full(WIDTH, 49, np.int32):
        copy_rows(table, rows, out, firsts)
        assert (out == table[rows]).all()
        assert (firsts == table[rows, 0]).all()


def test_a_block_becomes_packed_bytes(rng):
    @kernel
    def pack(image, out):
        memory.store_bytes(out, 0, memory.load_quads(image, 4, 8), 0, 3)

    image, out = rng.integers(256, size=(4, 8, 4), dtype=np.uint8), np.zeros((4, 4, 3), np.uint8)
    pack(image.view(np.int32), out)
    assert (out == image[:, 4:, :3]).all()


def test_read_only_arrays_need_no_second_compilation():
    @kernel
    def first_of(x):
        return x[0]

    for writable in False, True, False:
        (x := np.arange(3.0, 5)).flags.writeable = writable
        assert first_of(x) == 3
    assert len(first_of.signatures) == 1


@pytest.mark.skipif(not CHECKED, reason="needs MAREY_CHECKED=1")
def test_checked_lanes_stay_inside_their_array():
    @kernel
    def first_of(x, offset):
        return lanes.lane(load(x, offset), 0)

    x = np.arange(20, dtype=np.float32)
    assert first_of(x, 4) == 4
    for offset in -1, 5:
        with pytest.raises(IndexError):
            first_of(x, offset)

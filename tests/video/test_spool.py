import tracemalloc
from dataclasses import dataclass

import numpy as np

from marey.video.spool import Spool


@dataclass(frozen=True, eq=False)
class Part:
    values: np.ndarray


def test_what_was_shared_comes_back_shared():
    spool, first = Spool(), Part(np.zeros(3))
    for number in range(9):
        if number % 3 == 0:
            part = Part(np.full(3, number))
        spool.add((number, first, part))
    numbers, firsts, parts = zip(*spool, strict=True)
    assert numbers == tuple(range(9))
    assert all(each is first for each in firsts)
    assert [part.values[0] for part in parts] == [0, 0, 0, 3, 3, 3, 6, 6, 6]
    assert len({id(part) for part in parts}) == 3


def test_memory_does_not_grow_with_length():
    spool = Spool()
    tracemalloc.start()
    for number in range(400):  # 40 MB in all
        if number % 2 == 0:
            part = Part(np.full(25_000, number))
        spool.add((part,))
    total = sum(int(part.values[-1]) for (part,) in spool)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 2 * sum(range(0, 400, 2))
    assert peak < 6e6

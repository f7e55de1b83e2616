import weakref

import numpy as np
import pytest

from marey.caching import Cache


class Counted:
    """A cache of arrays of 10 bytes, which counts those that it makes and those that are alive."""

    def __init__(self, **limits):
        self.cache, self.made = Cache(lambda array: array.nbytes, **limits), []

    def misses(self, keys):
        before = len(self.made)
        for key in keys:
            assert self.cache.get(key, lambda key=key: self._make(key))[0] == key % 256
        return len(self.made) - before

    @property
    def held(self):
        return 10 * sum(each() is not None for each in self.made)

    def _make(self, key):
        array = np.full(10, key % 256, np.uint8)
        self.made.append(weakref.ref(array))
        return array


@pytest.mark.parametrize("count", [8, 9, 16, 80, 800])
def test_a_cycle_comes_to_fit(count):
    counted = Counted(least=80, most=8000)
    counted.misses([*range(count)] * 2)
    assert counted.misses(range(count)) == 0


def test_values_that_never_return_take_the_least_room():
    counted = Counted(least=80, most=8000)
    assert counted.misses(range(2000)) == 2000
    assert counted.held == 80


def test_past_the_most_room_misses_rise_by_degrees():
    misses = []
    for count in 101, 110, 150:
        counted = Counted(least=80, most=1000)
        counted.misses([*range(count)] * 5)
        misses.append(counted.misses([*range(count)] * 10) / (10 * count))
        assert counted.held == 1000
    assert misses[0] < 0.04 < misses[1] < 0.25 < misses[2] < 0.7


def test_a_value_that_is_too_large_is_kept_alone():
    counted = Counted(least=5, most=5)
    assert counted.misses([1, 1, 2, 2, 1]) == 3
    assert counted.held == 10


def test_a_value_that_is_no_longer_good_is_replaced():
    cache = Cache(len, least=6, most=6)
    cache.get("other", lambda: "abc")
    for text in "old", "new":
        assert cache.get("key", lambda text=text: text, text.__eq__) == text
    assert (cache.get("key", str), cache.get("other", str)) == ("new", "abc")

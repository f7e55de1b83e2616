"""Noticing that an array of a model has been written to, by checksums.

An array of up to `_MOST_BYTES` is read whole every time. Of a larger one, that much is read, in runs spread evenly
through it, and other runs the next time. So a change to much of it is seen at once, and any within a few looks.
"""

import numpy as np

from marey.jit.lanes import WIDTH, any_lane, iota
from marey.jit.memory import load, load_many, read, store, write
from marey.jit.stages import Stage, call
from marey.jit.structs import Struct, array, integer, structs

_MOST_BYTES = 1 << 20
_RUN = 16 * WIDTH
"""In words of four bytes."""
_PRIME = 0x1E3779B1


class Watch(Struct):
    body, tail = array(np.int32), array(np.uint8)
    """The array: whole groups of four lanes, and the bytes after those."""
    sums = array(np.int32)
    """Lanes for each turn."""
    turns, turn = integer(), integer()


class _Round(Struct):
    watches = structs(Watch)
    edited = array(np.uint8)
    differs = integer()


def watch(values: np.ndarray) -> Watch:
    memory = values.reshape(-1).view(np.uint8)
    whole, turns = memory.size - memory.size % (16 * WIDTH), -(-memory.size // _MOST_BYTES) or 1
    sums = np.zeros(turns * WIDTH, np.int32)
    made = Watch(body=memory[:whole].view(np.int32), tail=memory[whole:], sums=sums, turns=turns)
    for _ in range(turns):
        _differs(made)
    return made


class Watcher:
    def __init__(self, watches: list[Watch]) -> None:
        self._round = _Round(watches=watches, edited=np.zeros(len(watches), np.uint8), differs=_differs)

    def edited(self) -> list[int]:
        """The places in the list of those that have changed."""
        return self._round.edited.nonzero()[0].tolist() if _look(self._round) else []


@Stage
def _look(round_: _Round) -> int:
    found = 0
    for index in range(round_.edited.size):
        differs = call(round_.differs, round_.watches[index])
        write(round_.edited, index, differs)
        found |= differs
    return found


@Stage
def _differs(watch: Watch) -> int:
    """Take the next turn's checksum, and say whether it was another before."""
    words, turn = watch.body, watch.turn
    a = b = c = d = iota()
    for start in range(turn * _RUN, words.size, watch.turns * _RUN):
        for at in range(start, min(start + _RUN, words.size), 4 * WIDTH):
            p, q, r, s = load_many(words, at, 4)
            a, b, c, d = (a ^ p) * _PRIME, (b ^ q) * _PRIME, (c ^ r) * _PRIME, (d ^ s) * _PRIME
            a, b, c, d = (
                a ^ (a >> 15 & 0x1FFFF),
                b ^ (b >> 15 & 0x1FFFF),
                c ^ (c >> 15 & 0x1FFFF),
                d ^ (d >> 15 & 0x1FFFF),
            )
    rest = 0
    for at in range(watch.tail.size):
        rest = rest * 263 + read(watch.tail, at)
    total = ((a * _PRIME + b) * _PRIME + c) * _PRIME + d + rest
    differs = any_lane(total != load(watch.sums, turn * WIDTH))
    store(watch.sums, turn * WIDTH, total)
    watch.turn = (turn + 1) % watch.turns
    return int(differs)

"""Threads that share out the jobs of a stage, without returning to Python in between.

Waking a Python thread takes as long as drawing a small picture. So helpers wait in compiled code, yielding their core
to anything else that wants it, and go back to sleep only after about a millisecond without work.
"""

import ctypes
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from marey.jit.compiler import inline, kernel
from marey.jit.internals import emit_call
from marey.jit.memory import pointer_to
from marey.jit.stages import Stage
from marey.jit.structs import Struct, aligned
from marey.jit.threads import allowed_cores, start

# The words of the board that a pool shares. Those that different threads write lie on different cache lines.
_UNCLAIMED, _STAGE, _COUNT, _YIELD, _STAY = 0, 1, 2, 3, 4
_FINISHED, _FAILED = 8, 9
_MEMBERS = 16
"""From here on, two words for each member: the address of its struct, and whether it is awake."""

_PATIENCE = 2000
"""Looks at an empty board before a helper leaves."""

if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield


class ThreadPool:
    """The calling thread and its helpers, each with a struct of its own. One thread at a time may use a pool.

    No more members work than there are cores for. The others would only take turns with them, or use up a container's
    quota as they waited.
    """

    _newest = np.zeros(_MEMBERS, np.int64)

    def __init__(self, members: Sequence[Struct]) -> None:
        self._members, self._has_helpers, self._team = members, len(members) > 1, 1
        self._board = aligned(_MEMBERS + 2 * len(members), np.int64)
        self._board.fill(0)
        self._board[_YIELD] = ctypes.cast(_yield, ctypes.c_void_p).value
        self._board[_MEMBERS::2] = [member.address for member in members]
        self._awake = self._board[_MEMBERS + 1 :: 2].data
        _work(self._board, 0, 0, 0)  # Compile now: a helper that did so would hold up an exit or a fork.
        # On a busy machine, helpers wait far longer than meant, and those of short-lived pools would pile up.
        ThreadPool._newest[_STAY], ThreadPool._newest = 0, self._board

    def run(self, stage: Stage, count: int) -> None:
        """Call `stage(struct, index)` for each index below `count`, on whichever thread is free, and wait."""
        address, self._board[_STAY] = stage.address, _PATIENCE
        if count > 1 and self._has_helpers and not self._awake[1]:  # The affinity may have changed since they slept.
            self._team = min(len(self._members), allowed_cores())
        for member in range(1, min(count, self._team)):
            if not self._awake[member]:
                self._awake[member] = 1
                with suppress(RuntimeError):  # Python is closing down, or out of threads: do without.
                    start(partial(_work, self._board, member, 0, 0))
        if not _work(self._board, 0, address, count):
            raise IndexError("a kernel reached outside an array")


@kernel
def _work(board: Any, member: int, stage: int, count: int) -> bool:
    """Member 0 posts the jobs and stays until they are done. The others stay while jobs keep coming."""
    if member == 0:
        board[_STAGE], board[_COUNT], board[_FINISHED], board[_FAILED] = stage, count, 0, 0
        _exchange(board, _UNCLAIMED, count)
    idle = 0
    while _peek(board, _FINISHED) < count if member == 0 else idle < _peek(board, _STAY):
        if _do_one(board, member):
            idle = 0
        else:
            idle += 1
            _call_c(board[_YIELD])
    board[_MEMBERS + 2 * member + 1] = 0
    return board[_FAILED] == 0


@inline
def _do_one(board: Any, member: int) -> bool:
    if _peek(board, _UNCLAIMED) <= 0:
        return False
    unclaimed = _add(board, _UNCLAIMED, -1)
    if unclaimed <= 0:
        return False
    # The stage cannot change now, since it is not over until this job is.
    if _fails(board[_STAGE], board[_MEMBERS + 2 * member], board[_COUNT] - unclaimed):
        board[_FAILED] = 1
    _add(board, _FINISHED, 1)
    return True


def _atomic(operation: str) -> Any:
    @intrinsic
    def apply(_: Any, board: Any, word: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, pointer_to(context, builder, board, *args[:2]), args[2], "acq_rel")

        return types.int64(board, types.intp, types.int64), emit

    return apply


_add, _exchange = _atomic("add"), _atomic("xchg")
"""Each gives the word as it was before."""


@intrinsic
def _peek(_: Any, board: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(pointer_to(context, builder, board, *args), "acquire", 8, typ=ir.IntType(64))

    return types.int64(board, types.intp), emit


@intrinsic
def _fails(_: Any, stage: Any, struct: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_call(context, builder, args[0], signature.args[1:], args[1:])[0].is_error

    return types.boolean(types.int64, types.int64, types.int64), emit


@intrinsic
def _call_c(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.call(builder.inttoptr(args[0], ir.FunctionType(ir.IntType(32), []).as_pointer()), [])

    return types.void(types.int64), emit

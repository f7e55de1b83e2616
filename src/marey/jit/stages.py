"""Kernels that call one another through pointers.

Numba copies a subroutine into each caller, and compiles it again there. A stage is compiled once, alone, and only if
Python asks for its address, so a feature that a scene does not use costs it nothing.
"""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

from numba import types
from numba.extending import intrinsic

from marey.jit.compiler import CHECKED, kernel
from marey.jit.internals import address_of, emit_call, emit_reraise


class Stage:
    """A decorator for a function of a `Struct` and some integers, which returns an integer or None."""

    def __init__(self, function: Callable[..., int | None]) -> None:
        self._dispatcher: Any = kernel(function)

    def __call__(self, struct: Any, *integers: int) -> Any:
        """Run it on this thread."""
        return self._compiled[0](struct.address, *integers)

    @cached_property
    def address(self) -> int:
        """Compile the stage, or fetch it from the cache."""
        return address_of(self._dispatcher, self._compiled[1])

    @cached_property
    def _compiled(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        parameters = inspect.signature(self._dispatcher.py_func).parameters.values()
        kinds = tuple(getattr(parameter.annotation, "numba_type", types.int64) for parameter in parameters)
        return self._dispatcher.compile(kinds), kinds


@intrinsic
def call(_: Any, address: Any, *arguments: Any) -> Any:
    """Run the stage at `address` on a struct and some integers."""
    kinds = arguments[0], *[types.int64] * (len(arguments) - 1)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [builder.extract_value(args[1], index) for index in range(len(kinds))]
        status, result = emit_call(context, builder, args[0], kinds, values)
        if CHECKED:
            emit_reraise(context, builder, status)
        return result

    return types.int64(types.int64, types.StarArgTuple.from_types(kinds)), emit

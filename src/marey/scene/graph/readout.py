"""The arrays that a node's properties give."""

from typing import Any

import numpy as np

from marey.maths.arrays import Floats


class Readout(np.ndarray):
    """A read-only copy of a pose, so that `node.position[0] = 1` raises where a plain copy would do nothing.

    `node.position += step` still works: it makes a new array, which Python then assigns. Results are plain arrays.
    """

    __slots__ = ()

    def __setitem__(self, index: Any, value: Any) -> None:
        if not self.flags.writeable:
            raise ValueError("this array is a read-only copy of a pose: change a .copy() of it, and assign that whole")
        super().__setitem__(index, value)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.array(self).__reduce_ex__(protocol)

    def copy(self, order: Any = "C") -> Any:
        return np.array(self, order=order)


def _augmented(operation: np.ufunc) -> Any:
    return lambda self, other: operation(self, other, out=self if self.flags.writeable else None)


_OPERATIONS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "matmul": np.matmul}
for _name, _operation in _OPERATIONS.items():
    setattr(Readout, f"__i{_name}__", _augmented(_operation))


def readout(array: Floats) -> Floats:
    """Wrap an array that nothing will write to again."""
    array = array.view(Readout)
    array.setflags(False)  # type: ignore[call-arg]  # The keyword would double the cost of a read.
    return array

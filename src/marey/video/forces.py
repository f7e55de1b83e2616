"""Vectors that change with time, such as contact forces, to be shown as arrows."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats, as_finite, as_floats, as_positive, as_vector
from marey.scene.color import ColorLike, as_opaque
from marey.scene.graph.node import Node


@dataclass(frozen=True, eq=False)
class Force:
    """An arrow that starts at a node, for the `forces` of `record`.

    Args:
        node: A node or its name.
        vectors: (N, 3), or a function from the time in seconds to one vector.
        times: Those of the N vectors, in seconds. By default they are spread evenly over the motion.
        local: Whether they are in the node's axes, as a wrist sensor gives them, and not the world's.
        scale: Metres of arrow for each unit. By default, all forces share the one at which the largest is 0.4 of the
            subject's size. A function needs one.
        color: The arrow's.
    """

    node: Node | str
    vectors: ArrayLike | Callable[[float], ArrayLike]
    _: KW_ONLY
    times: ArrayLike | None = None
    local: bool = False
    scale: float | None = None
    color: ColorLike = (0.86, 0.15, 0.3)

    def __post_init__(self) -> None:
        vars(self).update(color=as_opaque(self.color), scale=self.scale and as_positive(self.scale, "scale"))
        if callable(self.vectors):
            if not self.scale:
                raise ValueError("a force that is a function needs a scale: the metres of arrow for each of its units")
            return
        shape = as_floats(self.vectors, "vectors").shape
        if shape[1:] != (3,) or not shape[0]:
            raise ValueError(f"vectors must have shape (N, 3), not {shape}")
        times = None if self.times is None else as_finite(self.times, "times", shape[:1])
        if times is not None and (np.diff(times) < 0).any():
            raise ValueError("the times of a force must not go back")
        vars(self).update(vectors=np.asfortranarray(as_finite(self.vectors, "vectors", shape)), times=times)

    @property
    def largest(self) -> float:
        """The greatest length of its vectors, or 0 for a function."""
        return 0.0 if callable(self.vectors) else float(np.linalg.norm(np.asarray(self.vectors), axis=1).max())

    def over(self, duration: float) -> Callable[[float], Floats]:
        """The vector at any time of a motion that lasts this long."""
        if callable(vectors := self.vectors):
            return lambda time: as_vector(vectors(time), "a force")
        columns = np.transpose(vectors)
        times = np.linspace(0, duration, columns.shape[1]) if self.times is None else np.array(self.times)
        return lambda time: np.array([np.interp(time, times, column) for column in columns])

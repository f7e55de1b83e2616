"""What `VideoWriter` asks of each kind of output."""

from collections.abc import Callable
from typing import Protocol

from marey.maths.arrays import Pixels


class Planar(Protocol):
    """A picture that may be able to fill a movie's planes with no detour through RGB."""

    @property
    def is_planar(self) -> bool: ...

    @property
    def shape(self) -> tuple[int, ...]: ...

    def fill_planes(self, y: Pixels, u: Pixels, v: Pixels) -> None: ...


class Encoder(Protocol):
    """Turns frames of one shape into one output.

    Each is made by a context manager, which completes the output if its block ends well and leaves no trace if not.
    """

    threads: int
    """How many of the jobs that `accept` returns may run at once. With 1 they run in order."""

    def accept(self, pixels: Pixels) -> Callable[[], object]:
        """Take the next frame, and return the slow part of the work, which no longer needs `pixels`.

        They are read-only and C-contiguous: (height, width, 3 or 4) sRGB with straight alpha.
        """

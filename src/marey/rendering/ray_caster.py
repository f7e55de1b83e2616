"""Where rays meet a subject."""

import math
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marey import forks
from marey.drawlist.builder import SnapshotBuilder
from marey.jit.threads import usable_cores
from marey.keywords import spell_checked
from marey.maths.arrays import Floats, as_number, as_points
from marey.rendering.renderer import as_threads
from marey.scene.attributes import Guarded
from marey.scene.edits import Setting, flag
from marey.scene.graph.node import Node, require_subject

if TYPE_CHECKING:
    from marey.backends.raytrace.casting import Caster


@dataclass(frozen=True, eq=False)
class Hits:
    """What `RayCaster.cast` found. Each array has the shape of the rays, and vectors are in world axes."""

    distance: Floats
    """From the ray's origin, in scene units. Infinite for a miss."""
    ids: NDArray[np.int32]
    """As in `Frame.ids`. 0 for a miss."""
    faces: NDArray[np.int32]
    """Rows of the mesh's `faces`. -1 for a miss."""
    points: Floats
    """(..., 3). NaN for a miss."""
    normals: NDArray[np.float32]
    """(..., 3) unit vectors, as in `Frame.normals`: smooth where the mesh is, on the ray's side. 0 for a miss."""
    barycentrics: NDArray[np.float32]
    """(..., 3): the weights of the face's corners. 0 for a miss."""
    nodes: Mapping[int, Node] = field(repr=False)
    """The node that has each id."""


class RayCaster(Guarded):
    """Casts rays at the meshes of a node and all below it, as they are at each `cast`.

    Rays meet the surfaces that depth and ids show. They pass through hidden nodes, helpers, lines, points and the clear
    parts of textures, and through the backs of one-sided faces unless `back_faces`. `threads` is as for `Renderer`.

    >>> import marey
    >>> round(float(RayCaster(marey.Mesh(marey.box())).cast((0, 0, 2), (0, 0, -1)).distance), 6)
    1.5
    """

    back_faces: Setting[bool] = Setting(flag)

    _state: "tuple[SnapshotBuilder, Caster] | None"

    @spell_checked
    def __init__(self, subject: Node, *, back_faces: bool = False, threads: int | None = None) -> None:
        require_subject(subject)
        self._subject, self.back_faces, self._threads = subject, back_faces, as_threads(threads)
        self._start_afresh()

    @property
    def subject(self) -> Node:
        return self._subject

    @spell_checked
    def cast(self, origins: ArrayLike, directions: ArrayLike, *, near: float = 0.0, far: float = math.inf) -> Hits:
        """The first hit of each ray, from the distance `near` to the distance `far`.

        `origins` and `directions` are `(..., 3)` in world axes, and broadcast. Directions may have any length. A ray
        that holds NaN or has no direction misses, as that of a pixel outside a fisheye's circle should.
        """
        starts, ways = as_points(origins, "origins"), as_points(directions, "directions")
        try:
            shape = np.broadcast_shapes(starts.shape, ways.shape)
        except ValueError:
            raise ValueError(f"origins {starts.shape} and directions {ways.shape} must broadcast together") from None
        span = as_number(near, "near"), far if far == math.inf else as_number(far, "far")
        if not 0 <= span[0] < span[1]:
            raise ValueError(f"near must be at least 0 and less than far, not {near} and {far}")
        if self._process != os.getpid():  # After a fork, the pool's helpers are gone.
            self._start_afresh()
        with forks.put_off(), self._lock:
            # If this ends early, as at Ctrl-C, the caches may be half made, and are not put back.
            (builder, caster), self._state = self._state or self._open(), None
            snapshot = builder.snapshot("solid", None)
            found = caster.cast(snapshot, _as_rows(starts, shape), _as_rows(ways, shape), span, self.back_faces)
            self._state = builder, caster
            arrays = {name: values.reshape(shape[:-1] + values.shape[1:]) for name, values in found.items()}
            return Hits(**arrays, nodes=builder.nodes)

    def _open(self) -> "tuple[SnapshotBuilder, Caster]":
        from marey.backends.raytrace.casting import Caster

        return SnapshotBuilder(self._subject), Caster(self._threads or usable_cores())

    def _start_afresh(self) -> None:
        self._process, self._lock, self._state = os.getpid(), threading.Lock(), None

    def __getstate__(self) -> dict[str, Any]:
        """Only its subject and settings travel to another process."""
        return vars(self) | dict.fromkeys(("_process", "_lock", "_state"))

    def __repr__(self) -> str:
        return f"<RayCaster of {self._subject!r}>"


def _as_rows(vectors: Floats, shape: tuple[int, ...]) -> Floats:
    """(N, 3), or (1, 3) if all the rays share one."""
    return np.require(vectors if vectors.size == 3 else np.broadcast_to(vectors, shape), float, ("C", "A")).reshape(
        -1, 3
    )

"""From faces whose corners index each attribute separately, as in OBJ and COLLADA, to vertices in the file's order."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from marey.scene.geometry.geometry import CREASE_ANGLE, Geometry


class Attribute(NamedTuple):
    """A table of `values`, and the row of it that each corner takes. With no `rows`, it has a row for each position."""

    values: np.ndarray
    rows: NDArray[np.integer] | None = None


def build_geometry(
    positions: np.ndarray,
    corners: NDArray[np.integer],
    attributes: Mapping[str, Attribute],
    *,
    whole: bool = True,
    crease_angle: float = CREASE_ANGLE,
) -> tuple[Geometry, np.ndarray]:
    """Triangles from three `corners` each, with "normals", "uvs" (v upward) and "colors" (0 to 1) as `attributes`.

    The positions keep their order. One that the corners give several normals, uvs or colours is repeated at the end.
    Unless the triangles are the `whole` of what uses `positions`, those that they do not use are left out.
    Also gives the row of `positions` that each vertex came from.
    """
    corners = corners.ravel()
    if whole:
        kept, faces = np.arange(len(positions)), corners.astype(np.intp)
    elif len(positions) < 16 * len(corners):
        used = np.zeros(len(positions), bool)
        used[corners] = True
        kept, faces = np.flatnonzero(used), (np.cumsum(used) - 1)[corners]
    else:  # a small part of a large file must not cost a pass over all of it
        kept, faces = np.unique(corners, return_inverse=True)

    # Each vertex takes its attributes from the first corner that uses it.
    source = np.zeros(len(kept), np.intp)
    source[faces[::-1]] = np.arange(len(faces))[::-1]
    indexed = [(values, rows.ravel()) for values, rows in attributes.values() if rows is not None]
    seam = np.zeros(len(faces), bool)
    for values, rows in indexed:
        own, shared = rows, rows[source][faces]
        other = np.flatnonzero(own != shared)
        seam[other[(values.take(own[other], axis=0) != values.take(shared[other], axis=0)).any(axis=1)]] = True

    # Corners that disagree with their vertex get new ones, shared by those that agree with each other.
    if seam.any():
        on_seam = np.flatnonzero(seam)
        key = faces[on_seam]
        for values, rows in indexed:
            _, first, key = np.unique(key * len(values) + rows[on_seam], return_index=True, return_inverse=True)
        faces[on_seam] = len(kept) + key
        source = np.concatenate([source, on_seam[first]])
        kept = np.concatenate([kept, corners[on_seam[first]]])

    arrays: dict[str, Any] = {
        name: _tidy(name, values.take(kept if rows is None else rows.ravel()[source], axis=0))
        for name, (values, rows) in attributes.items()
    }
    return Geometry(positions.take(kept, axis=0), faces.reshape(-1, 3), crease_angle=crease_angle, **arrays), kept


def _tidy(name: str, values: np.ndarray) -> np.ndarray:
    """Exporters write NaN for the normal and the uv of a face with no area."""
    values = np.where(np.isfinite(values), values, 0)
    if name == "uvs":
        values[:, 1] = 1 - values[:, 1]
    return values


def first_outside(indices: np.ndarray, count: int) -> int | None:
    """The place of the first index that is not one of `count` rows."""
    if not indices.size or (indices.min() >= 0 and indices.max() < count):
        return None
    return int(np.argmin((indices >= 0) & (indices < count)))

"""Cutting up triangles that are huge beside their distance from the eye.

A driver works in float32, which rounds a corner that is a kilometre away by a tenth of a millimetre. That is nothing
where the corner is, but it moves the whole triangle. Here such triangles are cut in float64, until no piece
reaches many times as far from the eye as it comes near.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from marey.drawlist.draws import STROKE, DrawList
from marey.drawlist.geometry import BufferGeometry, Connectivity
from marey.maths.arrays import Floats

HUGE = 128
"""Float32 serves a triangle until a corner, or its mesh's origin, is this many times as far as its nearest point."""
_RATIO = 32
"""The same for the edges of the pieces."""
_MOST_FACES = 4096
"""A mesh with more is not examined: that would take longer than drawing it."""
_MOST_PIECES, _MOST_ROUNDS = 1 << 18, 64
"""Far more than any mesh is known to need. They bound the time and memory all the same."""
_CLOSEST = 1e-12
"""The least distance that is told apart from 0, as a share of a mesh's reach."""


class Pieces(NamedTuple):
    """The triangles that stand in for those of one draw."""

    geometry: BufferGeometry
    matrix: Floats
    faces: np.ndarray
    """The face that each is part of."""
    weights: Floats
    """(N, 3, 3): the barycentrics of each corner in that face."""
    clearance: float
    """None comes nearer to the eye."""


class Tessellation:
    """A draw list in which some draws have been cut up for one eye and pose."""

    def __init__(self, draw_list: DrawList, matrices: Floats, pieces: dict[int, Pieces]) -> None:
        draws, numbers = draw_list.draws.copy(), list(pieces)
        draws["node"][numbers] = len(matrices) + np.arange(len(pieces))
        draws["geometry"][numbers] = len(draw_list.geometries) + np.arange(len(pieces))
        geometries = *draw_list.geometries, *(each.geometry for each in pieces.values())
        table = draw_list.geometries.edited(geometries, range(len(draw_list.geometries), len(geometries)))
        self.draw_list = replace(draw_list, draws=draws, geometries=table)
        self.matrices = np.concatenate([matrices, [each.matrix for each in pieces.values()]])
        self.clearance = min(each.clearance for each in pieces.values())
        self._by_id = {int(draws["id"][number]): each for number, each in pieces.items()}

    @staticmethod
    def of(draw_list: DrawList, matrices: Floats, eye: Floats, suspects: list[int]) -> "Tessellation | None":
        """None if float32 serves all the draws whose numbers are `suspects`."""
        pieces = {}
        for number, draw in zip(suspects, draw_list.draws[suspects], strict=True):
            geometry = draw_list.geometries[draw["geometry"]]
            examined = not draw["flags"] & STROKE and len(geometry.connectivity.indices) <= _MOST_FACES
            if examined and (cut := _cut(geometry, matrices[draw["node"]], eye)):
                pieces[number] = cut
        return Tessellation(draw_list, matrices, pieces) if pieces else None

    def restore(self, images: dict[str, np.ndarray]) -> None:
        """Turn faces and barycentrics back into those of the whole triangles. That takes ids and faces."""
        for id_, pieces in self._by_id.items():
            seen = images["ids"] == id_
            numbers = images["faces"][seen]
            images["faces"][seen] = pieces.faces[numbers]
            if "barycentrics" in images:
                barycentrics = images["barycentrics"]
                barycentrics[seen] = np.einsum("ni,nij->nj", barycentrics[seen], pieces.weights[numbers])


def _cut(geometry: BufferGeometry, matrix: Floats, eye: Floats) -> Pieces | None:
    connectivity, origin = geometry.connectivity, matrix[:3, 3] - eye
    local = geometry.positions.astype(float)[connectivity.indices]
    corners = local @ matrix[:3, :3].T + origin
    reach = np.linalg.norm(corners, axis=2).max(axis=1)
    distances = np.maximum(_least_distances(corners), _CLOSEST * reach.max(initial=0))
    if not (np.maximum(reach, np.linalg.norm(origin)) > HUGE * distances).any():
        return None

    clearance = float(distances.min())
    table = np.dstack([corners, local, np.broadcast_to(np.eye(3), corners.shape)])
    table, faces = _split_edges(*_split_faces(table), clearance)
    corners, local, weights = np.split(table, 3, axis=2)
    anchor = local.reshape(-1, 3)[np.linalg.norm(corners, axis=2).argmin()]
    positions = (local - anchor).reshape(-1, 3).astype(np.float32)
    matrix = matrix.copy()
    matrix[:3, 3] += matrix[:3, :3] @ anchor

    def carried(values: np.ndarray | None, indices: np.ndarray | None = connectivity.indices) -> Any:
        if values is None or indices is None:
            return None
        return (weights @ values[indices[faces]]).reshape(len(positions), -1).astype(np.float32)

    indices = np.arange(len(positions), dtype=np.int32).reshape(-1, 3)
    geometry = replace(
        geometry,
        connectivity=Connectivity(indices, tuple(map(carried, connectivity.uv_sets)), carried(connectivity.colors)),
        positions=positions,
        bounds=np.array([positions.min(axis=0), positions.max(axis=0)], float),
        normals=carried(geometry.normals, geometry.normal_indices),
        normal_indices=indices,
        tangents=carried(geometry.tangents),
    )
    return Pieces(geometry, matrix, faces, weights, clearance)


def _least_distances(corners: Floats) -> Floats:
    """A lower bound on the distance from the origin to each triangle: to its plane, or to its box if that is more."""
    a, b, c = corners.transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    to_plane = np.divide(abs((normals * a).sum(axis=1)), lengths, out=np.full(len(a), np.inf), where=lengths > 0)
    return np.maximum(to_plane, np.maximum(corners.min(axis=1), -corners.max(axis=1)).max(axis=1))


def _split_faces(table: Floats) -> tuple[Floats, np.ndarray]:
    """Give each triangle a vertex where it is nearest to the origin, if that is inside it.

    `table` is (N, 3, values), with each corner's place first. Also gives the row that each piece came from.
    """
    corners = table[..., :3]
    crosses = np.cross(corners[:, (1, 2, 0)], corners[:, (2, 0, 1)])
    weights = np.einsum("nij,nj->ni", crosses, crosses.sum(axis=1))
    split = np.flatnonzero((weights > 0).all(axis=1))
    feet = np.einsum("ni,nij->nj", weights[split], table[split]) / weights[split].sum(axis=1, keepdims=True)
    thirds = table[split].repeat(3, axis=0)
    thirds[np.arange(len(thirds)), np.arange(len(thirds)) % 3] = feet.repeat(3, axis=0)
    whole = np.delete(np.arange(len(table)), split)
    return np.concatenate([table[whole], thirds]), np.concatenate([whole, split.repeat(3)])


@np.errstate(invalid="ignore", divide="ignore")  # An edge may have no length.
def _split_edges(table: Floats, faces: np.ndarray, clearance: float) -> tuple[Floats, np.ndarray]:
    """Split edges until none spans more than `_RATIO` in distance, and sort the pieces by their faces.

    Whether and where an edge is split depends on its ends alone, so neighbours agree and no crack opens.
    """
    done: list[tuple[Floats, np.ndarray]] = []
    while len(table):
        starts, ways = table[..., :3], table[:, (1, 2, 0), :3] - table[..., :3]
        to_start, lengths = np.maximum(np.linalg.norm(starts, axis=2), clearance), np.linalg.norm(ways, axis=2)
        to_end = to_start[:, (1, 2, 0)]
        closest = np.nan_to_num(np.clip(-(starts * ways).sum(axis=2) / lengths**2, 0, 1))
        least = np.maximum(np.linalg.norm(starts + closest[..., None] * ways, axis=2), clearance)
        # Edges that pass by go first, split where they are closest. One that leads away is split at a geometric mean.
        passes, mean = 2 * least < np.minimum(to_start, to_end), np.sqrt(to_start * to_end) / lengths
        shares = np.where(passes, closest, np.where(to_start < to_end, mean, 1 - mean))
        ratios = np.maximum(to_start, to_end) / least
        urgency = np.where(ratios > _RATIO, ratios / np.where(passes, _CLOSEST, 1), 0)
        long = urgency.any(axis=1) & (len(table) < _MOST_PIECES) & (len(done) < _MOST_ROUNDS)
        done.append((table[~long], faces[~long]))
        rows, edges = np.flatnonzero(long), urgency[long].argmax(axis=1)
        table = table[rows[:, None], (edges[:, None] + np.arange(3)) % 3]
        middles = table[:, 0] + (table[:, 1] - table[:, 0]) * shares[rows, edges, None]
        table, faces = table.repeat(2, axis=0), faces[rows].repeat(2)
        table[::2, 1] = table[1::2, 0] = middles
    table, faces = map(np.concatenate, zip(*done, strict=True))
    order = faces.argsort(kind="stable")
    return table[order], faces[order]

"""Optical flow: where the surface at each pixel of one picture lies in another, and whether it is seen there.

A pixel's face and barycentrics name a point of a mesh, in any pose. That point is projected by both cameras, and a ray
from the second says whether anything has come in front of it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from marey import forks
from marey.drawlist.draws import COPLANAR, DOUBLE_SIDED, SENSOR_PASS, STROKE
from marey.drawlist.geometry import BufferGeometry
from marey.maths.arrays import Floats
from marey.maths.bulk import moved
from marey.rendering.queries.frame_source import FrameSource

_CONTACT = 3 * COPLANAR
"""A surface hides a point only if it is nearer by more than this share of the point's distance."""


class Flow(NamedTuple):
    """What `Frame.flow` gives."""

    offsets: NDArray[np.float32]
    """(H, W, 2): what to add to a pixel's (x, y), even if it becomes hidden or leaves the picture.

    0 where nothing is. NaN for a surface that has gone, or that lies behind the second camera.
    """
    visible: NDArray[np.bool_]
    """(H, W): where a surface is seen in both pictures."""


def flow_between(first: FrameSource, second: FrameSource) -> Flow:
    with forks.put_off():
        from marey.rendering.queries.flow_kernels import place

    images = first.sense(("ids", "faces", "barycentrics"))
    height, width = images["ids"].shape
    pixels = np.flatnonzero(images["ids"])
    faces, weights = images["faces"].take(pixels), images["barycentrics"].reshape(-1, 3).take(pixels, axis=0)
    rows, twins = _matching_draws(first, second)
    ids = first.snapshot.draw_list.draws["id"][rows]
    by_id = np.argsort(ids)
    draws = by_id[np.searchsorted(ids[by_id], images["ids"].take(pixels))]

    before, after = np.full((2, len(pixels), 3), np.nan)
    matrices = _camera_from_draws(first, rows), _camera_from_draws(second, twins)
    for chosen, old, new in _by_geometry(first, second, rows, twins, draws):
        corners = old.connectivity.indices.take(faces[chosen], axis=0)
        place(chosen, draws, corners, weights, np.asarray(old.positions, float), matrices[0], before)
        place(chosen, draws, corners, weights, np.asarray(new.positions, float), matrices[1], after)

    landed = second.view.intrinsics.project(after)
    offsets, visible = np.zeros((height * width, 2), np.float32), np.zeros(height * width, bool)
    offsets[pixels] = landed - first.view.intrinsics.project(before)
    depth, view = after[:, 2], second.view
    framed = np.flatnonzero(view.intrinsics.contains(landed) & (depth >= view.near) & (depth <= view.far))
    if len(framed):
        seen = _are_seen(second, after.take(framed, 0), landed.take(framed, 0), twins[draws[framed]], faces[framed])
        visible[pixels[framed]] = seen
    return Flow(offsets.reshape(height, width, 2), visible.reshape(height, width))


def _matching_draws(first: FrameSource, second: FrameSource) -> tuple[np.ndarray, np.ndarray]:
    """The draws that the first's sensors see, and the second's draw of the same node for each, or -1."""
    rows, others = (np.flatnonzero(each.snapshot.draw_list.having(SENSOR_PASS)) for each in (first, second))
    if first.snapshot.draw_list is second.snapshot.draw_list:
        return rows, rows
    by_node = dict(zip(second.nodes_of(others), others.tolist(), strict=True))
    twins = np.array([by_node.get(node, -1) for node in first.nodes_of(rows)], np.intp)
    if (
        first.nodes
        and second.nodes
        and twins.max(initial=-1) < 0
        and first.nodes.tree.root is not second.nodes.tree.root
    ):
        raise ValueError("these frames share no mesh: flow follows nodes, so move one subject, and not a copy of it")
    return rows, twins


def _camera_from_draws(source: FrameSource, rows: np.ndarray) -> Floats:
    """(N, 3, 4), with any matrix for -1. Subtracting the eye first loses no digits far from the world's origin."""
    places = np.append(source.snapshot.draw_list.draws["node"], 0)[rows]
    matrices = source.snapshot.matrices[places, :3]
    matrices[..., 3] -= source.view.eye
    return source.view.camera_from_world[:3, :3] @ matrices


def _by_geometry(
    first: FrameSource, second: FrameSource, rows: np.ndarray, twins: np.ndarray, draws: np.ndarray
) -> list[tuple[np.ndarray, BufferGeometry, BufferGeometry]]:
    """Which of `draws` go from each geometry to each other, where the two have the same vertices and faces."""
    old, new = first.snapshot.draw_list, second.snapshot.draw_list
    numbers = np.column_stack([old.draws["geometry"][rows], np.append(new.draws["geometry"], -1)[twins]])
    pairs, which = np.unique(numbers, axis=0, return_inverse=True)
    which = which.ravel().astype(np.min_scalar_type(len(pairs))).take(draws)  # Narrow numbers are sorted by radix.
    groups = np.split(np.argsort(which, kind="stable"), np.bincount(which).cumsum()[:-1])
    return [
        (chosen, old.geometries[start], new.geometries[end])
        for chosen, (start, end) in zip(groups, pairs.tolist(), strict=False)
        if len(chosen) and end >= 0 and _correspond(old.geometries[start], new.geometries[end])
    ]


def _correspond(old: BufferGeometry, new: BufferGeometry) -> bool:
    """A mesh's wires differ from pose to pose, so for strokes only the vertices count."""
    one, other = old.connectivity.indices, new.connectivity.indices
    if len(old.positions) != len(new.positions) or one.shape[1] != other.shape[1]:
        return False
    return one is other or one.shape[1] < 3 or np.array_equal(one, other)


def _are_seen(source: FrameSource, points: Floats, pixels: Floats, rows: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """For points in the camera's axes, which land on these pixels, and lie on these faces of these draws."""
    view, draw_list = source.view, source.snapshot.draw_list
    if view.intrinsics.orthographic:
        starts = points * (1, 1, 0) + (0, 0, view.near)
    else:
        starts = points * (view.near / points[:, 2:]) if view.near else np.zeros((1, 3))
    ways, world_from_camera = points - starts, view.camera_from_world[:3, :3].T
    origins, directions = moved(starts, world_from_camera, after=view.eye), moved(ways, world_from_camera)
    hits = source.sensors.cast(source.snapshot, origins, directions)
    ids = draw_list.draws["id"].take(rows)
    seen = (hits["ids"] == ids) & (hits["faces"] == faces)

    # The ray to a point on an edge may meet the next face, or nothing. It also passes a face that has turned its back.
    others = np.flatnonzero(~seen)
    others = others[hits["distance"][others] >= np.linalg.norm(ways[others], axis=1) * (1 - _CONTACT)]
    seen[others] = _face_the_eye(source, rows[others], faces[others], directions[others])

    if (strokes := draw_list.having(STROKE) & draw_list.having(SENSOR_PASS)).any():  # which no ray meets
        images, last = source.sense(("ids", "depth")), np.subtract(view.intrinsics.size, 1)
        x, y = np.clip(np.rint(pixels).astype(np.intp), 0, last).T
        shown, is_nearer = images["ids"][y, x], images["depth"][y, x] < points[:, 2]
        seen &= ~(is_nearer & (shown != ids) & np.isin(shown, draw_list.draws["id"][strokes]))
    return seen


def _face_the_eye(source: FrameSource, rows: np.ndarray, faces: np.ndarray, directions: Floats) -> np.ndarray:
    """Whether these faces of these draws are drawn from the side that rays in these world directions meet."""
    draw_list = source.snapshot.draw_list
    facing = draw_list.having(DOUBLE_SIDED)[rows]
    order = np.argsort(rows, kind="stable")
    for chosen in np.split(order, np.flatnonzero(np.diff(rows[order])) + 1):
        if len(chosen) and not facing[chosen[0]]:
            draw = draw_list.draws[rows[chosen[0]]]
            geometry, linear = draw_list.geometries[draw["geometry"]], source.snapshot.matrices[draw["node"], :3, :3]
            a, b, c = moved(geometry.positions[geometry.connectivity.indices[faces[chosen]].T], linear)
            toward = np.einsum("nx,nx->n", np.cross(b - a, c - a), directions[chosen])
            facing[chosen] = toward > 0 if np.linalg.det(linear) < 0 else toward < 0
    return facing

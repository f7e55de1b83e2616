"""Where an object's keypoints lie in a picture, and which are seen."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from marey.batches.objects import Keypoint, Object
from marey.maths.arrays import Floats
from marey.rendering.frame import Frame
from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import Node

OUTSIDE, HIDDEN, VISIBLE = range(3)
"""As in COCO."""
_ABOUT_AS_NEAR = 1.5
"""Flesh is a joint's if it is at most this many times as far from it as from the nearest keypoint."""


def sight_keypoints(
    thing: Object, keypoints: Mapping[str, Keypoint], frame: Frame, camera: Camera
) -> dict[str, list[object]]:
    """Each one's pixel (x, y) with its visibility, and its place in the camera's axes. None where there is none."""
    nodes = [_node_of(thing, keypoint) for keypoint in keypoints.values()]
    points = np.full((len(nodes), 3), np.nan)
    for row, (node, (_, point)) in enumerate(zip(nodes, keypoints.values(), strict=True)):
        if node:
            points[row] = node.world_position if point is None else node.to_world(point)
    intrinsics, pose = camera.intrinsics(frame.size), frame.camera_from_world
    points = points @ pose[:3, :3].T + pose[:3, 3]
    pixels, depths = intrinsics.project(points), points[:, 2]
    framed = intrinsics.contains(pixels) & (depths >= (camera.near or 0)) & (depths <= (camera.far or np.inf))
    states, own = np.full(len(nodes), OUTSIDE), {mesh.id: mesh for mesh in thing.meshes}

    for row in np.flatnonzero(framed).tolist():
        x, y = np.clip(np.rint(pixels[row]).astype(int), 0, np.subtract(frame.size, 1))
        depth, mesh, node = frame.depth[y, x], own.get(frame.ids[y, x]), nodes[row]
        reach = depths[row] - (1 if intrinsics.orthographic else depths[row]) / intrinsics.fy  # less a pixel's width
        is_seen = not 0 < depth < reach
        if mesh and node and not is_seen:
            if list(keypoints.values())[row].point is None and node in thing.links:
                surface = intrinsics.unproject(pixels[row], depth)
                is_seen = _is_flesh_of(node, mesh, thing, np.linalg.norm(points - surface, axis=1), row)
            else:  # A slanting surface may pass through the point between two pixels' centres.
                left, top = np.maximum(np.floor(pixels[row]).astype(int), 0)
                around = frame.depth[top : top + 2, left : left + 2]
                is_seen = not ((around > 0) & (around < reach)).all()
        states[row] = VISIBLE if is_seen else HIDDEN
    return {
        "keypoints": [[*_listed(pixel), state] for pixel, state in zip(pixels, states.tolist(), strict=True)],
        "keypoints_in_camera": list(map(_listed, points)),
    }


def _node_of(thing: Object, keypoint: Keypoint) -> Node | None:
    if keypoint.node is None:
        return thing.node
    with suppress(KeyError):
        return next((link for link in thing.links if link.name == keypoint.node), None) or thing.node.find(
            keypoint.node
        )
    return None


def _is_flesh_of(joint: Node, mesh: Node, thing: Object, distances: Floats, row: int) -> bool:
    """A joint lies inside its body. It counts as seen through its own link, and through the near end of its parent.

    `distances` are from the surface in front of it to each keypoint, and `row` is its own.
    """
    owner, bodies = thing.meshes[mesh], set(thing.meshes.values())  # type: ignore[index]
    if owner is joint:
        return True
    is_adjacent = getattr(mesh, "skin", None) or owner is next((up for up in joint.ancestors() if up in bodies), None)
    return bool(is_adjacent) and distances[row] <= _ABOUT_AS_NEAR * np.nanmin(distances)


def _listed(values: Floats) -> list[float | None]:
    return values.tolist() if np.isfinite(values).all() else [None] * len(values)

"""Bones for a tree of bare joints, so that motion capture can be seen. Every size follows from the skeleton's own."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.track import Track
from marey.scene.geometry import Geometry
from marey.scene.group import NodeGroup
from marey.scene.material import Material
from marey.scene.mesh import Mesh
from marey.scene.node import Node
from marey.scene.primitives import cylinder, sphere

_COLORS = {"left": "#3d8fd1", "right": "#ee8442", "middle": "#e9e4d8", "joint": "#3c4450"}
_SIDES = {
    "left": re.compile(r"(?i:left)|(?<![A-Za-z])[Ll](?![a-z])|[a-z]L$"),
    "right": re.compile(r"(?i:(?<!up)right)|(?<![A-Za-z])[Rr](?![a-z])|[a-z]R$"),
}

_GIRTH = 0.0135
"""A long bone's radius, as a share of the longest way through the skeleton."""
_STOUTEST = 0.2
"""The most that a bone's radius may be of its length, which keeps fingers apart."""
_TAPER = 0.62
_BALL = 1.12
"""A joint's radius, over that of the bones that leave it."""
_NEGLIGIBLE = 1e-4
"""A length, or a change in one, that is too small a share of the skeleton to be seen."""
_SEGMENTS = 16


def add_bones(joints: Sequence[Node], tracks: Iterable[Track] = ()) -> list[Track]:
    """Put a ball on each joint, and a bone from each to its parent. The meshes have no names.

    Where `tracks` move a joint relative to its parent, its bone must follow: play the returned tracks with them.
    """
    slides = {track.target: track for track in tracks if track.channel == "position"}
    members = set(joints)
    tips = [joint for joint in joints if joint.parent in members and not _is_carried(joint, members, slides)]
    offsets = np.array([np.median(slides[tip].keys, axis=0) if tip in slides else tip.position for tip in tips])
    lengths = {tip: _typical_length(tip, slides.get(tip)) for tip in tips}
    size = _longest_way(joints, lengths) or float(np.ptp(NodeGroup(joints).world_positions, axis=0).max()) or 1.0
    radii = {
        tip: min(_GIRTH * size, _STOUTEST * length) for tip, length in lengths.items() if length > _NEGLIGIBLE * size
    }
    materials = {side: Material(color=color, roughness=0.45) for side, color in _COLORS.items()}
    sides = _sides(joints)

    following: list[Track] = []
    bones, shapes, balls = [], [], dict.fromkeys(joints, 0.0)
    for tip, offset in zip(tips, offsets, strict=True):
        if (radius := radii.get(tip)) is None or (parent := tip.parent) is None:
            continue
        bones.append(Mesh(_bone(), materials[sides[tip]]))
        parent.add(bones[-1])
        shapes.append((*tip.position, radius))
        balls[parent], balls[tip] = max(balls[parent], _BALL * radius), max(balls[tip], _BALL * _TAPER * radius)
        if tip in slides and np.ptp(slides[tip].keys, axis=0).max() > _NEGLIGIBLE * size:
            following += _follow(bones[-1], slides[tip], offset, radius)
        elif tip in slides:
            shapes[-1] = (*offset, radius)
    if bones:
        group, table = NodeGroup(bones), np.array(shapes)
        group.rotations, group.scales = (
            Quaternion.between((0, 0, 1), _directions(table[:, :3])),
            _scales(table[:, :3], table[:, 3]),
        )

    for joint, radius in balls.items():
        if radius or not (joint.children or joint.parent in members):
            joint.add(Mesh(_ball(), materials["joint"], scale=radius or _GIRTH * size))
    return following


def _is_carried(joint: Node, members: set[Node], slides: dict) -> bool:
    """Whether the joint's parent is no part of the body, but a mark on the ground that the body moves away from."""
    parent = joint.parent
    if parent is None or parent.parent in members or len(parent.children) > 1 or joint not in slides:
        return False
    lengths = np.linalg.norm(slides[joint].keys, axis=1)
    is_still = parent not in slides or not np.ptp(slides[parent].keys, axis=0).any()
    return bool(is_still and len(joint.children) > 1 and np.ptp(lengths) > 0.01 * lengths.max())


def _typical_length(tip: Node, slide: Track | None) -> float:
    return float(np.linalg.norm(tip.position) if slide is None else np.median(np.linalg.norm(slide.keys, axis=1)))


def _longest_way(joints: Sequence[Node], lengths: dict[Node, float]) -> float:
    """The greatest distance along bones between two joints: a size that no pose changes."""
    longest, reach = 0.0, dict.fromkeys(joints, 0.0)
    for joint in reversed(_parents_first(joints)):
        if joint in lengths and (parent := joint.parent) is not None:
            branch = reach[joint] + lengths[joint]
            longest, reach[parent] = max(longest, reach[parent] + branch), max(reach[parent], branch)
    return longest


def _parents_first(joints: Sequence[Node]) -> list[Node]:
    members = set(joints)
    return [node for root in joints if root.parent not in members for node in root.walk() if node in members]


def _sides(joints: Sequence[Node]) -> dict[Node | None, str]:
    """The side of the body that each joint's name, or else its parent's, says that it is on."""
    sides: dict[Node | None, str] = {}
    for joint in _parents_first(joints):
        named = (side for side, pattern in _SIDES.items() if pattern.search(joint.name or ""))
        sides[joint] = next(named, sides.get(joint.parent, "middle"))
    return sides


def _follow(bone: Node, slide: Track, usual: Floats, radius: float) -> list[Track]:
    """Keep a bone's end on its joint. Swinging from its usual direction keeps it from spinning between frames."""
    home = _directions(usual)
    turns = Quaternion.between(home, _directions(slide.keys)) @ Quaternion.between((0, 0, 1), home)
    return [Track(bone, "rotation", slide.times, turns), Track(bone, "scale", slide.times, _scales(slide.keys, radius))]


def _directions(offsets: Floats) -> Floats:
    return np.where(offsets.any(axis=-1, keepdims=True), offsets, (0.0, 0.0, 1.0))


def _scales(offsets: Floats, radii: Floats | float) -> Floats:
    return np.column_stack(np.broadcast_arrays(radii, radii, np.linalg.norm(offsets, axis=-1)))


@cache
def _bone() -> Geometry:
    """A rod of radius 1 at the origin that tapers to z = 1."""
    rod = cylinder(1.0, 1.0, segments=_SEGMENTS)
    positions = rod.positions + np.array([0, 0, 0.5])
    positions[:, :2] *= 1 - (1 - _TAPER) * positions[:, 2:]
    return Geometry(positions, rod.faces, normals=rod.normals)


@cache
def _ball() -> Geometry:
    return sphere(1.0, segments=_SEGMENTS)

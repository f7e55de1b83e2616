"""Bones for a tree of bare joints, so that motion capture can be seen. Every size follows from the skeleton's own."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cache
from typing import NamedTuple

import numpy as np

from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.binding import local_matrices
from marey.motion.names import side_of
from marey.motion.track import Track
from marey.scene.geometry.geometry import Geometry
from marey.scene.geometry.primitives import cylinder, sphere
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_COLORS = {"left": "#3d8fd1", "right": "#ee8442", "middle": "#e4dccb", "joint": "#414a58"}

# Shares of the skeleton's size, which is the longest way through it along bones.
_GIRTH = 0.0135
_SKULL = 0.039
_NEGLIGIBLE = 1e-4

_STOUTEST = {"left": 0.2, "right": 0.2, "middle": 0.3}
"""The most that a bone's radius may be of its length. It keeps fingers apart."""
_TAPER = 0.68
_BALL = 1.14
"""A joint's radius, over that of the bones that meet there."""
_SEGMENTS = 16


class _Bone(NamedTuple):
    """The way from a joint's `parent` to it: its present and usual offset, its usual length, and what changes it."""

    parent: Node
    offset: Floats
    usual: Floats
    length: float
    slide: Floats | None


class Bones:
    """Puts a ball on each joint, and a bone from each to its parent. The meshes have no names.

    `motions` are the tracks of each clip that the joints will play. `size` multiplies the thickness of everything.
    """

    def __init__(self, joints: Sequence[Node], motions: Iterable[Iterable[Track]] = (), size: float = 1.0) -> None:
        members = set(joints)
        joints = [node for root in joints if root.parent not in members for node in root.walk() if node in members]
        bones = _measure(joints, _slides(motions))
        extent = _longest_way(bones) or float(np.ptp(NodeGroup(joints).world_positions, axis=0).max()) or 1.0
        bones = {tip: bone for tip, bone in bones.items() if bone.length > _NEGLIGIBLE * extent}
        sides = _sides(joints)
        head = _head(joints, members, sides)
        rod, ball = copy(_rod()), copy(_ball(_SEGMENTS))
        materials = {side: Material(color=color, roughness=0.45) for side, color in _COLORS.items()}

        self._rods: dict[Node, Mesh] = {}
        self._balls: dict[Node, Mesh] = {}
        self._sliding: dict[object, tuple[Mesh, Floats, float]] = {}
        radii: dict[Node, float] = {}
        balls = dict.fromkeys(joints, 0.0)
        for tip, bone in bones.items():
            radius = radii[tip] = size * min(_GIRTH * extent, _STOUTEST[sides[tip]] * bone.length)
            self._rods[tip] = Mesh(rod, materials[sides[tip]])
            bone.parent.add(self._rods[tip])
            balls[bone.parent], balls[tip] = max(balls[bone.parent], _BALL * radius), _BALL * _TAPER * radius
            if bone.slide is not None and np.ptp(bone.slide, axis=0).max() > _NEGLIGIBLE * extent:
                self._sliding[tip] = self._rods[tip], bone.usual, radius
            elif bone.slide is not None:
                bones[tip] = bone._replace(offset=bone.usual)
        if bones:
            offsets = np.array([bone.offset for bone in bones.values()])
            turns = Quaternion.between((0, 0, 1), _directions(offsets)).as_xyzw()
            scales = _scales(offsets, np.array(list(radii.values())))
            NodeGroup(self._rods.values()).matrices = local_matrices(
                {"position": np.zeros(3), "rotation": turns, "scale": scales}
            )

        if head in bones:
            self._rods[head].add(_skull(bones[head], radii[head], _SKULL * extent * size, materials["middle"]))
            del balls[head]
        for joint, radius in balls.items():
            if radius or not (bones and (joint.children or joint.parent in members)):
                color = "joint" if bones or sides[joint] == "middle" else sides[joint]
                self._balls[joint] = Mesh(ball, materials[color], scale=radius or _GIRTH * extent * size)
                joint.add(self._balls[joint])

    def following(self, motion: Iterable[Track]) -> list[Track]:
        """Where a motion moves a joint relative to its parent, its bone must follow: play these tracks with it."""
        slides = (track for track in motion if track.channel == "position" and track.target in self._sliding)
        return [track for slide in slides for track in _follow(slide, *self._sliding[slide.target])]

    def hiding(self, times: Floats, seen: Mapping[Node, np.ndarray]) -> list[Track]:
        """Tracks that hide a joint, and the bones that meet there, around those `times` at which it is not `seen`."""
        parts = [(ball, seen[joint]) for joint, ball in self._balls.items()]
        parts += [(rod, seen[tip] & seen[rod.parent]) for tip, rod in self._rods.items() if rod.parent]
        starts = np.append(times[0], (times[:-1] + times[1:]) / 2)
        tracks = []
        for mesh, shown in parts:
            if mesh.parent and not shown.all():
                mesh.parent.add(switch := Node(scale=float(shown[0])))
                switch.add(mesh)
                changes = np.append(True, shown[1:] != shown[:-1])
                tracks.append(Track(switch, "scale", starts[changes], 1.0 * shown[changes], interpolation="step"))
        return tracks


def add_bones(joints: Sequence[Node], motions: Sequence[list[Track]] = (), size: float = 1.0) -> Bones:
    """Give the joints `Bones`, and add to each of `motions` the tracks by which those follow it."""
    bones = Bones(joints, motions, size)
    for motion in motions:
        motion += bones.following(motion)
    return bones


def _slides(motions: Iterable[Iterable[Track]]) -> dict[object, Floats]:
    """Every position that each joint takes."""
    keys: dict[object, list[Floats]] = {}
    for track in (track for motion in motions for track in motion if track.channel == "position"):
        keys.setdefault(track.target, []).append(track.keys)
    return {joint: np.concatenate(parts) for joint, parts in keys.items()}


def _measure(joints: list[Node], slides: dict[object, Floats]) -> dict[Node, _Bone]:
    """Each joint's bone, parents first."""
    members, bones = set(joints), {}
    for tip in joints:
        parent, offset, slide = tip.parent, np.asarray(tip.position), slides.get(tip)
        if parent is None or parent not in members:
            continue
        if slide is None or (len(slide) == 1 and (slide[0] == offset).all()):
            bones[tip] = _Bone(parent, offset, offset, float(np.sqrt(offset @ offset)), None)
            continue
        lengths = np.sqrt(np.einsum("ij,ij->i", slide, slide))
        # Some skeletons hang from a mark on the ground, which stays behind when the body moves. No bone joins them.
        is_mark = parent not in bones and len(parent.children) == 1 and np.ptp(lengths) > 0.01 * lengths.max()
        if not (is_mark and len(tip.children) > 1 and _is_still(slides.get(parent))):
            bones[tip] = _Bone(parent, offset, slide.mean(axis=0), float(lengths.mean()), slide)
    return bones


def _is_still(slide: Floats | None) -> bool:
    return slide is None or not np.ptp(slide, axis=0).any()


def _longest_way(bones: dict[Node, _Bone]) -> float:
    """The greatest distance along bones between two joints: a size that no pose changes."""
    longest = 0.0
    reach: dict[Node, float] = {}
    for tip, bone in reversed(bones.items()):
        branch, other = reach.get(tip, 0.0) + bone.length, reach.get(bone.parent, 0.0)
        longest, reach[bone.parent] = max(longest, branch + other), max(branch, other)
    return longest


def leftward(joints: Sequence[Node]) -> Floats | None:
    """The way from a body's right to its left as it now stands, by where its limbs start. None if no name tells.

    Parents come before their children in `joints`.
    """
    sides = _sides(joints)
    # A hip or a collar bone may start in the middle, on its parent. Its limb then starts at the next joint.
    apart = {joint for joint in joints if sides[joint] != "middle" and np.any(joint.position)}
    starts = [joint for joint in joints if joint in apart and apart.isdisjoint(joint.ancestors())]
    left, right = ([joint.world_position for joint in starts if sides[joint] == side] for side in ("left", "right"))
    return np.mean(left, axis=0) - np.mean(right, axis=0) if left and right else None


def _sides(joints: Sequence[Node]) -> dict[Node | None, str]:
    """The side of the body that each joint's name, or else its parent's, says that it is on."""
    sides: dict[Node | None, str] = {}
    # Markers have names such as LASI and RASI, whose first letter is a side only because there are both.
    names = {joint.name or "" for joint in joints}
    twins = [name[1:] for name in names if name[:1] == "L" and f"R{name[1:]}" in names]
    paired = {side[0].upper() + rest: side for rest in twins for side in ("left", "right")}
    for joint in joints:
        sides[joint] = side_of(joint.name) or paired.get(joint.name or "") or sides.get(joint.parent, "middle")
    return sides


def _head(joints: list[Node], members: set[Node], sides: dict[Node | None, str]) -> Node | None:
    """The joint at the top of the head, unless there is none, or the head has a face of bones to show."""
    for joint in joints:
        if _is_head(joint) and sides[joint] == "middle":
            above = [node for node in joint.walk() if node in members]
            return above[-1] if len(above) <= 3 and len(joint.children) <= 1 else None
    return None


def _is_head(joint: Node) -> bool:
    return "head" in (joint.name or "").lower()


def _skull(bone: _Bone, bone_radius: float, radius: float, material: Material) -> Mesh:
    """In the frame of the last bone's rod: around it if it is inside the head, or on its end if it is the neck."""
    is_inside = _is_head(bone.parent)
    across, along = radius / bone_radius, max(1.22 * radius / bone.length, 0.56 * is_inside)
    centre = (0, 0, 0.5 if is_inside else 1 + along / 2)
    return Mesh(copy(_ball(2 * _SEGMENTS)), material, position=centre, scale=(across, across, along))


def _follow(slide: Track, rod: Node, usual: Floats, radius: float) -> list[Track]:
    """Keep a bone's end on its joint. Swinging from its usual direction keeps it from spinning between frames."""
    home = _directions(usual)
    turns = Quaternion.between(home, _directions(slide.keys)) @ Quaternion.between((0, 0, 1), home)
    return [Track(rod, "rotation", slide.times, turns), Track(rod, "scale", slide.times, _scales(slide.keys, radius))]


def _directions(offsets: Floats) -> Floats:
    return np.where(offsets.any(axis=-1, keepdims=True), offsets, (0.0, 0.0, 1.0))


def _scales(offsets: Floats, radii: Floats | float) -> Floats:
    return np.column_stack(np.broadcast_arrays(radii, radii, np.linalg.norm(offsets, axis=-1)))


@cache
def _rod() -> Geometry:
    """A rod of radius 1 at the origin that tapers to z = 1."""
    rod = cylinder(1.0, 1.0, segments=_SEGMENTS)
    positions = rod.positions + np.array([0, 0, 0.5])
    positions[:, :2] *= 1 - (1 - _TAPER) * positions[:, 2:]
    return Geometry(positions, rod.faces, normals=rod.normals)


@cache
def _ball(segments: int) -> Geometry:
    return sphere(1.0, segments=segments)

"""Which of a model's nodes are the parts of a human body: by their names where those tell, and else by structure."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from marey.maths.affine import translate
from marey.maths.arrays import Floats
from marey.motion.clip import Clip
from marey.motion.model import Model
from marey.motion.names import listed, side_of
from marey.scene.drawable import Drawable
from marey.scene.graph.node import Node
from marey.scene.mesh import Mesh


class _Names(NamedTuple):
    """How the names of a limb's joints end. Of several patterns, the first that any bone fits is the one."""

    upper: tuple[str, ...]
    lower: tuple[str, ...]
    end: tuple[str, ...]


# "Shoulder" is the collar bone where there is an "arm", and "leg" is the shin where nothing else is.
_ARM = _Names(
    ("up(per)?arm|armup(per)?|humerus|shldr|(?<!fore)(?<!lower)arm", "shoulder"),
    ("forearm|low(er)?arm|armlow(er)?|elbow|radius",),
    ("hand|wrist",),
)
_LEG = _Names(
    ("up(per)?leg|legup(per)?|thigh|femur", "leg", "hip"),
    ("low(er)?leg|leglow(er)?|knee|shin|calf|tibia", "(?<!up)(?<!upper)leg"),
    ("foot|ankle",),
)
_FINGERS = ("thumb", "index", "mid", "ring", "pinky|little")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_FILLER = {"l", "r", "left", "right", "joint", "jnt", "link", "bone", "bend", "bind", "def", "pitch", "roll", "yaw"}
_CONTROLS = {"ik", "pole", "target", "ctrl", "control", "mch"}

_ALIKE = 0.06
"""The share of a limb's length by which one of its bones may differ from the other side's."""
_MOST_BRANCHES = 64
"""Of one bone, that are compared with each other."""


class NotHumanoid(ValueError):
    """A model lacks the arms, the legs or the build of a person."""


class Limb(NamedTuple):
    """Shoulder, elbow and wrist, or hip, knee and ankle."""

    upper: Node
    lower: Node
    end: Node


class Humanoid:
    """A model's body. Pairs are left and then right, and all places are in the model's own frame."""

    arms: Sequence[Limb]
    legs: Sequence[Limb]
    spine: list[Node]
    """From the pelvis to the chest."""
    neck: list[Node]
    """From above the chest to the head. It may be empty."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.skinned = [node for node in model.walk() if isinstance(node, Mesh) and node.skin]
        self.bones = [node for node in list(model.walk())[1:] if _may_be_bone(node)]
        """Parents first."""
        self._stubs: dict[Node, tuple[Node, Floats]] = {}
        """For a limb that ends at its elbow or knee, a node that stands for the end: its carrier, and its matrix."""
        self._words = {bone: [word.lower() for word in _WORD.findall(bone.name or "")] for bone in self.bones}
        self._parts = {bone: None for bone in self.bones if _CONTROLS.isdisjoint(self._words[bone])}
        self.rest = {bone: poses[0] for bone, poses in self.during(Clip(()), np.zeros(1), self.bones).items()}
        arms, legs = ([self._named_limb(names, side) for side in ("left", "right")] for names in (_ARM, _LEG))
        self.arms, self.legs = list(filter(None, arms)), list(filter(None, legs))
        if len(self.arms) < 2 or len(self.legs) < 2:
            self.arms, self.legs = self._limbs_by_structure()
        for limb in (*self.arms, *self.legs):
            if not all(self._distance(*bone) for bone in pairwise(limb)):
                raise NotHumanoid(f"the limb that starts at {limb.upper.name!r} has a bone of no length")
        self.spine, self.neck = self._trunk()

    def during(self, clip: Clip, times: Floats, nodes: Iterable[Node]) -> dict[Node, Floats]:
        """The matrices (times, 4, 4) of some bones during a clip."""
        nodes = list(nodes)
        real = [self._stubs[node][0] if node in self._stubs else node for node in nodes]
        world = self.model.forward_kinematics(clip, times=times, links=[self.model, *real])
        matrices = np.linalg.inv(world[:, 0]) @ world[:, 1:].swapaxes(0, 1)
        return {
            node: poses @ self._stubs[node][1] if node in self._stubs else poses
            for node, poses in zip(nodes, matrices, strict=True)
        }

    def with_stubs(self, pose: dict[Node, Floats]) -> dict[Node, Floats]:
        return pose | {stub: pose[carrier] @ matrix for stub, (carrier, matrix) in self._stubs.items()}

    @cached_property
    def weighted(self) -> set[Node]:
        """The bones that move some of a skin."""
        skins = [mesh.skin for mesh in self.skinned if mesh.skin]
        return {skin.joints[index] for skin in skins for index in np.unique(skin.indices[skin.weights > 0])}

    @cached_property
    def collars(self) -> list[Node | None]:
        trunk = {*self.spine, *self.neck, *_lineage(_common_ancestor(arm.upper for arm in self.arms))}
        return [
            next((bone for bone in _lineage(arm.upper)[:-1] if bone in self._parts and bone not in trunk), None)
            for arm in self.arms
        ]

    @cached_property
    def toes(self) -> list[Node | None]:
        """The ball of each foot."""
        return [self._toe(leg) for leg in self.legs]

    @cached_property
    def fingers(self) -> list[list[list[Node]]]:
        """For each hand, the three joints of each finger from the thumb on, or none if it has fewer."""
        return [[self._finger(arm.end, name) for name in _FINGERS] for arm in self.arms]

    def knuckles(self, arm: Limb) -> list[Node]:
        """The bones that show which way a hand points."""
        return [bone for bone in arm.end.children if bone in self._parts and "thumb" not in self._words[bone]]

    def _place(self, *bones: Node) -> Floats:
        return np.mean([self.rest[bone][:3, 3] for bone in bones], axis=0)

    def _distance(self, start: Node, end: Node) -> float:
        return float(np.linalg.norm(self.rest[end][:3, 3] - self.rest[start][:3, 3]))

    def _below(self, top: Node) -> list[Node]:
        return [bone for bone in top.walk() if bone in self._parts and bone is not top]

    def _called(self, patterns: Sequence[str], bones: Sequence[Node]) -> list[Node]:
        """Those whose names fit, with the ones that move a skin first."""
        stems = {bone: "".join(word for word in self._words[bone] if word not in _FILLER) for bone in bones}
        fitting = ([bone for bone in bones if re.search(f"({pattern})$", stems[bone])] for pattern in patterns)
        return sorted(next(filter(None, fitting), []), key=lambda bone: bone not in self.weighted)

    def _named_limb(self, names: _Names, side: str) -> Limb | None:
        own = [bone for bone in self._parts if side_of(bone.name) == side]
        found = []
        for lower in self._called(names.lower, own):
            if uppers := self._called(names.upper, [bone for bone in _lineage(lower)[:-1] if bone in own]):
                found.append((uppers[0], lower, self._called(names.end, self._below(lower))))
        if not found:
            return None
        upper, lower, ends = max(found, key=lambda limb: bool(limb[2]))
        # Rigs have copies of a limb, to control it by. Those are where it is, or move no skin.
        others = [each for each, _, below in found if below and (each in self.weighted) == (upper in self.weighted)]
        if any(self._distance(upper, other) > self._distance(upper, lower) / 2 for other in others):
            raise NotHumanoid(f"it has more than one {lower.name!r}, as if it held several people")
        # A foot that was animated as a goal hangs from the root, and not from its shin.
        loose = [bone for bone in self._called(names.end, own) if bone in self.weighted]
        if ends := ends or loose or self._longest_way(lower)[1:]:
            return Limb(upper, lower, ends[0])
        stub = Node()  # The lower bone is taken to run along the same one of its axes as the upper, and as far.
        self._stubs[stub] = lower, translate((np.linalg.inv(self.rest[upper]) @ self.rest[lower])[:3, 3]).matrix
        self.rest = self.with_stubs(self.rest)
        return Limb(upper, lower, stub)

    @cached_property
    def _reaches(self) -> dict[Node, tuple[float, Node | None]]:
        """For each bone, the length of the longest way down from it, and the child that it goes through."""
        reaches: dict[Node, tuple[float, Node | None]] = {}
        for bone in reversed(self._parts):
            ways = [(reaches[each][0] + self._distance(bone, each), each) for each in bone.children if each in reaches]
            reaches[bone] = max(ways, key=lambda way: way[0], default=(0.0, None))
        return reaches

    def _longest_way(self, top: Node) -> list[Node]:
        """The joints on it, without those that are where the one before is."""
        way, bone = [top], top
        while (following := self._reaches[bone][1]) is not None:
            if self._distance(bone, following) > 1e-3 * self._reaches[top][0]:
                way.append(following)
            bone = following
        return way

    def _limbs_by_structure(self) -> tuple[list[Limb], list[Limb]]:
        """Limbs are the two longest pairs of like branches."""
        pairs = []
        fleshed = {each for bone in self.weighted for each in _lineage(bone)} or self._parts.keys()
        for bone in self._parts:
            ways = [self._longest_way(each) for each in bone.children if each in self._parts and each in fleshed]
            for pair in combinations([way for way in ways if len(way) > 2][:_MOST_BRANCHES], 2):
                lengths = [np.array([self._distance(*step) for step in pairwise(way)]) for way in pair]
                if (first := _start_of_limb(*lengths)) is not None:
                    pairs.append((lengths[0].sum(), bone, [Limb(*way[first : first + 3]) for way in pair]))
        pairs.sort(key=lambda pair: -pair[0])
        taken = {bone for _, _, limbs in pairs[:1] for limb in limbs for bone in limb.upper.walk()}
        others = [pair for pair in pairs[1:] if taken.isdisjoint(limb.end for limb in pair[2])]
        if not others or others[0][0] < 0.3 * max(self._reaches[bone][0] for _, bone, _ in pairs):
            names = listed(bone.name for bone in self.bones if bone.name)
            raise NotHumanoid(
                f"neither the names nor the shape of its bones ({names}) show two arms and two legs"
                if len(self.bones) > 5 and names
                else "it has no skeleton"
            )
        (_, hips, legs), (_, chest, arms) = pairs[0], others[0]
        hip, shoulder = (self._place(*(limb.upper for limb in limbs)) for limbs in (legs, arms))
        if hips not in chest.ancestors() and hip[2] > shoulder[2]:
            arms, legs, hip, shoulder = legs, arms, shoulder, hip
        left = np.cross(shoulder - hip, sum(map(self._forward_of, legs)))
        return self._left_first(arms, left), self._left_first(legs, left)

    def _forward_of(self, leg: Limb) -> Floats:
        """Toes point forward, and so does a bent knee."""
        foot = self._place(self._toe(leg) or leg.end) - self._place(leg.end)
        return foot + self._place(leg.lower) - self._place(leg.upper, leg.end)

    def _left_first(self, limbs: list[Limb], left: Floats) -> list[Limb]:
        if {side_of(limb.upper.name) for limb in limbs} == {"left", "right"}:
            return sorted(limbs, key=lambda limb: side_of(limb.upper.name) != "left")
        return sorted(limbs, key=lambda limb: -float(self._place(limb.upper) @ left))

    def _trunk(self) -> tuple[list[Node], list[Node]]:
        hips, shoulders = ([limb.upper for limb in limbs] for limbs in (self.legs, self.arms))
        hip, shoulder = self._place(*hips), self._place(*shoulders)
        if not (length := float(np.linalg.norm(shoulder - hip))):
            raise NotHumanoid("its shoulders are where its hips are")

        def height(bone: Node) -> float:
            """0 at the hips, and 1 at the shoulders."""
            return float((self._place(bone) - hip) @ (shoulder - hip)) / length**2

        limbs = {bone for upper in (*hips, *shoulders) for bone in upper.walk()}
        middle = [bone for bone in self._parts if bone not in limbs and not side_of(bone.name)]
        yoke, fork = _common_ancestor(shoulders), _common_ancestor([*hips, *shoulders])
        heads = self._called(("head",), middle)
        above = set(yoke.walk()).difference(*(shoulder.ancestors() for shoulder in shoulders))
        top = heads[0] if heads else max((bone for bone in middle if bone in above), key=height, default=yoke)
        line = [bone for bone in _lineage(top) if bone in self.rest]
        if not line:
            raise NotHumanoid("it has no spine")
        if named := self._called(("pelvis|hips?",), [bone for bone in line if bone in middle]):
            pelvis = named[0]
        else:
            pelvis = fork if fork in line and height(fork) > -0.5 else min(line, key=lambda bone: abs(height(bone)))
        line = line[line.index(pelvis) :]
        chest = line[: line.index(yoke) + 1] if yoke in line else [bone for bone in line if height(bone) < 1]
        spine = [pelvis, *(bone for bone in chest[1:] if not self._called(("neck|head",), [bone]))]
        neck = line[line.index(spine[-1]) + 1 :]
        return spine, neck if heads else neck[:2]

    def _toe(self, leg: Limb) -> Node | None:
        if leg.end in self._stubs:
            return None
        named = self._called(("toes?|toebase|ball",), self._below(leg.end))
        ankle = 0.1 * self._distance(leg.lower, leg.end)  # Joints this near are parts of it.
        return next(
            (bone for bone in named or self._longest_way(leg.end) if self._distance(leg.end, bone) > ankle), None
        )

    def _finger(self, wrist: Node, name: str) -> list[Node]:
        named = [bone for bone in self._below(wrist) if re.search(name, "".join(self._words[bone]))]
        joints = [bone for bone in named if name == "thumb" or {"metacarpal", "palm"}.isdisjoint(self._words[bone])]
        return joints[:3] if len(joints) >= 3 and all(a in b.ancestors() for a, b in pairwise(joints[:3])) else []


def _may_be_bone(node: Node) -> bool:
    """A character of rigid parts may have meshes for bones. A skin's own node is none, and nor is a skeleton's rod."""
    return not isinstance(node, Drawable) or (isinstance(node, Mesh) and bool(node.name) and not node.skin)


def _start_of_limb(one: Floats, other: Floats) -> int | None:
    """Which bone starts the limb, in two branches with these lengths of bone, if they are a pair of limbs.

    A limb is two bones of like length that make up most of a branch. A long collar bone may come before them.
    """
    upper, lower = one[:-1], one[1:]
    fitting = np.flatnonzero((upper + lower > 0.5 * one.sum()) & (2 * lower > upper) & (2 * upper > lower))
    if not len(fitting) or len(other) < (count := fitting[-1] + 2):
        return None
    gaps = [*(one[:count] - other[:count]), (one.sum() - other.sum()) / 2]
    return int(fitting[-1]) if np.abs(gaps).max() < _ALIKE * one.sum() else None


def _lineage(node: Node) -> list[Node]:
    """From the root down to `node`."""
    return [node, *node.ancestors()][::-1]


def _common_ancestor(nodes: Iterable[Node]) -> Node:
    return [level[0] for level in zip(*map(_lineage, nodes), strict=False) if len(set(level)) == 1][-1]

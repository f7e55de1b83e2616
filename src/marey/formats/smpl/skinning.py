"""A body model as a mesh. SMPL is morph targets followed by linear blend skinning, which is what any mesh can have."""

import numpy as np

from marey.formats.smpl.joints import FAMILIES
from marey.formats.smpl.model_files import BodyModel
from marey.maths.affine import translate
from marey.maths.arrays import Floats
from marey.motion.bodies.mannequin import CLAY
from marey.motion.track import Track, track_for_each
from marey.scene.geometry.deformation import Morphs, Skin
from marey.scene.geometry.geometry import Geometry
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_NONE = np.zeros((1, 0))


class ShapedBody:
    """A model's joints and mesh, for `betas` and `expressions`, which have a row for each frame or one for all."""

    def __init__(self, model: BodyModel, betas: Floats = _NONE, expressions: Floats = _NONE) -> None:
        given = (model.shapes, betas), (model.expressions, expressions)
        blends = np.concatenate([own[..., : rows.shape[1]] for own, rows in given], axis=2)
        frames = max(len(betas), len(expressions))
        amounts = np.hstack([np.resize(rows, (frames, rows.shape[1]))[:, : own.shape[2]] for own, rows in given])

        # The first frame's shape is the mesh's own. What changes after it becomes more morph targets.
        vertices = model.template + blends @ amounts[0]
        changing = np.ptp(amounts, axis=0) > 0
        self._changes, blends = (amounts - amounts[0])[:, changing], blends[..., changing]
        self._joint_blends = np.tensordot(model.regressor, blends, 1)
        self._places, self._parents = model.regressor @ vertices, model.parents

        self.joints = [Node(name) for name in FAMILIES[model.family]]
        for joint, parent, offset in zip(self.joints, model.parents, self._offsets(self._places), strict=True):
            joint.position = offset
            if parent >= 0:
                self.joints[parent].add(joint)
        # A change of shape moves the bind pose too. A skin has a fixed one, so it hangs from nodes that make up for it.
        self._carriers = [Node() for _ in self.joints] if changing.any() else []
        for joint, carrier in zip(self.joints, self._carriers, strict=False):
            joint.add(carrier)

        heaviest = np.argsort(-model.weights, axis=1)[:, : max(np.count_nonzero(model.weights, axis=1).max(), 1)]
        binds = [translate(-place).matrix for place in self._places]
        self.mesh = Mesh(
            Geometry(vertices, model.faces, crease_angle=np.pi),
            Material(color=CLAY, roughness=0.5),
            skin=Skin(self._carriers or self.joints, heaviest, np.take_along_axis(model.weights, heaviest, 1), binds),
            morphs=Morphs(np.concatenate([model.pose_blends, blends], axis=2, dtype=np.float32).transpose(2, 0, 1)),
            name="surface",
        )

    def root_positions(self) -> Floats:
        """Where the pelvis is before any translation, in each frame or in all."""
        return self._places[0] + self._changes @ self._joint_blends[0].T

    def blend_tracks(self, times: Floats, turns: Floats) -> list[Track]:
        """What follows from the joints' rotation matrices (frames, joints, 3, 3), and from changes of shape."""
        poses = (turns[:, 1:] - np.eye(3)).reshape(len(times), -1)
        if not self._carriers:
            return [Track(self.mesh, "weights", times, poses)]
        shifts = (self._joint_blends @ self._changes.T).swapaxes(1, 2)
        return [
            Track(self.mesh, "weights", times, np.hstack([poses, self._changes])),
            *track_for_each(self.joints[1:], "position", times, self._offsets(self._places[:, None] + shifts)[1:]),
            *track_for_each(self._carriers, "position", times, -shifts),
        ]

    def _offsets(self, places: Floats) -> Floats:
        return np.concatenate([places[:1], places[1:] - places[self._parents[1:]]])

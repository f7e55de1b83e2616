"""What one picture shows of each object: its pose, its links, its keypoints, and its visible and whole masks."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from marey.batches.coco import run_lengths
from marey.batches.keypoints import sight_keypoints
from marey.batches.objects import Catalogue, Object
from marey.motion.model import Model
from marey.rendering.frame import Frame
from marey.rendering.queries.silhouettes import Silhouette
from marey.rendering.saving import boxes_of
from marey.scene.cameras.camera import Camera
from marey.scene.drawable import Drawable
from marey.scene.graph.node import Node, rigid_pose


class Masks(NamedTuple):
    visible: Silhouette
    whole: Silhouette


class Annotation:
    def __init__(self, catalogue: Catalogue, objects: list[Object], frame: Frame, camera: Camera) -> None:
        self.objects, self.frame, self.camera, self._catalogue = objects, frame, camera, catalogue
        self._boxes = {id: box for id, *box in boxes_of(frame.ids).tolist()}
        self._masks: dict[tuple[int, ...], Masks] = {}

    def images(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The instance id and the class id at each pixel."""
        table = np.zeros((2, max(self._boxes, default=0) + 1), np.int32)
        for each in self.objects:
            seen = [mesh.id for mesh in each.meshes if mesh.id in self._boxes]
            table[:, seen] = [[each.instance], [self._catalogue.class_ids[each.class_name]]]
        return table[0].take(self.frame.ids), table[1].take(self.frame.ids)

    def masks(self, meshes: Iterable[Drawable]) -> Masks:
        """Each costs only as many pixels as its box has."""
        if (ids := tuple(mesh.id for mesh in meshes)) not in self._masks:
            boxes = np.array([self._boxes[id] for id in ids if id in self._boxes] or [[0, 0, -1, -1]])
            (left, top), (right, bottom) = boxes[:, :2].min(axis=0).tolist(), boxes[:, 2:].max(axis=0).tolist()
            visible = Silhouette.of(np.isin(self.frame.ids[top : bottom + 1, left : right + 1], ids), left, top)
            # An edge that passes through a pixel's very centre may round the other way in another window.
            self._masks[ids] = Masks(visible, self.frame.silhouette(ids) | visible)
        return self._masks[ids]

    def record(self) -> dict[str, Any]:
        return {"size": self.frame.size, "objects": list(map(self._record_of, self.objects))}

    def _record_of(self, thing: Object) -> dict[str, Any]:
        (visible, whole), size, node = self.masks(thing.meshes), self.frame.size, thing.node
        by_link: dict[Node, list[int]] = {link: [] for link in thing.links}
        for mesh, link in thing.meshes.items():
            by_link.get(link, []).append(mesh.id)
        return {
            "name": thing.name,
            "instance": thing.instance,
            "class": self._catalogue.class_ids[thing.class_name],
            "ids": [mesh.id for mesh in thing.meshes],
            "camera_from_object": self._pose(node),
            "scale": node.world_scale.tolist(),
            "box": visible.box,
            "area": visible.area,
            "mask": run_lengths(visible, size),
            "whole_box": whole.box,
            "whole_area": whole.area,
            "whole_mask": run_lengths(whole, size),
            **sight_keypoints(thing, self._catalogue.keypoints[thing.class_name], self.frame, self.camera),
            "links": [
                {"name": link.name, "camera_from_link": self._pose(link), "ids": ids} for link, ids in by_link.items()
            ],
            "joints": dict(zip(node.joint_names, node.joint_values.tolist(), strict=True))
            if isinstance(node, Model)
            else {},
        }

    def _pose(self, node: Node) -> list[list[float]]:
        return (self.frame.camera_from_world @ rigid_pose(node)).tolist()

"""Dragging a part of a model, with the joints above it following."""

from dataclasses import dataclass

from marey.maths.arrays import Floats, Size
from marey.motion.model import Model, model_of
from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import Node


@dataclass(frozen=True)
class IkDrag:
    """A hold on a link, at a point in that link's frame, which was at `depth` from the camera."""

    model: Model
    link: Node
    point: Floats
    depth: float

    @classmethod
    def on(cls, link: Node, point: Floats, camera: Camera) -> "IkDrag | None":
        """At a world point. None if no joint can move it, apart from those of a mobile base."""
        model, chain = model_of(link), {link, *link.ancestors()}
        movers = [joint for joint in model.joints.values() if joint.node in chain] if model else []
        if model is None or all(joint.kind in ("fixed", "planar", "floating") for joint in movers):
            return None
        return cls(model, link, link.to_local(point), float(camera.depth_of(point)))

    def pull(self, pixel: tuple[float, float], camera: Camera, size: Size) -> None:
        """Bring the point under a pixel, at the same depth, or as near as the joints' limits allow."""
        self.model.reach(self.link, camera.unproject(pixel, self.depth, size), nearest=True, point=self.point)

"""A tree of nodes and its motions as a glTF scene."""

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from marey.formats.gltf.writer.baking import Baked, Pose, bake
from marey.formats.gltf.writer.document import Document, Json
from marey.formats.gltf.writer.meshes import Meshes
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.track import same_hemisphere
from marey.scene.cameras.camera import Camera
from marey.scene.geometry.deformation import Skin
from marey.scene.geometry.shape import Shape
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node
from marey.scene.helpers import Floor, Text
from marey.scene.lights import DirectionalLight, Light, PointLight, SpotLight
from marey.scene.mesh import Mesh
from marey.scene.strokes import Stroke

_Y_UP_FROM_Z_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)
_PATHS = Pose._fields[:3]
_LIGHTS = {DirectionalLight: "directional", PointLight: "point", SpotLight: "spot"}


class Animation(NamedTuple):
    name: str | None
    pose: Callable[[float], object]
    frame_times: Floats
    keeping_pose: Callable[[], AbstractContextManager[object]]


def document_of(subject: Node, animations: Sequence[Animation]) -> Document:
    """The subject as it stands now, and each of its motions."""
    writer = _Writer(subject)
    baked = []
    for animation in animations:
        with animation.keeping_pose():
            baked.append(bake(animation.pose, animation.frame_times, writer.nodes, writer.meshes))
    writer.add_nodes(baked)
    for animation, keys in zip(animations, baked, strict=True):
        writer.add_animation(animation.name, keys)
    if writer.left_out:
        warnings.warn(f"the file leaves out what glTF has no place for: {', '.join(writer.left_out)}", stacklevel=4)
    return writer.document


class _Writer:
    """The subject's nodes keep their order, as the file's first."""

    def __init__(self, subject: Node) -> None:
        self.document, self.nodes, self._subject = Document(), NodeGroup(subject.walk()), subject
        self._numbers = {node: number for number, node in enumerate(self.nodes)}
        self._shown = dict.fromkeys(subject.walk(visible_only=True))
        self.meshes = [node for node in self._shown if isinstance(node, Mesh) and len(node.geometry.faces)]
        self.left_out: dict[str, None] = {}
        self._rest, self._geometry = Pose.of(self.nodes, self.meshes), Meshes(self.document)
        self._holders: dict[Node, int] = {}
        """The node of the file that has each one's contents and children."""
        self._frames: dict[Mesh, list[Shape]] = {}

    def add_nodes(self, baked: Sequence[Baked]) -> None:
        document, rest = self.document, self._rest
        for keys in baked:
            for mesh, shapes in keys.shapes.items():
                self._frames.setdefault(mesh, []).extend(shapes)
        for node, *placement in zip(self.nodes, *(values.tolist() for values in rest[:3]), strict=True):
            document.add(
                "nodes", dict(zip(_PATHS, placement, strict=True)) | ({"name": node.name} if node.name else {})
            )
        items, matrices = document.json["nodes"], self.nodes.matrices
        linear = Quaternion.from_xyzw(rest.rotation).as_matrix() * rest.scale[:, None]
        sheared = abs(linear - matrices[:, :3, :3]).max(axis=(1, 2)) > 1e-9 * abs(rest.scale).max(axis=1)
        for number, node in enumerate(self.nodes):
            self._holders[node] = self._factored(number, matrices[number]) if sheared[number] else number
        for node, holder in self._holders.items():
            items[holder] |= {"children": [self._numbers[child] for child in node.children]} if node.children else {}
        for node in self._shown:
            self._add_contents(node, items[self._holders[node]])
        above, root = self._subject.parent, document.add("nodes", {})
        items[self._factored(root, _Y_UP_FROM_Z_UP @ (above.world_matrix if above else np.eye(4)))]["children"] = [0]
        document.json["scene"] = document.add("scenes", {"nodes": [root]})

    def add_animation(self, name: str | None, baked: Baked) -> None:
        document, samplers, channels = self.document, list[Json](), list[Json]()
        inputs: dict[bytes, int] = {}

        def add(node: int, path: str, times: Floats, values: Floats) -> None:
            if (values == values[0]).all():  # The ends alone keep the animation's length.
                ends = sorted({0, len(times) - 1})
                times, values = times[ends], values[ends]
            if (key := times.tobytes()) not in inputs:
                inputs[key] = document.accessor(times)
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            samplers.append(
                {"input": inputs[key], "output": document.accessor(values.ravel() if path == "weights" else values)}
            )

        keys = baked.keys._replace(rotation=same_hemisphere(baked.keys.rotation.swapaxes(0, 1)).swapaxes(0, 1))
        for path, values, rest in zip(_PATHS, keys, self._rest, strict=False):
            for number in np.flatnonzero((abs(values - rest) > 1e-12 * (1 + abs(rest))).any(axis=(0, 2))).tolist():
                if self._holders[self.nodes[number]] != number:
                    raise ValueError(f"glTF cannot animate {self.nodes[number]!r}, whose own matrix is sheared")
                add(number, path, baked.times, values[:, number])
        ends = np.cumsum([len(mesh.weights) for mesh in self.meshes], dtype=int)
        for mesh, weights in zip(self.meshes, np.split(keys.weights, ends, axis=1), strict=False):
            if mesh in baked.shapes or (weights != mesh.weights).any():
                # Each frame of a vertex sequence is a target, whose weight peaks at its time.
                shown = np.zeros((len(baked.times), len(self._frames.get(mesh, ()))))
                for frame, shape in enumerate(baked.shapes.get(mesh, ())):
                    peak = np.arange(len(baked.frame_times)) == frame
                    shown[:, self._frames[mesh].index(shape)] += np.interp(baked.times, baked.frame_times, peak)
                add(self._holders[mesh], "weights", baked.times, np.hstack([weights, shown]))
        if channels:
            document.add("animations", {"samplers": samplers, "channels": channels} | ({"name": name} if name else {}))

    def _factored(self, number: int, matrix: Floats) -> int:
        """Place a node by any matrix, and give the one that holds its children. glTF needs two for a shear."""
        item, linear = self.document.json["nodes"][number], matrix[:3, :3]
        left, scale, right = np.linalg.svd(linear)
        if np.ptp(scale) <= 1e-12 * scale[0]:
            left, right = left @ right, np.eye(3)
        flips = np.sign(np.linalg.det([left, right]))
        outer, inner = Quaternion.from_matrix([left * flips[0], right * flips[1]]).as_xyzw().tolist()
        item |= {"translation": matrix[:3, 3].tolist(), "rotation": outer, "scale": (scale * flips.prod()).tolist()}
        if inner[:3] == [0, 0, 0]:
            return number
        item["children"] = [self.document.add("nodes", {"rotation": inner})]
        return item["children"][0]

    def _add_contents(self, node: Node, item: Json) -> None:
        document = self.document
        if isinstance(node, Mesh) and len(node.geometry.faces):
            frames = self._frames.get(node, [])
            item["mesh"] = self._geometry.of(node, frames)
            if weights := [*node.weights.tolist(), *[0.0] * len(frames)]:
                item["weights"] = weights
            if node.skin is not None:
                item["skin"] = self._skin(node, node.skin)
            if node.style not in (None, "solid", "flat"):
                self.left_out["wires"] = None
        elif isinstance(node, Stroke) and len(node.positions if node.frozen.segments is None else node.frozen.segments):
            item["mesh"] = self._geometry.of_stroke(node.frozen)
        elif isinstance(node, Camera):
            item["camera"] = document.add("cameras", self._camera(node))
        elif kind := next((name for kind, name in _LIGHTS.items() if isinstance(node, kind)), None):
            lights = document.json.get("extensions", {}).get("KHR_lights_punctual", {"lights": []})
            document.extend(document.json, "KHR_lights_punctual", lights)
            document.extend(item, "KHR_lights_punctual", {"light": len(lights["lights"])})
            lights["lights"].append(_light(node, kind))
        elif isinstance(node, Light | Floor | Text):
            self.left_out[f"{type(node).__name__} nodes"] = None

    def _skin(self, mesh: Mesh, skin: Skin) -> int:
        items, joints = self.document.json["nodes"], dict[int, None]()
        for joint in skin.joints:
            if joint not in self._holders:
                raise ValueError(f"{mesh!r} is skinned to {joint!r}, which is outside what is exported")
            number = self._holders[joint]
            if number in joints:  # glTF lists a node once, so a child stands in for it.
                items[number].setdefault("children", []).append(number := self.document.add("nodes", {}))
            joints[number] = None
        binds = self.document.accessor(skin.inverse_binds.swapaxes(1, 2))
        return self.document.add("skins", {"joints": list(joints), "inverseBindMatrices": binds})

    def _camera(self, camera: Camera) -> Json:
        lens = camera.intrinsics(camera.size or (1, 1))
        (width, height), near = lens.size, camera.near or 0.01
        if lens.lens or lens.skew or max(abs(2 * lens.cx + 1 - width), abs(2 * lens.cy + 1 - height)) > 1e-6:
            self.left_out["distortion, skew and principal points"] = None
        x, y = width / lens.fx / 2, height / lens.fy / 2
        if lens.orthographic:
            return {
                "type": "orthographic",
                "orthographic": {"xmag": x, "ymag": y, "znear": near, "zfar": camera.far or 1e5 * near},
            }
        view = {"yfov": 2 * math.atan(y), "znear": near, "zfar": camera.far, "aspectRatio": camera.size and x / y}
        return {
            "type": "perspective",
            "perspective": {key: value for key, value in view.items() if value and value < math.inf},
        }


def _light(light: Any, kind: str) -> Json:
    """A white surface under pi lux is white, as it is under marey's intensity of 1."""
    strength = max(light.radiance) or 1.0
    item = {"type": kind, "color": [each / strength for each in light.radiance], "intensity": strength * math.pi}
    if kind != "directional" and light.range < math.inf:
        item["range"] = light.range
    if kind == "spot":
        item["spot"] = {
            "innerConeAngle": min(light.inner_angle, light.outer_angle - 1e-6),
            "outerConeAngle": light.outer_angle,
        }
    return item

"""A finished picture, with what the sensors saw."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from marey.drawlist.ids import IdMap
from marey.drawlist.view import View
from marey.files import StrPath
from marey.maths.arrays import Floats, Size
from marey.maths.bulk import moved
from marey.rendering import saving
from marey.rendering.noise import Noise, Seed, as_noise
from marey.rendering.queries.flow import Flow
from marey.rendering.queries.picking import Picker
from marey.rendering.queries.silhouettes import Silhouette, silhouette_of
from marey.scene.attributes import Guarded
from marey.scene.graph.node import Node

Link = TypeVar("Link")


class Pick(NamedTuple):
    """What lies at a pixel. `face` numbers a mesh's triangle, a segment or a point; the last two have no normal."""

    node: Node
    face: int
    point: Floats
    normal: Floats


class Outputs(Guarded):
    """The arrays of a `Frame`, or of a stack of `Frames`. They are indexed [y, x], and belong to the caller."""

    _takes_user_data = True
    _refused: ClassVar[Mapping[str, str]] = {"color": "write into rgb, or make another frame by with_color"}

    def __init__(self, images: dict[str, np.ndarray], nodes: IdMap | None) -> None:
        self._images, self._nodes = images, nodes

    @property
    def rgb(self) -> NDArray[np.uint8]:
        """(H, W, 3) uint8 sRGB."""
        return self._output("color")

    @property
    def alpha(self) -> NDArray[np.uint8] | None:
        """(H, W) straight alpha, or None if the background is opaque."""
        return self._images.get("alpha")

    @property
    def rgba(self) -> NDArray[np.uint8]:
        """(H, W, 4) sRGB with straight alpha: a new array, made from `rgb` and `alpha`."""
        rgba = np.empty((*self.rgb.shape[:-1], 4), np.uint8)
        for channel in range(3):
            rgba[..., channel] = self.rgb[..., channel]
        rgba[..., 3] = 255 if self.alpha is None else self.alpha
        return rgba

    @property
    def linear(self) -> NDArray[np.float32]:
        """(H, W, 3) float32 linear colour, after exposure and before tone mapping. 1 is white, and it may be more."""
        return self._output("linear")

    @property
    def depth(self) -> NDArray[np.float32]:
        """(H, W) float32 distance along the optical axis, or 0."""
        return self._output("depth")

    @property
    def ids(self) -> NDArray[np.int32]:
        """(H, W) int32: the id of the node that is seen, or 0."""
        return self._output("ids")

    @property
    def normals(self) -> NDArray[np.float32]:
        """(H, W, 3) unit vectors in the world, on the side that is seen, without normal maps. 0 off any surface."""
        return self._output("normals")

    @property
    def faces(self) -> NDArray[np.int32]:
        """(H, W) the number of the triangle, segment or point within its node, or -1."""
        return self._output("faces")

    @property
    def barycentrics(self) -> NDArray[np.float32]:
        """(H, W, 3) the weights of that triangle's corners, or 0."""
        return self._output("barycentrics")

    def node(self, id: int) -> Node | None:
        """The node that an id stands for. None for 0."""
        if id == 0:
            return None
        if (node := _require_scene(self._nodes).get(id)) is None:
            raise KeyError(f"no node in this frame has the id {id}")
        return node

    def mask(self, node: Node, *, without: Collection[Node] = ()) -> NDArray[np.bool_]:
        """(H, W) where a node, or anything that was below it, is seen.

        Nodes below it that are in `without` are left out with their descendants: `without=model.links` is one link.
        """
        wanted = self._ids_from(node, without)
        if len(wanted) == 1:
            return self.ids == wanted[0]
        chosen = np.zeros(max(self._nodes or [0]) + 1, bool)
        chosen[wanted] = True
        return chosen.take(self.ids)

    def _ids_from(self, node: Node, without: Collection[Node]) -> list[int]:
        if not isinstance(node, Node):
            raise TypeError(f"mask takes a Node, such as model.find(name), not {type(node).__name__}")
        return _require_scene(self._nodes).ids_from(node, without)

    def _output(self, name: str) -> Any:
        if name not in self._images:
            outputs = (*(known for known in self._images if known != "alpha"), name)
            raise ValueError(f"this frame has no {name}: render it with outputs={outputs}")
        return self._images[name]


class Frame(Outputs):
    """One picture, from a `Renderer`. Its arrays are indexed [y, x], and no later frame changes them.

    An output that was not rendered raises `ValueError`. A pickled frame keeps its arrays and its camera, but no longer
    knows any node.
    """

    def __init__(
        self, images: dict[str, np.ndarray], view: View, nodes: IdMap | None, picker: Picker | None = None
    ) -> None:
        super().__init__(images, nodes)
        self._view, self._picker = view, picker

    @property
    def size(self) -> Size:
        return self._view.intrinsics.size

    @property
    def K(self) -> Floats:
        """The camera matrix that it was drawn with, as OpenCV has it."""
        return self._view.intrinsics.matrix

    @property
    def camera_from_world(self) -> Floats:
        """The extrinsics that it was drawn with, in OpenCV's axes."""
        return self._view.camera_from_world.copy()

    def pick(self, x: float, y: float) -> Pick | None:
        """What lies at the nearest pixel's centre, whichever outputs were rendered. None for the background."""
        if not (-0.5 <= x < self.size[0] - 0.5 and -0.5 <= y < self.size[1] - 0.5):
            raise IndexError(f"the pixel ({x}, {y}) is outside this {self.size[0]}x{self.size[1]} frame")
        x, y = int(x + 0.5), int(y + 0.5)
        seen = _require_scene(self._picker).hit(x, y)
        if (node := self.node(int(seen["ids"]))) is None:
            return None
        return Pick(node, int(seen["faces"]), self._points((x, y), seen["depth"]), seen["normals"].astype(float))

    def point_cloud(self) -> Floats:
        """(N, 3) world points, one for each pixel that has a depth, in the order of `rgb[depth > 0]`."""
        rows, columns = np.nonzero(self.depth)
        return self._points(np.column_stack([columns, rows]), self.depth[rows, columns])

    def box(self, node: Node) -> tuple[int, int, int, int] | None:
        """The first and last column and row in which a node or its descendants are seen: (left, top, right, bottom)."""
        return Silhouette.of(self.mask(node)).box

    def boxes(self) -> dict[Node, tuple[int, int, int, int]]:
        """The `box` of each mesh, set of lines or set of points that is seen, without its descendants."""
        nodes = _require_scene(self._nodes)
        return {nodes[id]: tuple(box) for id, *box in saving.boxes_of(self.ids).tolist()}

    def silhouette(self, node: Node | Collection[int], *, without: Collection[Node] = ()) -> Silhouette:
        """The whole of what `mask` shows a part of: with what is hidden, and what lies outside the picture.

        It takes a node, or some ids.
        """
        ids = node if isinstance(node, Collection) and not isinstance(node, str) else self._ids_from(node, without)
        return silhouette_of(_require_scene(self._picker).source(), ids)

    def flow(self, next_frame: "Frame") -> Flow:
        """Where each pixel's surface lies in another frame of the same nodes, whichever outputs were rendered.

        Gives (H, W, 2) float32 offsets (x, y) in pixels, and an (H, W) mask of the surfaces that are seen there too.
        """
        if not isinstance(next_frame, Frame):
            raise TypeError(f"flow takes another Frame, not {type(next_frame).__name__}")
        return _require_scene(self._picker).flow(_require_scene(next_frame._picker))

    def why_empty(self) -> str | None:
        """Why nothing of the subject is in the picture, or None if something is."""
        drawn = next((self._images[name] for name in ("ids", "depth") if name in self._images), None)
        if drawn is not None and drawn.any():
            return None
        return _require_scene(self._picker).why_empty(is_known_empty=drawn is not None)

    def save(self, path: StrPath) -> None:
        """Write the colours as a picture (.png, .jpg, .webp...), every output as .npz, or the point cloud as .ply."""
        if (suffix := saving.suffix_of(path)) == ".npz":
            saving.save_arrays(path, self._images, self._view, self._nodes)
        elif suffix == ".ply":
            extras = {name: self._images[name][self.depth > 0] for name in ("color", "normals") if name in self._images}
            saving.save_points(path, self.point_cloud(), **extras)
        elif suffix in saving.PICTURES:
            saving.save_picture(path, self._picture())
        else:
            raise ValueError(f"cannot save {path}: its name must end in {', '.join(saving.PICTURES)}, .npz or .ply")

    def save_depth(self, path: StrPath, *, unit: float = 0.001) -> None:
        """Write a 16-bit PNG that counts in `unit`: millimetres by default. Depth that does not fit is an error."""
        saving.save_depth(path, self.depth, unit)

    def save_ids(self, path: StrPath) -> None:
        """Write a 16-bit PNG. An id that does not fit is an error."""
        saving.save_ids(path, self.ids)

    def with_color(self, rgb: NDArray[np.uint8], alpha: NDArray[np.uint8] | None = None) -> "Frame":
        """A frame with other colours, and the same sensor outputs."""
        return self._with(color=rgb, alpha=alpha)

    def with_linear(self, linear: NDArray[np.float32]) -> "Frame":
        """A frame with another `linear` output, and all else the same."""
        return self._with(linear=linear)

    def with_noise(self, noise: Noise | float, *, seed: Seed) -> "Frame":
        """A frame whose depth has a sensor's errors. A number is a standard deviation. The other outputs stay exact."""
        return self._with(depth=as_noise(noise).applied(self.depth, seed, 0))

    def _with(self, **changes: np.ndarray | None) -> "Frame":
        images = {name: image for name, image in (self._images | changes).items() if image is not None}
        return Frame(images, self._view, self._nodes, self._picker)

    def _picture(self) -> NDArray[np.uint8]:
        return self.rgb if self.alpha is None else self.rgba

    def _points(self, pixels: Any, depth: Any) -> Floats:
        view = self._view
        return moved(
            view.intrinsics.unproject(pixels, depth), view.camera_from_world[:3, :3].T, after=view.eye.tolist()
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._picture(), dtype) if copy else np.asarray(self._picture(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return Frame, (self._images, self._view, None)

    def _repr_png_(self) -> bytes | None:
        return saving.png_bytes(self._picture()) if "color" in self._images else None

    def __repr__(self) -> str:
        return f"<Frame {self.size[0]}x{self.size[1]} of {', '.join(self._images)}>"


def _require_scene(link: Link | None) -> Link:
    if link is None:
        raise ValueError("this frame has been parted from its scene, by pickling or stacking: use its arrays")
    return link

"""The counterpart of MuJoCo's `MjrContext`, `mjr_render` and `mjr_readPixels`."""

from typing import Any

import mujoco
import numpy as np

from marey.backends.raster.classic.rasteriser import Images
from marey.jit.threads import usable_cores
from marey.maths.arrays import Size
from marey.mujoco.assets import Assets
from marey.mujoco.drawing import FLAGS, SceneDrawer

_ZERO_NEAR = 0


class Offscreen:
    """Draws any `MjvScene` of a model. It reads the model as it is at each frame. One thread at a time may use it.

    Several can share `assets`. Whoever hands those in then sees to `Assets.forget_edited`.
    """

    def __init__(self, model: Any, *, threads: int | None = None, assets: Assets | None = None) -> None:
        self.model, self.assets, self._watches = model, assets or Assets(model), assets is None
        self.read_depth_map = _ZERO_NEAR
        """A `mujoco.mjtDepthMap`."""
        self._drawer = SceneDrawer(model, self.assets, threads or usable_cores())
        self.resize(model.vis.global_.offwidth, model.vis.global_.offheight)

    def __reduce__(self) -> Any:
        raise TypeError("a MuJoCo renderer cannot be copied or pickled: make a new one")

    def resize(self, width: int, height: int) -> None:
        """As `mjr_resizeOffscreen`."""
        self.width, self.height = width, height
        self._color, self._depth = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.float32)

    def upload_texture(self, number: int) -> None:
        """Have the next frame show even the least change to a texture, however large that is."""
        self.assets.forget([self.assets.textures + _checked(number, self.model.ntex, "texture")])

    def upload_mesh(self, number: int) -> None:
        first = self.assets.meshes + 2 * _checked(number, self.model.nmesh, "mesh")
        self.assets.forget([first, first + 1])

    def upload_hfield(self, number: int) -> None:
        self.assets.forget([self.assets.height_fields + _checked(number, self.model.nhfield, "height field")])

    def render(self, viewport: Any, scene: Any) -> None:
        """As `mjr_render`."""
        width, height = viewport.width, viewport.height
        if width <= 0 or height <= 0:
            return
        ours, theirs = self._overlap(viewport)
        if self._color[ours].shape[:2] == (height, width) and width == self.width:
            self.draw(scene, self._color[ours], self._depth[ours])
        else:
            color, depth = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.float32)
            self.draw(scene, color, depth)
            self._color[ours], self._depth[ours] = color[theirs], depth[theirs]

    def read_pixels(self, rgb: np.ndarray | None, depth: np.ndarray | None, viewport: Any) -> None:
        """As `mjr_readPixels`: the bottom row comes first."""
        (ours, theirs), shape = self._overlap(viewport), (viewport.height, viewport.width)
        if rgb is not None:
            rgb.reshape(*shape, 3)[::-1][theirs] = self._color[ours]
        if depth is not None:
            values = self._depth[ours]
            depth.reshape(shape)[::-1][theirs] = 1 - values if int(self.read_depth_map) == _ZERO_NEAR else values

    def _overlap(self, viewport: Any) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """The rows and columns that a viewport shares with the buffer: in the buffer, and in the viewport."""
        ours, theirs, top = [], [], self.height - viewport.bottom - viewport.height
        for start, length, whole in (top, viewport.height, self.height), (viewport.left, viewport.width, self.width):
            low = max(start, 0)
            high = max(min(start + length, whole), low)
            ours.append(slice(low, high))
            theirs.append(slice(low - start, high - start))
        return tuple(ours), tuple(theirs)

    def draw(self, scene: Any, color: np.ndarray, depth: np.ndarray | None = None) -> None:
        """Draw into contiguous arrays, top row first: (H, W, 3) bytes, and (H, W) float32 from 1 near to 0 far."""
        flags, (height, width, _) = scene.flags, color.shape
        shows_depth = "DEPTH" in FLAGS and flags[FLAGS["DEPTH"]]
        if shows_depth and depth is None:
            depth = np.empty((height, width), np.float32)
        if flags[FLAGS["SEGMENT"]]:
            ids = np.empty((height, width), np.int32)
            last = self.segment(scene, (width, height), depth, ids)["segid"].max(initial=0)
            _segment_colors(last, flags[FLAGS["IDCOLOR"]]).take(ids, axis=0, out=color, mode="clip")
        else:
            self._draw_eyes(scene, (width, height), Images(color, depth, None))
        if (frame := scene.framewidth) > 0:
            framed = color[:, width // 2 if scene.stereo else 0 :]
            for side in framed[:frame], framed[-frame:], framed[:, :frame], framed[:, -frame:]:
                side[:] = np.rint(255 * scene.framergb.clip(0, 1))
        if shows_depth and depth is not None:
            color[:] = np.rint(255 * depth)[..., None]

    def segment(self, scene: Any, size: Size, depth: np.ndarray | None, ids: np.ndarray | None) -> np.ndarray:
        """Draw as under `mjRND_SEGMENT`. An id is `segid` + 1, or 0. Gives the scene's `records.GEOM`s."""
        self._draw_eyes(scene, size, Images(None, depth, ids))
        return self._drawer.geoms

    def _draw_eyes(self, scene: Any, size: Size, images: Images) -> None:
        if self._watches:
            self.assets.forget_edited()
        if not scene.stereo or size[0] < 2:
            self._drawer.draw(scene, size, images)
            return
        half = size[0] // 2
        for eye in 0, 1:
            parts = Images(*(None if image is None else image[:, :half].copy() for image in images))
            self._drawer.draw(scene, (half, size[1]), parts, eye)
            for image, part in zip(images, parts, strict=True):
                if image is not None:
                    image[:, eye * half :] = 0
                    image[:, eye * half : (eye + 1) * half] = part


def _segment_colors(last: int, by_id: bool) -> np.ndarray:
    """The colour for each `segid` + 1."""
    if by_id:
        return np.arange(last + 2, dtype="<u4").view(np.uint8).reshape(-1, 4)[:, :3]
    colors = [[0.1 + 0.8 * mujoco.mju_Halton(segid + 10, base) for base in (2, 3, 5)] for segid in range(last + 1)]
    return np.rint(255 * np.array([(0, 0, 0), *colors])).astype(np.uint8)


def _checked(number: int, count: int, kind: str) -> int:
    if not 0 <= number < count:
        raise mujoco.FatalError(f"Invalid {kind} index {number}")
    return number

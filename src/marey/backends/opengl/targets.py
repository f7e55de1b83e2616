"""The images that passes draw into. Row 0 is the top of the picture, so nothing is flipped on the way back."""

import struct
from collections.abc import Sequence
from typing import Any

import moderngl
import numpy as np

from marey.backends.opengl.device import Device
from marey.drawlist.recycling import Recycler
from marey.drawlist.snapshot import OUTPUTS
from marey.maths.arrays import Size

TEXTURE_2D, _TEXTURE_2D_MULTISAMPLE = 0x0DE1, 0x9100
_DEPTH_COMPONENT, _DEPTH_COMPONENT32F, _FLOAT = 0x1902, 0x8CAC, 0x1406
_COLOR_BUFFER, _DEPTH_BUFFER = 0x1800, 0x1801

_FORMATS = {
    "color": (4, "f1"),
    "light": (4, "nu2"),
    "layers": (4, "f4"),
    "linear": (4, "f4"),
    "depth": (1, "f4"),
    "ids": (1, "i4"),
    "faces": (1, "i4"),
    "normals": (4, "f4"),
    "barycentrics": (4, "f4"),
}
"""Light is linear and premultiplied, in 16 bits, or in 32 where many layers add up or it may be brighter than white."""
_ZEROS, _NO_FACE = bytes(16), struct.pack("4i", -1, 0, 0, 0)


class Target:
    """Some of the images of `_FORMATS`, and perhaps a depth buffer of float nearness, which is 0 where nothing is."""

    def __init__(self, device: Device, size: Size, names: Sequence[str], *, depth: bool, samples: int = 0) -> None:
        self._device, self._empty, self.names = device, Recycler().empty, names
        self.size = self.room = size
        """The corner that is in use, and the whole."""
        gl = device.gl
        self.images = [
            gl.texture(size, _FORMATS[name][0], dtype=_FORMATS[name][1], samples=samples) for name in self.names
        ]
        self.nearness: Any = _float_depth(device, size, samples) if depth else None
        self.framebuffer = gl.framebuffer(self.images, self.nearness)

    def start(self, color: Sequence[float] = (0, 0, 0, 0)) -> None:
        """Clear it, and draw into all of it from now on."""
        self.resume()
        for number, name in enumerate(self.names):
            if _FORMATS[name][1] == "i4":
                self._device.call("glClearBufferiv", _COLOR_BUFFER, number, _NO_FACE if name == "faces" else _ZEROS)
            else:
                self._device.call("glClearBufferfv", _COLOR_BUFFER, number, struct.pack("4f", *color))
        if self.nearness is not None:
            self._device.call("glClearBufferfv", _DEPTH_BUFFER, 0, _ZEROS)

    def resume(self, viewport: tuple[int, ...] | None = None) -> None:
        self.framebuffer.viewport = viewport or (0, 0, *self.size)  # type: ignore[assignment]
        self.framebuffer.use()

    def read_sensors(self) -> dict[str, np.ndarray]:
        images = {}
        for number, name in enumerate(self.names):
            dtype, shape = OUTPUTS[name]
            image = images[name] = self._empty(name, (*self.size[::-1], *shape), dtype)
            self.framebuffer.read_into(image, self.size, 3 if shape else 1, number, dtype=_FORMATS[name][1])
        return images

    def read_color(self, with_alpha: bool) -> dict[str, np.ndarray]:
        """Drivers are quick only at reading whole pixels."""
        pixels = self._empty("pixels", (*self.size[::-1], 4), np.uint8)
        self.framebuffer.read_into(pixels, self.size, 4)
        color = _without_alpha(pixels, self._empty("color", (pixels.size // 4 * 3 + 1,), np.uint8))
        return {"color": color} | ({"alpha": pixels[..., 3].copy()} if with_alpha else {})


class Targets:
    """One renderer's targets, each made when it is first needed and kept for later frames."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._kept: dict[tuple[Any, ...], Target] = {}

    def get(self, purpose: str, size: Size, names: tuple[str, ...], *, depth: bool, samples: int = 0) -> Target:
        """A target only ever grows, since the sizes of shadow maps and of a lens's facets keep changing."""
        key = purpose, names, depth, samples
        target = self._kept.get(key)
        width, height = target.room if target else size
        if target is None or size[0] > width or size[1] > height:
            room = max(size[0], width), max(size[1], height)
            target = self._kept[key] = Target(self._device, room, names, depth=depth, samples=samples)
        target.size = size
        return target


def texture_of(gl: moderngl.Context, values: np.ndarray) -> moderngl.Texture:
    """(H, W, channels) bytes or floats, for shaders to fetch."""
    dtype = f"f{values.itemsize}"
    return gl.texture(values.shape[1::-1], values.shape[2], np.ascontiguousarray(values), dtype=dtype)


def _float_depth(device: Device, size: Size, samples: int) -> moderngl.Texture:
    """moderngl makes only 24-bit depth, so its storage is replaced."""
    texture = device.gl.depth_texture(size, samples=samples)
    if not samples:
        texture.compare_func = ""
    texture.use(device.gl.default_texture_unit)
    if samples:
        device.call("glTexImage2DMultisample", _TEXTURE_2D_MULTISAMPLE, samples, _DEPTH_COMPONENT32F, *size, True)
    else:
        device.call("glTexImage2D", TEXTURE_2D, 0, _DEPTH_COMPONENT32F, *size, 0, _DEPTH_COMPONENT, _FLOAT, None)
    return texture


def _without_alpha(pixels: np.ndarray, packed: np.ndarray) -> np.ndarray:
    """Whole pixels go three bytes apart, each over the alpha of the last. Slicing copies byte by byte."""
    height, width, _ = pixels.shape
    np.ndarray(height * width, np.uint32, packed.data, strides=(3,))[:] = pixels.view(np.uint32).ravel()
    return packed[:-1].reshape(height, width, 3)

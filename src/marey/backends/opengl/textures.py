"""Pictures as OpenGL textures, uploaded once and kept as long as the picture is."""

from functools import cache
from weakref import WeakKeyDictionary

import moderngl

from marey.backends.opengl.device import Device
from marey.backends.opengl.programs import MAPS
from marey.backends.opengl.targets import TEXTURE_2D
from marey.scene.texture import Bitmap, Texture

_RGBA, _RGBA8, _UNSIGNED_BYTE = 0x1908, 0x8058, 0x1401
_WRAP_AXES = 0x2802, 0x2803
_WRAPS = {"repeat": 0x2901, "clamp": 0x812F, "mirror": 0x8370}
_FILTERS = {
    "linear": (moderngl.LINEAR, moderngl.LINEAR_MIPMAP_LINEAR),
    "nearest": (moderngl.NEAREST, moderngl.NEAREST_MIPMAP_LINEAR),
}

_uploads: WeakKeyDictionary[Bitmap, dict[bool, moderngl.Texture]] = WeakKeyDictionary()


def bind(device: Device, texture: Texture, kind: int) -> None:
    """Make `texture` the map `MAPS[kind]`."""
    srgb = MAPS[kind] in ("color_map", "glow_map")
    known = _uploads.setdefault(texture.image, {})
    if srgb not in known:
        known[srgb] = _upload(device, texture.image, srgb)
    known[srgb].use(kind)
    _sampler(device, texture.wrap, texture.filter, texture.mipmaps).use(kind)


def forget() -> None:
    _uploads.clear()


def _upload(device: Device, image: Bitmap, srgb: bool) -> moderngl.Texture:
    """Colours stay in sRGB until they have been filtered. Levels too large for the driver are left out."""
    from marey.drawlist.mipmaps import mipmaps

    longest = device.gl.info["GL_MAX_TEXTURE_SIZE"]
    levels = [pixels for pixels in mipmaps(image.pixels, srgb) if max(pixels.shape[:2]) <= longest]
    texture = device.gl.texture((1, 1), 4)
    texture.use(device.gl.default_texture_unit)
    for level, pixels in enumerate(levels):
        size = pixels.shape[1::-1]
        device.call("glTexImage2D", TEXTURE_2D, level, _RGBA8, *size, 0, _RGBA, _UNSIGNED_BYTE, pixels.ctypes.data)
    return texture


@cache
def _sampler(device: Device, wraps: tuple[str, str], filter: str, mipmapped: bool) -> moderngl.Sampler:
    plain, between_levels = _FILTERS[filter]
    sampler = device.gl.sampler(filter=(between_levels if mipmapped else plain, plain))
    for axis, wrap in zip(_WRAP_AXES, wraps, strict=True):
        device.call("glSamplerParameteri", sampler._glo, axis, _WRAPS[wrap])  # type: ignore[attr-defined]
    return sampler

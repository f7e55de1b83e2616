"""Pictures as OpenGL textures, uploaded once and kept as long as the picture is."""

from functools import cache
from weakref import WeakKeyDictionary

import moderngl

from marey.backends.opengl.device import Device
from marey.backends.opengl.targets import TEXTURE_2D
from marey.scene.texture import Bitmap, Texture
from marey.shading.maps import COLOR_MAP, SRGB_MAPS

_RGBA, _RGBA8, _SRGB8_ALPHA8, _UNSIGNED_BYTE = 0x1908, 0x8058, 0x8C43, 0x1401
_WRAP_AXES = 0x2802, 0x2803
_WRAPS = {"repeat": 0x2901, "clamp": 0x812F, "mirror": 0x8370}
_FILTERS = {
    "linear": (moderngl.LINEAR, moderngl.LINEAR_MIPMAP_LINEAR),
    "nearest": (moderngl.NEAREST, moderngl.NEAREST_MIPMAP_LINEAR),
}

_uploads: WeakKeyDictionary[Bitmap, dict[tuple[bool, bool], moderngl.Texture]] = WeakKeyDictionary()


def bind(device: Device, texture: Texture, kind: int, uses_alpha: bool) -> None:
    """Make `texture` the map `MAPS[kind]`, of a material that may use the alpha of its colour."""
    key = (
        kind in SRGB_MAPS,
        kind == COLOR_MAP and uses_alpha and texture.image.has_alpha,
    )
    known = _uploads.setdefault(texture.image, {})
    if key not in known:
        known[key] = _upload(device, texture.image, *key)
    known[key].use(kind)
    _sampler(device, texture.wrap, texture.filter, texture.mipmaps).use(kind)


def forget() -> None:
    _uploads.clear()


def _upload(device: Device, image: Bitmap, srgb: bool, alpha: bool) -> moderngl.Texture:
    """The driver decodes sRGB before it filters. Levels too large for it are left out."""
    from marey.drawlist.mipmaps import mipmaps

    longest = device.gl.info["GL_MAX_TEXTURE_SIZE"]
    levels = [pixels for pixels in mipmaps(image.pixels, srgb=srgb, alpha=alpha) if max(pixels.shape[:2]) <= longest]
    texture = device.gl.texture((1, 1), 4)
    texture.use(device.gl.default_texture_unit)
    for level, pixels in enumerate(levels):
        size, stored = pixels.shape[1::-1], _SRGB8_ALPHA8 if srgb else _RGBA8
        device.call("glTexImage2D", TEXTURE_2D, level, stored, *size, 0, _RGBA, _UNSIGNED_BYTE, pixels.ctypes.data)
    return texture


@cache
def _sampler(device: Device, wraps: tuple[str, str], filter: str, mipmapped: bool) -> moderngl.Sampler:
    plain, between_levels = _FILTERS[filter]
    sampler = device.gl.sampler(filter=(between_levels if mipmapped else plain, plain))
    for axis, wrap in zip(_WRAP_AXES, wraps, strict=True):
        device.call("glSamplerParameteri", sampler._glo, axis, _WRAPS[wrap])  # type: ignore[attr-defined]
    return sampler

"""The separate maps of older formats, packed as `Material` takes them."""

import numpy as np

from marey.scene.texture import Texture

_RELIEF = 0.01
"""The height of white over black in a bump map, as a share of its width. No format gives one."""


def channel(texture: Texture, name: str | None = None) -> np.ndarray:
    """(H, W) uint8: "r", "g", "b", "a" or "l" for luminance. By default alpha if there is any, and else luminance."""
    pixels = texture.image.pixels
    name = name or ("a" if texture.image.has_alpha else "l")
    if name in ("r", "g", "b", "a"):
        return pixels[..., "rgba".index(name)]
    from PIL import Image

    return np.asarray(Image.fromarray(pixels).convert("L"))


def with_alpha(texture: Texture | None, mask: Texture, alpha: np.ndarray) -> Texture:
    """`texture`, or white, with the `alpha` that was taken from `mask`."""
    if texture is None:
        return _packed(mask, 255, 255, 255, alpha)
    if np.array_equal(texture.image.pixels[..., 3], alpha):
        return texture
    return _packed(texture, *np.moveaxis(texture.image.pixels[..., :3], 2, 0), alpha)


def metallic_roughness(metallic: Texture | None, roughness: Texture | None) -> Texture | None:
    """glTF's packing: roughness in green and metalness in blue."""
    placed = roughness or metallic
    return placed and _packed(placed, 255, *(channel(each, "l") if each else 255 for each in (roughness, metallic)))


def normal_map(bump: Texture) -> Texture:
    """A bump map as a normal map. Exporters put both kinds in one slot, so the picture has to show which it is."""
    pixels = bump.image.pixels
    red, _, blue, _ = pixels[:: len(pixels) // 32 + 1, :: pixels.shape[1] // 32 + 1].mean(axis=(0, 1))
    if blue > red + 50:  # normals that mostly point out of the surface
        return bump
    height = channel(bump, "l") * np.float32(_RELIEF * pixels.shape[1] / 255)
    down, across = ((np.roll(height, -1, axis) - np.roll(height, 1, axis)) / 2 for axis in (0, 1))
    scale = 127.5 / np.sqrt(across**2 + down**2 + 1)
    return _packed(bump, *((part * scale + 128).clip(0, 255).astype(np.uint8) for part in (-across, down, 1)))


def _packed(placed: Texture, *channels: np.ndarray | int) -> Texture:
    """A texture that lies as `placed` does. Channels are constants or pictures, which are stretched to the largest."""
    from PIL import Image

    height, width = np.max([np.shape(each) for each in channels if np.ndim(each)], axis=0).tolist()
    bands = [
        Image.new("L", (width, height), each)
        if isinstance(each, int)
        else Image.fromarray(each).resize((width, height))
        for each in channels
    ]
    picture = Image.merge("RGBA"[: len(bands)], bands)
    return Texture(picture, wrap=placed.wrap, filter=placed.filter, transform=placed.transform)

"""Textures in the form that `texturing` reads."""

from weakref import WeakKeyDictionary

import numpy as np

from marey.backends.raster.fragments.texturing import CLAMP, MIRROR, REPEAT
from marey.backends.raster.layout import COLOR_MAP, EMISSIVE_MAP, NORMAL_MAP, OCCLUSION_MAP, MapSet, Sampler
from marey.drawlist.draws import MaterialMaps
from marey.drawlist.mipmaps import mipmaps
from marey.scene.texture import Bitmap

_WRAPS = {"repeat": REPEAT, "clamp": CLAMP, "mirror": MIRROR}
_IDENTITY = (1, 0, 0, 0, 1, 0)

_pyramids: WeakKeyDictionary[Bitmap, dict[bool, tuple[np.ndarray, ...]]] = WeakKeyDictionary()


def map_set(maps: MaterialMaps) -> MapSet:
    return MapSet(
        samplers=[_sampler(maps, kind) for kind in range(len(maps.textures))],
        detailed=any(maps.textures[1:]),
        color_pair=maps.uv_sets if maps.vertex_colors else -1,
        opacity=-1 if maps.opacity is None else maps.opacity,
        cutoff=-1 if maps.cutoff is None else maps.cutoff,
    )


def _sampler(maps: MaterialMaps, kind: int) -> Sampler:
    if (texture := maps.textures[kind]) is None:
        return Sampler()
    srgb = kind in (COLOR_MAP, EMISSIVE_MAP)
    known = _pyramids.setdefault(texture.image, {})
    if srgb not in known:
        known[srgb] = _pyramid(texture.image, srgb)
    texels, levels, sizes = known[srgb]
    return Sampler(
        texels=texels,
        levels=levels,
        sizes=sizes,
        last_level=len(levels) - 1 if texture.mipmaps else 0,
        transform=np.array(() if texture.transform == _IDENTITY else texture.transform, np.float32),
        pair=texture.uv_set,
        wrap_u=_WRAPS[texture.wrap[0]],
        wrap_v=_WRAPS[texture.wrap[1]],
        nearest=texture.filter == "nearest",
        has_alpha=kind == COLOR_MAP and texture.image.has_alpha and maps.opacity is not None,
        strength={NORMAL_MAP: maps.normal_scale, OCCLUSION_MAP: maps.occlusion_strength}.get(kind, 1),
    )


def _pyramid(image: Bitmap, srgb: bool) -> tuple[np.ndarray, ...]:
    images = [pixels.view(np.int32)[..., 0] for pixels in mipmaps(image.pixels, srgb)]
    starts = np.cumsum([0, *((len(level) + 2) * (level.shape[1] + 2) for level in images)])
    texels = np.empty(starts[-1], np.int32)
    for level, part in zip(images, np.split(texels, starts[1:-1]), strict=True):
        framed = part.reshape(len(level) + 2, -1)
        framed[1:-1, 1:-1] = level
        framed[0], framed[-1] = framed[-2], framed[1]
        framed[:, 0], framed[:, -1] = framed[:, -2], framed[:, 1]
    sizes = np.array([level.shape[::-1] for level in images], np.float32)
    return texels, np.column_stack([starts[:-1], sizes[:, 0] + 2]).astype(np.int32), sizes

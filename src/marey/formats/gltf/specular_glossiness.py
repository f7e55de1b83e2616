"""KHR_materials_pbrSpecularGlossiness, converted to metallic-roughness.

A surface of base colour `b` and metalness `m` reflects `b (1 - m) (1 - 0.04)` diffusely and `0.04 (1 - m) + b m` as a
mirror. The extension gives those two colours, so `m` is the root of a quadratic and `b` follows from their sum.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from marey.formats.errors import reading
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element
from marey.formats.gltf.textures import Textures
from marey.scene.color import LINEAR_OF_BYTE, to_srgb
from marey.scene.texture import Texture

_DIELECTRIC = 0.04
"""What a non-metal mirrors of the light that meets it head on."""
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_BATCH = 2**14


def convert(document: Document, glossy: Element, textures: Textures) -> dict[str, Any]:
    """The `Material` arguments that look most like the extension's."""
    diffuse = np.clip(glossy.numbers("diffuseFactor", (1.0, 1.0, 1.0, 1.0)), 0, 1)
    specular = np.clip(
        [*glossy.numbers("specularFactor", (1.0, 1.0, 1.0)), glossy.fraction("glossinessFactor", 1.0)], 0, 1
    )
    diffuse_map, specular_map = (textures.read(glossy, key) for key in ("diffuseTexture", "specularGlossinessTexture"))
    if specular_map is None:
        if "specularGlossinessTexture" in glossy:  # It is missing, and its factors alone would make a mirror.
            specular = np.array([_DIELECTRIC, _DIELECTRIC, _DIELECTRIC, 0.5])
        if diffuse_map is None or specular[:3].max() <= _DIELECTRIC:
            color, metallic = _to_metallic(diffuse[:3], specular[:3])
            return {
                "color": to_srgb(color),
                "opacity": diffuse[3],
                "texture": diffuse_map,
                "metallic": float(metallic),
                "roughness": 1 - specular[3],
                "metallic_roughness_texture": None,
            }

    # The conversion is not linear, so it is done texel by texel.
    maps = [texture for texture in (diffuse_map, specular_map) if texture is not None]
    if len({(texture.uv_set, texture.transform) for texture in maps}) > 1:
        raise ValueError(
            f"{glossy.place} places its two textures differently, so they cannot be converted; "
            "export the material as metallic-roughness"
        )
    height, width = maps[0].image.pixels.shape[:2]
    with reading(glossy.place):
        document.reserve(8 * height * width)
    texels = [_texels(texture, width, height) for texture in (diffuse_map, specular_map)]
    colors, metallic_roughness = np.zeros((2, height * width, 4), np.uint8)
    for start in range(0, height * width, _BATCH):
        rows = slice(start, start + _BATCH)
        body, gloss = _decoded(texels[0][rows], diffuse), _decoded(texels[1][rows], specular)
        color, metallic = _to_metallic(body[:3], gloss[:3])
        colors[rows] = np.rint(255 * np.vstack([to_srgb(color), body[3]])).T
        metallic_roughness[rows, 1:3] = np.rint(255 * np.vstack([1 - gloss[3], metallic])).T
    metallic_roughness[:, 3] = 255
    return {
        "opacity": 1.0,
        "texture": replace(maps[0], image=colors.reshape(height, width, 4)),
        "metallic_roughness_texture": replace(maps[-1], image=metallic_roughness.reshape(height, width, 4)),
    }


def _texels(texture: Texture | None, width: int, height: int) -> np.ndarray:
    """A map as (height * width, 4), or white where there is none."""
    from PIL import Image

    if texture is None:
        return np.broadcast_to(np.uint8(255), (height * width, 4))
    # Pillow would weigh the colours of an RGBA picture by its fourth channel, which may be glossiness.
    picture = Image.frombuffer("CMYK", texture.image.pixels.shape[1::-1], texture.image.pixels, "raw", "CMYK", 0, 1)
    return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR)).reshape(-1, 4)


def _decoded(texels: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Linear values (4, N) of sRGB texels (N, 4), whose fourth channel is linear already."""
    linear = np.vstack([LINEAR_OF_BYTE[texels[:, :3].T], texels[:, 3] / np.float32(255)])
    return linear * factors[:, None].astype(np.float32)


def _to_metallic(diffuse: np.ndarray, specular: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The base colour (3, ...) and metalness (...) that match linear diffuse and specular colours (3, ...)."""
    matte = diffuse * ((1 - np.maximum(specular.max(axis=0), _DIELECTRIC)) / (1 - _DIELECTRIC))
    shine = np.maximum(_brightness(specular), _DIELECTRIC) - _DIELECTRIC
    half_b = (_brightness(matte) + shine - _DIELECTRIC) / 2
    metallic = np.clip((np.sqrt(half_b * half_b + _DIELECTRIC * shine) - half_b) / _DIELECTRIC, 0, 1) * (shine > 1e-6)
    return np.minimum(matte + np.maximum(specular - _DIELECTRIC * (1 - metallic), 0), 1), metallic


def _brightness(color: np.ndarray) -> np.ndarray:
    return np.tensordot(_LUMA, color, 1)

"""The extensions of glTF's material: specular, refractive index, sheen, clearcoat, transmission and volume."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element
from marey.formats.gltf.textures import Textures
from marey.scene.color import BLACK, WHITE, to_srgb
from marey.scene.material import MOST_IOR

_TEXTURES = {
    "specular_texture": ("specular", "specularTexture"),
    "specular_color_texture": ("specular", "specularColorTexture"),
    "sheen_texture": ("sheen", "sheenColorTexture"),
    "sheen_roughness_texture": ("sheen", "sheenRoughnessTexture"),
    "clearcoat_texture": ("clearcoat", "clearcoatTexture"),
    "clearcoat_roughness_texture": ("clearcoat", "clearcoatRoughnessTexture"),
    "transmission_texture": ("transmission", "transmissionTexture"),
}
_UNDRAWN = ("clearcoat", "clearcoatNormalTexture"), ("volume", "thicknessTexture")


def references(material: Element) -> Iterator[Element]:
    """Those to the textures that `settings` reads."""
    return (holder.child(key) for name, key in _TEXTURES.values() if key in (holder := _extension(material, name)))


def settings(document: Document, material: Element, textures: Textures) -> dict[str, Any]:
    """Arguments for `Material`."""
    if not any(material.child("extensions")):
        return {}
    for name, key in _UNDRAWN:
        if key in _extension(material, name):
            document.note(f"marey does not draw the {key} of KHR_materials_{name}")
    sheen, coat, volume = (_extension(material, name) for name in ("sheen", "clearcoat", "volume"))
    return {
        **{setting: textures.read(_extension(material, name), key) for setting, (name, key) in _TEXTURES.items()},
        **_reflectance(_extension(material, "specular"), _extension(material, "ior")),
        "sheen": to_srgb(sheen.numbers("sheenColorFactor", BLACK)),
        "sheen_roughness": sheen.fraction("sheenRoughnessFactor", 0.0),
        "clearcoat": coat.fraction("clearcoatFactor", 0.0),
        "clearcoat_roughness": coat.fraction("clearcoatRoughnessFactor", 0.0),
        "transmission": _extension(material, "transmission").fraction("transmissionFactor", 0.0),
        "thickness": max(volume.number("thicknessFactor", 0.0), 0.0),
        "attenuation_color": to_srgb(volume.numbers("attenuationColor", WHITE)),
        "attenuation_distance": distance
        if 0 < (distance := volume.number("attenuationDistance", 0.0)) < 1e38
        else math.inf,
    }


def _reflectance(specular: Element, index: Element) -> dict[str, Any]:
    """An index of 0 stands for infinity. A colour over 1 becomes the higher index that reflects as much."""
    ior = min(max(index.number("ior", 1.5) or MOST_IOR, 1.0), MOST_IOR)
    color = np.array(specular.numbers("specularColorFactor", WHITE))
    if color.max() > 1 and ior > 1:
        f0 = np.minimum(color * ((ior - 1) / (ior + 1)) ** 2, 1)
        color, ior = f0 / f0.max(), (1 + f0.max() ** 0.5) / max(1 - f0.max() ** 0.5, 2 / MOST_IOR)
    tint = WHITE if color.min() >= 1 else to_srgb(color)
    return {"specular": specular.fraction("specularFactor", 1.0), "specular_color": tint, "ior": ior}


def _extension(material: Element, name: str) -> Element:
    return material.child("extensions").child(f"KHR_materials_{name}")

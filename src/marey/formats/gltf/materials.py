"""Materials. glTF's factors are linear, and a `Material` takes sRGB."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from marey.formats.errors import reading
from marey.formats.gltf import material_extensions, specular_glossiness
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element
from marey.formats.gltf.textures import Textures
from marey.scene.color import to_srgb
from marey.scene.material import Material

_ALPHA_MODES = {"OPAQUE": "opaque", "MASK": "mask", "BLEND": "blend"}
_TEXTURE_KEYS = [
    f"{kind}Texture"
    for kind in ("baseColor", "metallicRoughness", "diffuse", "specularGlossiness", "emissive", "normal", "occlusion")
]


class Materials:
    """A file's materials, each made when a primitive first uses it."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._textures = Textures(document, _references(document))
        self._made: dict[Element, Material] = {}
        self.plain = Material(**self._settings(Element({}, "")))
        """What a primitive without a material gets."""

    def of(self, primitive: Element) -> Material:
        if "material" not in primitive:
            return self.plain
        source = self._document.one("materials", primitive, "material")
        if source not in self._made:
            settings = self._settings(source)
            with reading(source.place):
                self._made[source] = Material(**settings)
        return self._made[source]

    def _settings(self, material: Element) -> dict[str, Any]:
        extensions, texture = material.child("extensions"), self._textures.read
        if (glossy := _glossy(material)) is None:
            settings = self._metallic_roughness(material.child("pbrMetallicRoughness"))
        else:
            settings = specular_glossiness.convert(self._document, glossy, self._textures)

        # Some exporters write a factor over 1 in place of a strength.
        emissive = material.numbers("emissiveFactor", (0.0, 0.0, 0.0))
        excess = max(*emissive, 1.0)
        strength = extensions.child("KHR_materials_emissive_strength").number("emissiveStrength", 1.0)
        settings |= {
            "name": material.name,
            "unlit": "KHR_materials_unlit" in extensions,
            "double_sided": material.flag("doubleSided"),
            "alpha_mode": material.choice("alphaMode", _ALPHA_MODES, "OPAQUE"),
            "alpha_cutoff": material.number("alphaCutoff", 0.5),
            "emissive": to_srgb(np.divide(emissive, excess)),
            "emissive_strength": strength * excess,
            "emissive_texture": texture(material, "emissiveTexture"),
            "normal_texture": texture(material, "normalTexture"),
            "normal_scale": material.child("normalTexture").number("scale", 1.0),
            "occlusion_texture": texture(material, "occlusionTexture"),
            "occlusion_strength": material.child("occlusionTexture").fraction("strength", 1.0),
        }
        if settings["alpha_mode"] == "opaque":
            settings["opacity"] = 1.0
        # A material whose picture is missing must not glow all over.
        if "emissiveTexture" in material and settings["emissive_texture"] is None:
            settings["emissive_strength"] = 0.0
        return settings | material_extensions.settings(self._document, material, self._textures)

    def _metallic_roughness(self, pbr: Element) -> dict[str, Any]:
        *color, opacity = np.clip(pbr.numbers("baseColorFactor", (1.0, 1.0, 1.0, 1.0)), 0, 1)
        return {
            "color": to_srgb(color),
            "opacity": opacity,
            "texture": self._textures.read(pbr, "baseColorTexture"),
            "metallic": pbr.fraction("metallicFactor", 1.0),
            "roughness": pbr.fraction("roughnessFactor", 1.0),
            "metallic_roughness_texture": self._textures.read(pbr, "metallicRoughnessTexture"),
        }


def _references(document: Document) -> Iterator[Element]:
    """The references to textures that are drawn, without those of skipped extensions and of unused materials."""
    primitives = (primitive for mesh in document.all("meshes") for primitive in mesh.children("primitives"))
    used = (document.one("materials", primitive, "material") for primitive in primitives if "material" in primitive)
    for material in dict.fromkeys(used):
        for holder in (material, _glossy(material) or material.child("pbrMetallicRoughness")):
            yield from (holder.child(key) for key in _TEXTURE_KEYS if key in holder)
        yield from material_extensions.references(material)


def _glossy(material: Element) -> Element | None:
    return material.extension("KHR_materials_pbrSpecularGlossiness")

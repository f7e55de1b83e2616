"""Materials, textures and images, each written once however many meshes share it."""

import io
import math
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from marey.formats.gltf.writer.document import Document, Json
from marey.scene.color import Color, linear_rgb
from marey.scene.material import Material
from marey.scene.texture import Bitmap, Texture

_WRAPS = {"repeat": 10497, "clamp": 33071, "mirror": 33648}
_FILTERS = {"nearest": (9728, 9984), "linear": (9729, 9987)}
"""Without mip levels, and with them."""

_EXTENSIONS = {
    "specular": {"specular": "specular", "specularColor": "specular_color"},
    "sheen": {"sheenColor": "sheen", "sheenRoughness": "sheen_roughness"},
    "clearcoat": {"clearcoat": "clearcoat", "clearcoatRoughness": "clearcoat_roughness"},
    "transmission": {"transmission": "transmission"},
}
"""For each KHR_materials extension, its factors with the attributes that hold them. Each has a texture too."""


class Materials:
    def __init__(self, document: Document) -> None:
        self._document, self._plain = document, Material()
        self.of, self.of_stroke = cache(self._material), cache(self._stroke_material)
        self._textures, self._images = cache(self._texture), cache(self._image)

    def _material(self, material: Material, uv_sets: int, size: float) -> int:
        """For a geometry with so many UV sets, and about so thick."""
        frozen, extend = material.frozen, self._document.extend
        mode = "blend" if frozen.alpha_mode == "opaque" and frozen.opacity < 1 else frozen.alpha_mode

        def reference(key: str, texture: Texture | None, alpha: bool = True, **more: float) -> Json:
            return {key: self._reference(texture, alpha) | more} if texture and texture.uv_set < uv_sets else {}

        pbr = {
            "baseColorFactor": [*frozen.color, frozen.opacity],
            "metallicFactor": frozen.metallic,
            "roughnessFactor": frozen.roughness,
            **reference("baseColorTexture", material.texture, alpha=frozen.alpha_mode != "opaque"),
            **reference("metallicRoughnessTexture", material.metallic_roughness_texture),
        }
        strength = max(*frozen.emissive, 1.0)
        item = {
            "pbrMetallicRoughness": pbr,
            "emissiveFactor": [channel / strength for channel in frozen.emissive],
            "doubleSided": frozen.double_sided,
            "alphaMode": mode.upper(),
            **({"alphaCutoff": frozen.alpha_cutoff} if mode == "mask" else {}),
            **({"name": material.name} if material.name else {}),
            **reference("normalTexture", material.normal_texture, scale=frozen.normal_scale),
            **reference("occlusionTexture", material.occlusion_texture, strength=frozen.occlusion_strength),
            **reference("emissiveTexture", material.emissive_texture),
        }
        if frozen.unlit:
            extend(item, "KHR_materials_unlit", {})
            return self._document.add("materials", item)
        if strength > 1:
            extend(item, "KHR_materials_emissive_strength", {"emissiveStrength": strength})
        for name, factors in _EXTENSIONS.items():
            contents: Json = {}
            for key, attribute in factors.items():
                value = getattr(material, attribute)
                contents[f"{key}Factor"] = linear_rgb(value) if isinstance(value, tuple) else value
                contents |= reference(f"{key}Texture", getattr(material, f"{attribute}_texture"))
            if len(contents) > len(factors) or any(
                getattr(material, at) != getattr(self._plain, at) for at in factors.values()
            ):
                extend(item, f"KHR_materials_{name}", contents)
        if material.ior != self._plain.ior:
            extend(item, "KHR_materials_ior", {"ior": material.ior})
        if material.transmission and material.thickness != 0:
            volume: Json = {"thicknessFactor": material.thickness or size}
            if math.isfinite(distance := material.attenuation_distance):
                volume |= {"attenuationDistance": distance, "attenuationColor": linear_rgb(material.attenuation_color)}
            extend(item, "KHR_materials_volume", volume)
        return self._document.add("materials", item)

    def _stroke_material(self, color: Color, fades: bool) -> int:
        item = {"pbrMetallicRoughness": {"baseColorFactor": color}, "alphaMode": "BLEND" if fades else "OPAQUE"}
        self._document.extend(item, "KHR_materials_unlit", {})
        return self._document.add("materials", item)

    def _reference(self, texture: Texture, alpha: bool) -> Json:
        sampler = texture.wrap, texture.filter, texture.mipmaps
        reference = {"index": self._textures(texture.image, alpha, *sampler), "texCoord": texture.uv_set}
        a, b, u, c, d, v = texture.transform
        if texture.transform != (1, 0, 0, 0, 1, 0):
            if abs(a * b + c * d) > 1e-6 * math.hypot(a, c) * math.hypot(b, d):
                raise ValueError("glTF cannot shear a texture: apply its transform to the geometry's uvs instead")
            angle = math.atan2(-c, a) if a or c else math.atan2(b, d)
            scale = math.hypot(a, c), b * math.sin(angle) + d * math.cos(angle)
            placement = {"offset": (u, v), "rotation": angle, "scale": scale}
            self._document.extend(reference, "KHR_texture_transform", placement)
        return reference

    def _texture(self, bitmap: Bitmap, alpha: bool, wrap: tuple[str, str], filter: str, mipmaps: bool) -> int:
        filters = _FILTERS[filter]
        sampler = {
            "wrapS": _WRAPS[wrap[0]],
            "wrapT": _WRAPS[wrap[1]],
            "magFilter": filters[0],
            "minFilter": filters[mipmaps],
        }
        item = {
            "source": self._images(bitmap, alpha and bitmap.has_alpha),
            "sampler": self._document.add("samplers", sampler),
        }
        return self._document.add("textures", item)

    def _image(self, bitmap: Bitmap, alpha: bool) -> int:
        pixels: Any = bitmap.pixels if alpha else np.ascontiguousarray(bitmap.pixels[..., :3])
        Image.fromarray(pixels).save(encoded := io.BytesIO(), "PNG", compress_level=3)
        return self._document.add(
            "images", {"mimeType": "image/png", "bufferView": self._document.view(encoded.getvalue())}
        )

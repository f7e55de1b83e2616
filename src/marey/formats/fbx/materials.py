"""FBX's Lambert and Phong materials, the physical ones of Maya and 3ds Max, and their textures."""

import base64
import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from marey.formats.errors import note, warn
from marey.formats.fbx.document import Document, Object
from marey.formats.meshes import texture_maps
from marey.formats.meshes.images import ImageLoader, shared_bitmap
from marey.formats.meshes.materials import visible_opacity
from marey.maths.affine import rotate_2d
from marey.maths.arrays import Floats
from marey.scene.color import BLACK, WHITE, to_srgb
from marey.scene.material import Material
from marey.scene.texture import Bitmap, Texture

# Property names in lower case, without a prefix such as "Maya|" or "3dsMax|Parameters|".
_MAPS = {
    "color": ("diffusecolor", "basecolor", "base_color_map", "tex_color_map"),
    "opacity": ("transparentcolor", "transparencyfactor", "opacity", "opacity_map", "cutout_map"),
    "emission": ("emissivecolor", "emissioncolor", "emit_color_map", "tex_emissive_map"),
    "normal": ("normalmap", "normalcamera", "norm_map", "tex_normal_map", "bump", "bump_map"),
    "metallic": ("metalness", "metalness_map", "tex_metallic_map"),
    "roughness": ("specularroughness", "roughness_map", "tex_roughness_map"),
    "occlusion": ("ao_map", "tex_ao_map"),
}
_BLENDER_MAPS = _MAPS | {"metallic": ("reflectionfactor",), "roughness": ("shininessexponent", "shininess")}
_PHYSICAL = {
    "color": ("basecolor", "base_color"),
    "metallic": ("metalness", "metallic"),
    "roughness": ("specularroughness", "roughness"),
}


class Bound(NamedTuple):
    """A material, and the name of the set of texture coordinates that its colour uses."""

    material: Material
    uv_set: str | None


class Materials:
    def __init__(self, document: Document) -> None:
        self.plain = Material()
        self._document, self._images = document, ImageLoader(document.path)
        self._is_blenders = "Blender" in document.creator
        self._made: dict[tuple[Object | None, Object | None], Bound] = {}

    def get(self, material: Object | None, color_map: Object | None = None) -> Bound:
        """Version 6 ties a `color_map` to polygons, and not to their material."""
        if (key := (material, color_map)) not in self._made:
            if material is None:
                texture = self._texture(color_map)
                self._made[key] = Bound(Material(texture=texture) if texture else self.plain, None)
            else:
                with material.place():
                    self._made[key] = self._convert(material, color_map)
        return self._made[key]

    def _convert(self, source: Object, color_map: Object | None) -> Bound:
        slots = {_short(slot): _picture(each) for each, slot in source.inputs if slot and "Texture" in each.kind}
        table = _BLENDER_MAPS if self._is_blenders else _MAPS
        used = {role: next(filter(None, map(slots.get, names)), None) for role, names in table.items()}
        used["color"] = used["color"] or color_map
        if unused := [slot for slot, each in slots.items() if each not in used.values()]:
            note(None, f"marey does not draw its {', '.join(sorted(unused))} textures")
        maps = {role: self._texture(each, is_bump=role == "normal") for role, each in used.items()}

        texture, mask, opacity = maps["color"], maps["opacity"], visible_opacity(_opacity(source), self._opacities)
        if mask and (mask.image.has_alpha or texture is None or mask.image is not texture.image):
            texture = texture_maps.with_alpha(texture, mask, texture_maps.channel(mask))
        settings: dict[str, Any] = self._physical(source) | {
            "texture": texture,
            "emissive_texture": maps["emission"],
            "normal_texture": maps["normal"] and texture_maps.normal_map(maps["normal"]),
            "metallic_roughness_texture": texture_maps.metallic_roughness(maps["metallic"], maps["roughness"]),
            "occlusion_texture": maps["occlusion"],
            "opacity": 1.0 if mask else opacity,
            "alpha_mode": "opaque" if opacity == 1 and mask is None else None,
            "double_sided": True,  # as in every program that writes FBX
        }
        settings |= {role: 1.0 for role in ("metallic", "roughness") if maps[role]}
        color = settings.pop("color", None) or _color(source, "Diffuse", 0.8)
        material = Material.from_phong(
            BLACK,
            WHITE if maps["color"] else color,
            _color(source, "Specular", 0),
            max(source.number("ShininessExponent", source.number("Shininess", 20)), 0),
            WHITE if maps["emission"] else _color(source, "Emissive", 0),
            **settings,
        )
        material.name = source.name
        if maps["color"] or "metallic" in settings:
            material.color, material.metallic = WHITE if maps["color"] else color, settings.get("metallic", 0.0)
        return Bound(material, next(iter(used["color"].properties.get("UVSet", ())), None) if used["color"] else None)

    def _physical(self, source: Object) -> dict[str, Any]:
        """The colour, metalness and roughness that the file states, if it does."""
        if self._is_blenders:  # which writes them into Phong's properties
            gloss = math.sqrt(max(source.number("Shininess", 20), 0)) / 10
            return {"metallic": _unit(source.number("ReflectionFactor", 0)), "roughness": _unit(1 - gloss)}
        names = {_short(name): name for name in source.properties if "|" in name}
        found = {role: next(filter(None, map(names.get, choices)), None) for role, choices in _PHYSICAL.items()}
        return {
            role: _srgb(source.vector(name)) if role == "color" else _unit(source.number(name, 0))
            for role, name in found.items()
            if name
        }

    @cached_property
    def _opacities(self) -> set[float]:
        return set(map(_opacity, self._document.all("Material")))

    def _texture(self, source: Object | None, is_bump: bool = False) -> Texture | None:
        if source is None or (image := self._image(source, is_bump)) is None:
            return None
        across, down = ("clamp" if source.number(f"WrapMode{axis}", 0) else "repeat" for axis in "UV")
        return Texture(image, wrap=(across, down), transform=_placed(source))

    def _image(self, texture: Object, is_bump: bool) -> Bitmap | None:
        names = [name for each in (*texture.sources("Video"), texture) for name in _file_names(each)]
        for name in names:
            if content := self._embedded.get(name):
                try:
                    return shared_bitmap(
                        base64.b64decode("".join(content)) if isinstance(content[0], str) else bytes(content[0])
                    )
                except (OSError, ValueError) as error:
                    warn(None, f"the texture {name!r} is left out: {error}")
                    return None
        return self._images.get(names[0], is_bump=is_bump) if names else None

    @cached_property
    def _embedded(self) -> dict[str, list[Any]]:
        """By file name. A picture that several textures use is held by only one of them."""
        contents = ((video, video.record.child("Content").values) for video in self._document.all("Video"))
        return {name: content for video, content in contents if any(content) for name in _file_names(video)}


def _short(name: str) -> str:
    return name.rpartition("|")[2].lower()


def _picture(texture: Object) -> Object:
    """The first picture of a layered texture, or of one of 3ds Max's nodes, such as Normal Bump."""
    inner = texture.sources("Texture")
    if texture.kind == "LayeredTexture" and len(inner) > 1:
        warn(None, f"only the first layer of the texture {texture.name!r} is drawn")
    return inner[0] if inner and not _file_names(texture) else texture


def _file_names(source: Object) -> list[str]:
    names = map(source.record.value, ("RelativeFilename", "FileName", "Filename"))
    return [name for name in names if name and isinstance(name, str)]


def _unit(value: float) -> float:
    return min(max(value, 0.0), 1.0)


def _srgb(linear: list[float] | Floats) -> tuple[float, ...]:
    return tuple(np.clip(to_srgb(np.clip(linear, 0, 1)), 0, 1).tolist())


def _color(material: Object, name: str, default: float) -> tuple[float, ...]:
    return _srgb(np.multiply(material.vector(f"{name}Color", default), material.number(f"{name}Factor", 1)))


def _opacity(material: Object) -> float:
    transparency = material.number("TransparencyFactor", 0) * sum(material.vector("TransparentColor")) / 3
    return material.number("Opacity", 1 - transparency)


def _placed(texture: Object) -> Floats:
    """The texture's transform. The file's v runs upward."""
    (left, bottom, _), (width, height, _) = texture.vector("Translation"), texture.vector("Scaling", 1)
    matrix = rotate_2d(math.radians(texture.vector("Rotation")[2])).matrix @ np.diag([width, height, 1])
    matrix[:2, 2] = left, bottom
    flip = np.array([(1, 0, 0), (0, -1, 1), (0, 0, 1)])
    return flip @ matrix @ flip

"""The effects of COLLADA's common profile as materials."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from marey.formats.collada.document import Document
from marey.formats.errors import note, warn
from marey.formats.markup import Element
from marey.formats.meshes import texture_maps
from marey.formats.meshes.images import ImageLoader
from marey.formats.meshes.materials import unit_colors, visible_opacity
from marey.formats.numerals import vector
from marey.maths.affine import rotate_2d
from marey.scene.color import BLACK, LIGHT_GREY, WHITE
from marey.scene.material import Material
from marey.scene.texture import Bitmap, Texture, as_bitmap

_SHADERS = ("phong", "blinn", "lambert", "constant")
_WRAPS = {"MIRROR": "mirror", "CLAMP": "clamp", "BORDER": "clamp", "NONE": "clamp", "MIRROR_ONCE": "mirror"}


class BoundMaterial(NamedTuple):
    """A material, and its own name for the set of texture coordinates that it uses."""

    material: Material
    texcoord: str | None


class Materials:
    """Converts each of a document's materials once."""

    def __init__(self, document: Document) -> None:
        self._document, self._images = document, ImageLoader(document.path)
        self._converted: dict[tuple[str, bool], BoundMaterial | None] = {}

    def get(self, url: str, double_sided: bool) -> BoundMaterial | None:
        """None if the file does not define the material, or only as a shader program. Many exporters leave some out."""
        if (url, double_sided) not in self._converted:
            self._converted[url, double_sided] = self._convert(url, double_sided)
        return self._converted[url, double_sided]

    def _convert(self, url: str, double_sided: bool) -> BoundMaterial | None:
        material = self._document.find("material", url)
        if material is None or (effect := self._effect(material)) is None:
            return None
        if effect.shader is None:
            warn(self._document.path, f"material {material.get('id')!r} has no <profile_COMMON>; grey is used")
            return None
        with effect.element.place():
            opacity = effect.opacity()
            bound = effect.convert(visible_opacity(opacity, self._stated_opacities if opacity <= 0 else ()))
        bound.material.name = material.get("name") or material.get("id")
        bound.material.double_sided = double_sided or says_double_sided(effect.element)
        return bound

    def _effect(self, material: Element) -> "_Effect | None":
        instance = material.first("instance_effect")
        effect = None if instance is None else self._document.find("effect", instance.get("url"))
        if instance is None or effect is None:
            return None
        return _Effect(effect, instance.all("setparam"), self._document, self._images)

    @cached_property
    def _stated_opacities(self) -> set[float]:
        effects = filter(None, map(self._effect, self._document.root.all("library_materials/material")))
        return {each.opacity() for each in effects if each.holder("transparency") is not None}


def says_double_sided(element: Element) -> bool:
    """Exporters agree on this extension, under whichever profile's name."""
    return any((each.text or "").strip() in ("1", "true") for each in element.all(".//double_sided"))


class _Effect:
    """An <effect>, with the `settings` by which one material overrides its parameters."""

    def __init__(self, element: Element, settings: list[Element], document: Document, images: ImageLoader) -> None:
        self.element, self._document, self._images = element, document, images
        self.shader = next((each for each in element.all("profile_COMMON/technique/*") if each.tag in _SHADERS), None)
        self._declared = {each.get("sid"): each for each in element.all(".//newparam")}
        settings = element.all("profile_COMMON//setparam") + settings
        self._parameters = self._declared | {each.get("ref", "").rpartition("/")[2]: each for each in settings}

    def holder(self, path: str) -> Element | None:
        """One of the shader's properties, such as <diffuse>."""
        return None if self.shader is None else self.shader.first(path)

    def convert(self, opacity: float) -> BoundMaterial:
        unlit = self.shader is not None and self.shader.tag == "constant"
        base = "emission" if unlit else "diffuse"
        used = self.holder(f"{base}/texture")
        texture, glow = self._texture(used), None if unlit else self._texture(self.holder("emission/texture"))
        color = self._color(base, LIGHT_GREY if texture is None else WHITE)[:3]
        if (mask := self._texture(self.holder("transparent/texture"))) is not None:
            texture, opacity = texture_maps.with_alpha(texture, mask, self._alpha(mask)), 1.0
        bump = self._texture(self.element.first(".//bump/texture"), is_bump=True)
        for name in ("specular", "reflective", "ambient"):
            other = self.holder(f"{name}/texture")
            if other is not None and (used is None or other.get("texture") != used.get("texture")):
                note(self._document.path, f"marey does not draw its <{name}> textures")
        material = Material.from_phong(
            self._color("ambient", BLACK)[:3] if self.holder(base) is None else BLACK,
            color,
            self._color("specular", BLACK)[:3],
            max(self._number("shininess", 0), 0),
            BLACK if unlit else self._color("emission", BLACK if glow is None else WHITE)[:3],
            texture=texture,
            emissive_texture=glow,
            normal_texture=bump and texture_maps.normal_map(bump),
            opacity=opacity,
            unlit=unlit,
            alpha_mode="opaque" if opacity == 1 and mask is None else None,
        )
        return BoundMaterial(material, None if used is None else used.get("texcoord"))

    def opacity(self) -> float:
        """COLLADA 1.5, chapter 7, "Determining Transparency". With a texture, `_alpha` takes its place."""
        if self.holder("transparent/texture") is not None:
            return 1.0
        color = self._color("transparent", (*WHITE, 1.0))
        amount = np.dot(color[:3], (0.212671, 0.715160, 0.072169)) if self._mode.startswith("RGB") else color[3]
        amount = round(amount * self._number("transparency", 1), 5)
        return 1 - amount if self._mode.endswith("ZERO") else amount

    def _alpha(self, mask: Texture) -> np.ndarray:
        """Exporters name a picture's own alpha under any mode, and write any factor from 0 to 1 for none."""
        alpha = texture_maps.channel(mask, None if self._mode.startswith("RGB") else "a")
        if 0 < (factor := self._number("transparency", 1)) < 1:
            alpha = (alpha * factor).round().astype(np.uint8)
        is_inverted = self._mode == "A_ZERO" or (self._mode == "RGB_ZERO" and not mask.image.has_alpha)
        return 255 - alpha if is_inverted else alpha

    @property
    def _mode(self) -> str:
        transparent = self.holder("transparent")
        return "A_ONE" if transparent is None else transparent.get("opaque", "A_ONE")

    def _words(self, name: str) -> list[str]:
        """A property's numbers, which stand in it or in the parameter that it refers to."""
        holder = self.holder(name)
        if holder is not None and (reference := holder.first("param")) is not None:
            holder = self._parameters.get(reference.get("ref"))
        values = [] if holder is None else [each for each in holder if each.tag.startswith(("color", "float"))]
        return (values[0].text or "").split() if values else []

    def _number(self, name: str, default: float) -> float:
        words = self._words(name)
        return float(vector(words[0], 1, f"<{name}>")[0]) if words else default

    def _color(self, name: str, default: tuple[float, ...]) -> tuple[float, ...]:
        words = self._words(name)
        return tuple(unit_colors(vector(" ".join([*words, "1"][:4]), 4, f"<{name}>"))) if words else default

    def _texture(self, texture: Element | None, is_bump: bool = False) -> Texture | None:
        """A texture names a sampler, which names a surface (1.4 only), which names an image. Exporters skip steps."""
        if texture is None:
            return None
        name = target = texture.get("texture")
        states: dict[str, str] = {}
        for parameters in (self._declared, self._parameters):  # a <setparam> may replace only the image
            if name in parameters:
                states |= {each.tag: each.get("url", each.text or "").strip() for each in parameters[name].all(".//*")}
        target = states.get("sampler_image") or states.get("instance_image") or states.get("source") or target
        if target in self._parameters:
            target = self._parameters[target].findtext("surface/init_from", target)
        image = self._image(target, is_bump)
        if image is None:
            return None
        across, down = (_WRAPS.get(states.get(f"wrap_{axis}", ""), "repeat") for axis in "st")
        nearest = states.get("magfilter") == "NEAREST"
        return Texture(
            image, wrap=(across, down), filter="nearest" if nearest else "linear", transform=_placed(texture)
        )

    def _image(self, url: str | None, is_bump: bool) -> Bitmap | None:
        image = self._document.find("image", url)
        if image is None:
            return self._images.get(url, is_bump=is_bump) if url else None
        if embedded := image.findtext("init_from/hex") or image.findtext("data"):
            return as_bitmap(bytes.fromhex(embedded))
        reference = (image.findtext("init_from/ref") or image.findtext("init_from", "")).strip()
        return self._images.get(reference, is_bump=is_bump) if reference else None


def _placed(texture: Element) -> np.ndarray | None:
    """The transform of Maya's extension, which other exporters write too. The file's v runs upward."""
    if texture.first("extra") is None:
        return None
    width, height, left, bottom, degrees = (
        vector(texture.findtext(f".//{name}", default), 1, f"<{name}>")[0]
        for name, default in {"repeatU": "1", "repeatV": "1", "offsetU": "0", "offsetV": "0", "rotateUV": "0"}.items()
    )
    flip = np.array([(1, 0, 0), (0, -1, 1), (0, 0, 1)])
    turn = rotate_2d(math.radians(degrees), pivot=(0.5, 0.5)).matrix
    return flip @ turn @ np.array([(width, 0, left), (0, height, bottom), (0, 0, 1)]) @ flip

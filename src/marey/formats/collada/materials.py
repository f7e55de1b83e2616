"""The effects of COLLADA's common profile as materials."""

from typing import NamedTuple

import numpy as np

from marey.formats.collada.document import Document
from marey.formats.markup import Element
from marey.formats.meshes.paint import unit_colors, visible_opacity
from marey.formats.meshes.pictures import Pictures
from marey.formats.numerals import vector
from marey.scene.color import BLACK, LIGHT_GREY, WHITE
from marey.scene.material import Material
from marey.scene.texture import Bitmap, Texture, as_bitmap

_SHADERS = ("phong", "blinn", "lambert", "constant")
_WRAPS = {"MIRROR": "mirror", "CLAMP": "clamp", "BORDER": "clamp"}


class Look(NamedTuple):
    """A material, and its own name for the set of texture coordinates that it uses."""

    material: Material
    texcoord: str | None


class Materials:
    """Converts each of a document's materials once."""

    def __init__(self, document: Document) -> None:
        self._document, self._pictures = document, Pictures(document.path)
        self._looks: dict[tuple[str, bool], Look | None] = {}

    def get(self, url: str, double_sided: bool) -> Look | None:
        """None if the file does not define the material, or only as a shader program. Many exporters leave some out."""
        if (url, double_sided) not in self._looks:
            self._looks[url, double_sided] = self._convert(url, double_sided)
        return self._looks[url, double_sided]

    def _convert(self, url: str, double_sided: bool) -> Look | None:
        material = self._document.find("material", url)
        instance = None if material is None else material.first("instance_effect")
        effect = None if instance is None else self._document.find("effect", instance.get("url"))
        if material is None or effect is None:
            return None
        shaders = [each for each in effect.all("profile_COMMON/technique/*") if each.tag in _SHADERS]
        if not shaders:
            return None
        with effect.place():
            look = _Effect(effect, shaders[0], self._document, self._pictures).look()
        look.material.name = material.get("name") or material.get("id")
        look.material.double_sided = double_sided or says_double_sided(effect)
        return look


def says_double_sided(element: Element) -> bool:
    """Exporters agree on this extension, under whichever profile's name."""
    return any((each.text or "").strip() in ("1", "true") for each in element.all(".//double_sided"))


class _Effect:
    def __init__(self, effect: Element, shader: Element, document: Document, pictures: Pictures) -> None:
        self._shader, self._document, self._pictures = shader, document, pictures
        self._parameters = {each.get("sid"): each for each in effect.all(".//newparam")}

    def look(self) -> Look:
        unlit = self._shader.tag == "constant"
        base = "emission" if unlit else "diffuse"
        texture, glow = self._texture(base), None if unlit else self._texture("emission")
        opacity = self._opacity()
        material = Material.from_phong(
            self._color("ambient", BLACK)[:3] if self._shader.first(base) is None else BLACK,
            self._color(base, LIGHT_GREY if texture is None else WHITE)[:3],
            self._color("specular", BLACK)[:3],
            max(self._number("shininess", 0), 0),
            BLACK if unlit else self._color("emission", BLACK if glow is None else WHITE)[:3],
            texture=texture,
            emissive_texture=glow,
            opacity=opacity,
            unlit=unlit,
            alpha_mode="opaque" if opacity == 1 and self._shader.first("transparent/texture") is None else None,
        )
        used = self._shader.first(f"{base}/texture")
        return Look(material, None if used is None else used.get("texcoord"))

    def _opacity(self) -> float:
        """COLLADA 1.5, chapter 7, "Determining Transparency"."""
        transparent = self._shader.first("transparent")
        mode = "A_ONE" if transparent is None else transparent.get("opaque", "A_ONE")
        color = self._color("transparent", (*WHITE, 1.0))
        amount = np.dot(color[:3], (0.212671, 0.715160, 0.072169)) if mode.startswith("RGB") else color[3]
        amount = round(amount * self._number("transparency", 1), 5)
        return visible_opacity(1 - amount if mode.endswith("ZERO") else amount)

    def _words(self, name: str) -> list[str]:
        """A property's numbers, which stand in it or in the parameter that it refers to."""
        holder = self._shader.first(name)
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

    def _texture(self, name: str) -> Texture | None:
        """A texture names a sampler, which names a surface (1.4 only), which names an image. Exporters skip steps."""
        texture = self._shader.first(f"{name}/texture")
        if texture is None:
            return None
        target, wrap = texture.get("texture"), ("repeat", "repeat")
        if target in self._parameters and (sampler := self._parameters[target].first("sampler2D")) is not None:
            across, down = (_WRAPS.get(sampler.findtext(f"wrap_{axis}", "").strip(), "repeat") for axis in "st")
            instance, wrap = sampler.first("instance_image"), (across, down)
            target = sampler.findtext("source", "").strip() if instance is None else instance.get("url")
        if target in self._parameters:
            target = self._parameters[target].findtext("surface/init_from", target)
        image = self._image(target)
        return None if image is None else Texture(image, wrap=wrap)

    def _image(self, url: str | None) -> Bitmap | None:
        image = self._document.find("image", url)
        if image is None:
            return self._pictures.get(url) if url else None
        if embedded := image.findtext("init_from/hex") or image.findtext("data"):
            return as_bitmap(bytes.fromhex(embedded))
        reference = (image.findtext("init_from/ref") or image.findtext("init_from", "")).strip()
        return self._pictures.get(reference) if reference else None

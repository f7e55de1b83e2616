"""A compiled model's materials and textures, as marey's."""

from functools import cache
from typing import Any

import numpy as np

from marey.formats.mjcf.textures import texture_pixels
from marey.scene.material import Material
from marey.scene.texture import Bitmap, Texture, as_bitmap

_RGB, _OCCLUSION, _ROUGHNESS, _METALLIC, _NORMAL, _OPACITY, _EMISSIVE, _RGBA, _ORM = range(1, 10)
_UNSET_RGBA = (0.5, 0.5, 0.5, 1.0)
_UNSET_FINISH = (0.0, 0.5, 0.5, -1.0, -1.0)
"""Emission, specular, shininess, metallic and roughness, where there is no material."""
_SHINIEST = 128

UvTransform = tuple[float, ...]
UNCHANGED: UvTransform = (1, 0, 0, 0, 1, 0)


class Materials:
    """Parts that look alike get one `Material`."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._known: dict[tuple[Any, ...], Material] = {}
        self._bitmap = cache(lambda index: as_bitmap(texture_pixels(model, index)))

    def color(self, material: int, own: np.ndarray) -> tuple[float, ...]:
        """A part's own colour beats its material's, unless it was left as it was."""
        rgba = own if material < 0 or tuple(own) != _UNSET_RGBA else self._model.mat_rgba[material]
        return tuple(rgba.clip(0, 1).tolist())

    def texture(self, material: int) -> int:
        """The id of the texture that decides how a material lies on a surface, or -1."""
        layers = self._model.mat_texid[material, _RGB:] if material >= 0 else ()
        return next((int(index) for index in layers if index >= 0), -1)

    def get(self, material: int, own: np.ndarray, transform: UvTransform | None = None, **settings: Any) -> Material:
        """Without a `transform`, the surface has no texture coordinates. `settings` are `Material`'s."""
        key = (int(material), self.color(material, own), transform, *settings.items())
        if key not in self._known:
            textures = {} if transform is None else self._textures(material, transform)
            self._known[key] = self._material(material, self.color(material, own), textures | settings)
        return self._known[key]

    def _material(self, index: int, color: tuple[float, ...], settings: dict[str, Any]) -> Material:
        model = self._model
        columns = model.mat_emission, model.mat_specular, model.mat_shininess, model.mat_metallic, model.mat_roughness
        emission, specular, shininess, metallic, roughness = (
            _UNSET_FINISH if index < 0 else [min(float(column[index]), 1.0) for column in columns]
        )
        unset = {"metallic": 1.0, "roughness": 1.0} if "metallic_roughness_texture" in settings else {}
        stated = {name: value for name, value in (("metallic", metallic), ("roughness", roughness)) if value >= 0}
        glow = (1.0,) * 3 if "emissive_texture" in settings else tuple(max(emission, 0) * part for part in color[:3])
        if emission > 0:
            settings.setdefault("emissive_texture", settings.get("texture"))
        settings = unset | stated | settings
        return Material.from_phong(
            diffuse=color,
            specular=(max(specular, 0),) * 3,
            shininess=_SHINIEST * max(shininess, 0),
            emission=glow,
            name=(model.material(index).name or None) if index >= 0 else None,
            **settings,
        )

    def _textures(self, material: int, transform: UvTransform) -> dict[str, Texture]:
        layers = {
            role: self._bitmap(int(each)) for role, each in enumerate(self._model.mat_texid[material]) if each >= 0
        }
        color = layers.get(_RGBA) or layers.get(_RGB)
        if _OPACITY in layers:
            color = _packed(color, {3: layers[_OPACITY]})
        finish = {channel: layers[role] for channel, role in ((1, _ROUGHNESS), (2, _METALLIC)) if role in layers}
        images = {
            "texture": color,
            "normal_texture": layers.get(_NORMAL),
            "emissive_texture": layers.get(_EMISSIVE),
            "occlusion_texture": layers.get(_ORM) or layers.get(_OCCLUSION),
            "metallic_roughness_texture": layers.get(_ORM)
            or (_packed(None, finish, blank=(255, 255, 0, 255)) if finish else None),
        }
        return {name: Texture(image, transform=transform) for name, image in images.items() if image}


def _packed(base: Bitmap | None, greys: dict[int, Bitmap], blank: tuple[int, ...] = (255,) * 4) -> Bitmap:
    """`base`, or else a `blank` picture, with some of its channels taken from grey pictures of any size."""
    from PIL import Image

    shape = (base or next(iter(greys.values()))).pixels.shape
    pixels = np.array(base.pixels if base else np.broadcast_to(np.array(blank, np.uint8), shape))
    for channel, grey in greys.items():
        pixels[..., channel] = np.asarray(Image.fromarray(grey.pixels[..., 0]).resize(shape[1::-1]))
    return as_bitmap(pixels)

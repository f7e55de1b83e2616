"""How a surface looks: glTF's metallic-roughness model."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from marey.scene.attributes import Guarded
from marey.scene.color import BLACK, LIGHT_GREY, WHITE, Color, ColorLike, alpha_of, as_color, as_opaque, linear_rgb
from marey.scene.edits import Setting, finite, flag, fraction, not_negative, one_of
from marey.scene.texture import ImageLike, Texture, as_texture


class FrozenMaterial(NamedTuple):
    """A frozen snapshot of a material, in linear light."""

    color: Color
    opacity: float
    metallic: float
    roughness: float
    emissive: Color
    double_sided: bool
    unlit: bool
    alpha_mode: str
    alpha_cutoff: float
    normal_scale: float
    occlusion_strength: float
    textures: tuple[Texture | None, ...]
    """Colour, metallic-roughness, normal, emissive and occlusion."""


class Material(Guarded):
    """The look of a surface, which any number of meshes can share. Every argument is also an assignable attribute.

    Colours are sRGB. A texture (a `Texture`, a path, a Pillow image or a uint8 array) multiplies its factor, so a
    factor that is left out is 1 beside a texture. Otherwise the default is a light grey non-metal of roughness 0.5.

    `alpha_mode` is "opaque" (only `opacity` counts), "mask" (cut away where alpha is under `alpha_cutoff`) or "blend".
    None blends if `opacity`, `color` or `texture` lets light through.
    """

    name: str | None
    color = Setting(as_color, "frozen")
    texture = Setting(as_texture, "frozen")
    metallic = Setting(fraction, "frozen")
    roughness = Setting(fraction, "frozen")
    emissive = Setting(as_opaque, "frozen")
    emissive_strength = Setting(not_negative, "frozen")
    opacity = Setting(fraction, "frozen")
    double_sided = Setting(flag, "frozen")
    unlit = Setting(flag, "frozen")
    normal_texture = Setting(as_texture, "frozen")
    normal_scale = Setting(finite, "frozen")
    metallic_roughness_texture = Setting(as_texture, "frozen")
    emissive_texture = Setting(as_texture, "frozen")
    occlusion_texture = Setting(as_texture, "frozen")
    occlusion_strength = Setting(fraction, "frozen")
    alpha_mode: Setting[str | None] = Setting(one_of(None, "opaque", "mask", "blend"), "frozen")
    alpha_cutoff = Setting(not_negative, "frozen")
    _refused: ClassVar[Mapping[str, str]] = {
        "alpha transparency transparent": "assign opacity",
        "diffuse albedo base_color rgba": "assign color",
        "metalness": "assign metallic",
        "shininess": "assign roughness, or make one with Material.from_phong",
        "wireframe": 'assign style = "wireframe" on the Mesh',
    }

    def __init__(
        self,
        *,
        color: ColorLike | None = None,
        texture: Texture | ImageLike | None = None,
        metallic: float | None = None,
        roughness: float | None = None,
        emissive: ColorLike | None = None,
        emissive_strength: float = 1.0,
        opacity: float = 1.0,
        double_sided: bool = False,
        unlit: bool = False,
        normal_texture: Texture | ImageLike | None = None,
        normal_scale: float = 1.0,
        metallic_roughness_texture: Texture | ImageLike | None = None,
        emissive_texture: Texture | ImageLike | None = None,
        occlusion_texture: Texture | ImageLike | None = None,
        occlusion_strength: float = 1.0,
        alpha_mode: str | None = None,
        alpha_cutoff: float = 0.5,
        name: str | None = None,
    ) -> None:
        self.name = name
        self.color = _factor(color, LIGHT_GREY, texture, WHITE)
        self.texture = texture
        self.metallic = _factor(metallic, 0.0, metallic_roughness_texture, 1.0)
        self.roughness = _factor(roughness, 0.5, metallic_roughness_texture, 1.0)
        self.emissive = _factor(emissive, BLACK, emissive_texture, WHITE)
        self.emissive_strength = emissive_strength
        self.opacity = opacity
        self.double_sided = double_sided
        self.unlit = unlit
        self.normal_texture = normal_texture
        self.normal_scale = normal_scale
        self.metallic_roughness_texture = metallic_roughness_texture
        self.emissive_texture = emissive_texture
        self.occlusion_texture = occlusion_texture
        self.occlusion_strength = occlusion_strength
        self.alpha_mode = alpha_mode
        self.alpha_cutoff = alpha_cutoff

    @classmethod
    def from_phong(
        cls,
        ambient: ColorLike = BLACK,
        diffuse: ColorLike = LIGHT_GREY,
        specular: ColorLike = BLACK,
        shininess: float = 0.0,
        emission: ColorLike = BLACK,
        **settings: Any,
    ) -> "Material":
        """The nearest material to one of classic OpenGL's. Other `settings` go to `Material` and take precedence.

        `shininess` sets the roughness, and a black `specular` is matte. A tinted `specular` that rivals `diffuse`, as
        in brass or gold, makes a metal. Ambient light falls on the same colour as any other, so `ambient` only stands
        in for a `diffuse` and `specular` that are both black.
        """
        fallback, color = as_color(ambient, "ambient"), as_color(diffuse, "diffuse")
        body, highlight = np.array(color[:3]), np.array(as_color(specular, "specular")[:3])
        strength = highlight.max()

        # Walter et al. 2007, section 5.2: exponent n matches a microfacet width of sqrt(2 / (n + 2)), which is
        # roughness squared. A non-metal's highlight cannot be dimmed, so one that is fainter than usual is spread out.
        polish = (2 / (not_negative(shininess, "shininess") + 2)) ** 0.25
        roughness = np.interp(strength, (0, 0.2), (1, polish))

        # Only metals tint their highlights. Exporters pair a white highlight with anything, so that is no sign of one.
        tint = np.ptp(highlight) / (strength or 1)
        metallic = np.interp(tint, (0.1, 0.3), (0, 1)) * np.interp(strength / max(body.max(), 1e-9), (0.4, 0.8), (0, 1))
        metallic *= np.interp(strength, (0.2, 0.4), (0, 1))
        body = body + metallic * np.maximum(highlight - body, 0) if body.any() or strength else np.array(fallback[:3])
        glow = as_color(emission, "emission")[:3]
        converted = {"color": (*body, *color[3:]), "metallic": metallic, "roughness": roughness, "emissive": glow}
        return cls(**converted | settings)

    @cached_property
    def frozen(self) -> FrozenMaterial:
        """A frozen snapshot, which is the same object until the next edit."""
        opacity = self.opacity * alpha_of(self.color)
        see_through = opacity < 1 or (self.texture is not None and self.texture.image.has_alpha)
        return FrozenMaterial(
            linear_rgb(self.color),
            opacity,
            self.metallic,
            self.roughness,
            linear_rgb(self.emissive, self.emissive_strength),
            self.double_sided,
            self.unlit,
            self.alpha_mode or ("blend" if see_through else "opaque"),
            self.alpha_cutoff,
            self.normal_scale,
            self.occlusion_strength,
            (
                self.texture,
                self.metallic_roughness_texture,
                self.normal_texture,
                self.emissive_texture,
                self.occlusion_texture,
            ),
        )

    def copy(self) -> "Material":
        """A material to edit without changing this one. It shares the textures, which are frozen."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __repr__(self) -> str:
        plain = vars(Material())
        changed = (f"{key}={value!r}" for key, value in vars(self).items() if value != plain.get(key, value))
        return f"Material({', '.join(changed)})"


def _factor(given: object, alone: object, texture: object, beside_texture: object) -> object:
    if given is not None:
        return given
    return alone if texture is None else beside_texture

"""How a surface looks: glTF's metallic-roughness model."""

import math
from collections.abc import Mapping
from functools import cached_property
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple

import numpy as np

from marey.keywords import spell_checked
from marey.scene.attributes import Guarded
from marey.scene.color import (
    BLACK,
    LIGHT_GREY,
    WHITE,
    Color,
    ColorLike,
    alpha_of,
    as_color,
    as_opaque,
    linear_rgb,
    to_srgb,
)
from marey.scene.edits import (
    Setting,
    between,
    finite,
    flag,
    fraction,
    not_negative,
    one_of,
    optional,
    positive_or_endless,
)
from marey.scene.texture import ImageLike, Texture, as_texture

TEXTURES = (
    "texture",
    "metallic_roughness_texture",
    "normal_texture",
    "emissive_texture",
    "occlusion_texture",
    "specular_texture",
    "specular_color_texture",
    "sheen_texture",
    "sheen_roughness_texture",
    "clearcoat_texture",
    "clearcoat_roughness_texture",
    "transmission_texture",
)
"""A material's attributes that hold textures. The first five are those of the metallic-roughness model."""
_textures_of = attrgetter(*TEXTURES)
MOST_IOR = 1000.0
_PLAIN = 1.0, WHITE, BLACK, 0.0, 0.0, 1.5
"""The specular, specular colour, sheen, clearcoat, transmission and ior of the metallic-roughness model."""


class Extensions(NamedTuple):
    """What glTF's KHR_materials extensions add to the metallic-roughness model, in linear light."""

    f0: Color
    """What a non-metal reflects at normal incidence, from its `ior` and its specular colour."""
    specular: float
    sheen: Color
    sheen_roughness: float
    clearcoat: float
    clearcoat_roughness: float
    transmission: float
    ior: float
    absorption: Color
    """The coefficients of Beer's law, for each unit of distance in the world."""
    thickness: float | None


def _as_sheen(value: Any, name: str) -> Color:
    return (
        (float(to_srgb(fraction(value, name))),) * 3
        if isinstance(value, int | float | np.number)
        else as_opaque(value, name)
    )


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
    """In the order of `TEXTURES`. There are only five unless an extension has one."""
    extensions: Extensions | None
    """None if they would change nothing."""

    def unmapped(self, uv_sets: int) -> list[str]:
        """The names of the textures that a geometry with so many sets of texture coordinates cannot show."""
        return [name for name, each in zip(TEXTURES, self.textures, strict=False) if each and each.uv_set >= uv_sets]


class Material(Guarded):
    """The look of a surface, which any number of meshes can share. Every argument is also an assignable attribute.

    Colours are sRGB. A texture (a `Texture`, a path, a Pillow image or a uint8 array) multiplies its factor, so a
    factor that is left out is 1 beside a texture. Otherwise the default is a light grey non-metal of roughness 0.5.

    `alpha_mode` is "opaque" (only `opacity` counts), "mask" (cut away where alpha is under `alpha_cutoff`) or "blend".
    None blends if `opacity`, `color` or `texture` lets light through.

    The arguments from `specular` on are glTF's extensions. `specular` and `specular_color` scale what a non-metal
    reflects, and 0 makes it Lambertian. `sheen`, a colour or a strength, is cloth's bloom. `clearcoat` is a varnish.
    `transmission` makes glass, which bends light by `ior`, and leaves `attenuation_color` of it after
    `attenuation_distance`. A `thickness` of 0 makes the glass a thin wall, which does neither; None is the mesh's own.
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
    specular = Setting(fraction, "frozen")
    specular_texture = Setting(as_texture, "frozen")
    specular_color = Setting(as_opaque, "frozen")
    specular_color_texture = Setting(as_texture, "frozen")
    sheen = Setting(_as_sheen, "frozen")
    sheen_texture = Setting(as_texture, "frozen")
    sheen_roughness = Setting(fraction, "frozen")
    sheen_roughness_texture = Setting(as_texture, "frozen")
    clearcoat = Setting(fraction, "frozen")
    clearcoat_texture = Setting(as_texture, "frozen")
    clearcoat_roughness = Setting(fraction, "frozen")
    clearcoat_roughness_texture = Setting(as_texture, "frozen")
    transmission = Setting(fraction, "frozen")
    transmission_texture = Setting(as_texture, "frozen")
    ior = Setting(between(1, MOST_IOR, f"a refractive index from 1 to {MOST_IOR:g}"), "frozen")
    thickness = Setting(optional(not_negative), "frozen")
    attenuation_color = Setting(as_opaque, "frozen")
    attenuation_distance = Setting(positive_or_endless, "frozen")
    _refused: ClassVar[Mapping[str, str]] = {
        "alpha transparency transparent": "assign opacity",
        "diffuse albedo base_color rgba": "assign color",
        "metalness": "assign metallic",
        "shininess": "assign roughness, or make one with Material.from_phong",
        "wireframe": 'assign style = "wireframe" on the Mesh',
    }

    @spell_checked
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
        specular: float = 1.0,
        specular_texture: Texture | ImageLike | None = None,
        specular_color: ColorLike = WHITE,
        specular_color_texture: Texture | ImageLike | None = None,
        sheen: ColorLike | float | None = None,
        sheen_texture: Texture | ImageLike | None = None,
        sheen_roughness: float | None = None,
        sheen_roughness_texture: Texture | ImageLike | None = None,
        clearcoat: float | None = None,
        clearcoat_texture: Texture | ImageLike | None = None,
        clearcoat_roughness: float | None = None,
        clearcoat_roughness_texture: Texture | ImageLike | None = None,
        transmission: float | None = None,
        transmission_texture: Texture | ImageLike | None = None,
        ior: float = 1.5,
        thickness: float | None = None,
        attenuation_color: ColorLike = WHITE,
        attenuation_distance: float = 1.0,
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
        self.specular = specular
        self.specular_texture = specular_texture
        self.specular_color = specular_color
        self.specular_color_texture = specular_color_texture
        self.sheen = _factor(sheen, BLACK, sheen_texture, WHITE)
        self.sheen_texture = sheen_texture
        self.sheen_roughness = _factor(sheen_roughness, 0.5, sheen_roughness_texture, 1.0)
        self.sheen_roughness_texture = sheen_roughness_texture
        self.clearcoat = _factor(clearcoat, 0.0, clearcoat_texture, 1.0)
        self.clearcoat_texture = clearcoat_texture
        self.clearcoat_roughness = _factor(clearcoat_roughness, 0.0, clearcoat_roughness_texture, 1.0)
        self.clearcoat_roughness_texture = clearcoat_roughness_texture
        self.transmission = _factor(transmission, 0.0, transmission_texture, 1.0)
        self.transmission_texture = transmission_texture
        self.ior = ior
        self.thickness = thickness
        self.attenuation_color = attenuation_color
        self.attenuation_distance = attenuation_distance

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
        textures = _textures_of(self)
        textured = any(textures[5:])
        layers = self.specular, self.specular_color[:3], self.sheen[:3], self.clearcoat, self.transmission, self.ior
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
            textures if textured else textures[:5],
            None if self.unlit or (layers == _PLAIN and not textured) else self._extensions(),
        )

    def _extensions(self) -> Extensions:
        left = linear_rgb(self.attenuation_color)
        return Extensions(
            linear_rgb(self.specular_color, ((self.ior - 1) / (self.ior + 1)) ** 2),
            self.specular,
            linear_rgb(self.sheen),
            self.sheen_roughness,
            self.clearcoat,
            self.clearcoat_roughness,
            self.transmission,
            self.ior,
            tuple(min(-math.log(max(share, 1e-9)) / self.attenuation_distance, 1e15) for share in left),
            self.thickness,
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

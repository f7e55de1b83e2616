"""glTF's metallic-roughness model, under lights, a sky and a ground.

Radiance is in units where a white matte surface that faces a light of 1 is white, so pi has cancelled throughout.
"""

from typing import NamedTuple

from marey.backends.raster.layout import LightData, ViewData
from marey.jit.compiler import inline
from marey.jit.lanes import Floats, absolute, maximum, rsqrt, sqrt
from marey.jit.vectors import Vector, dot, minus, plus, plus_scaled, product, saturate, scaled

_DIELECTRIC = 0.04
"""What a non-metal reflects when seen head on."""
_SMOOTHEST = 0.005
"""The least width of a highlight. A point of light on a perfect mirror would fall between the pixels."""


class GatheredLight(NamedTuple):
    """What a point has gathered, before its colour is known."""

    diffuse: Vector
    specular: Vector
    """What it would mirror toward the eye, if it mirrored all."""
    grazing: Vector
    """The part of `specular` that any surface mirrors, because the angle is grazing."""


@inline
def ambient(view: ViewData, normal: Vector, to_eye: Vector, roughness: Floats, occlusion: Floats) -> GatheredLight:
    mean, excess = scaled(view.ambient_mean, occlusion), scaled(view.ambient_excess, occlusion)
    facing, polish = dot(normal, to_eye), 1 - roughness
    # A polished surface mirrors a sharper horizon, and more contrast than a matte one gathers: that is how metal reads.
    rise = 2 * saturate((2 * facing * normal[2] - to_eye[2]) * (0.5 + 2 * polish) + 0.5) - 1
    specular = scaled(plus_scaled(mean, excess, rise), 1 + polish * (rise + 0.2))
    return GatheredLight(
        plus_scaled(mean, excess, normal[2]), specular, scaled(specular, _fifth(1 - absolute(facing)) * polish)
    )


@inline
def arriving(light: LightData, position: Vector, normal: Vector) -> tuple[Vector, Floats]:
    """The unit vector toward a light, and the share of its radiance that falls on a unit of surface."""
    if not light.local:
        return light.toward, maximum(dot(normal, light.toward), 0)
    offset = minus(light.position, position)
    squared = dot(offset, offset) + 1e-30
    closeness, reach = rsqrt(squared), squared * light.inverse_range * light.inverse_range
    to_light = scaled(offset, closeness)
    cone = saturate(dot(to_light, light.toward) * light.cone_scale + light.cone_offset)
    falloff = closeness * closeness * saturate(1 - reach * reach) * cone * cone
    return to_light, maximum(dot(normal, to_light), 0) * falloff


@inline
def highlight(normal: Vector, to_eye: Vector, to_light: Vector, roughness: Floats) -> tuple[Floats, Floats]:
    """A light's share in `specular` and in `grazing`: GGX, with Hammon's (2017) masking and Schlick's Fresnel."""
    lit, facing, width = dot(normal, to_light), dot(normal, to_eye), maximum(roughness * roughness, _SMOOTHEST)
    # The half vector is (to_light + to_eye) / (2 cosine), where that is its cosine with either of them.
    cosine_squared, both = maximum(0.5 + 0.5 * dot(to_light, to_eye), 1e-6), lit + facing
    spread = maximum(cosine_squared - 0.25 * both * both * (1 - width * width), cosine_squared * width * width)
    lit, facing, peak = absolute(lit), absolute(facing), width * cosine_squared
    masking = 2 * lit * facing * (1 - width) + (lit + facing) * width + 1e-6
    specular = 0.5 * peak * peak / (spread * spread * masking)
    return specular, specular * _fifth(1 - sqrt(cosine_squared))


@inline
def reflected(light: GatheredLight, color: Vector, metallic: Floats) -> Vector:
    """A metal has no diffuse colour, and tints what it mirrors."""
    base = _DIELECTRIC * (1 - metallic)
    head_on = product(plus_scaled((base, base, base), color, metallic), minus(light.specular, light.grazing))
    return plus_scaled(plus(head_on, light.grazing), product(color, light.diffuse), 1 - metallic)


@inline
def _fifth(x: Floats) -> Floats:
    squared = x * x
    return squared * squared * x

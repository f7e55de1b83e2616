"""An environment's light without rays: each lobe's albedo times the surroundings, blurred for its roughness."""

import numpy as np

from marey.drawlist.lighting import Environment
from marey.drawlist.prefiltering import SIDES, prefiltered
from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Ints, any_lane, floor, maximum, minimum, sqrt, to_int
from marey.jit.memory import gather_rows
from marey.jit.structs import Struct, array, integer, repeated
from marey.jit.vectors import Vector, dot, minus, plus, plus_scaled, product, saturate, scaled, times
from marey.scene.color import BLACK
from marey.shading.bsdf import Bsdf
from marey.shading.environment import bilinear, square_from

_LAST = len(SIDES) - 1
KEY_FADE = 4.0
"""The key's shadow fades in as n.l rises to 1 over this, since a wide key also lights what faces just away."""


class PrefilteredMap(Struct):
    """`drawlist.prefiltering.Prefiltered`, for kernels."""

    atlas, levels = array(np.float32), array(np.float32)
    stride = integer()
    radiance, key_color = repeated(3), repeated(3)
    map_from_world = repeated(9)


def prefiltered_map(environment: Environment) -> PrefilteredMap:
    atlas, levels, key = prefiltered(environment.panorama)
    data = PrefilteredMap(atlas=atlas, levels=levels, stride=atlas[0].size, radiance=environment.radiance)
    data.key_color, data.map_from_world = key.color if key else BLACK, environment.panorama_from_world.ravel()
    return data


@inline
def environment_light(environment: PrefilteredMap, bsdf: Bsdf, to_eye: Vector, hidden: Floats) -> Vector:
    """The radiance from all lobes but glass. `hidden` is the share of the key that is in shadow."""
    u, v = square_from(times(environment.map_from_world, bsdf.normal))
    irradiance = _level(environment, to_int(_LAST), u, v, hidden)
    radiance = product(plus(bsdf.diffuse, bsdf.sheen_albedo), irradiance)
    if any_lane(bsdf.f90[0] > 0):
        mirrored = mirrored_light(environment, bsdf.normal, to_eye, bsdf.alpha, hidden)
        radiance = plus(radiance, product(bsdf.specular_albedo, mirrored))
    if any_lane(bsdf.coat > 0):
        mirrored = mirrored_light(environment, bsdf.coat_normal, to_eye, bsdf.coat_alpha, hidden)
        radiance = plus_scaled(radiance, mirrored, bsdf.coat_albedo)
    return radiance


@inline
def mirrored_light(
    environment: PrefilteredMap, normal: Vector, to_eye: Vector, alpha: Floats, hidden: Floats
) -> Vector:
    """The mean radiance over a GGX lobe, whose peak leans to the normal (Lagarde and de Rousiers 2014, 4.9.3)."""
    mirror, level = minus(scaled(normal, 2 * dot(normal, to_eye)), to_eye), sqrt(alpha) * _LAST
    peak = plus_scaled(normal, minus(mirror, normal), (1 - alpha) * (sqrt(saturate(1 - alpha)) + alpha))
    u, v = square_from(times(environment.map_from_world, peak))
    level = minimum(level, maximum(level * level * 1.25 - 0.25, 0))  # A polished surface gets the sharp map alone.
    finer = minimum(floor(level), _LAST - 1)
    light = scaled(_level(environment, to_int(finer), u, v, hidden), 1 + finer - level)
    return plus_scaled(light, _level(environment, to_int(finer) + 1, u, v, hidden), level - finer)


@inline
def _level(environment: PrefilteredMap, level: Ints, u: Floats, v: Floats, hidden: Floats) -> Vector:
    row, side, _, _ = gather_rows(environment.levels, 4 * level, 4)
    texel = bilinear(environment.atlas, environment.stride, row, side, u, v)
    red, green, blue = plus_scaled(texel[0:3], environment.key_color, -hidden * texel[3])
    return product((maximum(red, 0), maximum(green, 0), maximum(blue, 0)), environment.radiance)

"""Punctual lights, and the ambient light of a sky and a ground."""

import math

import numpy as np

from marey.drawlist.lighting import Lighting, PunctualLight
from marey.drawlist.prefiltering import prefiltered
from marey.jit.compiler import inline
from marey.jit.lanes import Floats, absolute, rsqrt, to_float
from marey.jit.structs import Struct, array, integer, repeated, single, struct, structs
from marey.jit.vectors import Vector, dot, minus, plus_scaled, product, saturate, scaled
from marey.shading.brdf import f0_of, f_schlick
from marey.shading.depth_maps import DepthMap
from marey.shading.environment import EnvironmentMap, environment_map
from marey.shading.prefiltered import PrefilteredMap, prefiltered_map
from marey.shading.surface import Surface

HORIZON_SHARPNESS, POLISH_GAIN = 2.0, 0.2
"""How much sharper a mirror shows the horizon than a rough surface does, and how much brighter it is on the whole."""


class LightData(Struct):
    """A `PunctualLight`, for kernels."""

    irradiance = repeated(3)
    """On a surface that faces it, at a distance of 1. Pi makes a white matte surface white."""
    toward = repeated(3)
    """The unit vector against its direction."""
    local = integer()
    """Whether it has a position."""
    position = repeated(3)
    inverse_range = single()
    cone_scale, cone_offset = single(), single()
    shadows = structs(DepthMap)
    shadow_count, share = integer(), integer()
    """Its maps, and the place of what they leave of it among the `Lights.shares`."""


class Lights(Struct):
    """A `Lighting` that has been through `with_key_light`, for kernels.

    There is one for each view. A light's radiance and direction may differ between them.
    """

    punctual = structs(LightData)
    count = integer()
    ambient_mean, ambient_excess = repeated(3), repeated(3)
    """The mean radiance of sky and ground, and half of what the sky has more."""
    occluded, occluders = integer(), struct(DepthMap)
    """Whether things keep ambient light from one another, and if so the eye's map of them."""
    shares, find_visibility, look_up = integer(), integer(), integer()
    """How many kinds of light have maps, the ambient first, and the rasteriser's stages that read those."""
    surrounded = integer()
    """Whether it has an environment."""
    environment, backdrop = struct(PrefilteredMap), struct(EnvironmentMap)
    key = integer()
    """The number of the light that casts the shadows of the environment's key, or -1."""
    albedos, extensions = array(np.float32), array(np.float32)
    """What materials need, if they have extensions or an environment: `albedo_tables`, and a row for each draw."""

    def __init__(self, lighting: Lighting, shape: tuple[int, ...] = ()) -> None:
        sky, ground = np.array(lighting.sky), np.array(lighting.ground)
        super().__init__(shape, ambient_mean=(sky + ground) / 2, ambient_excess=(sky - ground) / 2)
        self.punctual, self.count = [_light_data(light, shape) for light in lighting.lights], len(lighting.lights)
        self.lighting, self.key = lighting, -1
        if environment := lighting.environment:
            self.surrounded, self.environment = True, prefiltered_map(environment)
            if prefiltered(environment.panorama).key:
                self.key = self.count - 1
            if environment.backdrop:
                self.backdrop = environment_map(environment)

    def measure_from(self, origin: np.ndarray) -> None:
        """Choose the world point from which positions are measured."""
        for data, light in zip(self.punctual, self.lighting.lights, strict=True):
            if light.position is not None:
                data.position = light.position - origin


def _light_data(light: PunctualLight, shape: tuple[int, ...]) -> LightData:
    data = LightData(shape, irradiance=np.multiply(light.radiance, math.pi), toward=np.negative(light.direction))
    data.local, data.inverse_range, data.shadow_count = light.position is not None, 1 / light.range, 0
    data.cone_scale, data.cone_offset = light.cone
    return data


@inline
def incident(light: LightData, position: Vector) -> tuple[Vector, Floats]:
    """The unit vector toward a light, and what distance and cone leave of its irradiance (KHR_lights_punctual)."""
    if not light.local:
        return light.toward, to_float(1)
    offset = minus(light.position, position)
    squared = dot(offset, offset) + 1e-30
    closeness, reach = rsqrt(squared), squared * light.inverse_range * light.inverse_range
    to_light = scaled(offset, closeness)
    cone = saturate(dot(to_light, light.toward) * light.cone_scale + light.cone_offset)
    return to_light, closeness * closeness * saturate(1 - reach * reach) * cone * cone


@inline
def ambient_diffuse(lights: Lights, surface: Surface) -> Vector:
    """The radiance that a surface scatters from an even sky over an even ground. Up is +Z."""
    gathered = plus_scaled(lights.ambient_mean, lights.ambient_excess, surface.normal[2])
    return scaled(product(surface.base_color, gathered), (1 - surface.metallic) * surface.occlusion)


@inline
def ambient_specular(lights: Lights, surface: Surface, to_eye: Vector) -> Vector:
    """The radiance that it mirrors from them. This is a look, not an integral of the BRDF.

    A polished surface shows a sharper horizon, and more contrast than a matte one gathers: that is how metal reads.
    """
    n_dot_v, polish, f0 = dot(surface.normal, to_eye), 1 - surface.roughness, f0_of(surface)
    mirrored_z = 2 * n_dot_v * surface.normal[2] - to_eye[2]
    rise = 2 * saturate(mirrored_z * (0.5 + HORIZON_SHARPNESS * polish) + 0.5) - 1
    fresnel = plus_scaled(f0, minus(f_schlick(f0, absolute(n_dot_v)), f0), polish)
    mirrored = plus_scaled(lights.ambient_mean, lights.ambient_excess, rise)
    return scaled(product(fresnel, mirrored), (1 + polish * (rise + POLISH_GAIN)) * surface.occlusion)

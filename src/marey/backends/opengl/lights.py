"""A frame's lights as uniforms."""

import math

import numpy as np

from marey.backends.opengl import depth_maps, environments
from marey.backends.opengl.device import Device
from marey.backends.opengl.draw_calls import DrawCalls
from marey.backends.opengl.passes import Settings
from marey.backends.opengl.programs import UNITS, features, uniforms
from marey.backends.opengl.targets import Targets
from marey.drawlist.lighting import PunctualLight
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.maths.arrays import Floats


def set_up(
    device: Device, targets: Targets, calls: DrawCalls, snapshot: Snapshot, view: View, shadows: bool
) -> Settings:
    """Draw the shadow maps, and return what lights.glsl needs."""
    lighting = snapshot.lighting
    lights = lighting.lights
    sky, ground = np.array(lighting.sky), np.array(lighting.ground)
    values = uniforms(
        ambient_mean=(sky + ground) / 2,
        ambient_excess=(sky - ground) / 2,
        lights=[_light_data(light, view.eye) for light in lights],
    )
    local = any(light.position is not None for light in lighting.lights)
    settings = Settings(features(LIGHTS=len(lights), LOCAL_LIGHTS=local), values)
    if shadows:
        settings |= depth_maps.draw(device, targets, calls, snapshot, view)
    if snapshot.is_rich:
        environments.albedos(device).use(UNITS["albedos"])
        calls.extend(snapshot.extensions_in_world())
    return settings | environments.bind(device, lighting.environment) if lighting.environment else settings


def _light_data(light: PunctualLight, eye: Floats) -> list[float]:
    (scale, offset), toward = light.cone, [-part for part in light.direction]
    irradiance = [math.pi * channel for channel in light.radiance]
    if light.position is None:
        return [*irradiance, -1, *toward, 0, 0, 0, 0, 0]
    return [*irradiance, light.range**-2, *toward, scale, *(light.position - eye), offset]

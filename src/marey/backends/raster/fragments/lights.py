"""A frame's lights in the form that `shade` reads."""

import math

import numpy as np

from marey.backends.raster.layout import LightData, ShadowMap
from marey.drawlist.lighting import Lighting, PunctualLight
from marey.drawlist.view import View


class Lights:
    def __init__(self, lighting: Lighting) -> None:
        self.lighting = lighting
        self.each = [_light_data(punctual) for punctual in lighting.lights]
        self.pooled = any(punctual.outer_angle is not None or punctual.range < math.inf for punctual in lighting.lights)
        """Whether some light ends at an edge, which could lie between the points that coarse shading tries."""
        self._memory = np.empty(0, np.float32)

    def aim(self, view: View, light_views: list[list[View]]) -> list[tuple[View, np.ndarray]]:
        """Set the lights before `view`, and give each of their `light_views` with the shadow map to draw from it."""
        texels = sum(math.prod(each.intrinsics.size) for some in light_views for each in some)
        if self._memory.size < texels:
            self._memory = np.empty(texels * 5 // 4, np.float32)
        free, maps = self._memory, []
        for light, punctual, some in zip(self.each, self.lighting.lights, light_views, strict=True):
            if punctual.position is not None:
                light.position = punctual.position - view.eye
            if some or light.shadow_count:
                shadows = []
                for light_view in some:
                    shadows.append(_shadow(light_view, view, free))
                    maps.append((light_view, shadows[-1].depth))
                    free = free[shadows[-1].depth.size :]
                light.shadows, light.shadow_count = shadows, len(shadows)
        return maps


def _light_data(punctual: PunctualLight) -> LightData:
    light = LightData(radiance=punctual.radiance, toward=np.negative(punctual.direction), shadow_count=0)
    light.local, light.inverse_range = punctual.position is not None, 1 / punctual.range
    light.cone_scale, light.cone_offset = punctual.cone
    return light


def _shadow(light_view: View, view: View, memory: np.ndarray) -> ShadowMap:
    (width, height), focal, _, centre_x, centre_y, *_ = light_view.intrinsics
    turn, shift = light_view.camera_from_world[:3, :3], light_view.camera_from_world[:3, 3]
    shadow = ShadowMap(depth=memory[: width * height], turn=turn.ravel(), shift=turn @ view.eye + shift)
    shadow.width, shadow.height, shadow.focal, shadow.centre_x, shadow.centre_y = (
        width,
        height,
        focal,
        centre_x,
        centre_y,
    )
    return shadow

"""A frame's lights in the form that `shading` reads."""

import math

import numpy as np

from marey.backends.raster.layout import Shadow, Source
from marey.drawlist.lighting import Lamp, Lighting
from marey.drawlist.view import View


class Sources:
    def __init__(self, lighting: Lighting) -> None:
        self.lighting = lighting
        self.each = [_source(lamp) for lamp in lighting.lamps]
        self.pooled = any(lamp.outer_angle is not None or lamp.range < math.inf for lamp in lighting.lamps)
        """Whether some light ends at an edge, which could lie between the points that coarse shading tries."""
        self._memory = np.empty(0, np.float32)

    def aim(self, view: View, light_views: list[list[View]]) -> list[tuple[View, np.ndarray]]:
        """Set the lamps before `view`, and give each of their `light_views` with the shadow map to draw from it."""
        texels = sum(math.prod(each.intrinsics.size) for some in light_views for each in some)
        if self._memory.size < texels:
            self._memory = np.empty(texels * 5 // 4, np.float32)
        free, maps = self._memory, []
        for source, lamp, some in zip(self.each, self.lighting.lamps, light_views, strict=True):
            if lamp.position is not None:
                source.position = lamp.position - view.eye
            if some or source.shadow_count:
                shadows = []
                for light_view in some:
                    shadows.append(_shadow(light_view, view, free))
                    maps.append((light_view, shadows[-1].depth))
                    free = free[shadows[-1].depth.size :]
                source.shadows, source.shadow_count = shadows, len(shadows)
        return maps


def _source(lamp: Lamp) -> Source:
    source = Source(radiance=lamp.radiance, toward=np.negative(lamp.direction), shadow_count=0)
    source.local, source.inverse_range = lamp.position is not None, 1 / lamp.range
    source.cone_scale, source.cone_offset = lamp.cone
    return source


def _shadow(light_view: View, view: View, memory: np.ndarray) -> Shadow:
    (width, height), focal, _, centre_x, centre_y, *_ = light_view.intrinsics
    turn, shift = light_view.camera_from_world[:3, :3], light_view.camera_from_world[:3, 3]
    shadow = Shadow(depth=memory[: width * height], turn=turn.ravel(), shift=turn @ view.eye + shift)
    shadow.width, shadow.height, shadow.focal, shadow.centre_x, shadow.centre_y = (
        width,
        height,
        focal,
        centre_x,
        centre_y,
    )
    return shadow

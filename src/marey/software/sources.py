"""A frame's lights in the form that `shading` reads."""

import math

import numpy as np

from marey.drawlist.lighting import Lamp, Lighting
from marey.drawlist.view import View
from marey.software.layout import Source

_NO_SHADOW = np.empty(0, np.float32)


class Sources:
    def __init__(self, lighting: Lighting) -> None:
        self.lighting = lighting
        self.each = [_source(lamp) for lamp in lighting.lamps]
        self.pooled = any(lamp.outer_angle is not None or lamp.range < math.inf for lamp in lighting.lamps)
        """Whether some light ends at an edge, which could lie between the points that coarse shading tries."""
        self._memory = [_NO_SHADOW] * len(self.each)

    def aim(self, number: int, view: View, light_view: View | None) -> np.ndarray | None:
        """Set a lamp before `view`. If it has a `light_view`, give the shadow map that is to be drawn from there."""
        source, position = self.each[number], self.lighting.lamps[number].position
        if position is not None:
            source.position = position - view.eye
        if light_view is None:
            if source.shadow.size:
                source.shadow = _NO_SHADOW
            return None
        intrinsics, light_from_world = light_view.intrinsics, light_view.camera_from_world[:3]
        source.shadow_width, source.shadow_height = intrinsics.size
        if self._memory[number].size < (texels := math.prod(intrinsics.size)):
            self._memory[number] = np.empty(texels * 5 // 4, np.float32)
        source.shadow = self._memory[number][:texels]
        source.turn = light_from_world[:, :3].ravel()
        source.shift = light_from_world[:, :3] @ view.eye + light_from_world[:, 3]
        source.focal, source.centre_x, source.centre_y = intrinsics.fx, intrinsics.cx, intrinsics.cy
        return source.shadow


def _source(lamp: Lamp) -> Source:
    source = Source(radiance=lamp.radiance, toward=np.negative(lamp.direction), shadow=_NO_SHADOW)
    source.local, source.inverse_range = lamp.position is not None, 1 / lamp.range
    source.cone_scale, source.cone_offset = lamp.cone
    return source

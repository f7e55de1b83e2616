"""The default lights, set up for a camera.

They stand still in the world, so that all cameras see the same shadows. Where that would leave a camera looking at a
silhouette, the fill light, which casts none, comes round to the camera's side and grows as strong as the key.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from marey.drawlist.lighting import STUDIO_LIGHTING, Lighting
from marey.drawlist.snapshot import Snapshot
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion

_LIT, _BACKLIT = 0.24, 0.08
"""Direct light on a surface that faces the camera. The fill starts to move at the first, and is there at the second."""
_FILL_IN_CAMERA = np.array([0.45, 0.25, 0.857])
"""The way its light then travels, in OpenCV's axes: from the camera's upper left, so that it still shows form."""


def with_default_lights(snapshot: Snapshot, camera_from_world: Floats, turn: float = 0.0) -> Snapshot:
    """`turn` first carries them round the vertical, in radians. A subject's own lights are left as they are."""
    if snapshot.lighting != STUDIO_LIGHTING:
        return snapshot
    lighting = _default_lighting(camera_from_world[:3, :3].tobytes(), turn)
    return snapshot if lighting is STUDIO_LIGHTING else replace(snapshot, lighting=lighting)


@lru_cache(256)  # a back end keeps its work for as long as it is given the same object
def _default_lighting(camera_axes: bytes, turn: float) -> Lighting:
    axes, lighting = np.frombuffer(camera_axes).reshape(3, 3), _turned(turn)
    (x, y, z), (key, fill) = axes[2].tolist(), lighting.lights
    facing = sum(
        light.radiance[1] * max(0.0, x * light.direction[0] + y * light.direction[1] + z * light.direction[2])
        for light in (key, fill)
    )
    if facing >= _LIT:
        return lighting
    share = min(1.0, (_LIT - facing) / (_LIT - _BACKLIT))
    # The fill fades out where it was and in where it goes. One light stands for the two, as their vector sum.
    old, new = (1 - share) * fill.radiance[1], share * key.radiance[1]
    both = [old * was + new * goes for was, goes in zip(fill.direction, (_FILL_IN_CAMERA @ axes).tolist(), strict=True)]
    strength = math.hypot(*both) or 1e-30
    mixed = ((1 - share) * cool + share * warm for cool, warm in zip(fill.radiance, key.radiance, strict=True))
    radiance = tuple(channel * strength / (old + new) for channel in mixed)
    fill = fill._replace(radiance=radiance, direction=tuple(part / strength for part in both))
    return lighting._replace(lights=(key, fill))


def _turned(angle: float) -> Lighting:
    if not angle:
        return STUDIO_LIGHTING
    turn = Quaternion.from_axis_angle((0, 0, 1), angle)
    lights = (light._replace(direction=tuple(turn.apply(light.direction).tolist())) for light in STUDIO_LIGHTING.lights)
    return STUDIO_LIGHTING._replace(lights=tuple(lights))

"""The default lights, set up for a camera.

They stand still in the world, so that all cameras see the same shadows. Where that would leave a camera looking at a
silhouette, the fill light, which casts none, comes round to the camera's side and grows as strong as the key.
"""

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
    axes = camera_from_world[..., :3, :3]
    lighting = _known_lighting(axes.tobytes(), turn) if axes.ndim == 2 else _default_lighting(axes, turn)
    return snapshot if lighting is STUDIO_LIGHTING else replace(snapshot, lighting=lighting)


@lru_cache(256)  # a back end keeps its work for as long as it is given the same object
def _known_lighting(camera_axes: bytes, turn: float) -> Lighting:
    return _default_lighting(np.frombuffer(camera_axes).reshape(3, 3), turn)


def _default_lighting(axes: Floats, turn: float) -> Lighting:
    """For N cameras' axes (N, 3, 3), the fill's radiance and direction may be arrays (N, 3)."""
    lighting = _turned(turn)
    key, fill = lighting.lights
    facing = np.maximum(axes[..., 2, :] @ np.array([key.direction, fill.direction]).T, 0) @ (
        key.radiance[1],
        fill.radiance[1],
    )
    if facing.min() >= _LIT:
        return lighting
    share = ((_LIT - facing[..., None]) / (_LIT - _BACKLIT)).clip(0, 1)
    # The fill fades out where it was and in where it goes. One light stands for the two, as their vector sum.
    old, new = (1 - share) * fill.radiance[1], share * key.radiance[1]
    both = old * fill.direction + new * (_FILL_IN_CAMERA @ axes)
    strength = np.linalg.norm(both, axis=-1, keepdims=True) + 1e-30
    radiance, direction = ((1 - share) * fill.radiance + share * key.radiance) * strength / (old + new), both / strength
    if axes.ndim == 2:
        radiance, direction = tuple(radiance.tolist()), tuple(direction.tolist())
    return lighting._replace(lights=(key, fill._replace(radiance=radiance, direction=direction)))


def _turned(angle: float) -> Lighting:
    if not angle:
        return STUDIO_LIGHTING
    turn = Quaternion.from_axis_angle((0, 0, 1), angle)
    lights = (light._replace(direction=tuple(turn.apply(light.direction).tolist())) for light in STUDIO_LIGHTING.lights)
    return STUDIO_LIGHTING._replace(lights=tuple(lights))

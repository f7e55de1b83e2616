"""The lights of a frame, in world space and linear light."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from marey.scene.color import BLACK, Color
from marey.scene.lights import AmbientLight, DirectionalLight, EnvironmentLight, Light, PointLight, SpotLight
from marey.scene.panorama import Panorama

Triple = tuple[float, ...]

DEFAULT_ANGLE = 0.1
"""The angular diameter of a directional light that was given none."""

_SHORTEST = 1e-15
"""The least range, so that 1 / range^2 fits float32."""


class PunctualLight(NamedTuple):
    """A directional, point or spot light."""

    radiance: Color
    direction: Triple
    """The unit vector along which the light travels, or the axis of its cone."""
    shadows: bool
    position: Triple | None = None
    """None for a directional light."""
    range: float = math.inf
    outer_angle: float | None = None
    inner_angle: float = 0.0
    radius: float = 0.0
    """Of a light with a position."""
    angle: float | None = None
    """The angular diameter of a directional light, if it was given."""
    shadows_if_traced: bool = False
    """Whether it casts shadows in a photo even so, where they cost little and light would otherwise leak."""

    @property
    def cone(self) -> tuple[float, float]:
        """The light is dimmed by (scale * cosine + offset)^2, clamped to 0..1, as in KHR_lights_punctual."""
        if self.outer_angle is None:
            return 0.0, 1.0
        scale = 1 / max(math.cos(self.inner_angle) - math.cos(self.outer_angle), 1e-4)
        return scale, -scale * math.cos(self.outer_angle)


class Environment(NamedTuple):
    """An `EnvironmentLight`."""

    panorama: Panorama
    radiance: Color
    """It multiplies the panorama."""
    world_from_panorama: Triple
    """A rotation, perhaps mirrored: a 3x3 matrix, row by row."""
    backdrop: bool

    @staticmethod
    def of(light: EnvironmentLight, world_matrix: np.ndarray) -> "Environment":
        left, _, right = np.linalg.svd(world_matrix[:3, :3])
        return Environment(light.source, light.radiance, tuple((left @ right).ravel().tolist()), light.backdrop)

    @property
    def panorama_from_world(self) -> np.ndarray:
        return np.reshape(self.world_from_panorama, (3, 3)).T


class Lighting(NamedTuple):
    sky: Color
    ground: Color
    lights: tuple[PunctualLight, ...]
    environment: Environment | None = None


def _unit(*vector: float) -> Triple:
    length = math.hypot(*vector)
    return tuple(part / length for part in vector) if length else (0.0, 0.0, -1.0)


STUDIO_LIGHTING = Lighting(
    (0.35, 0.37, 0.41),
    (0.18, 0.175, 0.17),
    (
        PunctualLight((0.66, 0.635, 0.595), _unit(-0.65, 0.14, -0.75), shadows=True),
        PunctualLight((0.17, 0.18, 0.20), _unit(0.40, 0.90, -0.20), False, angle=0.8, shadows_if_traced=True),
    ),
)
"""For a subject with no lights: a warm key from the front, a cool fill from the side, and the sky."""


def lighting_of(
    lights: Sequence[Light], matrices: np.ndarray, complete: bool, environment: Environment | None = None
) -> Lighting:
    """From lights and their world matrices. Unless they are `complete`, as in a `Scene`, a missing sky is added.

    An `environment` replaces any among them.
    """
    if not lights and environment is None:
        return STUDIO_LIGHTING
    ambient = [light for light in lights if isinstance(light, AmbientLight)]
    punctual = []
    for light, (_, _, back, place) in zip(lights, matrices[:, :3].transpose(0, 2, 1).tolist(), strict=True):
        direction = _unit(*(-part for part in back))
        if isinstance(light, DirectionalLight):
            punctual.append(PunctualLight(light.radiance, direction, light.shadows, angle=light.angle))
        elif isinstance(light, PointLight):
            bulb = PunctualLight(
                light.radiance, direction, bool(light.shadows), tuple(place), max(light.range, _SHORTEST)
            )
            punctual.append(bulb._replace(radius=light.radius, shadows_if_traced=light.shadows is None))
        elif isinstance(light, SpotLight):
            reach = max(light.range, _SHORTEST), light.outer_angle, light.inner_angle, light.radius
            punctual.append(PunctualLight(light.radiance, direction, light.shadows, tuple(place), *reach))
    sky, ground = _sum([light.radiance for light in ambient]), _sum([light.ground_radiance for light in ambient])
    environment = environment or _environment_of(lights, matrices)
    if not (ambient or environment or complete):
        sky, ground = STUDIO_LIGHTING.sky, STUDIO_LIGHTING.ground
    return Lighting(sky, ground, tuple(light for light in punctual if any(light.radiance)), environment)


def _environment_of(lights: Sequence[Light], matrices: np.ndarray) -> Environment | None:
    found = [
        Environment.of(light, matrices[n]) for n, light in enumerate(lights) if isinstance(light, EnvironmentLight)
    ]
    if len(found) > 1:
        raise ValueError(
            f"the subject has {len(found)} environment lights, and a picture has room for one: "
            "set visible = False on the others, or add an AmbientLight for more light from all around"
        )
    return found[0] if found else None


def _sum(colors: list[Color]) -> Color:
    return tuple(map(sum, zip(BLACK, *colors, strict=True)))

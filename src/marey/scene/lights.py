"""Lights. At intensity 1, a white matte surface that faces one is white: from 1 m, where distance counts."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from numpy.typing import ArrayLike
from typing_extensions import Unpack

from marey.keywords import spell_checked
from marey.maths.arrays import Floats, as_direction
from marey.maths.quaternion import Quaternion
from marey.scene.color import WHITE, Color, ColorLike, as_opaque, linear_rgb
from marey.scene.drawable import Placement
from marey.scene.edits import Setting, between, flag, not_negative, optional, positive_or_endless
from marey.scene.graph.node import Node
from marey.scene.panorama import as_panorama

LAMP_INTENSITY = 8.0
"""The default for point and spot lights, which suits one that hangs about three metres from its subject."""

_cone_angle = between(0, math.pi / 2, "an angle from 0 to pi / 2 radians, measured from the axis")
_sun_angle = between(0, math.pi / 2, "an angle from 0 to pi / 2 radians")


class Light(Node):
    """The base of all lights. Every argument of a light is also an assignable attribute."""

    _forward_axis = (0, 0, -1)
    _up_axis = (0, 1, 0)

    color = Setting(as_opaque)
    intensity = Setting(not_negative)
    _refused: ClassVar[Mapping[str, str]] = {
        "brightness power energy strength opacity": "assign intensity",
        "enabled on": "assign visible",
        "direction target": "only a DirectionalLight or a SpotLight is aimed, by direction or look_at(...)",
        "range distance": "only a PointLight or a SpotLight has a range",
        "inner_angle outer_angle": "only a SpotLight has a cone",
        "radius size": "only a PointLight or a SpotLight has a radius; a DirectionalLight has an angle",
        "ground_color": "only an AmbientLight has that",
    }

    def __init__(self, color: ColorLike, intensity: float, **placement: Unpack[Placement]) -> None:
        super().__init__(**placement)
        self.color = color
        self.intensity = intensity

    @property
    def radiance(self) -> Color:
        """Linear red, green and blue, times `intensity`."""
        return linear_rgb(self.color, self.intensity)


class AimedLight(Light):
    """A light that shines along its -Z, and can cast shadows."""

    shadows = Setting(flag)

    @property
    def direction(self) -> Floats:
        """The way the light travels, in the world."""
        return self.forward

    @direction.setter
    def direction(self, direction: ArrayLike) -> None:
        self.world_rotation = Quaternion.between((0, 0, -1), as_direction(direction, "direction"))

    def _aim(self, direction: ArrayLike | None, placement: Placement) -> None:
        if direction is not None:
            if placement.get("rotation") is not None:
                raise ValueError("give a light a direction or a rotation, not both")
            self.direction = direction


class DirectionalLight(AimedLight):
    """Parallel rays, like the sun's. `direction` is the way they travel: straight down unless the light is turned.

    `angle` is how wide its disc looks, in radians, which softens shadows. The sun's is 0.009. None leaves it to marey.
    """

    angle = Setting(optional(_sun_angle))

    @spell_checked
    def __init__(
        self,
        direction: ArrayLike | None = None,
        *,
        color: ColorLike = WHITE,
        intensity: float = 0.85,
        angle: float | None = None,
        shadows: bool = True,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(color, intensity, **placement)
        self._aim(direction, placement)
        self.angle = angle
        self.shadows = shadows


class PointLight(Light):
    """A bulb of some `radius`, whose light falls with the square of distance and fades to nothing at `range`.

    With `shadows=None` it casts them only in photos. In a fast picture they take up to six maps.
    """

    range = Setting(positive_or_endless)
    radius = Setting(not_negative)
    shadows = Setting(optional(flag))

    @spell_checked
    def __init__(
        self,
        *,
        color: ColorLike = WHITE,
        intensity: float = LAMP_INTENSITY,
        range: float = math.inf,
        radius: float = 0.0,
        shadows: bool | None = None,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(color, intensity, **placement)
        self.range = range
        self.radius = radius
        self.shadows = shadows


class SpotLight(AimedLight):
    """A point light in a cone: full up to `inner_angle` from its axis, and dark past `outer_angle`.

    Unless it is set, `inner_angle` is three quarters of `outer_angle`.
    """

    range = Setting(positive_or_endless)
    radius = Setting(not_negative)
    outer_angle = Setting(_cone_angle)
    _inner_angle = Setting(lambda angle, _: None if angle is None else _cone_angle(angle, "inner_angle"))

    @spell_checked
    def __init__(
        self,
        direction: ArrayLike | None = None,
        *,
        color: ColorLike = WHITE,
        intensity: float = LAMP_INTENSITY,
        range: float = math.inf,
        radius: float = 0.0,
        inner_angle: float | None = None,
        outer_angle: float = math.pi / 4,
        shadows: bool = True,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(color, intensity, **placement)
        self._aim(direction, placement)
        self.range = range
        self.radius = radius
        self.inner_angle = inner_angle
        self.outer_angle = outer_angle
        self.shadows = shadows

    @property
    def inner_angle(self) -> float:
        """It never reads as more than `outer_angle`."""
        return 0.75 * self.outer_angle if self._inner_angle is None else min(self._inner_angle, self.outer_angle)

    @inner_angle.setter
    def inner_angle(self, angle: float | None) -> None:
        self._inner_angle = angle


class AmbientLight(Light):
    """Light from all around: `color` from the sky, and `ground_color` from below if that is given."""

    ground_color = Setting(optional(as_opaque))

    @spell_checked
    def __init__(
        self,
        *,
        color: ColorLike = WHITE,
        intensity: float = 0.3,
        ground_color: ColorLike | None = None,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(color, intensity, **placement)
        self.ground_color = ground_color

    @property
    def ground_radiance(self) -> Color:
        return linear_rgb(self.ground_color or self.color, self.intensity)


class EnvironmentLight(Light):
    """Light from distant surroundings, which polished surfaces reflect. Turning the node turns them.

    `source` is "studio", "overcast" or "sunset"; a colour; or a panorama in latitude and longitude, with +Z at its top
    and +X in its middle. That is an HDR or EXR file, an (H, W, 3) array of linear floats, or an ordinary picture.
    With `backdrop`, the surroundings show in place of the background. `color` tints them.
    """

    source = Setting(as_panorama)
    backdrop = Setting(flag)

    @spell_checked
    def __init__(
        self,
        source: Any = "studio",
        *,
        color: ColorLike = WHITE,
        intensity: float = 1.0,
        backdrop: bool = False,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(color, intensity, **placement)
        self.source = source
        self.backdrop = backdrop

"""The surroundings that marey computes. Each gives linear radiance for unit vectors (..., 3), with +Z up.

They are lit for a camera on the side of +X and -Y, and only a low sun takes a white matte surface past white.
"""

from collections.abc import Callable, Sequence

import numpy as np

from marey.scene.color import Color


def studio(directions: np.ndarray) -> np.ndarray:
    """A grey room with a pale floor: a warm key softbox, a cool fill, a panel overhead and two strips for the rim.

    All hang high enough to stay out of a level camera's view, when the room is the backdrop.
    """
    room = _by_height(directions, (-1, -0.45, -0.05, 0.08, 0.45, 1), (0.30, 0.34, 0.24, 0.06, 0.09, 0.15))
    return (
        room * np.array((0.96, 1, 1.07), np.float32)
        + _softbox(directions, (-5, 48), (17, 15), (6.4, 6.2, 5.9))
        + _softbox(directions, (-112, 35), (26, 15), (0.95, 1.05, 1.2))
        + _softbox(directions, (170, 76), (30, 10), (0.8, 0.8, 0.8))
        + _softbox(directions, (88, 40), (6, 19), (3.6, 3.7, 3.9))
        + _softbox(directions, (178, 38), (6, 17), (2.8, 2.8, 2.8))
    )


def overcast(directions: np.ndarray) -> np.ndarray:
    """A white sky that is brightest overhead, with a veiled sun, over misty ground."""
    sky = _by_height(directions, (0, 1), (0.5, 0.8)) * np.array((0.93, 1, 1.11), np.float32)
    sky += _glow(directions, (-20, 50), 18, (1.7, 1.6, 1.4))
    ground = _by_height(directions, (-1, -0.45, -0.12, 0), (0.16, 0.2, 0.3, 0.42)) * np.array(
        (0.96, 1, 1.05), np.float32
    )
    return _at_horizon(directions, sky, ground)


def sunset(directions: np.ndarray) -> np.ndarray:
    """A low orange sun under a blue sky."""
    sun = (-5, 16)
    colors = (0.62, 0.40, 0.34), (0.50, 0.40, 0.46), (0.27, 0.33, 0.54), (0.16, 0.24, 0.48), (0.11, 0.18, 0.40)
    sky = _by_height(directions, (0, 0.1, 0.3, 0.6, 1), colors)
    haze = _by_height(directions, (0, 0.15, 0.5, 1), (1, 0.7, 0.15, 0))
    sky += haze * _glow(directions, sun, 48, (0.9, 0.32, 0.02)) + _glow(directions, sun, 9, (1.4, 0.7, 0.2))
    sky += _glow(directions, sun, 1.2, (950, 600, 290))
    ground = _by_height(directions, (-1, -0.3, 0), ((0.12, 0.10, 0.11), (0.22, 0.17, 0.19), (0.50, 0.32, 0.29)))
    ground += _by_height(directions, (-0.3, 0), (0, 0.6)) * _glow(directions, sun, 48, (0.9, 0.32, 0.02))
    return _at_horizon(directions, sky, ground)


SKIES: dict[str, Callable[[np.ndarray], np.ndarray]] = {sky.__name__: sky for sky in (studio, overcast, sunset)}


def _by_height(directions: np.ndarray, heights: Sequence[float], values: Sequence[float | Color]) -> np.ndarray:
    channels = np.reshape(values, (len(heights), -1)).T
    return np.stack([np.interp(directions[..., 2], heights, each) for each in channels], axis=-1, dtype=np.float32)


def _at_horizon(directions: np.ndarray, sky: np.ndarray, ground: np.ndarray) -> np.ndarray:
    return ground + (sky - ground) * _smoothstep(directions[..., 2:] / 0.03 + 0.5)


def _softbox(directions: np.ndarray, place: Sequence[float], halves: Sequence[float], color: Color) -> np.ndarray:
    """A rectangle with soft edges, a little brighter in its middle. `halves` are its half angles, in degrees."""
    ahead, right, up = np.moveaxis(directions @ _axes(place).T, -1, 0)
    x, y = (
        abs(part) / np.maximum(ahead, 1e-3) / np.tan(np.radians(half))
        for part, half in zip((right, up), halves, strict=True)
    )
    shape = _smoothstep(3.5 - 3 * x) * _smoothstep(3.5 - 3 * y) / (1 + 0.2 * (x * x + y * y))
    return shape[..., None].astype(np.float32) * np.array(color, np.float32)


def _glow(directions: np.ndarray, place: Sequence[float], width: float, color: Color) -> np.ndarray:
    """A spherical Gaussian, whose standard deviation is `width` degrees."""
    exponent = (directions @ _axes(place)[0] - 1) / np.float32(np.radians(width) ** 2)
    return np.exp(np.maximum(exponent, -50))[..., None] * np.array(color, np.float32)


def _axes(place: Sequence[float]) -> np.ndarray:
    """Rows that point ahead, sideways and up, toward an azimuth from +X and an elevation, in degrees."""
    (cos_a, cos_e), (sin_a, sin_e) = np.cos(np.radians(place)), np.sin(np.radians(place))
    rows = (cos_a * cos_e, sin_a * cos_e, sin_e), (-sin_a, cos_a, 0), (-cos_a * sin_e, -sin_a * sin_e, cos_e)
    return np.array(rows, np.float32)


def _smoothstep(x: np.ndarray) -> np.ndarray:
    x = x.clip(0, 1)
    return x * x * (3 - 2 * x)

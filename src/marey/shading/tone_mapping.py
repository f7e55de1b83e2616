"""From light of any brightness to the linear colours, from 0 to 1, that a screen can show."""

from marey.jit.compiler import inline
from marey.jit.lanes import maximum, minimum, where
from marey.jit.vectors import Vector, plus_scaled, saturate

F90, START, DESATURATION = 0.04, 0.76, 0.15
"""Khronos's F90, Ks and Kd."""
BLINDING = 1e18


@inline
def exposed(color: Vector, gain: float) -> Vector:
    """Light times a gain. It is finite, so that a weight of 0 removes it, and NaN becomes 0."""
    red, green, blue = maximum(color[0] * gain, 0), maximum(color[1] * gain, 0), maximum(color[2] * gain, 0)
    return minimum(red, BLINDING), minimum(green, BLINDING), minimum(blue, BLINDING)


@inline
def tone_mapped(color: Vector, neutral: int) -> Vector:
    red, green, blue = pbr_neutral(color) if neutral else color
    return saturate(red), saturate(green), saturate(blue)


@inline
def pbr_neutral(color: Vector) -> Vector:
    """Khronos PBR Neutral (2024). It takes off a non-metal's even gloss, keeps hues, and rolls highlights to white."""
    red, green, blue = exposed(color, 1)
    least = minimum(minimum(red, green), blue)
    offset = where(least < 2 * F90, least - least * least * (0.25 / F90), F90)
    peak = maximum(maximum(maximum(red, green), blue) - offset, START)
    new_peak = 1 - (1 - START) ** 2 / (peak + (1 - 2 * START))
    kept = 1 / (DESATURATION * (peak - new_peak) + 1)
    grey = new_peak * (1 - kept)
    return plus_scaled((grey, grey, grey), (red - offset, green - offset, blue - offset), kept * new_peak / peak)

"""A point to be shaded, and normal mapping."""

from typing import NamedTuple

from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Mask, where
from marey.jit.vectors import Vector, cross, dot, normalised, plus_scaled, scaled


class Surface(NamedTuple):
    """A point, with glTF's metallic-roughness material as its textures leave it there."""

    position: Vector
    normal: Vector
    """The unit shading normal, on the side that is seen."""
    base_color: Vector
    metallic: Floats
    roughness: Floats
    """Perceptual: the square root of GGX's alpha."""
    occlusion: Floats
    """The share of ambient light that arrives."""
    emission: Vector


@inline
def cotangent_frame(normal: Vector, dp1: Vector, dp2: Vector, duv: Vector, behind: Mask) -> tuple[Vector, Vector]:
    """The unit vectors along which u and v grow (Schueler 2013, "Normal mapping without precomputed tangents").

    `dp1` and `dp2` are any two steps along the surface, and `duv` is (du1, dv1, du2, dv2) for them. Seen from `behind`,
    a bump is a dent: the caller has turned the normal round, and here the rest of the frame turns.
    """
    du1, dv1, du2, dv2 = duv
    across2, across1 = cross(dp2, normal), cross(normal, dp1)
    side = where((dot(dp1, across2) < 0) ^ behind, -1e9, 1e9)  # Large, to keep the squares of tiny steps in float32.
    return (
        normalised(scaled(plus_scaled(scaled(across2, du1), across1, du2), side)),
        normalised(scaled(plus_scaled(scaled(across2, dv1), across1, dv2), side)),
    )


@inline
def tangent_frame(normal: Vector, tangent: Vector, handedness: Floats) -> tuple[Vector, Vector]:
    """The same two vectors from a mesh's own tangent. Its bitangent (glTF 2.0, 3.7.2.1) points against v."""
    along_u = normalised(tangent)
    return along_u, scaled(normalised(cross(along_u, normal)), handedness)


@inline
def mapped_normal(normal: Vector, along_u: Vector, along_v: Vector, texel: Vector, scale: Floats) -> Vector:
    """The normal as a texel of a normal map tilts it (glTF 2.0, 3.9.3). Green points up the picture, against v."""
    red, green, blue = texel
    tilt = plus_scaled(scaled(along_u, 2 * red - 1), along_v, 1 - 2 * green)
    return normalised(plus_scaled(scaled(normal, 2 * blue - 1), tilt, scale))

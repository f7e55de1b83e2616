"""What the maps other than colour do to a spot. `at` is where its texels start."""

from marey.backends.raster.layout import GLOW_MAP, METAL_MAP, NORMAL_MAP, OCCLUSION_MAP, TEXELS, UV_SLOPES, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Mask, where
from marey.jit.memory import load_many
from marey.jit.vectors import Vector, cross, dot, either, normalised, plus_scaled, scaled


@inline
def factors(tile: Tile, at: int) -> tuple[Floats, Floats, Floats, Vector]:
    """What to multiply the metallic, the roughness, ambient light and the glow by."""
    _, roughness, metallic = load_many(tile.texels, at + METAL_MAP * TEXELS, 3)
    openness, _, _, strength = load_many(tile.texels, at + OCCLUSION_MAP * TEXELS, 4)
    return metallic, roughness, 1 + (openness - 1) * strength, load_many(tile.texels, at + GLOW_MAP * TEXELS, 3)


@inline
def bumped(tile: Tile, at: int, normal: Vector, position: Vector, slopes: Vector, behind: Mask) -> Vector:
    """The normal as its map bends it, in a frame found from how position and UV change (Schueler 2013)."""
    job, rays = tile.job, tile.job.rays
    red, green, blue, scale = load_many(tile.texels, at + NORMAL_MAP * TEXELS, 4)
    ux, vx, uy, vy = load_many(tile.texels, at + UV_SLOPES * TEXELS, 4)
    recedes = job.forward if job.orthographic else position
    right = plus_scaled((rays[0], rays[3], rays[6]), recedes, -slopes[0])
    down = plus_scaled((rays[1], rays[4], rays[7]), recedes, -slopes[1])
    beside_down, beside_right = cross(down, normal), cross(normal, right)
    # Seen from behind, a bump is a dent: the normal has turned round already, and here the rest of the frame does.
    # The factor is large to keep the squares of these tiny vectors within float32.
    side = where((dot(right, beside_down) < 0) ^ behind, -1e9, 1e9)
    along_u = normalised(scaled(plus_scaled(scaled(beside_down, ux), beside_right, uy), side))
    along_v = normalised(scaled(plus_scaled(scaled(beside_down, vx), beside_right, vy), side))
    # A normal map's green points up the picture, against v.
    across = plus_scaled(scaled(along_u, 2 * red - 1), along_v, 1 - 2 * green)
    return either(scale != 0, normalised(plus_scaled(scaled(normal, 2 * blue - 1), across, scale)), normal)

"""Darkening where things touch, from the depth that the eye sees.

What stands above a point's tangent plane hides its sky, by its height, and less as its depth differs from the point's
(after McGuire and others 2011). That is summed at every other level of a pyramid, so there is no noise to blur.
A point is measured by its own place and normal, so the helper floor and edge samples need not be in the map.
"""

from marey.drawlist.occlusion import OCCLUSION_GAIN, OCCLUSION_LIFT, OCCLUSION_REACH
from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Mask, any_lane, maximum, minimum, sqrt, to_float, where
from marey.jit.memory import gather_rows
from marey.jit.vectors import Vector, saturate
from marey.shading.depth_maps import DepthMap, parent_of, place_in, spline, window_at


@inline
def openness(map_: DepthMap, position: Vector, normal: Vector, wanted: Mask) -> tuple[Floats, Floats]:
    """The share of ambient light that reaches a point, and the width of the finest texels that were tried."""
    place = place_in(map_, position, normal, 0.0, wanted)
    (nx, ny, nz), hidden, inset = place.normal, to_float(0), 1
    tilt = nx * nx + ny * ny
    for level in range(map_.levels, 0, -2):
        # The window is centred above the surface, since only what is there can hide anything.
        lift, inset = OCCLUSION_LIFT * (1 << level), 1 << level
        x = minimum(maximum(place.x + nx * lift, inset), map_.width - inset - 1)
        y = minimum(maximum(place.y + ny * lift, inset), map_.height - inset - 1)
        parent, reach = parent_of(map_, level, x, y), place.texel * (OCCLUSION_REACH * (1 << level))
        least = gather_rows(map_.least, parent, 4)[0]
        if not any_lane(place.held & (least >= 0)):
            break
        near, far, _, _ = gather_rows(map_.pyramid, parent << 2, 4)
        if not any_lane(place.held & (least >= 0) & (2 * maximum(near, far) - least > place.depth - reach)):
            break  # All is too far in front, as a body is of the floor behind it.
        # Heights are in this level's texels.
        at, stride, right, down = window_at(map_, level, x, y)
        scale, splay = 1 / reach, map_.perspective * (1 << level) / map_.focal
        facing, sine = nx * place.ray[0] + ny * place.ray[1] + nz, sqrt(tilt)
        sight = scale, place.depth * scale, facing * OCCLUSION_REACH, splay * OCCLUSION_REACH, sine
        rise, across, weights = nx * right + ny * (down - 1) + tilt * OCCLUSION_LIFT, spline(right), spline(down)
        for line in range(3):
            row = gather_rows(map_.pyramid, at + line * stride, 12)
            sides = across[0] * _hiding(row[0:4], rise - nx, sight) + across[2] * _hiding(row[8:12], rise + nx, sight)
            hidden += weights[0] * (sides + across[1] * _hiding(row[4:8], rise, sight))
            rise, weights = rise + ny, (weights[1], weights[2], weights[0])
    hidden = where(place.held, maximum(hidden - 0.01, 0), 0)
    return 1 / (1 + hidden * (OCCLUSION_GAIN / ((map_.levels + 1) >> 1))), place.texel * inset


@inline
def _hiding(texel: Vector, rise: Floats, sight: Vector) -> Floats:
    """How much a texel's layers hide. At the point's own depth, its line of sight is `rise` above the tangent plane."""
    (near, far, a, b), (scale, own, facing, splay, sine) = texel, sight
    climb, near, far = facing + rise * splay, near * scale - own, far * scale - own
    close, distant = maximum(1 - near * near, 0), maximum(1 - far * far, 0)
    # The smaller a layer's share, the further off centre it may lie. The point's own surface must not count for that.
    near = saturate(rise + climb * near - sine * maximum(1.15 - 1.3 * a, 0.5))
    far = saturate(rise + climb * far - sine * maximum(1.15 - 1.3 * b, 0.5))
    return a * close * close * near + b * distant * distant * far
